package taskpack

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library gives these two faults only as text, which names Go's types.
var (
	unknownKey = regexp.MustCompile(`(?s)^(line \d+): field (.*) not found in type (\S+)$`)
	wrongKind  = regexp.MustCompile(`(?s)^(line \d+): cannot unmarshal .* into (\S+)$`)
)

var expectedFor = map[string]string{
	"taskpack.Key":    "the keys format, alert, context, verdict, budget and facts",
	"taskpack.Fact":   "a fact, with the keys id, type, value, file, role, also, after, stage, technique, act and note",
	"[]taskpack.Fact": "a list of facts",
	"[]string":        "a value or a list of values",
	"string":          "text",
	"int":             "a whole number",
}

// yamlError says, a line for each fault, what an answer key should have had there.
func yamlError(err error) error {
	mismatches, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return fmt.Errorf("it is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var faults []error
	for _, fault := range mismatches.Errors {
		if parts := unknownKey.FindStringSubmatch(fault); parts != nil {
			fault = fmt.Sprintf("%s: the key %q is unknown; expected %s", parts[1], parts[2], expectedFor[parts[3]])
		} else if parts := wrongKind.FindStringSubmatch(fault); parts != nil {
			fault = fmt.Sprintf("%s: expected %s", parts[1], expectedFor[parts[2]])
		}
		faults = append(faults, errors.New(fault))
	}
	return errors.Join(faults...)
}
