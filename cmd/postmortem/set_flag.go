package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// overrides is the value of --set. Whoever makes the worlds checks the names and their limits.
type overrides map[string]int32

func addSetFlag(flags *pflag.FlagSet, settings *map[string]int32) {
	flags.Var((*overrides)(settings), "set",
		"Change one setting of a breach task, written as `NAME=VALUE`, such as hosts=3. Repeat the flag, or separate pairs with commas. postmortem tasks lists the settings.")
}

// Set takes one pair, or several separated by commas.
func (o *overrides) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("write NAME=NUMBER, as in hosts=3")
	}
	all, err := dialect.ParseSettings(o.String() + "," + strings.ToLower(text))
	if err == nil {
		*o = all
	}
	return err
}

func (o *overrides) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(*o)) {
		pairs = append(pairs, fmt.Sprintf("%s=%d", name, (*o)[name]))
	}
	return strings.Join(pairs, ",")
}

func (*overrides) Type() string { return "settings" }
