package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/server"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	connectTimeout = 10 * time.Second
	// An episode must outlast any number of slow retries.
	embeddedIdleTimeout = 365 * 24 * time.Hour
)

// target is the server that a command talks to: the user's, or one of its own.
type target struct {
	address, worldKey, token, authority string
	tasksDir, graderToken               string
	useTLS                              bool
}

func (t *target) addServerFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.address, "server", "",
		"Use the running server at this gRPC address, written as `HOST:PORT`. (default: a private server inside this command)")
	addTasksFlag(cmd.Flags(), &t.tasksDir)
	t.addAccessFlags(cmd)
}

func (t *target) addAccessFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.token, "token", "", "Send this `TOKEN` to a server that runs with --auth. (default: $POSTMORTEM_TOKEN)")
	cmd.Flags().BoolVar(&t.useTLS, "tls", false, "Connect to --server over TLS, trusting the system's certificate authorities.")
	cmd.Flags().StringVar(&t.authority, "tls-ca", "", "Connect to --server over TLS, trusting the certificates in this PEM `FILE`.")
}

func (t *target) dialOptions() (options []grpc.DialOption, err error) {
	token := cmp.Or(t.token, environment("POSTMORTEM_TOKEN"))
	if !fitsAHeader(token) {
		return nil, errors.New("the token in --token or POSTMORTEM_TOKEN has a character that no token has; copy it again")
	}
	if token != "" {
		options = append(options, client.WithToken(token))
	}
	// A server without tenants knows its graders by this.
	if token := cmp.Or(t.graderToken, environment("POSTMORTEM_GRADER_TOKEN", "GRADER_TOKEN")); token != "" {
		options = append(options, grpc.WithUnaryInterceptor(
			func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
				return invoke(client.WithGraderToken(ctx, token), method, request, reply, conn, opts...)
			}))
	}
	secure := credentials.NewTLS(nil)
	if t.authority != "" {
		if secure, err = trusting(t.authority); err != nil {
			return nil, err
		}
	}
	if t.address != "" && (t.useTLS || t.authority != "") {
		options = append(options, grpc.WithTransportCredentials(secure))
	}
	return options, nil
}

func trusting(authority string) (credentials.TransportCredentials, error) {
	secure, err := credentials.NewClientTLSFromFile(authority, "")
	if _, unread := errors.AsType[*fs.PathError](err); err == nil || unread {
		return secure, err
	}
	return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM format", authority)
}

// fitsAHeader says whether gRPC can send a token.
func fitsAHeader(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' })
}

func checkServerAddress(address string) error {
	_, _, err := net.SplitHostPort(address)
	if err != nil || isWebURL(address) {
		return fmt.Errorf("--server takes the gRPC address as HOST:PORT, such as %s, not %q", defaultGRPC, address)
	}
	return nil
}

func (t *target) addFlags(cmd *cobra.Command) {
	t.addServerFlag(cmd)
	cmd.Flags().StringVar(&t.worldKey, "world-key", "",
		"Generate the worlds from this secret `KEY`, so that nobody without it can work out the answers. Not with --server. (default: $POSTMORTEM_WORLD_KEY)")
}

func (t *target) key() string { return cmp.Or(t.worldKey, os.Getenv("POSTMORTEM_WORLD_KEY")) }

func (t *target) tasks() ([]*worldgen.Task, error) {
	return loadTasks(cmp.Or(t.tasksDir, environment("POSTMORTEM_TASKS")))
}

// session is a client of a server that has answered.
type session struct {
	*client.Client
	tasks      []*pb.Task
	worldKeyID string
	embedded   *daemon.Daemon
}

func (t *target) connect(ctx context.Context) (_ *session, err error) {
	s, address := new(session), t.address
	if address != "" && t.worldKey+t.tasksDir != "" {
		return nil, badInput(errors.New("give --server, or --world-key and --tasks, and not both: a running server uses the world key and tasks that it was started with"))
	}
	if address == "" {
		t.graderToken = rand.Text()
		config := server.Config{WorldKey: t.key(), IdleTimeout: embeddedIdleTimeout, GraderToken: t.graderToken}
		if config.Tasks, err = t.tasks(); err != nil {
			return nil, err
		}
		if s.embedded, err = daemon.Start(server.New(config), daemon.Addresses{GRPC: daemon.AnyLocalPort}, daemon.Config{}); err != nil {
			return nil, err
		}
		address = s.embedded.GRPC
	} else if err := checkServerAddress(address); err != nil {
		return nil, badInput(err)
	}
	options, err := t.dialOptions()
	if err == nil {
		s.Client, err = client.Dial(address, options...)
	}
	if err != nil {
		s.close()
		return nil, badInput(err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	catalogue, err := client.Retry(ctx, s.Client, s.Environment.ListTasks, &pb.ListTasksRequest{})
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.PermissionDenied {
		s.close()
		return nil, badInput(fmt.Errorf("%w; give a runner's or a grader's token in POSTMORTEM_TOKEN or --token", err))
	}
	if status.Code(err) == codes.ResourceExhausted {
		s.close()
		return nil, err
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("no gRPC server answers at %s: %s", address, eval.Explain(err))
	}
	s.tasks, s.worldKeyID = catalogue.Tasks, catalogue.WorldKeyId
	return s, nil
}

func (s *session) scored(run *pb.Run) eval.ScoredRun {
	return eval.ScoredRun{Run: run, Offered: s.tasks}
}

func (s *session) close() {
	if s.Client != nil {
		_ = s.Close()
	}
	if s.embedded != nil {
		s.embedded.Stop(time.Second)
	}
}

// ownGrader is a server in this process, with no socket, whose answer keys are open to us.
type ownGrader struct {
	*client.Client
	server *server.Server
	token  string
}

func openGrader(worldKey string, tasks ...*worldgen.Task) *ownGrader {
	g := &ownGrader{token: rand.Text()}
	// Each world is asked for a few times in a row, and never again.
	g.server = server.New(server.Config{WorldKey: worldKey, Tasks: tasks, GraderToken: g.token, WorldCacheBytes: 16 << 20})
	g.Client = client.New(g.server.Conn())
	return g
}

func (g *ownGrader) close(ctx context.Context) { g.server.Shutdown(ctx) }
