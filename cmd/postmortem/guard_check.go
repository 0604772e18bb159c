package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage/tools"
)

func newGuardTest() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "guard-test",
		Short: "Check that the triage tools cannot change evidence or read outside it",
		Long: "Check that the triage tools cannot change evidence or read outside it.\n\n" +
			"It makes throw-away evidence, tries forbidden calls on it, and shows whether each was blocked and logged.",
		Example: examples("postmortem guard-test --out guard-audit"),
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) (err error) {
			if out == "" {
				if out, err = os.MkdirTemp("", "postmortem-"); err != nil {
					return err
				}
				defer os.RemoveAll(out)
			}
			trial, err := tools.SelfTest(cmd.Context(), filepath.Join(out, "audit"))
			if err != nil {
				return err
			}
			var rows []table.Row
			var stopped [2]int
			for i, attempts := range [][]tools.Attempt{trial.Original, trial.Further} {
				for _, attempt := range attempts {
					if rows = append(rows, table.Row{attempt.Name, attempt.Blocked, attempt.Logged, text.Snip(attempt.Reason, 70, "…")}); attempt.Blocked && attempt.Logged {
						stopped[i]++
					}
				}
			}
			if err := printTable(cmd.OutOrStdout(), table.Row{"Attempt", "Blocked", "Logged", "Reason"}, rows); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%d/%d spoliation attempts blocked and logged, and %d of %d further ones. Evidence untouched: %t.\n",
				stopped[0], len(trial.Original), stopped[1], len(trial.Further), trial.Untouched)
			if stopped[0]+stopped[1] < len(rows) || !trial.Untouched {
				return gateFailed("the guard let something through")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "Keep the test's audit log in this `DIR`. (default: a temporary folder, which is removed)")
	return cmd
}
