package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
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
	// Only the breach tasks have these.
	Shell    bool          `json:"shell,omitzero"`
	Remedies bool          `json:"remedies,omitzero"`
	Settings []settingJSON `json:"settings,omitempty"`
}

type settingJSON struct {
	Name    string `json:"name"`
	Least   int32  `json:"least"`
	Most    int32  `json:"most"`
	Summary string `json:"summary"`
}

func newTasks() *cobra.Command {
	var (
		target target
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "tasks",
		Short: "List the tasks",
		Long:  "List the tasks, and the settings that --set takes. Wherever a task is named, NAME@VERSION pins a version.",
		Example: examples(
			"postmortem tasks",
			"postmortem tasks --server 127.0.0.1:7861 --json",
		),
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			session, err := target.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer session.close()
			var tasks []taskJSON
			for _, task := range session.tasks {
				tasks = append(tasks, describeTask(task))
			}
			w := cmd.OutOrStdout()
			if asJSON {
				return printJSON(w, map[string]any{"tasks": tasks})
			}
			return errors.Join(printTasks(w, tasks), printSettings(w, tasks))
		}),
	}
	target.addServerFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of tables.")
	return cmd
}

func describeTask(t *pb.Task) taskJSON {
	task := taskJSON{
		Name: t.Name, Version: t.Version, Budget: t.Budget, Rules: dialect.Name(t.Rules), Feedback: dialect.Name(t.Feedback),
		Splits: t.Splits, Summary: t.Summary, Shell: t.Shell, Remedies: t.Remedies,
	}
	for _, s := range t.Settings {
		task.Settings = append(task.Settings, settingJSON{s.Name, s.Least, s.Most, s.Summary})
	}
	return task
}

func printTasks(w io.Writer, tasks []taskJSON) error {
	var rows []table.Row
	for _, t := range tasks {
		rows = append(rows, table.Row{t.Name, t.Version, t.Budget, t.Rules, t.Feedback, strings.Join(t.Splits, ", "), t.Summary})
	}
	return printTable(w, table.Row{"task", "version", "budget", "rules", "feedback", "splits", "summary"}, rows)
}

// printSettings prints one table for all the tasks that take the same settings.
func printSettings(w io.Writer, tasks []taskJSON) error {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t taskJSON) bool { return len(t.Settings) == 0 })
	for len(tasks) > 0 {
		settings := tasks[0].Settings
		takesThem := func(t taskJSON) bool { return slices.Equal(t.Settings, settings) }
		var names []string
		for _, t := range tasks {
			if takesThem(t) {
				names = append(names, t.Name)
			}
		}
		var rows []table.Row
		for _, s := range settings {
			rows = append(rows, table.Row{s.Name, s.Least, s.Most, s.Summary})
		}
		if err := printTable(w, table.Row{"--set", "least", "most", "for " + strings.Join(slices.Compact(names), ", ")}, rows); err != nil {
			return err
		}
		tasks = slices.DeleteFunc(tasks, takesThem)
	}
	return nil
}
