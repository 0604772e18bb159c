// Package gen embeds the generated files that the server hands out. Everything in its folders
// comes from `make generate`.
package gen

import _ "embed"

// OpenAPI describes the typed API under /v1.
//
//go:embed openapi/postmortem.swagger.json
var OpenAPI []byte
