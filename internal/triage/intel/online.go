package intel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	cacheFormat = 1
	cacheLife   = 24 * time.Hour
	// A run sends a service what it takes in this many minutes.
	minutesPerRun = 5
	maxAnswer     = 8 << 20
	maxFailures   = 3
)

var (
	errBadKey      = errors.New("it refused the key")
	errRateLimited = errors.New("its rate limit was reached")
	errEnough      = errors.New("this run has sent it as many as it may")
)

// Online asks outside services, for one run.
type Online struct {
	accounts []*account
	client   *http.Client

	mu    sync.Mutex
	cache cache
}

type cache struct {
	Format  int                   `json:"format"`
	Entries map[string]remembered `json:"entries"`
}

type remembered struct {
	opinion
	At time.Time `json:"at"`
}

// account is a service with what this run has had of it.
type account struct {
	Service
	limiter        *rate.Limiter
	sent, failures int
	// closed is why it is not asked again.
	closed error
	failed map[string]error
}

// NewOnline starts from what an earlier run's Cache gave. One that cannot be read is ignored.
func NewOnline(services []Service, timeout time.Duration, cached []byte) *Online {
	// A redirect would carry the key to another host.
	o := &Online{client: &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	for _, service := range services {
		o.accounts = append(o.accounts, &account{Service: service, limiter: rate.NewLimiter(rate.Every(time.Minute/time.Duration(service.PerMinute)), 1), failed: map[string]error{}})
	}
	if json.Unmarshal(cached, &o.cache) != nil || o.cache.Format != cacheFormat || o.cache.Entries == nil {
		o.cache = cache{cacheFormat, map[string]remembered{}}
	}
	maps.DeleteFunc(o.cache.Entries, func(_ string, entry remembered) bool { return time.Since(entry.At) > cacheLife })
	return o
}

// Cache is what is worth keeping for the next run. Failures are not.
func (o *Online) Cache() ([]byte, error) { return json.Marshal(o.cache, json.Deterministic(true)) }

var (
	domainName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)+$`)
	fileHash   = regexp.MustCompile(`^[[:xdigit:]]{32,64}$`)
	innerQuad  = regexp.MustCompile(`\d+[.-]\d+[.-]\d+[.-]\d+`)
)

// mayLeave keeps the case's private addresses and inside names on the machine, and names that spell out an address.
func mayLeave(ioc finding.IOC) bool {
	switch ioc.Type {
	case finding.Address:
		return Outside(ioc.Value)
	case finding.Domain:
		return domainName.MatchString(ioc.Value) && finding.IsPublicName(ioc.Value) && !innerQuad.MatchString(ioc.Value)
	}
	return ioc.Type == finding.Hash && fileHash.MatchString(ioc.Value)
}

var verdicts = []string{"unknown", "suspicious", "malicious"}

// Enrich adds each service's word to the indicators' local intel, or why it is missing.
func (o *Online) Enrich(ctx context.Context, indicators []finding.Indicator) {
	said := make([][]opinion, len(o.accounts))
	order := make([]int, len(indicators))
	for j := range order {
		order[j] = j
	}
	// The rules number their findings from the gravest.
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(indicators[a].Findings, indicators[b].Findings) })
	var wg sync.WaitGroup
	for i, a := range o.accounts {
		said[i] = make([]opinion, len(indicators))
		wg.Go(func() {
			for _, j := range order {
				if indicator := indicators[j]; indicator.Intel != nil && slices.Contains(a.knows, indicator.Type) && mayLeave(indicator.IOC) {
					said[i][j] = o.lookUp(ctx, a, indicator.IOC)
				}
			}
		})
	}
	wg.Wait()
	for i, a := range o.accounts {
		for j, opinion := range said[i] {
			intel := indicators[j].Intel
			if opinion.Detail == "" {
				continue
			}
			if intel.Detail += " " + a.Name + ": " + finding.Text(opinion.Detail) + "."; opinion.Verdict != "" {
				intel.Sources = append(intel.Sources, a.Name)
			}
			if slices.Index(verdicts, opinion.Verdict) > max(0, slices.Index(verdicts, intel.Verdict)) {
				intel.Verdict = opinion.Verdict
			}
		}
	}
}

func (o *Online) lookUp(ctx context.Context, a *account, ioc finding.IOC) opinion {
	key := a.Name + " " + ioc.Value
	o.mu.Lock()
	entry, known := o.cache.Entries[key]
	o.mu.Unlock()
	if known {
		return entry.opinion
	}
	if a.failed[key] == nil {
		if entry.opinion, a.failed[key] = a.ask(ctx, o.client, ioc); a.failed[key] == nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.cache.Entries[key] = remembered{entry.opinion, time.Now().UTC().Truncate(time.Second)}
			return entry.opinion
		}
	}
	return opinion{Detail: "not checked, because " + a.failed[key].Error()}
}

func (a *account) ask(ctx context.Context, client *http.Client, ioc finding.IOC) (said opinion, err error) {
	switch {
	case a.closed != nil:
		return said, a.closed
	case a.sent >= minutesPerRun*a.PerMinute:
		return said, errEnough
	case a.limiter.Wait(ctx) != nil:
		return said, errors.New("the analysis was stopped")
	}
	a.sent++
	if said, err = a.exchange(ctx, client, ioc); err == nil {
		a.failures = 0
	} else if a.failures++; a.failures == maxFailures || errors.Is(err, errBadKey) || errors.Is(err, errRateLimited) {
		a.closed = err
	}
	return said, err
}

func (a *account) exchange(ctx context.Context, client *http.Client, ioc finding.IOC) (opinion, error) {
	request, err := a.request(a.Service, ioc)
	if err != nil {
		return opinion{}, errors.New("its URL is not valid")
	}
	response, err := client.Do(request.WithContext(ctx))
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return opinion{}, fmt.Errorf("it did not answer within %s", client.Timeout)
	case err != nil:
		return opinion{}, errors.New("it could not be reached")
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return opinion{}, errBadKey
	case response.StatusCode == http.StatusTooManyRequests:
		return opinion{}, errRateLimited
	}
	said, err := a.read(response.StatusCode, body)
	if errors.Is(err, errUnreadable) && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %d", response.StatusCode)
	}
	return said, err
}
