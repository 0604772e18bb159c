package main

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

type taskJSON struct {
	Name     string   `json:"name"`
	Version  int32    `json:"version"`
	Budget   int32    `json:"budget"`
	Rules    string   `json:"rules"`
	Feedback string   `json:"feedback"`
	Splits   []string `json:"splits"`
	Summary  string   `json:"summary"`
}

func newTasks() *cobra.Command {
	var (
		target target
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "tasks",
		Short: "List the tasks",
		Long:  "List the tasks. Wherever a task is named, NAME@VERSION pins a version.",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			session, err := target.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer session.close()
			var (
				tasks []taskJSON
				rows  []table.Row
			)
			for _, t := range session.tasks {
				rules, feedback := dialect.Name(t.Rules), dialect.Name(t.Feedback)
				tasks = append(tasks, taskJSON{t.Name, t.Version, t.Budget, rules, feedback, t.Splits, t.Summary})
				rows = append(rows, table.Row{t.Name, t.Version, t.Budget, rules, feedback, strings.Join(t.Splits, ", "), t.Summary})
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), map[string]any{"tasks": tasks})
			}
			return printTable(cmd.OutOrStdout(), table.Row{"task", "version", "budget", "rules", "feedback", "splits", "summary"}, rows)
		}),
	}
	target.addServerFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
