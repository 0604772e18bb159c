package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// printSigma says in brief what came of the Sigma rules, if any were given.
func printSigma(cmd *cobra.Command, s *finding.Sigma) {
	if s == nil {
		return
	}
	cmd.PrintErrf("\nSigma rules: %d ran (%d matched), %d had no records in this evidence, %d could not run.\n", s.Ran, s.Matched, s.NoRecords, s.NotRun)
	const shown = 5
	for i, rule := range s.With(finding.SigmaNotRun) {
		if i == shown {
			cmd.PrintErrf("  and %d more, which the report lists\n", s.NotRun-shown)
			break
		}
		cmd.PrintErrf("  %s: %s\n", finding.Visible(cmp.Or(rule.Title, rule.File)), finding.Visible(rule.Detail))
	}
}
