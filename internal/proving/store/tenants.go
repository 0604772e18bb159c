package store

import (
	"context"
	"time"
)

// Role is what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	Agent  Role = "agent"
	Runner Role = "runner"
	Grader Role = "grader"
)

// Roles lists them, weakest first.
var Roles = []Role{Agent, Runner, Grader}

// Tenant owns episodes, suites and runs.
type Tenant struct {
	Name string
	// WorldKey is drawn when the tenant is made, and never changes.
	WorldKey string
	// MaxEpisodes and Rate are 0 for the server's defaults.
	MaxEpisodes, Rate int
}

// Token is a bearer token, but for its secret, of which only a hash is kept.
type Token struct {
	ID, Tenant, Label string
	Role              Role
	Created           time.Time
	Revoked           bool
}

// Tenants keeps tenants and their tokens.
type Tenants interface {
	// CreateToken makes the tenant too, if it is new, and gives the only copy of the secret.
	CreateToken(ctx context.Context, tenant string, role Role, label string) (secret string, err error)
	// Authenticate fails with ErrNotFound for an unknown or revoked token.
	Authenticate(ctx context.Context, secret string) (Token, Tenant, error)
	// RevokeToken fails with ErrNotFound for an unknown id.
	RevokeToken(ctx context.Context, id string) error
	// ListTokens gives them all, oldest first.
	ListTokens(ctx context.Context) ([]Token, error)
	// SetLimits fails with ErrNotFound for an unknown tenant.
	SetLimits(ctx context.Context, tenant string, maxEpisodes, rate int) error
	// ListTenants gives them all, by name.
	ListTenants(ctx context.Context) ([]Tenant, error)
}
