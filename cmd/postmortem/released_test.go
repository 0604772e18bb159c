package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const releasedFlags = "testdata/released-flags.txt"

// changedDefaults lists those that no result depends on. This one now follows the process's memory.
var changedDefaults = map[string]string{
	`postmortem serve --world-cache-mib int default "256"`: `postmortem serve --world-cache-mib int default "0"`,
}

var record = flag.Bool("record", false, "add today's commands and flags to "+releasedFlags)

// describe lists what a script can rely on: commands, aliases, and each flag's letter, type and default.
func describe(cmd *cobra.Command) (lines []string) {
	if cmd.Hidden {
		return nil
	}
	path := cmd.CommandPath()
	lines = append(lines, path)
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" alias "+alias)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		line := fmt.Sprintf("%s --%s %s", path, f.Name, f.Value.Type())
		// The tasks of a bare eval are pinned by playing it.
		if line != "postmortem eval --task stringSlice" {
			line += fmt.Sprintf(" default %q", f.DefValue)
		}
		lines = append(lines, line)
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s --%s alias -%s", path, f.Name, f.Shorthand))
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, describe(sub)...)
	}
	return lines
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	today := describe(newRoot())
	released, err := os.ReadFile(releasedFlags)
	require.NoError(t, err)
	for line := range strings.Lines(string(released)) {
		line = strings.TrimSpace(line)
		if !slices.Contains(today, cmp.Or(changedDefaults[line], line)) {
			assert.Fail(t, "gone or changed", line)
		}
	}
	if *record && !t.Failed() {
		require.NoError(t, os.WriteFile(releasedFlags, []byte(strings.Join(today, "\n")+"\n"), 0o644))
	}
}
