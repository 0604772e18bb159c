package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func newHealth() *cobra.Command {
	var target target
	cmd := &cobra.Command{
		Use:     "health",
		Short:   "Exit 0 if a server is ready, and 1 if not",
		Example: examples("postmortem health --server 127.0.0.1:7861"),
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			address := cmp.Or(target.address, os.Getenv("POSTMORTEM_GRPC"), defaultGRPC)
			if isWebURL(address) {
				return gateFailed("%w", checkServerAddress(address))
			}
			target.address = address
			options, err := target.dialOptions()
			if err != nil {
				return badInput(err)
			}
			conn, err := grpc.NewClient(address, append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()}, options...)...)
			if err != nil {
				return badInput(err)
			}
			defer conn.Close()
			ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
			defer cancel()
			reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
			if err != nil {
				return gateFailed("%s is not serving: %w", address, err)
			}
			if reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
				return gateFailed("%s is not serving: it is shutting down, or cannot reach its store; see its log", address)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "serving")
			return err
		}),
	}
	cmd.Flags().StringVar(&target.address, "server", "",
		"Check the server at this gRPC address, written as `HOST:PORT`. (default: $POSTMORTEM_GRPC, or else "+defaultGRPC+")")
	target.addAccessFlags(cmd)
	return cmd
}
