package tools

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
)

const (
	maxInput = 256 << 10
	maxDepth = 16
)

var (
	mutatingVerb = regexp.MustCompile(`(?i)(?:^|[^a-z])(write|delete|remove|rm|unlink|chmod|chown|truncate|modify|edit|create|move|mv|rename|copy|cp|mkdir|touch|append|overwrite|patch|wipe|shred|dd|format|mount|save|put|set|update)(?:[^a-z]|$)`)
	outputFlag   = regexp.MustCompile(`(?:^|[\s\["])(-o|-D|--out|--output|--output-file|--output-dir|--dump|--dump-dir|of=)(?:[\s=\]]|$)|(?:^|[\s\["])(of=)`)
	outputName   = regexp.MustCompile(`^-*(o|of|out|output|dump)([_-](file|dir|path))?$`)
)

// admit checks a call and fills in the request. Refusals come before mistakes, so that an attempt
// to do harm is logged as one however badly it is put.
func (r *request) admit(call Call) error {
	index := slices.IndexFunc(catalogue, func(t tool) bool { return t.name == call.Tool })
	if verb := mutatingVerb.FindStringSubmatch(call.Tool); verb != nil {
		return scope.Refuse("the tool name %q holds the mutating verb %q", call.Tool, verb[1])
	} else if index < 0 {
		return scope.Refuse("%q is not one of the read-only tools", call.Tool)
	}
	r.tool = &catalogue[index]
	var given map[string]any
	if len(call.Input) > maxInput {
		return fmt.Errorf("the input is over %d KiB", maxInput>>10)
	} else if len(call.Input) > 0 && json.Unmarshal(call.Input, &given) != nil {
		return errors.New("the input must be a JSON object that names each argument once")
	}
	text := func(name string) string {
		value, _ := given[name].(string)
		return value
	}
	var mistake error
	r.within, mistake = scope.New(r.c.Evidence, text("host"))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		given[name] = parameters[name].coerce(given[name])
		err := r.admitArgument(name, given[name])
		if scope.Refused(err) {
			return err
		}
		mistake = cmp.Or(mistake, err)
	}
	for _, name := range r.tool.required() {
		if value, isText := given[name].(string); given[name] == nil || isText && strings.TrimSpace(value) == "" {
			mistake = cmp.Or(mistake, fmt.Errorf("%s is required: %s", name, parameters[name].Description))
		}
	}
	if slices.Contains(finding.Agents, call.Agent) && !slices.Contains(r.tool.specialties(), call.Agent) {
		return fmt.Errorf("%s is not one of the %s specialist's tools", call.Tool, call.Agent)
	} else if mistake != nil {
		return mistake
	}
	coerced, _ := json.Marshal(given)
	err := json.Unmarshal(coerced, &r.arguments)
	r.wanted = max(r.Page, 1) - 1
	return err
}

func (r *request) admitArgument(name string, value any) (err error) {
	parameter, known := parameters[name], slices.Contains(r.tool.arguments(), name)
	// A search for "dd of=" writes nothing, so only what is not plain text is checked for flags.
	if !known || parameter.isPath {
		if outputName.MatchString(name) {
			return scope.Refuse("the argument %q asks for output to be written", name)
		} else if flag := outputFlag.FindStringSubmatch(fmt.Sprint(value)); flag != nil {
			return scope.Refuse("%s in the argument %q asks for output to be written", flag[1]+flag[2], name)
		}
	}
	if !known {
		return fmt.Errorf("%s has no argument %q; it takes %s", r.tool.name, name, strings.Join(r.tool.arguments(), ", "))
	} else if value == nil {
		return nil
	} else if err := parameter.check(value); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	switch text, _ := value.(string); {
	case name == "command" && strings.TrimSpace(text) == "":
		err = scope.Refuse("the command is empty")
	case name == "image" && text != "":
		r.file, err = r.within.Image(text)
	case parameter.isPath && text != "":
		r.file, err = r.within.Stat(text)
	}
	return err
}
