package server

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

const (
	// tokenLifetime is how long a replica trusts what the store said of a token, and so how long a
	// revocation or a new limit takes.
	tokenLifetime  = 2 * time.Second
	maxKnownTokens = 100_000
	maxNewTokens   = 256
	lookUpTimeout  = 20 * time.Second
	maxTokenBytes  = 256
	headerHint     = `send "Authorization: Bearer TOKEN"`
)

// caller is who makes a call. It is immutable.
type caller struct {
	// The limits are filled in. Without authentication the name is empty and there is no rate.
	store.Tenant
	role     store.Role
	tokenID  string
	bucket   *bucket
	underWay *concurrency
	// refusal explains what the role does not allow.
	refusal string
}

// call is one that is not a stream.
type call struct {
	who *caller
	// hasSlot means that it keeps a work slot until it ends.
	hasSlot bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func callerOf(ctx context.Context) *caller { return callOf(ctx).who }

// keepSlot waits for a work slot, unless the call has one.
func (c *call) keepSlot(ctx context.Context) error {
	if c.hasSlot {
		return nil
	}
	err := c.who.underWay.takeSlot(ctx)
	c.hasSlot = err == nil
	return err
}

func (c *call) end() {
	if c.hasSlot {
		c.who.underWay.freeSlot()
	}
}

func (c *caller) has(role store.Role) bool {
	return slices.Index(store.Roles, c.role) >= slices.Index(store.Roles, role)
}

func (c *caller) require(role store.Role) error {
	if c.has(role) {
		return nil
	}
	return status.Error(codes.PermissionDenied, cmp.Or(c.refusal, "this needs the role "+string(role)+", but the token has the role "+string(c.role)))
}

// callers tells who a call is from.
type callers struct {
	config            Config
	stored            store.Tenants
	anonymous, grader *caller
	asking            singleflight.Group
	newTokens         atomic.Int32

	mu      sync.Mutex
	known   map[string]knownToken
	tenants map[string]*tenantLimiters
}

// tenantLimiters are shared by a tenant's tokens.
type tenantLimiters struct {
	bucket   bucket
	underWay *concurrency
}

type knownToken struct {
	// caller is nil for a token that is not valid.
	caller *caller
	until  time.Time
}

const howToSendGraderToken = "Give the server's token in GRADER_TOKEN at the command line, as grader_token= in Python, or in the header X-Grader-Token"

func newCallers(config Config, stored store.Tenants) *callers {
	open := store.Tenant{WorldKey: config.WorldKey, MaxEpisodes: cmp.Or(config.MaxEpisodes, DefaultMaxEpisodes)}
	refusal := "only a grader may do this, and the grader token is missing or wrong. " + howToSendGraderToken
	if config.GraderToken == "" {
		refusal = "only a grader may do this, and the server has no grader token; restart it with GRADER_TOKEN set to a secret. " + howToSendGraderToken
	}
	shared := newConcurrency()
	return &callers{
		config: config, stored: stored, known: map[string]knownToken{}, tenants: map[string]*tenantLimiters{},
		anonymous: &caller{Tenant: open, role: store.Runner, refusal: refusal, underWay: shared},
		grader:    &caller{Tenant: open, role: store.Grader, underWay: shared},
	}
}

func (c *callers) identify(ctx context.Context) (*caller, error) {
	if !c.config.Auth {
		if c.config.GraderToken != "" {
			given := metadata.ValueFromIncomingContext(ctx, rpc.GraderTokenHeader)
			if len(given) == 1 && subtle.ConstantTimeCompare([]byte(given[0]), []byte(c.config.GraderToken)) == 1 {
				return c.grader, nil
			}
		}
		return c.anonymous, nil
	}
	given := metadata.ValueFromIncomingContext(ctx, rpc.AuthorizationHeader)
	if len(given) != 1 {
		return nil, status.Error(codes.Unauthenticated, "this server needs a token: "+headerHint)
	}
	scheme, secret, _ := strings.Cut(given[0], " ")
	if !strings.EqualFold(scheme, "bearer") || len(secret) > maxTokenBytes {
		return nil, status.Error(codes.Unauthenticated, "the Authorization header is not a bearer token: "+headerHint)
	}
	who, err := c.lookUp(ctx, strings.TrimSpace(secret))
	if who == nil && err == nil {
		err = status.Error(codes.Unauthenticated, "the token is unknown or revoked")
	}
	return who, err
}

func (c *callers) lookUp(ctx context.Context, secret string) (*caller, error) {
	now := time.Now()
	c.mu.Lock()
	known, ok := c.known[secret]
	expired := now.After(known.until)
	if ok && expired && now.Before(known.until.Add(tokenLifetime/2)) {
		// One call asks the store again, and the others go on meanwhile.
		c.known[secret] = knownToken{known.caller, now.Add(tokenLifetime / 8)}
	}
	c.mu.Unlock()
	if !expired {
		return known.caller, nil
	}
	return c.ask(ctx, secret, known.caller != nil)
}

// ask has calls with the same token share one question to the store. While they wait, gRPC buffers
// what they send, so only a few tokens that were never valid may wait at once.
func (c *callers) ask(ctx context.Context, secret string, wasValid bool) (*caller, error) {
	answer := c.asking.DoChan(secret, func() (any, error) {
		if !wasValid {
			defer c.newTokens.Add(-1)
			if c.newTokens.Add(1) > maxNewTokens {
				return (*caller)(nil), retryinfo.Error(time.Second, codes.ResourceExhausted, "too many new tokens are being checked; try again in 1s")
			}
		}
		shared, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookUpTimeout)
		defer cancel()
		return c.authenticate(shared, secret)
	})
	select {
	case got := <-answer:
		return got.Val.(*caller), got.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *callers) authenticate(ctx context.Context, secret string) (*caller, error) {
	known := knownToken{until: time.Now().Add(tokenLifetime)}
	token, tenant, err := c.stored.Authenticate(ctx, secret)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w: it did not answer in %s", store.ErrUnavailable, lookUpTimeout)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		delete(c.known, secret)
		return nil, err
	}
	if err == nil {
		tenant.MaxEpisodes = cmp.Or(tenant.MaxEpisodes, c.config.TenantEpisodes, DefaultTenantEpisodes)
		tenant.Rate = cmp.Or(tenant.Rate, c.config.TenantRate, DefaultTenantRate)
		if c.tenants[tenant.Name] == nil {
			c.tenants[tenant.Name] = &tenantLimiters{underWay: newConcurrency()}
		}
		limiters := c.tenants[tenant.Name]
		known.caller = &caller{Tenant: tenant, role: token.Role, tokenID: token.ID, bucket: &limiters.bucket, underWay: limiters.underWay}
	}
	if len(c.known) >= maxKnownTokens {
		clear(c.known)
	}
	c.known[strings.Clone(secret)] = known
	return known.caller, nil
}

type accessService struct {
	pb.UnimplementedAccessServiceServer
}

func (accessService) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.GetCallerResponse, error) {
	who := callerOf(ctx)
	return &pb.GetCallerResponse{Tenant: who.Name, Role: string(who.role), TokenId: who.tokenID, MaxEpisodes: int32(who.MaxEpisodes), Rate: int32(who.Rate)}, nil
}
