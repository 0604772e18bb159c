// Package gateway serves the gRPC services over HTTP: the JSON dialect, the typed API under /v1,
// cases, OpenEnv and MCP. It is a client of the services and holds no episode itself.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/gen"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// DefaultMaxSessions is the default of Config.MaxSessions.
const DefaultMaxSessions = 16_384

// Config sets up a gateway. Its zero value works.
type Config struct {
	// MaxSessions caps the open WebSockets and MCP sessions together.
	MaxSessions int
	// IdleTimeout is how long a silent one is kept. The default is the server's for episodes.
	IdleTimeout time.Duration
	// Metrics, if set, answers GET /metrics, for anyone.
	Metrics http.Handler
	// AllowedHosts are the names by which it may be reached, beside its addresses and localhost. One may start with *.
	AllowedHosts []string
	// Pages, if set, answers GET / and /static/.
	Pages http.HandlerFunc
}

// Gateway handles every HTTP route. End it with Shutdown.
type Gateway struct {
	http.Handler
	sessions *sessions
}

// New makes a gateway to the services behind conn.
func New(conn grpc.ClientConnInterface, config Config) (*Gateway, error) {
	environment := pb.NewEnvironmentServiceClient(conn)
	plain := newMux(dialectCodec{})
	typed, cases := newMux(newTypedCodec()), newMux(newTypedCodec(), runtime.WithErrorHandler(writeCaseError))
	limits := newRequestLimits(conn)
	sessions := newSessions(conn, limits, cmp.Or(config.MaxSessions, DefaultMaxSessions), cmp.Or(config.IdleTimeout, rpc.DefaultIdleTimeout))

	ctx := context.Background()
	if err := errors.Join(
		pb.RegisterDialectServiceHandlerClient(ctx, plain, pb.NewDialectServiceClient(conn)),
		pb.RegisterEnvironmentServiceHandlerClient(ctx, typed, environment),
		pb.RegisterGraderServiceHandlerClient(ctx, typed, pb.NewGraderServiceClient(conn)),
		pb.RegisterReplayServiceHandlerClient(ctx, typed, pb.NewReplayServiceClient(conn)),
		pb.RegisterRunServiceHandlerClient(ctx, typed, pb.NewRunServiceClient(conn)),
		pb.RegisterAccessServiceHandlerClient(ctx, typed, pb.NewAccessServiceClient(conn)),
		pb.RegisterCaseServiceHandlerClient(ctx, cases, pb.NewCaseServiceClient(conn)),
		pb.RegisterCaseReviewServiceHandlerClient(ctx, cases, pb.NewCaseReviewServiceClient(conn)),
		registerTaskAPI(plain, environment),
		registerDiscovery(plain),
	); err != nil {
		return nil, err
	}

	routes := http.NewServeMux()
	routes.Handle("/", limits.limit(rpc.MaxRequestBytes, plain))
	routes.Handle("/v1/", limits.limit(rpc.MaxRequestBytes, typed))
	routes.Handle(batchRoute, limits.limit(rpc.MaxBatchBytes, typed))
	routes.Handle("/v1/grade", limits.limit(rpc.MaxBatchBytes, typed))
	routes.Handle("GET /v1/openapi.json", document(gen.OpenAPI))
	for _, route := range []string{"/healthz", "/cases", "/cases/", "/case/"} {
		routes.Handle(route, limits.limit(rpc.MaxRequestBytes, cases))
	}
	routes.Handle("GET /case/{case_id}/files/{name}", download(pb.NewCaseServiceClient(conn)))
	routes.Handle("GET /{$}", front(config.Pages))
	if config.Pages != nil {
		routes.Handle("GET /static/{name}", config.Pages)
	}
	routes.Handle("GET /ready", readiness(conn))
	if config.Metrics != nil {
		routes.Handle("GET /metrics", config.Metrics)
	}
	for base := range bases {
		routes.HandleFunc("GET "+base+"/ws", sessions.serveOpenEnv)
	}
	routes.Handle("/mcp", limits.limit(maxMessageBytes, http.HandlerFunc(sessions.serveMCP)))

	return &Gateway{Handler: newSites(config.AllowedHosts).protect(withTokenFromPath(routes)), sessions: sessions}, nil
}

// Shutdown ends every session and closes its socket, which http.Server.Shutdown does not do.
// When ctx ends, it stops waiting for the other side to agree.
func (g *Gateway) Shutdown(ctx context.Context) { g.sessions.shutdown(ctx) }

func newMux(codec runtime.Marshaler, more ...runtime.ServeMuxOption) *runtime.ServeMux {
	return runtime.NewServeMux(append([]runtime.ServeMuxOption{
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec),
		runtime.WithIncomingHeaderMatcher(func(name string) (string, bool) {
			return rpc.GraderTokenHeader, strings.EqualFold(name, rpc.GraderTokenHeader)
		}),
		runtime.WithErrorHandler(writeCallError),
		runtime.WithRoutingErrorHandler(writeRoutingError),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithWriteContentLength(),
	}, more...)...)
}

func document(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body) }
}

// writeValue answers 200 with a value made of plain data.
func writeValue(w http.ResponseWriter, value any) { writeJSON(w, http.StatusOK, encode(value)) }

// encode is for values made of plain data and finite numbers, which always encode.
func encode(value any) []byte {
	text, err := dialect.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func writeJSON(w http.ResponseWriter, code int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(body) // a caller that has gone needs no answer
}
