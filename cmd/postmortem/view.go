package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

func newView() *cobra.Command {
	var (
		target  target
		address string
	)
	cmd := &cobra.Command{
		Use:   "view RUN_FILE...",
		Short: "Read and compare run files in a browser",
		Long: `Read and compare run files in a browser. These are the files that eval --out writes.

It prints an address, and serves the pages until Ctrl-C. Open the whole address:
its end is a token, without which the pages show no answer keys.

Runs are ranked only on the worlds that they all scored under the same rules.
An episode that ended in an error, such as a provider's, has no score.
Compare starts with the first file as A and the second as B, as postmortem compare does.`,
		Example: "  postmortem view before.jsonl after.jsonl\n  postmortem view run.jsonl --world-key \"$KEY\"",
		Args:    cobra.MinimumNArgs(1),
		RunE: run(func(cmd *cobra.Command, paths []string) error {
			tasks, err := target.tasks()
			if err != nil {
				return err
			}
			keys := openAnswerKeys(target.key(), tasks)
			defer keys.close(context.WithoutCancel(cmd.Context()))
			var runs []*eval.Run
			for _, path := range paths {
				recorded, err := eval.ReadRun(path)
				if err != nil {
					return badInput(err)
				}
				runs = append(runs, recorded)
			}
			hub := rpc.NewUnguardedHub()
			pb.RegisterRunServiceServer(hub, eval.NewViewer(runs, keys.truth))
			running, err := daemon.Start(hub, daemon.Addresses{GRPC: daemon.AnyLocalPort, HTTP: []string{address}}, daemon.Config{})
			if err != nil {
				return err
			}
			defer running.Stop(time.Second)
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "http://%s/#token=%s\n", running.HTTP[0], keys.token); err != nil {
				return err
			}
			select {
			case err = <-running.Failed():
			case <-cmd.Context().Done():
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&address, "http", daemon.AnyLocalPort, "Serve the pages at `HOST:PORT`. Port 0 picks a free port.")
	cmd.Flags().StringVar(&target.worldKey, "world-key", "", "Use this `KEY`, the world key that the runs were played with, to show their answer keys. (default: $POSTMORTEM_WORLD_KEY)")
	addTasksFlag(cmd.Flags(), &target.tasksDir)
	return cmd
}
