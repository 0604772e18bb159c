package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// overrides is the value of --set. Whoever makes the worlds checks the names and their limits.
type overrides map[string]int32

func addSetFlag(flags *pflag.FlagSet, settings *map[string]int32) {
	flags.Var((*overrides)(settings), "set", "override one of a breach task's presets with `NAME=VALUE`, such as hosts=3; may repeat (see: postmortem tasks)")
}

// Set takes one pair, or several separated by commas.
func (o *overrides) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, digits, _ := strings.Cut(pair, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		value, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 32)
		if name == "" || err != nil {
			return fmt.Errorf("%.80q is not a name and a whole number, such as hosts=3", pair)
		}
		if _, repeated := (*o)[name]; repeated {
			return fmt.Errorf("the setting %s is given twice", name)
		}
		if *o == nil {
			*o = overrides{}
		}
		(*o)[name] = int32(value)
	}
	return nil
}

func (o *overrides) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(*o)) {
		pairs = append(pairs, fmt.Sprintf("%s=%d", name, (*o)[name]))
	}
	return strings.Join(pairs, ",")
}

func (*overrides) Type() string { return "settings" }
