// Package gateway serves the gRPC services over HTTP: the JSON dialect at the root, and the
// typed API under /v1. It is a client of the services and holds no episode itself.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/postmortem/postmortem/gen"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/rpc"
)

const index = `{"name":"postmortem","status":"ok","routes":["/ping","/reset","/step","/state","/v1/openapi.json"]}`

// New makes the handler for every HTTP route.
func New(conn grpc.ClientConnInterface) (http.Handler, error) {
	dialect := newMux(dialectCodec{})
	// Unknown names are refused: dropping a misspelt field or enum would change a request unseen.
	typed := newMux(&runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}})

	ctx := context.Background()
	if err := errors.Join(
		pb.RegisterDialectServiceHandlerClient(ctx, dialect, pb.NewDialectServiceClient(conn)),
		pb.RegisterEnvironmentServiceHandlerClient(ctx, typed, pb.NewEnvironmentServiceClient(conn)),
		pb.RegisterGraderServiceHandlerClient(ctx, typed, pb.NewGraderServiceClient(conn)),
	); err != nil {
		return nil, err
	}

	routes := http.NewServeMux()
	routes.Handle("/", limitBody(rpc.MaxRequestBytes, dialect))
	routes.Handle("/v1/", limitBody(rpc.MaxRequestBytes, typed))
	routes.Handle("/v1/batch", limitBody(rpc.MaxBatchBytes, typed))
	routes.Handle("GET /v1/openapi.json", document(gen.OpenAPI))
	routes.Handle("GET /{$}", document([]byte(index)))
	return routes, nil
}

func newMux(codec runtime.Marshaler) *runtime.ServeMux {
	return runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec),
		runtime.WithIncomingHeaderMatcher(func(name string) (string, bool) {
			return rpc.GraderTokenHeader, strings.EqualFold(name, rpc.GraderTokenHeader)
		}),
		runtime.WithErrorHandler(writeCallError),
		runtime.WithRoutingErrorHandler(writeRoutingError),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithWriteContentLength(),
	)
}

func document(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body) }
}

func writeJSON(w http.ResponseWriter, code int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(body) // a caller that has gone needs no answer
}
