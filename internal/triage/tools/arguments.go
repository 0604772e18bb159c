package tools

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// arguments are those of every tool; each takes a few. Paths arrive as request.file.
type arguments struct {
	Page   int    `json:"page"`
	Offset int64  `json:"offset"`
	Inode  *int64 `json:"inode"`

	Pattern    string `json:"pattern"`
	Fixed      bool   `json:"fixed"`
	Command    string `json:"command"`
	IgnoreCase bool   `json:"ignore_case"`

	Since   string `json:"since"`
	Until   string `json:"until"`
	Parser  string `json:"parser"`
	Action  string `json:"action"`
	User    string `json:"user"`
	Address string `json:"address"`
	FocusIP string `json:"focus_ip"`
	DestIP  string `json:"dest_ip"`
	Text    string `json:"text"`
	GroupBy string `json:"group_by"`

	IP     string `json:"ip"`
	Hash   string `json:"hash"`
	Domain string `json:"domain"`

	claimInput
}

// parameter is an argument's JSON schema.
type parameter struct {
	Type        string     `json:"type"`
	Description string     `json:"description"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *parameter `json:"items,omitempty"`
	isPath      bool
}

func textOf(description string, choices ...string) parameter {
	return parameter{Type: "string", Description: description, Enum: choices}
}

func pathOf(description string) parameter {
	return parameter{Type: "string", Description: description, isPath: true}
}

var parameters = map[string]parameter{
	"hypothesis": textOf("What you expect this call to show, in a sentence. It is logged before the call runs."),
	"page":       {Type: "integer", Description: "Page of the result, from 1."},
	"host":       textOf("One host's name, in a case with several."),

	"path":         pathOf("A file or folder: its path on the host (/etc/passwd), or a loose file's path as evidence_overview gives it."),
	"pcap":         pathOf("One capture's path. Leave it out to read all network evidence."),
	"image":        pathOf("The disk image's path, as evidence_overview gives it."),
	"memory_image": pathOf("The memory image's path, as evidence_overview gives it."),
	"offset":       {Type: "integer", Description: "Where to start: see the tool's description."},
	"inode":        {Type: "integer", Description: "An inode number from disk_list_files."},

	"command":     textOf("The command line."),
	"pattern":     textOf("A regular expression (RE2), matched against each line."),
	"fixed":       {Type: "boolean", Description: "Take the pattern as plain text."},
	"ignore_case": {Type: "boolean", Description: "Match either case."},

	"since":    textOf("Earliest time, as 2024-03-01 or 2024-03-01T14:00:00Z. UTC unless it has an offset."),
	"until":    textOf("Latest time, inclusive, in the same form."),
	"parser":   textOf("Only this format.", parserNames()...),
	"action":   textOf("Only records with this meaning.", actions...),
	"user":     textOf("Only records by, about or run as this account."),
	"address":  textOf("Only records from or to this address or CIDR range."),
	"focus_ip": textOf("List the flows from or to this address or CIDR range."),
	"dest_ip":  textOf("List each flow to this address, with its time."),
	"text":     textOf("Only records that contain this text, in either case."),
	"group_by": textOf("Count the records by this field instead of listing them.", slices.Sorted(maps.Keys(fields))...),

	"ip":     textOf("An IPv4 or IPv6 address."),
	"hash":   textOf("An MD5, SHA-1 or SHA-256 in hex."),
	"domain": textOf("A domain name."),

	"id":                 textOf("A short name of your own for the finding."),
	"title":              textOf("The claim in one line."),
	"description":        textOf("What happened, and how the quotation shows it."),
	"confidence":         textOf("HIGH if shown directly, MEDIUM if partly inferred, LOW if weakly supported.", "HIGH", "MEDIUM", "LOW", "UNVERIFIED"),
	"severity":           textOf("high or critical only if the quotation itself shows an intruder at work; medium if it needs explaining.", "info", "low", "medium", "high", "critical"),
	"stage":              textOf("Its part in the intrusion.", stageNames()...),
	"malware":            {Type: "boolean", Description: "The quotation shows hostile code itself."},
	"iocs":               {Type: "array", Description: "The intruder's addresses, domains, hashes, paths, accounts and commands, spelled as in the quotation.", Items: new(textOf("One value."))},
	"technique":          textOf("An ATT&CK id, such as T1053.003."),
	"tool_call_id":       textOf("The id on the first line of the result that you quote, or several with commas between them."),
	"source_tool_output": textOf("Evidence copied exactly from that result, without the @offset and the [bracketed] reading before it. Put several quotations on separate lines."),
	"evidence_refs":      {Type: "array", Description: "Paths that bear on the finding.", Items: new(textOf("A path."))},
}

func stageNames() (names []string) {
	for _, stage := range finding.Stages {
		names = append(names, string(stage))
	}
	return names
}

// coerce forgives the slips that models make: a number or truth in quotes, or a choice in another case.
func (p parameter) coerce(value any) any {
	text, isText := value.(string)
	var parsed any
	if i := slices.IndexFunc(p.Enum, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return p.Enum[i]
	} else if isText && p.Type != "string" && json.Unmarshal([]byte(text), &parsed) == nil && p.check(parsed) == nil {
		return parsed
	}
	return value
}

func (p parameter) check(value any) error {
	var kind string
	switch value := value.(type) {
	case string:
		if kind = "string"; p.Enum != nil && value != "" && !slices.Contains(p.Enum, value) {
			return fmt.Errorf("must be one of %q", p.Enum)
		}
	case float64:
		if kind = "integer"; p.Type == kind && (value < 0 || value > 1<<53 || value != math.Trunc(value)) {
			return errors.New("must be a whole number, and not negative")
		}
	case bool:
		kind = "boolean"
	case []any:
		if kind = "array"; slices.ContainsFunc(value, func(item any) bool { return p.Items != nil && p.Items.check(item) != nil }) {
			return errors.New("must be a list of strings")
		}
	}
	if kind != p.Type {
		return fmt.Errorf("must be a JSON %s", p.Type)
	}
	return nil
}
