package rpc

import "time"

// Limits that the server, the gateway and the clients must agree on.
const (
	MaxRequestBytes    = 1 << 20
	MaxBatchBytes      = 8 << 20
	MaxBatchOperations = 4096
	// MaxRequestItems bounds the items of all of a request's lists together.
	MaxRequestItems = 250_000
	// MaxBatchReplyBytes bounds what a small batch can make the server write.
	MaxBatchReplyBytes = 64 << 20
)

// DefaultIdleTimeout leaves a model ample time to think between two steps.
const DefaultIdleTimeout = 30 * time.Minute

const (
	// AuthorizationHeader carries a tenant's token, after "Bearer ".
	AuthorizationHeader = "authorization"
	// GraderTokenHeader carries the token that opens the answer key on a server without tenants.
	GraderTokenHeader = "x-grader-token"
)
