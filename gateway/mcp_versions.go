package gateway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

const (
	versionHeader  = "Mcp-Protocol-Version"
	versionMetaKey = "io.modelcontextprotocol/protocolVersion"
)

// mcpVersions, newest first, are those with sessions, which an episode needs.
var mcpVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// unsupportedVersion is an error's data, in the form that MCP gives it from 2026-07-28 on.
type unsupportedVersion struct {
	Supported []string `json:"supported"`
	Requested string   `json:"requested"`
}

// checkVersions passes a request that names no version, as OpenEnv's clients and MCP's oldest do.
//
// The code is not 2026-07-28's own, -32022. That one tells a client that the server is of the
// sessionless kind, and so keeps it from falling back to initialize.
func checkVersions(requested ...string) error {
	for _, version := range requested {
		if version == "" || slices.Contains(mcpVersions, version) {
			continue
		}
		version = fmt.Sprintf("%.80s", version)
		message := fmt.Sprintf("unsupported protocol version %q; an episode needs a session, so start with initialize and one of %s", version, strings.Join(mcpVersions, ", "))
		return &rpcError{Code: invalidRequest, Message: message, Unsupported: &unsupportedVersion{mcpVersions, version}}
	}
	return nil
}

// metaVersion gives the version in a request's _meta, where sessionless clients repeat it.
func metaVersion(meta jsontext.Value) string {
	var fields map[string]any
	_ = dialect.DecodeEnvelope(meta, &fields) // nothing else in it is read, so its faults do not matter
	version, _ := fields[versionMetaKey].(string)
	return version
}
