package main

import (
	"errors"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

func newCompare() *cobra.Command {
	var asJSON, skipDifferentRules bool
	cmd := &cobra.Command{
		Use:   "compare RUN_A RUN_B",
		Short: "Give the paired difference between two runs, B minus A",
		Long: `Compare two run files, world by world. Each difference is B minus A, so it is
positive where the second run did better.

A pair is a world that both runs scored under the same rules: the same task, version,
split, seed, curriculum, settings and world key. An episode that ended in an error,
such as a provider's, has no score. The worlds that have no pair are left out, and
stderr says why. On the breach tasks, a second table compares evictions on the
compromised sites.

It exits 2 if there is no pair at all. It also exits 2 if the runs scored the same
worlds of a task under different rules, unless you give --skip-different-rules.`,
		Example: "  postmortem compare before.jsonl after.jsonl",
		Args:    cobra.ExactArgs(2),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			a, errA := eval.ReadRun(args[0])
			b, errB := eval.ReadRun(args[1])
			if err := errors.Join(errA, errB); err != nil {
				return badInput(err)
			}
			compared, err := eval.Compare(a, b)
			if err != nil {
				return badInput(err)
			}
			if conflicts := eval.RuleConflicts(a, b); conflicts != nil && !skipDifferentRules {
				const advice = "add --skip-different-rules to compare only the other tasks, or play both runs with the same --rules"
				return badInput(errors.New(strings.Join(append(conflicts, advice), "\n")))
			}
			if differences := a.Differences(&b.Settings); differences != nil {
				cmd.PrintErrln("the runs differ in:", strings.Join(differences, ", "))
			}
			for _, left := range compared.LeftOut {
				cmd.PrintErrln("left out", left)
			}
			if compared.UngradedSites > 0 {
				cmd.PrintErrln(compared.UngradedSites, "of the sites under eviction rate", ungradedCaveat)
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), compared)
			}
			return printComparison(cmd.OutOrStdout(), compared)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of tables.")
	cmd.Flags().BoolVar(&skipDifferentRules, "skip-different-rules", false, "Leave out the tasks that the runs scored under different rules, and compare the rest. Without it, such a task exits with code 2.")
	return cmd
}

func printComparison(w io.Writer, compared *eval.Comparison) error {
	var scores, evictions []table.Row
	for _, c := range compared.Tasks {
		scores = append(scores, append(comparisonRow(c), c.Unpaired))
	}
	if len(scores) > 1 {
		scores = append(scores, append(comparisonRow(compared.Overall), compared.Overall.Unpaired))
	}
	for _, c := range compared.Evictions {
		evictions = append(evictions, comparisonRow(c))
	}
	err := printTable(w, table.Row{"task", "pairs", "A", "B", "B - A", "95% interval", "B better", "B worse", "unpaired"}, scores)
	if err != nil || evictions == nil {
		return err
	}
	return printTable(w, table.Row{"eviction rate", "sites", "A", "B", "B - A", "95% interval", "B better", "B worse"}, evictions)
}

func comparisonRow(c stats.Comparison) table.Row {
	return table.Row{
		c.Task, c.Pairs, show("%.3f", 1, c.MeanA), show("%.3f", 1, c.MeanB), show("%+.3f", 1, c.Difference),
		showInterval(c.CI95, c.Pairs), c.Better, c.Worse,
	}
}
