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
		Short: "Run the server: the API and the browser pages",
		Long: "Run the server: the API and the browser pages. Once it listens, it prints its addresses on one line of stdout.\n\n" +
			"Every flag can also be set in the environment: --world-key as POSTMORTEM_WORLD_KEY, and so on.\n" +
			"PORT replaces the first HTTP port, unless --http is given.",
		Example: examples(
			"postmortem serve",
			"postmortem serve --evidence-root /srv/evidence",
			"postmortem serve --auth --store sqlite:postmortem.db --http :7860 --grpc :7861",
		),
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd.Flags()); err != nil {
				return badInput(err)
			}
			return o.serve(cmd)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.addresses.HTTP, "http", []string{defaultHTTP},
		"Serve HTTP and the browser pages at `HOST:PORT`. Port 0 picks a free port. May be repeated.")
	flags.StringVar(&o.addresses.GRPC, "grpc", defaultGRPC, "Serve gRPC at `HOST:PORT`. Port 0 picks a free port.")
	addStoreFlags(flags, &o.config.Store, &o.config.DataDir)
	flags.BoolVar(&o.config.Auth, "auth", false,
		"Require a token on every call; postmortem token create makes them. --world-key, --grader-token and --max-episodes are then not used.")
	flags.IntVar(&o.config.TenantEpisodes, "tenant-episodes", server.DefaultTenantEpisodes,
		"With --auth, allow each tenant `N` unfinished episodes at once. postmortem tenant set overrides this for one tenant.")
	flags.IntVar(&o.config.TenantRate, "tenant-rate", server.DefaultTenantRate,
		"With --auth, allow each tenant `N` steps a second on this replica. postmortem tenant set overrides this for one tenant.")
	flags.StringSliceVar(&o.allowedHosts, "allowed-host", nil,
		"Accept HTTP requests for this host `NAME`, such as triage.example.com. Without it, only IP addresses and localhost are accepted. May be repeated.")
	o.cases.addFlags(flags)
	addTasksFlag(flags, &o.tasksDir)
	flags.StringVar(&o.certificate, "tls-cert", "",
		"Serve gRPC and HTTP over TLS, with the certificate chain in this PEM `FILE`. It is read once, at the start. Needs --tls-key.")
	flags.StringVar(&o.key, "tls-key", "", "Read the private key of --tls-cert from this PEM `FILE`.")
	flags.StringVar(&o.metrics, "metrics", "",
		"Serve Prometheus's /metrics at `HOST:PORT` only, an address that you keep private. (default: the HTTP addresses, or nowhere with --auth)")
	flags.StringVar(&o.logFormat, "log-format", "text", "Write the log in this `FORMAT`: text or json.")
	flags.DurationVar(&o.config.Retention, "retention", server.DefaultRetention,
		"Delete a finished episode from the database after this `DURATION`. The episodes of scored runs are never deleted.")
	flags.DurationVar(&o.drainDelay, "drain-delay", 0,
		"After SIGTERM, report not ready but go on serving for this `DURATION`, such as 5s, so that a load balancer can notice.")
	flags.StringVar(&o.config.WorldKey, "world-key", "",
		"Generate the worlds from this secret `KEY`, so that nobody without it can work out the answers.")
	flags.StringVar(&o.config.GraderToken, "grader-token", "",
		"Reveal answer keys to callers that send this `TOKEN` as X-Grader-Token. (default: $GRADER_TOKEN, or else no answer key is revealed)")
	flags.IntVar(&o.config.MaxEpisodes, "max-episodes", server.DefaultMaxEpisodes, "Refuse new episodes while `N` are unfinished.")
	flags.IntVar(&o.maxSessions, "max-sessions", gateway.DefaultMaxSessions, "Refuse new WebSockets and MCP sessions while `N` are open.")
	flags.DurationVar(&o.config.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout,
		"Drop an episode, session, stream or connection that has not been used for this `DURATION`.")
	flags.IntVar(&o.worldCacheMiB, "world-cache-mib", 0,
		"Keep up to `N` MiB of generated worlds in memory. A world that was dropped is generated again when it is needed. (default: half of the machine's memory, or most of a container's)")
	flags.IntVar(&o.inFlightMiB, "in-flight-mib", server.DefaultInFlightBytes>>20,
		"Use up to `N` MiB for requests that are being read and replies that are being sent. One tenant may use half of it.")
	flags.DurationVar(&o.grace, "shutdown-grace", 10*time.Second,
		"When stopping, give the calls under way this `DURATION` to finish. HTTP requests get the first half of it.")
	flags.BoolVar(&o.exitWithStdin, "exit-with-stdin", false, "Stop when standard input closes, as it does when the parent process dies.")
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
				problems = append(problems, valueError(name, flag, value, err))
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
	problems = slices.Concat(problems,
		checkAddresses("--grpc", o.addresses.GRPC),
		checkAddresses("--http", o.addresses.HTTP...),
		checkAddresses("--metrics", cmp.Or(o.metrics, daemon.AnyLocalPort)),
	)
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

func checkAddresses(flag string, addresses ...string) (problems []error) {
	for _, address := range addresses {
		if _, port, err := net.SplitHostPort(address); err != nil || !validPort(port) {
			problems = append(problems, fmt.Errorf("%s: %q is not an address; write HOST:PORT, such as %s", flag, address, defaultHTTP))
		}
	}
	return problems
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
		return errors.New("--tls-cert and --tls-key go together; give both or neither")
	case o.certificate != "":
		pair, err := tls.LoadX509KeyPair(o.certificate, o.key)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must be PEM files with a certificate and its private key: %w", err)
		}
		c.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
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
		return nil, nil, storeError(err, o.config.Store)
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
