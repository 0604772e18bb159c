package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
)

// onServer makes a subcommand that talks to a running server.
func onServer(use, short string, args cobra.PositionalArgs, do func(cmd *cobra.Command, s *session, args []string) error) *cobra.Command {
	var target target
	cmd := &cobra.Command{Use: use, Short: short, Args: args, RunE: run(func(cmd *cobra.Command, args []string) error {
		session, err := target.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer session.close()
		return do(cmd, session, args)
	})}
	cmd.Flags().StringVar(&target.address, "server", defaultGRPC, "Use the running server at this gRPC address, written as `HOST:PORT`.")
	target.addAccessFlags(cmd)
	return cmd
}

func newRun() *cobra.Command {
	var (
		output     evalOutput
		suite, out string
		asJSON     bool
	)
	list := onServer("list", "List scored runs, newest first", cobra.NoArgs, func(cmd *cobra.Command, s *session, _ []string) error {
		return listRuns(cmd, s.Client, suite, asJSON)
	})
	list.Flags().StringVar(&suite, "suite", "", "List only the runs of the suite with this `NAME`.")
	list.Flags().BoolVar(&asJSON, "json", false, "Print JSON instead of a table.")

	show := onServer("show ID", "Print the scores of a complete run", cobra.ExactArgs(1), func(cmd *cobra.Command, s *session, args []string) error {
		complete, err := completeRun(cmd.Context(), s, args[0])
		if err != nil {
			return err
		}
		return output.concludeRun(cmd, complete, nil)
	})
	output.addGateFlags(show.Flags())

	end := onServer("end ID", "End a run early. Its remaining episodes score 0", cobra.ExactArgs(1), func(cmd *cobra.Command, s *session, args []string) error {
		ended, err := client.Retry(cmd.Context(), s.Client, s.Runs.EndRun, &pb.EndRunRequest{RunId: args[0]})
		if err != nil {
			return err
		}
		return output.concludeRun(cmd, s.scored(ended.Run), nil)
	})

	download := onServer("download ID", "Save a run as a run file. This needs a grader's token until the suite is closed", cobra.ExactArgs(1),
		func(cmd *cobra.Command, s *session, args []string) error {
			complete, err := completeRun(cmd.Context(), s, args[0])
			if err == nil {
				// Asked first, so that a refusal replaces no file.
				_, err = client.Retry(cmd.Context(), s.Client, s.Runs.ListRunEpisodes, &pb.ListRunEpisodesRequest{RunId: args[0], PageSize: 1})
			}
			if err != nil {
				return err
			}
			return writeOutput(cmd, out, func(w io.Writer) error { return eval.Download(cmd.Context(), s.Client, complete, w) })
		})
	download.Flags().StringVar(&out, "out", "-", "Write the run to this `FILE`, replacing it if it exists. Give - to write to stdout.")
	list.Example = examples("postmortem run list --suite june")
	show.Example = examples("postmortem run show RUN_ID --min-score 0.5")
	end.Example = examples("postmortem run end RUN_ID")
	download.Example = examples("postmortem run download RUN_ID --out run.jsonl")
	return group("run", "List, show, end and download a server's scored runs", list, show, end, download)
}

func completeRun(ctx context.Context, s *session, id string) (eval.ScoredRun, error) {
	fetched, err := s.Run(ctx, id)
	if err == nil && !fetched.Complete {
		err = fmt.Errorf("the run has no result yet: of its %d episodes, %d have not been taken and %d are being played; wait, or give up on them with `postmortem run end %s`",
			fetched.Size, fetched.Size-fetched.Taken, fetched.Live, id)
	}
	return s.scored(fetched), err
}

// awaitResult outlasts other workers' episodes, which the server abandons if they go idle.
func awaitResult(cmd *cobra.Command, c *client.Client, id string) (*pb.Run, error) {
	for waits := 0; ; waits++ {
		fetched, err := c.Run(cmd.Context(), id)
		if err != nil || fetched.Complete {
			return fetched, err
		}
		if waits == 3 {
			cmd.PrintErrf("waiting for %d episodes that other workers took, until they end or go idle; `postmortem run end %s` gives up on them\n", fetched.Live, id)
		}
		select {
		case <-cmd.Context().Done():
			return nil, errors.New("interrupted")
		case <-time.After(min(time.Duration(waits+1)*100*time.Millisecond, 2*time.Second)):
		}
	}
}

func listRuns(cmd *cobra.Command, c *client.Client, suite string, asJSON bool) error {
	if suite != "" {
		if _, err := client.Retry(cmd.Context(), c, c.Runs.GetSuite, &pb.GetSuiteRequest{Name: suite}); err != nil {
			return err
		}
	}
	all := new(pb.ListRunsResponse)
	for more := true; more; more = all.NextPageToken != "" {
		page, err := client.Retry(cmd.Context(), c, c.Runs.ListRuns, &pb.ListRunsRequest{Suite: suite, PageToken: all.NextPageToken})
		if err != nil {
			return err
		}
		all.Runs, all.NextPageToken = append(all.Runs, page.Runs...), page.NextPageToken
	}
	if asJSON {
		return printMessage(cmd.OutOrStdout(), all)
	}
	var rows []table.Row
	for _, r := range all.Runs {
		means := []string{fmt.Sprintf("%d of %d played", r.Taken-r.Live, r.Size)}
		if r.Complete {
			means = nil
		}
		for _, result := range r.Results {
			means = append(means, fmt.Sprintf("%s %.3f", result.Task, result.Mean))
		}
		rows = append(rows, table.Row{r.Id, r.Suite.Name, r.Policy, r.Created, strings.Join(means, "\n")})
	}
	return printTable(cmd.OutOrStdout(), table.Row{"id", "suite", "policy", "created", "mean"}, rows)
}
