package main

import (
	"errors"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/eval"
)

func newCompare() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare RUN_A RUN_B",
		Short: "Give the paired difference between two runs, B minus A",
		Args:  cobra.ExactArgs(2),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			a, errA := eval.ReadRun(args[0])
			b, errB := eval.ReadRun(args[1])
			if err := errors.Join(errA, errB); err != nil {
				return badInput(err)
			}
			tasks, overall, err := eval.Compare(a, b)
			if err != nil {
				return badInput(err)
			}
			if differences := a.Differences(&b.Settings); differences != nil {
				cmd.PrintErrln("the runs differ in:", strings.Join(differences, ", "))
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"tasks": tasks, "overall": overall})
			}
			if len(tasks) > 1 {
				tasks = append(tasks, overall)
			}
			var rows []table.Row
			for _, c := range tasks {
				rows = append(rows, table.Row{
					c.Task, c.Pairs, show("%.3f", 1, c.MeanA), show("%.3f", 1, c.MeanB), show("%+.3f", 1, c.Difference),
					showInterval(c.CI95, c.Pairs), c.Better, c.Worse, c.Unpaired,
				})
			}
			return printTable(cmd.OutOrStdout(), table.Row{"task", "pairs", "A", "B", "B - A", "95% interval", "B better", "B worse", "unpaired"}, rows)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
