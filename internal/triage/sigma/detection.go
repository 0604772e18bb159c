package sigma

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxWork bounds a rule's values, in bytes, with its aliases and its condition written out.
const maxWork = 2 * maxFile

var errTooLarge = fmt.Errorf("with its aliases and condition written out, it is over %d MiB", maxWork>>20)

// compiler turns one detection into a tree of nodes.
type compiler struct {
	rule     *Rule
	searches []namedSearch
	work     int
}

type namedSearch struct {
	name string
	node node
	work int
}

func (c *compiler) spend(bytes int) error {
	const perValue = 16
	if c.work += bytes + perValue; c.work > maxWork {
		return errTooLarge
	}
	return nil
}

func compileDetection(rule *Rule, detection *yaml.Node) (node, error) {
	if detection = resolved(detection); detection.Kind != yaml.MappingNode {
		return nil, errors.New("its detection is not a set of named searches")
	}
	c := &compiler{rule: rule}
	var conditions []*yaml.Node
	named := map[string]bool{}
	for pair := range slices.Chunk(detection.Content, 2) {
		name, body := pair[0].Value, pair[1]
		switch {
		case named[name]:
			return nil, fmt.Errorf("its detection has %q twice", name)
		case name == "timeframe":
			return nil, errors.New("a timeframe asks for correlation, which is not supported")
		case name == "condition":
			conditions = itemsOf(body)
		default:
			before := c.work
			search, err := c.search(body)
			if err != nil {
				return nil, fmt.Errorf("in %q, %w", name, err)
			}
			c.searches = append(c.searches, namedSearch{name, search, c.work - before})
		}
		named[name] = true
	}
	if len(conditions) == 0 {
		return nil, errors.New("it has no condition")
	}
	c.work = 0
	var either anyOf
	for _, condition := range conditions {
		parsed, err := c.parseCondition(condition.Value)
		if err != nil {
			return nil, fmt.Errorf("condition: %w", err)
		}
		either = append(either, parsed)
	}
	return either, nil
}

// search compiles a map of fields, or a list of such maps or of keywords.
func (c *compiler) search(body *yaml.Node) (node, error) {
	var either anyOf
	for _, item := range itemsOf(body) {
		var compiled node
		var err error
		if item.Kind == yaml.MappingNode {
			compiled, err = c.fields(item)
		} else {
			compiled, err = c.field("", item)
		}
		if err != nil {
			return nil, err
		}
		either = append(either, compiled)
	}
	if len(either) == 0 {
		return nil, errors.New("it is empty")
	}
	return either, nil
}

func (c *compiler) fields(mapping *yaml.Node) (node, error) {
	var all allOf
	for pair := range slices.Chunk(mapping.Content, 2) {
		compiled, err := c.field(resolved(pair[0]).Value, pair[1])
		if err != nil {
			return nil, err
		}
		all = append(all, compiled)
	}
	if len(all) == 0 {
		return nil, errors.New("it is empty")
	}
	return all, nil
}

// field compiles "name|modifier|modifier: values". Without a name, the values are keywords.
func (c *compiler) field(key string, values *yaml.Node) (node, error) {
	name, m, err := parseKey(key)
	if err != nil {
		return nil, err
	}
	var tests []node
	for _, value := range itemsOf(values) {
		if value.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("the value at line %d is not text, a number or null", value.Line)
		}
		if err := c.spend(len(key) + len(value.Value)); err != nil {
			return nil, err
		}
		slot, err := c.slot(name, value.Value)
		if err != nil {
			return nil, err
		}
		test, err := c.test(slot, m, value)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("%s has no values", key)
	}
	var joined node = anyOf(tests)
	if m.all {
		joined = allOf(tests)
	}
	if m.negated {
		return not{joined}, nil
	}
	return joined, nil
}

func (c *compiler) slot(name, value string) (int, error) {
	slot, known := c.rule.table.slotOf(name, value)
	if !known {
		return 0, fmt.Errorf("postmortem does not support the field %s for the log source %s", name, c.rule.Source)
	}
	c.rule.slots = append(c.rule.slots, slot)
	return slot, nil
}
