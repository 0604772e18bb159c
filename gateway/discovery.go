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

// bases are the base URLs for OpenEnv's clients, with the actions that each one's /schema describes.
// Some trainers show that schema to the model, and can be given nothing but a base URL.
var bases = map[string]dialect.Offer{"": {}, "/shell": {Shell: true}, "/breach": siteOffer}

var siteOffer = dialect.Offer{Shell: true, Remedies: true}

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
			writeError(w, r, http.StatusServiceUnavailable, codes.Unavailable, "the store is down or cannot be written to, or this replica is shutting down; its log says which")
			return
		}
		writeValue(w, map[string]string{"status": "ready"})
	}
}

// anyActionSchema has the keys of every task's actions, described as for one host.
func anyActionSchema() dialect.Schema {
	propertiesOf := func(schema dialect.Schema) dialect.Schema { return schema["properties"].(dialect.Schema) }
	schema := dialect.Offer{Shell: true}.ActionSchema()
	propertiesOf(schema)["remedies"] = propertiesOf(siteOffer.ActionSchema())["remedies"]
	return schema
}

// registerDiscovery adds the fixed documents that OpenEnv's tools ask for.
func registerDiscovery(mux *runtime.ServeMux) error {
	var described map[string]any
	if err := dialect.DecodeEnvelope(openAPI, &described); err != nil {
		return err
	}
	described["info"] = map[string]string{"title": environmentName, "version": apiVersion, "description": description}
	schemas := described["components"].(map[string]any)["schemas"].(map[string]any)
	schemas["Action"] = anyActionSchema()
	documents := map[string]any{
		"/health":            map[string]string{"status": "healthy"},
		"/metadata":          map[string]string{"name": environmentName, "description": description, "version": apiVersion},
		"/openapi.json":      described,
		"/list_environments": []string{environmentName},
	}
	for base, offer := range bases {
		documents[base+"/schema"] = map[string]any{"action": offer.ActionSchema(), "observation": schemas["Observation"], "state": schemas["SessionState"]}
	}

	var err error
	for path, value := range documents {
		serve := document(encode(value))
		err = errors.Join(err, mux.HandlePath(http.MethodGet, path, func(w http.ResponseWriter, r *http.Request, _ map[string]string) { serve(w, r) }))
	}
	return err
}
