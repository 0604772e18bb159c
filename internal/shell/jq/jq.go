// Package jq is the shell's jq. Gojq runs the filter, which is first rewritten so that its work and
// memory are counted.
package jq

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Programs are the package's, by name.
var Programs = map[string]command.Program{"jq": run}

const flags = "-r,--raw-output -j,--join-output -c,--compact-output -n,--null-input -s,--slurp -R,--raw-input " +
	"-e,--exit-status -S,--sort-keys -M,--monochrome-output --tab --indent= --unbuffered"

// Exit statuses, as jq's own.
const (
	statusFalse    = 1
	statusCompile  = 3
	statusNoOutput = 4
	statusRuntime  = 5
)

func run(c *command.Call) error {
	variables, err := takeVariables(c)
	if err != nil {
		return err
	}
	if err := c.ParseFlags(flags); err != nil {
		return err
	}
	source, files := ".", c.Args
	if len(files) > 0 {
		source, files = files[0], files[1:]
	}
	order := newKeyOrder(c)
	out, err := newPrinter(c, order)
	if err != nil {
		return err
	}
	in := newInputs(c, files, order)
	defer in.stop()
	costs := newCosts(c)
	names := slices.Sorted(maps.Keys(variables))
	code, err := compile(source, names, costs, in)
	if err != nil {
		c.Status = statusCompile
		return err
	}
	var values []any
	for _, name := range names {
		values = append(values, variables[name])
	}
	filter := filter{c: c, code: code, values: values, costs: costs, in: in, out: out, verdict: statusNoOutput}
	return filter.runOnAll()
}

// takeVariables removes the options that take two words.
func takeVariables(c *command.Call) (map[string]any, error) {
	variables := map[string]any{}
	var rest []string
	for words := c.Args; len(words) > 0; words = words[1:] {
		option := words[0]
		if option != "--arg" && option != "--argjson" {
			rest = append(rest, option)
			continue
		}
		if len(words) < 3 {
			return nil, fmt.Errorf("%s needs a name and a value", option)
		}
		var value any = words[2]
		if option == "--argjson" {
			var err error
			if value, err = decode(c, newDecoder(strings.NewReader(words[2])), nil, 0); err != nil {
				return nil, fmt.Errorf("--argjson %s: %w", words[1], err)
			}
		}
		variables["$"+words[1]] = value
		words = words[2:]
	}
	c.Args = rest
	return variables, nil
}

// filter is a compiled program on its way through the inputs.
type filter struct {
	c      *command.Call
	code   *gojq.Code
	values []any
	costs  *costs
	in     *inputs
	out    *printer
	// verdict is the status that -e asks for.
	verdict int
}

func (f *filter) runOnAll() error {
	if f.c.Has("-n") {
		f.runOn(nil)
	} else {
		for value, ok := f.in.Next(); ok && f.runOn(value); value, ok = f.in.Next() {
			f.in.forget()
		}
	}
	if f.c.Has("-e") && f.c.Status == 0 {
		f.c.Status = f.verdict
	}
	return f.in.err
}

// runOn prints the results for one input, and reports whether to go on to the next.
func (f *filter) runOn(input any) bool {
	defer f.costs.release()
	results := f.code.RunWithContext(f.costs, input, f.values...)
	for result, ok := results.Next(); ok; result, ok = results.Next() {
		if err, failed := result.(error); failed {
			return f.report(err)
		}
		f.costs.weigh(result)
		f.out.print(result, f.in.origin())
		f.verdict = 0
		if result == nil || result == false {
			f.verdict = statusFalse
		}
	}
	return true
}

func (f *filter) report(err error) (goOn bool) {
	if halt, halted := errors.AsType[*gojq.HaltError](err); halted {
		if halt.Value() != nil {
			f.c.Errorf("%.200v", err)
		}
		f.c.Status = halt.ExitCode()
		return false
	}
	f.c.Errorf("error (at %s:%d): %.200s", f.in.name, f.in.lineNumber, strings.TrimPrefix(err.Error(), "error: "))
	f.c.Status = statusRuntime
	return true
}
