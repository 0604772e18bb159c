package dialect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Schema is a JSON Schema.
type Schema = map[string]any

// Tool is an action as a model that calls tools sees it.
type Tool struct {
	Name, Description string
	Properties        Schema
	Required          []string

	action string
}

func text(description string) Schema { return Schema{"type": "string", "description": description} }

var (
	pathField   = text("An absolute path on the host. For a search it is optional, and narrows it to a folder or a file.")
	offsetField = Schema{
		"type": "integer", "minimum": 0,
		"description": "Where to start: a byte offset when reading, or the number of results to skip when searching.",
	}
	pivotField = Schema{
		"type": "object", "required": []string{"artifact", "ioc", "type"},
		"properties": Schema{
			"artifact": text("The path of the file that shows the value."),
			"ioc":      text("The value alone, with no words around it."),
			"type":     Schema{"type": "string", "enum": Names[pb.IOCType]()},
			"reason":   text("Why it matters."),
		},
	}
)

const (
	readOnHint = "To go on, add the length in the header to the offset."
	shellGuide = "The shell only reads. It has grep, awk, sed, find, xargs, sort, jq, " +
		"stat, last, zcat and more, which `help` lists. The working directory is kept from call to call, and variables are not. " +
		"Output is cut at 8,000 characters. A file counts as opened once a command has read or shown its lines or its metadata."
)

// commonTools are the actions that every episode has.
var commonTools = []Tool{
	{
		Name: "search", action: "Search", Required: []string{"query"},
		Description: "Find the files that hold some text, in any letter case. Given one file, list its matching lines by byte offset.",
		Properties:  Schema{"query": text("Literal text, not a pattern."), "path": pathField, "offset": offsetField},
	},
	{
		Name: "inspect", action: "Inspect", Required: []string{"path"},
		Description: "Show a file's size, owner, permissions, mtime, atime and ctime.",
		Properties:  Schema{"path": pathField},
	},
	{
		Name: "read", action: "Read", Required: []string{"path"},
		Description: "Show about 800 characters of a file, or of a folder's listing. " + readOnHint,
		Properties:  Schema{"path": pathField, "offset": offsetField},
	},
	{
		Name: "tag", action: "Tag", Required: []string{"label", "value"},
		Description: "Note a piece of evidence. Tags are not graded.",
		Properties:  Schema{"label": text("The note's name."), "value": text("The evidence.")},
	},
	{
		Name: "submit_case", action: "SubmitCase", Required: []string{"pivots"},
		Description: "Submit the case, which ends the investigation and is graded.",
		Properties: Schema{
			"pivots":  Schema{"type": "array", "items": pivotField, "description": "One claim for each thing to report."},
			"verdict": Schema{"type": "string", "enum": Names[pb.Verdict](), "description": "The default is compromised."},
		},
	},
}

var shellTool = Tool{
	Name: "shell", action: "Shell", Required: []string{"command"},
	Description: "Run a command line on the host, in bash's syntax. " + shellGuide,
	Properties:  Schema{"command": text("The command line. It may hold pipes, loops and several commands.")},
}

// toolsWithShell keeps submit_case last.
var toolsWithShell = slices.Insert(slices.Clone(commonTools), len(commonTools)-1, shellTool)

// Tools gives the actions as tools, with submit_case last. Callers must not change them.
func (o Offer) Tools() []Tool {
	switch {
	case o.Remedies:
		return siteTools
	case o.Shell:
		return toolsWithShell
	}
	return commonTools
}

// Schema describes the tool's arguments.
func (t Tool) Schema() Schema {
	return Schema{"type": "object", "properties": t.Properties, "required": t.Required}
}

// FindTool takes a tool's name, or its action's.
func (o Offer) FindTool(name string) (Tool, error) {
	names := make([]string, len(o.Tools()))
	for i, tool := range o.Tools() {
		if name == tool.Name || name == tool.action {
			return tool, nil
		}
		names[i] = tool.Name
	}
	return Tool{}, fmt.Errorf("unknown tool %.80q; use one of %s", name, strings.Join(names, ", "))
}

// ActionSchema describes any of the actions.
func (o Offer) ActionSchema() Schema {
	properties := Schema{}
	var names, needs []string
	for _, tool := range o.Tools() {
		maps.Copy(properties, tool.Properties)
		names, needs = append(names, tool.action), append(needs, tool.action+" needs "+strings.Join(tool.Required, " and ")+".")
	}
	properties["action"] = Schema{"type": "string", "enum": names, "description": strings.Join(needs, " ")}
	// Some trainers switch to another protocol if the title is "Action".
	return Schema{"title": "ForensicAction", "type": "object", "properties": properties, "required": []string{"action"}}
}

// ToolCall spells a call as the raw JSON of an action. Arguments that are not JSON are passed as
// a string, which the episode charges for.
func ToolCall(name, arguments string) string {
	// Strings always encode.
	quoted, _ := Marshal(name)
	value := jsontext.Value(cmp.Or(strings.TrimSpace(arguments), "{}"))
	if !value.IsValid(reading, anyText) {
		value, _ = Marshal(arguments)
	}
	return `{"tool_name":` + string(quoted) + `,"arguments":` + string(value) + `}`
}

// ForModel gives what a model is told after a step. It has no reward or log line, which hint at
// the answers under dense feedback.
func ForModel(view string, actionsLeft int) string {
	return view + "\n(" + strconv.Itoa(actionsLeft) + " actions left)"
}
