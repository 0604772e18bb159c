package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func newSuite() *cobra.Command {
	var (
		suite  pb.Suite
		asJSON bool
	)
	create := onServer("create NAME", "Create a suite: a fixed set of secret worlds, for scored runs", cobra.ExactArgs(1), func(cmd *cobra.Command, s *session, args []string) error {
		if suite.Name = args[0]; min(suite.Worlds, suite.MaxAttempts) < 1 {
			return badInput(errors.New("--worlds and --attempts must be at least 1"))
		}
		if err := checkTakesSettings(s, &suite); err != nil {
			return badInput(err)
		}
		made, err := client.Retry(cmd.Context(), s.Client, s.Runs.CreateSuite, &pb.CreateSuiteRequest{Suite: &suite})
		if err != nil {
			return err
		}
		return printSuites(cmd, s.tasks, made.Suite)
	})
	create.Flags().StringSliceVar(&suite.Tasks, "task", nil,
		"Include the tasks with these `NAMES`, separated by commas. NAME@VERSION pins a version. (default: version 1 of the intrusion tasks)")
	create.Flags().Int32Var(&suite.Worlds, "worlds", 100, "Include `N` worlds of each task.")
	create.Flags().StringVar(&suite.Split, "split", "test", splitHelp)
	create.Flags().Int32Var(&suite.MaxAttempts, "attempts", 3, "Allow `N` runs of the suite in all.")
	create.Flags().BoolVar(&suite.Shell, "shell", false, "Offer the Shell action in the suite's episodes. The breach tasks always offer it.")
	addSetFlag(create.Flags(), &suite.Settings)

	list := onServer("list", "List the suites", cobra.NoArgs, func(cmd *cobra.Command, s *session, _ []string) error {
		all := new(pb.ListSuitesResponse)
		for more := true; more; more = all.NextPageToken != "" {
			page, err := client.Retry(cmd.Context(), s.Client, s.Runs.ListSuites, &pb.ListSuitesRequest{PageToken: all.NextPageToken})
			if err != nil {
				return err
			}
			all.Suites, all.NextPageToken = append(all.Suites, page.Suites...), page.NextPageToken
		}
		if asJSON {
			return printMessage(cmd.OutOrStdout(), all)
		}
		return printSuites(cmd, s.tasks, all.Suites...)
	})
	list.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of a table.")

	closing := onServer("close NAME", "Close a suite for good, which ends its runs and lets runners read their episodes. This needs a grader's token", cobra.ExactArgs(1),
		func(cmd *cobra.Command, s *session, args []string) error {
			_, err := client.Retry(cmd.Context(), s.Client, s.Runs.CloseSuite, &pb.CloseSuiteRequest{Name: args[0]})
			return err
		})
	create.Example = examples("postmortem suite create june --task breach_easy,breach_medium --worlds 50 --attempts 5")
	list.Example = examples("postmortem suite list --server 127.0.0.1:7861")
	closing.Example = examples("postmortem suite close june")
	return group("suite", "Create, list and close a server's suites, for scored runs", create, list, closing)
}

// checkTakesSettings keeps an older server from making the suite without them.
func checkTakesSettings(s *session, suite *pb.Suite) error {
	takesSettings := func(task *pb.Task) bool { return len(task.Settings) > 0 }
	if len(suite.Settings) > 0 && !slices.ContainsFunc(s.tasks, takesSettings) {
		return errors.New("--set needs a newer postmortem on the server; upgrade it, or leave out --set")
	}
	return nil
}

// describeShell says whether a suite's episodes have the shell, which some tasks have whatever the suite asks.
func describeShell(suite *pb.Suite, tasks []*pb.Task) string {
	withShell := 0
	for _, task := range tasks {
		if task.Shell && slices.Contains(suite.Tasks, fmt.Sprintf("%s@%d", task.Name, task.Version)) {
			withShell++
		}
	}
	switch {
	case suite.Shell || withShell == len(suite.Tasks):
		return "true"
	case withShell > 0:
		return "some tasks"
	default:
		return "false"
	}
}

func printSuites(cmd *cobra.Command, tasks []*pb.Task, suites ...*pb.Suite) error {
	var rows []table.Row
	for _, s := range suites {
		attempts, settings := fmt.Sprintf("%d of %d", s.Attempts, s.MaxAttempts), overrides(s.Settings)
		rows = append(rows, table.Row{s.Name, strings.Join(s.Tasks, "\n"), s.Worlds, s.Split, attempts, s.Closed, describeShell(s, tasks), settings.String()})
	}
	return printTable(cmd.OutOrStdout(), table.Row{"suite", "tasks", "worlds", "split", "attempts", "closed", "shell", "settings"}, rows)
}
