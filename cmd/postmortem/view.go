package main

import (
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/metadata"

	"github.com/postmortem/postmortem/client"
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
		Long:  "Read and compare run files in a browser. It prints the address to open, and serves until Ctrl-C.\n\nOnly that whole address shows the answer keys.",
		Args:  cobra.MinimumNArgs(1),
		RunE: run(func(cmd *cobra.Command, paths []string) error {
			tasks, err := target.tasks()
			if err != nil {
				return err
			}
			grader := openGrader(target.key(), tasks...)
			defer grader.close(context.WithoutCancel(cmd.Context()))
			viewer := &eval.Viewer{Truth: grader.truthForItsToken}
			for _, path := range paths {
				recorded, err := eval.ReadRun(path)
				if err != nil {
					return badInput(err)
				}
				viewer.Runs = append(viewer.Runs, recorded)
			}
			hub := rpc.NewUnguardedHub()
			pb.RegisterRunServiceServer(hub, viewer)
			running, err := daemon.Start(hub, daemon.Addresses{GRPC: daemon.AnyLocalPort, HTTP: []string{address}}, daemon.Config{})
			if err != nil {
				return err
			}
			defer running.Stop(time.Second)
			if _, err := fmt.Fprintf(cmd.OutOrStdout(), "http://%s/#token=%s\n", running.HTTP[0], grader.token); err != nil {
				return err
			}
			select {
			case err = <-running.Failed():
			case <-cmd.Context().Done():
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&address, "http", daemon.AnyLocalPort, "the `ADDR` to listen on; port 0 picks a free one")
	cmd.Flags().StringVar(&target.worldKey, "world-key", "", "the `KEY` that the runs were played with, for their answer keys (default: $POSTMORTEM_WORLD_KEY)")
	addTasksFlag(cmd.Flags(), &target.tasksDir)
	return cmd
}

func (g *ownGrader) truthForItsToken(ctx context.Context, worldKeyID string, world *pb.WorldRef) *pb.TruthDAG {
	given := strings.Join(metadata.ValueFromIncomingContext(ctx, rpc.GraderTokenHeader), "")
	ctx = client.WithGraderToken(metadata.NewOutgoingContext(ctx, nil), g.token)
	catalogue, err := g.Environment.ListTasks(ctx, &pb.ListTasksRequest{})
	if err != nil || catalogue.WorldKeyId != worldKeyID || subtle.ConstantTimeCompare([]byte(given), []byte(g.token)) != 1 {
		return nil
	}
	key, _ := g.Grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: world})
	return key.GetTruthDag()
}
