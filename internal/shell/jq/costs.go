package jq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/itchyny/gojq"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const (
	// Each step of gojq's machine may leave stepBytes on its stacks, or in an array, until the input is done.
	stepCost, stepBytes = 40, 16
	nodeBytes           = 32
	costPerByte         = 4
	maxDepth            = 256
	// maxDigits keeps arithmetic, which is quadratic in them, short.
	maxDigits = 400
)

// costs counts what a filter does. It is the filter's context, since gojq asks for Done before each step.
type costs struct {
	context.Context //nolint:containedctx // it is one
	call            *command.Call
	held            int
	patternSizes    map[string]int
}

func newCosts(c *command.Call) *costs {
	return &costs{Context: context.Background(), call: c, patternSizes: map[string]int{}}
}

func (c *costs) Done() <-chan struct{} {
	c.call.Spend(stepCost)
	c.call.Hold(stepBytes)
	c.held += stepBytes
	return nil
}

func (c *costs) release() {
	c.call.Release(c.held)
	c.held = 0
}

// functions each count a cost and pass their input on.
func (c *costs) functions() []gojq.CompilerOption {
	counting := func(name string, arity int, count func(input any, arguments []any) error) gojq.CompilerOption {
		return gojq.WithFunction(name, arity, arity, func(input any, arguments []any) any {
			if err := count(input, arguments); err != nil {
				return err
			}
			return input
		})
	}
	return []gojq.CompilerOption{
		counting("_weigh", 0, func(input any, _ []any) error { c.weigh(input); return nil }),
		counting("_touch", 0, func(input any, _ []any) error { c.touch(input); return nil }),
		counting("_key", 0, func(input any, _ []any) error { return c.key(input) }),
		counting("_path", 0, func(input any, _ []any) error { return c.path(input) }),
		counting("_pair", 2, func(input any, arguments []any) error { return c.pair(arguments[0].(string), input, arguments[1]) }),
	}
}

// weigh counts going through a whole value, and gives its size as if none of its parts were shared.
func (c *costs) weigh(value any) int {
	var total extent
	if deepest := c.measure(value, &total); deepest > maxDepth {
		stop("a value nests over %d deep", maxDepth)
	}
	if total.mostDigits > maxDigits {
		stop("a number has over %d digits", maxDigits)
	}
	c.call.Spend(costPerByte * total.bytes)
	return total.bytes
}

type extent struct{ bytes, mostDigits int }

// measure adds to the total, and gives the depth. The result does not depend on the order of a map.
func (c *costs) measure(value any, total *extent) (depth int) {
	total.bytes += nodeBytes
	switch value := value.(type) {
	case string:
		total.bytes += len(value)
	case json.Number:
		total.mostDigits = max(total.mostDigits, len(value))
	case *big.Int:
		total.mostDigits = max(total.mostDigits, value.BitLen()/3)
	case []any:
		for _, element := range value {
			depth = max(depth, 1+c.measure(element, total))
		}
	case map[string]any:
		for key, element := range value {
			total.bytes += nodeBytes + len(key)
			depth = max(depth, 1+c.measure(element, total))
		}
	}
	c.call.Room(total.bytes)
	return depth
}

func stop(format string, args ...any) {
	panic(command.Abort{Err: fmt.Errorf("stopped: in jq, "+format, args...)})
}

// touch counts going through a value's own elements.
func (c *costs) touch(value any) {
	const sortCost = 300
	switch value := value.(type) {
	case []any:
		c.call.Spend(nodeBytes * len(value))
	case map[string]any:
		for key := range value {
			c.call.Spend(sortCost + len(key))
		}
	default:
		c.weigh(value)
	}
}

// key refuses an array as an index, which would search for it.
func (c *costs) key(value any) error {
	c.weigh(value)
	if _, isArray := value.([]any); isArray {
		return errors.New("an array cannot be an index here; use indices")
	}
	return nil
}

// path counts the arrays that setting a path could make.
func (c *costs) path(value any) error {
	steps, _ := value.([]any)
	for _, step := range steps {
		if err := c.key(step); err != nil {
			return err
		}
		c.call.Fit(bounded(nodeBytes * asNumber(step)))
	}
	return nil
}

// pair counts an operator or a builtin whose cost depends on two values together.
func (c *costs) pair(name string, left, right any) error {
	leftSize, rightSize := float64(c.weigh(left)), float64(c.weigh(right))
	text, _ := left.(string)
	length := float64(len(text))
	list, isList := left.([]any)
	switch name {
	case "*":
		other, _ := right.(string)
		c.call.Fit(bounded(length*asNumber(right) + float64(len(other))*asNumber(left)))
	case "/":
		c.call.Fit(nodeBytes * len(text))
	case "-", "contains", "inside", "index", "rindex", "indices", "nth":
		c.call.Spend(bounded(leftSize * rightSize / nodeBytes))
	case "join":
		object, _ := left.(map[string]any)
		c.call.Fit(bounded(float64(len(list)+len(object)) * rightSize))
	case "transpose":
		if isList {
			c.call.Fit(nodeBytes * len(list) * longestRow(list))
		}
	case "tonumber":
		c.call.Spend(bounded(length * length))
	case "strftime", "strflocaltime":
		const widestField = 256
		c.call.Fit(bounded(widestField * rightSize))
	case "getpath", "setpath":
		return c.path(right)
	case "test":
		c.call.Spend(bounded(length * c.patternSize(right)))
	case "match", "capture", "scan", "split", "splits", "sub", "gsub":
		// Each match may search to the end of the text, and makes an object for each group.
		size := c.patternSize(right)
		c.call.Room(bounded(length * size))
		c.call.Spend(bounded(length * (size + length)))
	}
	return nil
}

// patternSize gives the most work that a regular expression can take for one byte.
func (c *costs) patternSize(value any) float64 {
	const parseCost, stateCost, stateBytes = 2000, 8, 200
	if withFlags, ok := value.([]any); ok && len(withFlags) > 0 {
		value = withFlags[0]
	}
	pattern, _ := value.(string)
	states, known := c.patternSizes[pattern]
	if !known {
		c.call.Spend(parseCost * len(pattern))
		// The flags, which come apart from the pattern, may say to ignore case.
		_, states, _ = regex.Parse(c.call.Meter, "(?i)"+pattern)
		c.call.Hold(len(pattern) + stateBytes*states)
		c.patternSizes[pattern] = states
	}
	return float64(stateCost * (states + 1))
}

func longestRow(rows []any) (longest int) {
	for _, row := range rows {
		cells, _ := row.([]any)
		longest = max(longest, len(cells))
	}
	return longest
}

// asNumber gives 0 for what is not a positive number.
func asNumber(value any) (number float64) {
	switch value := value.(type) {
	case int:
		number = float64(value)
	case float64:
		number = value
	case json.Number:
		number, _ = value.Float64()
	case *big.Int:
		number, _ = value.Float64()
	}
	if number > 0 {
		return min(number, math.MaxInt64)
	}
	return 0
}

func bounded(amount float64) int { return int(min(amount, 1<<60)) }
