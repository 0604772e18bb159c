package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/gateway"
	"github.com/postmortem/postmortem/internal/daemon"
	"github.com/postmortem/postmortem/server"
)

const (
	defaultHTTP = "127.0.0.1:7860"
	defaultGRPC = "127.0.0.1:7861"
)

type serveOptions struct {
	addresses     daemon.Addresses
	config        server.Config
	maxSessions   int
	worldCacheMiB int
	grace         time.Duration
	exitWithStdin bool
}

func newServe() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: "Run the service. Once it listens, it prints its addresses on one line of stdout.\n\n" +
			"Every flag also reads POSTMORTEM_<FLAG>, such as POSTMORTEM_WORLD_KEY.\n" +
			"PORT replaces the first HTTP port unless --http is given, and GRADER_TOKEN stands for --grader-token.",
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd.Flags()); err != nil {
				return badInput(err)
			}
			return o.serve(cmd)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.addresses.HTTP, "http", []string{defaultHTTP}, "`ADDR` for HTTP; may repeat; port 0 picks a free one")
	flags.StringVar(&o.addresses.GRPC, "grpc", defaultGRPC, "`ADDR` for gRPC")
	flags.StringVar(&o.config.WorldKey, "world-key", "", "a secret `KEY` without which nobody can rebuild the worlds")
	flags.StringVar(&o.config.GraderToken, "grader-token", "", "the `TOKEN` that opens the answer key (default: closed)")
	flags.IntVar(&o.config.MaxEpisodes, "max-episodes", server.DefaultMaxEpisodes, "the cap on live episodes")
	flags.IntVar(&o.maxSessions, "max-sessions", gateway.DefaultMaxSessions, "the cap on open WebSockets and MCP sessions")
	flags.DurationVar(&o.config.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout, "how long an unused episode or session is kept")
	flags.IntVar(&o.worldCacheMiB, "world-cache-mib", server.DefaultWorldCacheBytes>>20, "memory for worlds; an evicted one is rebuilt when needed")
	flags.DurationVar(&o.grace, "shutdown-grace", 10*time.Second, "how long calls under way get to finish on SIGTERM")
	flags.BoolVar(&o.exitWithStdin, "exit-with-stdin", false, "stop when standard input closes, as it does when the parent process dies")
	return cmd
}

// complete fills unset flags from the environment, and checks them all.
func (o *serveOptions) complete(flags *pflag.FlagSet) error {
	httpGiven := flags.Changed("http")
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "POSTMORTEM_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flag.Value.Set(value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	o.config.GraderToken = cmp.Or(o.config.GraderToken, os.Getenv("GRADER_TOKEN"))
	o.config.WorldCacheBytes = o.worldCacheMiB << 20

	if port := os.Getenv("PORT"); port != "" && !httpGiven {
		host, _, _ := net.SplitHostPort(o.addresses.HTTP[0])
		first := net.JoinHostPort(host, port)
		others := slices.DeleteFunc(o.addresses.HTTP[1:], func(address string) bool { return address == first })
		o.addresses.HTTP = append([]string{first}, others...)
	}
	for _, address := range append([]string{o.addresses.GRPC}, o.addresses.HTTP...) {
		if _, port, err := net.SplitHostPort(address); err != nil || !validPort(port) {
			problems = append(problems, fmt.Errorf("%q is not an address; write HOST:PORT, such as %s", address, defaultHTTP))
		}
	}
	if len(problems) == 0 && (min(o.config.MaxEpisodes, o.maxSessions, o.config.WorldCacheBytes) < 1 || o.config.IdleTimeout <= 0) {
		problems = append(problems, errors.New("--max-episodes, --max-sessions, --idle-timeout and --world-cache-mib must be above 0"))
	}
	if strings.ContainsFunc(o.config.GraderToken, func(r rune) bool { return r <= ' ' || r > '~' }) {
		problems = append(problems, errors.New("the grader token travels in a header, so it must be printable ASCII without spaces"))
	}
	return errors.Join(problems...)
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func (o *serveOptions) serve(cmd *cobra.Command) error {
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	o.config.Logger = logger
	running, err := daemon.Start(server.New(o.config), o.addresses, gateway.Config{MaxSessions: o.maxSessions, IdleTimeout: o.config.IdleTimeout})
	if err != nil {
		return err
	}
	defer running.Stop(o.grace)

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	if o.exitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin())
			stop()
		}()
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "listening grpc=%s http=%s\n", running.GRPC, strings.Join(running.HTTP, ",")); err != nil {
		return err
	}
	select {
	case err := <-running.Failed():
		return err
	case <-ctx.Done():
		return nil
	}
}
