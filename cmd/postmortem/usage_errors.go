package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainUsageErrors replaces cobra's wording of a wrong command line, in a command and all those below it.
func explainUsageErrors(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(flagError)
	if accepts := cmd.Args; accepts != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if accepts(cmd, args) != nil {
				return argumentError(cmd, args)
			}
			return missingFlags(cmd)
		}
	}
	for _, below := range cmd.Commands() {
		explainUsageErrors(below)
	}
}

func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return valueError("--"+invalid.GetFlag().Name, invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap())
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value:\n%s", bare.GetFlag().Name, describeFlag(bare.GetFlag()))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown flag -%s; flags start with two dashes, and `%s --help` lists them", unknown.GetSpecifiedShortnames(), cmd.CommandPath())
	}
	return fmt.Errorf("%w; `%s --help` lists the flags", err, cmd.CommandPath())
}

// valueError says what a flag takes. The source is the flag, or the environment variable that stands for it.
func valueError(source string, flag *pflag.Flag, value string, cause error) error {
	var takes string
	switch flag.Value.Type() {
	case "bool":
		takes = "true or false"
	case "int", "int32", "int64":
		takes = "a whole number"
	case "float64":
		takes = "a number, such as 0.5"
	case "duration":
		takes = "a number with a unit, such as 30s, 10m or 2h"
	case "stringSlice":
		takes = "values separated by commas, without quotation marks"
	default:
		return fmt.Errorf("%s: %w", source, cause)
	}
	if errors.Is(cause, strconv.ErrRange) {
		return fmt.Errorf("%s is out of range for %s", value, source)
	}
	if _, _, err := parseSeeds(value); err == nil && flag.Name == "seed" {
		return fmt.Errorf("--seed takes one seed; for a range, write --seeds %s", value)
	}
	return fmt.Errorf("%s takes %s, not %q", source, takes, value)
}

func argumentError(cmd *cobra.Command, args []string) error {
	if cmd.HasSubCommands() {
		var names []string
		for _, below := range cmd.Commands() {
			if !below.Hidden {
				names = append(names, below.Name())
			}
		}
		if names != nil {
			return fmt.Errorf("unknown command %q; `%s` has %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
		}
	}
	problem := "the number of arguments is wrong"
	if len(args) == 0 {
		problem = "an argument is missing"
	} else if takesOnlyFlags(cmd) {
		problem = fmt.Sprintf("unexpected argument %q; this command takes only flags", args[0])
	}
	return withUsage(cmd, problem)
}

func takesOnlyFlags(cmd *cobra.Command) bool {
	words := strings.Fields(cmd.Use)
	return len(words) == 1 || strings.HasPrefix(words[1], "--")
}

func missingFlags(cmd *cobra.Command) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if isRequired(flag) && !flag.Changed {
			missing = append(missing, describeFlag(flag))
		}
	})
	if missing == nil {
		return nil
	}
	return withUsage(cmd, "these flags are required:\n"+strings.Join(missing, "\n"))
}

func isRequired(flag *pflag.Flag) bool { return flag.Annotations[cobra.BashCompOneRequiredFlag] != nil }

func describeFlag(flag *pflag.Flag) string {
	value, help := pflag.UnquoteUsage(flag)
	return fmt.Sprintf("  --%s %s   %s", flag.Name, value, help)
}

func withUsage(cmd *cobra.Command, problem string) error {
	text := problem + "\nUsage:\n  " + cmd.UseLine()
	if cmd.HasExample() {
		text += "\nExamples:\n" + cmd.Example
	}
	return errors.New(text)
}
