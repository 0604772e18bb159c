package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/gateway"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/server"
)

const (
	defaultHTTP = "127.0.0.1:7860"
	defaultGRPC = "127.0.0.1:7861"
)

type serveOptions struct {
	addresses                            daemon.Addresses
	config                               server.Config
	maxSessions                          int
	worldCacheMiB, inFlightMiB           int
	grace, drainDelay                    time.Duration
	certificate, key, metrics, logFormat string
	exitWithStdin                        bool
	tasksDir                             string
	allowedHosts                         []string
	cases                                caseOptions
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
	addStoreFlags(flags, &o.config.Store, &o.config.DataDir)
	flags.BoolVar(&o.config.Auth, "auth", false, "require a tenant's token on every call; make them with postmortem token create")
	flags.IntVar(&o.config.TenantEpisodes, "tenant-episodes", server.DefaultTenantEpisodes, "the cap on a tenant's live episodes, unless it has its own")
	flags.IntVar(&o.config.TenantRate, "tenant-rate", server.DefaultTenantRate, "a tenant's steps a second on this replica, unless it has its own")
	flags.StringSliceVar(&o.allowedHosts, "allowed-host", nil, "a `NAME` by which the server is reached, such as its public one behind a proxy; may repeat")
	o.cases.addFlags(flags)
	addTasksFlag(flags, &o.tasksDir)
	flags.StringVar(&o.certificate, "tls-cert", "", "serve gRPC and HTTP over TLS, with the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.key, "tls-key", "", "the PEM `FILE` with that certificate's private key")
	flags.StringVar(&o.metrics, "metrics", "", "a private `ADDR` for /metrics (default: the HTTP addresses, or with --auth none)")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
	flags.DurationVar(&o.config.Retention, "retention", server.DefaultRetention, "how long a database keeps a finished episode that is in no run")
	flags.DurationVar(&o.drainDelay, "drain-delay", 0, "how long to go on serving after SIGTERM while reporting not ready")
	flags.StringVar(&o.config.WorldKey, "world-key", "", "a secret `KEY` without which nobody can rebuild the worlds")
	flags.StringVar(&o.config.GraderToken, "grader-token", "", "the `TOKEN` that opens the answer key (default: closed)")
	flags.IntVar(&o.config.MaxEpisodes, "max-episodes", server.DefaultMaxEpisodes, "the cap on live episodes")
	flags.IntVar(&o.maxSessions, "max-sessions", gateway.DefaultMaxSessions, "the cap on open WebSockets and MCP sessions")
	flags.DurationVar(&o.config.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout, "how long an unused episode or session is kept")
	flags.IntVar(&o.worldCacheMiB, "world-cache-mib", 0, "memory for worlds; an evicted one is rebuilt when needed (default: half the machine's, or most of a container's)")
	flags.IntVar(&o.inFlightMiB, "in-flight-mib", server.DefaultInFlightBytes>>20, "memory for requests and replies on their way; one tenant may hold half")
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
	if space := os.Getenv("SPACE_HOST"); space != "" { // on a Hugging Face Space
		o.allowedHosts = append(o.allowedHosts, strings.Split(space, ",")...)
	}
	o.config.WorldCacheBytes = o.worldCacheMiB << 20
	o.config.InFlightBytes = o.inFlightMiB << 20

	if port := os.Getenv("PORT"); port != "" && !httpGiven {
		host, _, _ := net.SplitHostPort(o.addresses.HTTP[0])
		first := net.JoinHostPort(host, port)
		others := slices.DeleteFunc(o.addresses.HTTP[1:], func(address string) bool { return address == first })
		o.addresses.HTTP = append([]string{first}, others...)
	}
	o.config.DataDir = dataFolder(o.config.DataDir)
	for _, address := range append(o.served(), cmp.Or(o.metrics, daemon.AnyLocalPort)) {
		if _, port, err := net.SplitHostPort(address); err != nil || !validPort(port) {
			problems = append(problems, fmt.Errorf("%q is not an address; write HOST:PORT, such as %s", address, defaultHTTP))
		}
	}
	if len(problems) == 0 {
		problems = o.checkAmounts()
	}
	problems = append(problems, o.checkAccess())
	if strings.ContainsFunc(o.config.GraderToken, func(r rune) bool { return r <= ' ' || r > '~' }) {
		problems = append(problems, errors.New("the grader token travels in a header, so it must be printable ASCII without spaces"))
	}
	return errors.Join(problems...)
}

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func (o *serveOptions) served() []string {
	return append([]string{o.addresses.GRPC}, o.addresses.HTTP...)
}

func (o *serveOptions) checkAccess() error {
	switch c := &o.config; {
	case o.logFormat != "text" && o.logFormat != "json":
		return fmt.Errorf("unknown log format %q; use text or json", o.logFormat)
	case slices.ContainsFunc(o.allowedHosts, func(name string) bool { return name == "" || strings.ContainsAny(name, "/ ") }):
		return errors.New("--allowed-host takes a name alone, such as triage.example.com")
	case c.Auth && c.Store == "memory":
		return errMemoryTokens
	case (o.certificate == "") != (o.key == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.certificate != "":
		pair, err := tls.LoadX509KeyPair(o.certificate, o.key)
		c.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		return err
	}
	return nil
}

// warn says what an operator may not have meant.
func (o *serveOptions) warn(logger *slog.Logger, running *daemon.Daemon) {
	public := slices.DeleteFunc(append([]string{running.GRPC}, running.HTTP...), func(address string) bool {
		bound, err := netip.ParseAddrPort(address)
		return err == nil && bound.Addr().IsLoopback()
	})
	if len(public) > 0 && !o.config.Auth {
		logger.Warn("listening beyond loopback without --auth: whoever can reach these addresses can use the server", "addresses", public)
	}
	if o.config.Auth && o.config.WorldKey+o.config.GraderToken != "" {
		logger.Warn("with --auth, the world key and the grader token are not used: each tenant has its own key and graders")
	}
}

func (o *serveOptions) start(ctx context.Context) (*server.Server, *daemon.Daemon, error) {
	var err error
	if o.config.Tasks, err = loadTasks(o.tasksDir); err != nil {
		return nil, nil, err
	}
	if o.config.Cases, err = o.cases.open(o.config, o.tasksDir); err != nil {
		return nil, nil, badInput(err)
	}
	services, err := server.Open(ctx, o.config)
	if err != nil {
		return nil, nil, storeError(err)
	}
	front := gateway.Config{MaxSessions: o.maxSessions, IdleTimeout: o.config.IdleTimeout, AllowedHosts: o.allowedHosts}
	if o.metrics == "" && !o.config.Auth {
		front.Metrics = services.Metrics()
	}
	running, err := daemon.Start(services, o.addresses, daemon.Config{Config: front, TLS: o.config.TLS, Logger: o.config.Logger})
	return services, running, err
}

func (o *serveOptions) serve(cmd *cobra.Command) error {
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if o.logFormat == "json" {
		logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	}
	o.config.Logger = logger
	services, running, err := o.start(cmd.Context())
	if err != nil {
		return err
	}
	defer running.Stop(o.grace)
	announcement := "listening grpc=" + running.GRPC + " http=" + strings.Join(running.HTTP, ",")
	if o.metrics != "" {
		address, err := running.ServeAside(o.metrics, services.Metrics())
		if err != nil {
			return err
		}
		announcement += " metrics=" + address
	}
	o.warn(logger, running)

	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	go services.PaceCollector(ctx)
	if o.exitWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, cmd.InOrStdin())
			stop()
		}()
	}
	if _, err := fmt.Fprintln(cmd.OutOrStdout(), announcement); err != nil {
		return err
	}
	select {
	case err := <-running.Failed():
		return err
	case <-ctx.Done():
		// A load balancer takes a while to notice.
		services.Leave()
		time.Sleep(o.drainDelay)
		return nil
	}
}

func (o *serveOptions) checkAmounts() (problems []error) {
	c := &o.config
	for _, amount := range []struct {
		flag     string
		positive bool
	}{
		{"max-episodes", c.MaxEpisodes > 0},
		{"max-sessions", o.maxSessions > 0},
		{"world-cache-mib", c.WorldCacheBytes >= 0},
		{"in-flight-mib", c.InFlightBytes > 0},
		{"tenant-episodes", c.TenantEpisodes > 0},
		{"tenant-rate", c.TenantRate > 0},
		{"idle-timeout", c.IdleTimeout > 0},
		{"retention", c.Retention > 0},
		{"case-timeout", o.cases.timeout > 0},
	} {
		if !amount.positive {
			problems = append(problems, fmt.Errorf("--%s must be above 0", amount.flag))
		}
	}
	if o.cases.memoryMiB < minCaseMemoryMiB || o.cases.memoryMiB > maxCaseMemoryMiB {
		problems = append(problems, fmt.Errorf("--case-memory-mib must be from %d to %d", minCaseMemoryMiB, maxCaseMemoryMiB))
	}
	if o.drainDelay < 0 {
		problems = append(problems, errors.New("--drain-delay must not be below 0"))
	}
	return problems
}
