package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// The help of flags that several commands have. A flag's help is whole sentences, with its value's name in
// backquotes. It ends in "(default: ...)" if the flag's zero value stands for something. docs/cli.md is made from it.
const (
	splitHelp             = "Draw the worlds from this `SPLIT`: train, validation or test."
	techniquesHelp        = "Have every intrusion use at least one of the techniques with these `NAMES` or ATT&CK ids, separated by commas, such as cron_job or T1548. Only for the intrusion tasks."
	excludeTechniquesHelp = "Keep the techniques with these `NAMES` or ATT&CK ids, separated by commas, out of every world."
)

// examples indents command lines as cobra expects.
func examples(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

// wrapHelp keeps the flags' sentences within 120 columns, in a command and all those below it.
func wrapHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 120 "))
}
