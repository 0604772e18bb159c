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

const (
	maxFilterBytes = 16 << 10
	// compileCost is the work for each byte of a filter, and startCost for the prelude.
	compileCost = 4000
	startCost   = 300 * command.StepCost
)

// prelude holds what rewritten filters call, and replaces the builtins that would read the machine.
const prelude = `
def _counted_assign(paths; value): [path(paths) | _path] as $paths | _weigh | getpath($paths[]) = value;
def _counted_modify(paths; f): [path(paths) | _path] as $paths | _weigh | getpath($paths[]) |= f;
def _strptime($format): strptime($format);
def strptime($format): _strptime($format | split("%Z") | join("UTC"));
def now: _now;
def localtime: gmtime;
def strflocaltime($format): strftime($format);
def debug: .;
def leaf_paths: paths(scalars);
def to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}];
.`

func compile(source string, variables []string, costs *costs, in *inputs) (*gojq.Code, error) {
	if len(source) > maxFilterBytes {
		return nil, fmt.Errorf("the filter is over %d KiB", maxFilterBytes>>10)
	}
	c := costs.call
	c.Spend(startCost + compileCost*len(source))
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("the filter cannot be parsed: %w", err)
	}
	if query.Meta != nil || query.Imports != nil {
		return nil, errors.New("modules are not supported")
	}
	if query.Term == nil && query.Right == nil {
		query.Term = &gojq.Term{Type: gojq.TermTypeIdentity}
	}
	rewrite(query, in.order)
	whole, err := gojq.Parse(prelude)
	if err != nil {
		return nil, err
	}
	whole.Term = group(query)
	code, err := gojq.Compile(whole, append(costs.functions(),
		gojq.WithVariables(variables),
		gojq.WithInputIter(in),
		gojq.WithEnvironLoader(func() []string { return environment(c) }),
		gojq.WithFunction("_now", 0, 0, func(any, []any) any { return int(c.FS.Now().Unix()) }),
		gojq.WithFunction("input_filename", 0, 0, func(any, []any) any { return in.name }),
		gojq.WithFunction("keys_unsorted", 0, 0, func(value any, _ []any) any { return in.order.keysUnsorted(value) }),
	)...)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), ownPrefix, ""))
	}
	return code, nil
}

func environment(c *command.Call) (pairs []string) {
	variables := c.Shell.Environment()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		c.Hold(len(name) + len(variables[name]))
		pairs = append(pairs, name+"="+variables[name])
	}
	return pairs
}
