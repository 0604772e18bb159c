package gateway

import (
	_ "embed"
	"errors"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

const (
	environmentName = "postmortem"
	apiVersion      = "1.0.0"
	description     = "Investigate a generated, compromised Linux host under a budget, and submit a case that is graded against its answer key."

	index = `{"name":"postmortem","status":"ok","openapi":["/openapi.json","/v1/openapi.json"],"websocket":"/ws","mcp":"/mcp"}`
)

// shellBase is a second base URL for OpenEnv's clients, whose /schema has the Shell action. Some trainers
// show that schema to the model, and can be given nothing but a base URL.
const shellBase = "/shell"

// openAPI describes the routes outside /v1. The action's schema is added from the tools'.
//
//go:embed openapi.json
var openAPI []byte

// front is the pages, or the index for a client that asks for JSON.
func front(pages http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Vary", "Accept"); pages == nil || strings.Contains(r.Header.Get("Accept"), "application/json") {
			writeJSON(w, http.StatusOK, []byte(index))
			return
		}
		pages(w, r)
	}
}

// readiness says whether to send this replica work. /health says only that it is alive.
func readiness(conn grpc.ClientConnInterface) http.HandlerFunc {
	health := grpc_health_v1.NewHealthClient(conn)
	return func(w http.ResponseWriter, r *http.Request) {
		if reply, _ := health.Check(r.Context(), &grpc_health_v1.HealthCheckRequest{}); reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
			writeError(w, r, http.StatusServiceUnavailable, codes.Unavailable, "the store is down, or this replica is shutting down")
			return
		}
		writeValue(w, map[string]string{"status": "ready"})
	}
}

// registerDiscovery adds the fixed documents that OpenEnv's tools ask for.
func registerDiscovery(mux *runtime.ServeMux) error {
	var described map[string]any
	if err := dialect.DecodeEnvelope(openAPI, &described); err != nil {
		return err
	}
	described["info"] = map[string]string{"title": environmentName, "version": apiVersion, "description": description}
	schemas := described["components"].(map[string]any)["schemas"].(map[string]any)
	schemas["Action"] = dialect.Offer{Shell: true}.ActionSchema()
	schemaOf := func(offer dialect.Offer) map[string]any {
		return map[string]any{"action": offer.ActionSchema(), "observation": schemas["Observation"], "state": schemas["SessionState"]}
	}

	var err error
	for path, value := range map[string]any{
		"/health":             map[string]string{"status": "healthy"},
		"/metadata":           map[string]string{"name": environmentName, "description": description, "version": apiVersion},
		"/schema":             schemaOf(dialect.Offer{}),
		shellBase + "/schema": schemaOf(dialect.Offer{Shell: true}),
		"/openapi.json":       described,
		"/list_environments":  []string{environmentName},
	} {
		serve := document(encode(value))
		err = errors.Join(err, mux.HandlePath(http.MethodGet, path, func(w http.ResponseWriter, r *http.Request, _ map[string]string) { serve(w, r) }))
	}
	return err
}
