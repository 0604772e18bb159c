package gateway

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// tokenPrefix lets a client that can only be given a base URL send a token: /t/TOKEN/ws is /ws.
const tokenPrefix = "/t/"

func withTokenFromPath(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if rest, prefixed := strings.CutPrefix(r.URL.Path, tokenPrefix); prefixed && strings.HasPrefix(rest, "pm_") {
			token, route, _ := strings.Cut(rest, "/")
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = "/"+route, ""
			r.Header.Set(rpc.AuthorizationHeader, "Bearer "+token)
		}
		next.ServeHTTP(w, r)
	}
}

// asSender makes calls on behalf of whoever sent the request.
func asSender(ctx context.Context, r *http.Request) context.Context {
	if given := r.Header.Get(rpc.AuthorizationHeader); given != "" {
		return metadata.AppendToOutgoingContext(ctx, rpc.AuthorizationHeader, given)
	}
	return ctx
}
