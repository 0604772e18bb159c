package cases_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/cases"
)

// These tests run the queue in this process, so the race detector sees it. Their clock is synctest's.

const (
	jobTime = time.Minute
	timeout = time.Hour
)

// taking is an analyzer whose jobs take a while, and report all the way.
func taking(duration time.Duration) cases.Analyzer {
	return func(ctx context.Context, _ cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		for step := range 10 {
			report(cases.Progress{Doing: "reading"})
			report(cases.Progress{Iteration: step + 1})
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(duration / 10):
			}
		}
		return &cases.Outcome{Verdict: "compromised", Findings: 3}, nil
	}
}

type queue struct {
	*cases.Queue
	t *testing.T
}

func withQueue(t *testing.T, analyze cases.Analyzer, test func(queue)) {
	root := t.TempDir()
	for _, tenant := range []string{"a", "b", "c"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, tenant), 0o700))
	}
	synctest.Test(t, func(t *testing.T) {
		q, err := cases.Open(cases.Config{EvidenceRoot: root, DataDir: t.TempDir(), Analyze: analyze, Timeout: timeout})
		require.NoError(t, err)
		defer q.Close(context.Background())
		test(queue{q, t})
	})
}

func (q queue) tryCreate(tenant string) (*pb.Case, error) {
	return q.For(tenant).Create(q.t.Context(), &pb.CreateCaseRequest{ClientName: "Shop", EvidencePaths: []string{"."}})
}

func (q queue) create(tenant string) string {
	created, err := q.tryCreate(tenant)
	require.NoError(q.t, err)
	synctest.Wait()
	return created.CaseId
}

func (q queue) get(tenant, id string) *pb.Case {
	synctest.Wait()
	c, err := q.For(tenant).Get(id)
	require.NoError(q.t, err)
	return c
}

func (q queue) phases(tenant string) map[string]int {
	synctest.Wait()
	listing, err := q.For(tenant).List()
	require.NoError(q.t, err)
	counts := map[string]int{}
	for _, c := range listing.Details {
		counts[c.Phase]++
	}
	return counts
}

func TestTwoCasesRunAtOnceAndATenantsBacklogDelaysNobodyElse(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		for _, tenant := range []string{"a", "a", "a", "b", "c"} {
			q.create(tenant)
		}
		assert.Equal(q.t, map[string]int{"running": 1, "queued": 2}, q.phases("a"))
		assert.Equal(q.t, map[string]int{"running": 1}, q.phases("b"))
		assert.Equal(q.t, map[string]int{"queued": 1}, q.phases("c"))
		time.Sleep(2 * jobTime)
		assert.Equal(q.t, map[string]int{"done": 2, "running": 1}, q.phases("a"))
		assert.Equal(q.t, map[string]int{"done": 1}, q.phases("c"))
	})
}

func TestCasesCreatedAtOnceStopAtTheTenantsLimit(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		var callers sync.WaitGroup
		for range 24 {
			callers.Go(func() {
				_, err := q.tryCreate("a")
				assert.Contains(q.t, []codes.Code{codes.OK, codes.ResourceExhausted}, status.Code(err))
			})
		}
		callers.Wait()
		assert.Equal(q.t, map[string]int{"running": 1, "queued": 15}, q.phases("a"))
	})
}

func TestCancelsAndRerunsAtOnceNeverAnalyseACaseTwiceAtOnce(t *testing.T) {
	var busy sync.Map
	analyze := func(ctx context.Context, job cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		_, twice := busy.LoadOrStore(job.Workspace, true)
		assert.False(t, twice)
		defer busy.Delete(job.Workspace)
		return taking(jobTime)(ctx, job, report)
	}
	withQueue(t, analyze, func(q queue) {
		// Without tenants, one caller's cases may fill both slots.
		id, tenant := q.create(""), q.For("")
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for range 5 {
					_, cancelErr := tenant.Cancel(q.t.Context(), &pb.StopCaseRequest{CaseId: id})
					_, rerunErr := tenant.Rerun(&pb.ReanalyzeCaseRequest{CaseId: id})
					_, listErr := tenant.List()
					time.Sleep(jobTime / 10)
					assert.Contains(q.t, []codes.Code{codes.OK, codes.FailedPrecondition}, status.Code(rerunErr))
					assert.NoError(q.t, errors.Join(cancelErr, listErr))
				}
			})
		}
		callers.Wait()
		time.Sleep(jobTime)
		last := q.get("", id)
		assert.Equal(q.t, "done compromised", last.Phase+" "+last.Verdict)
		assert.Greater(q.t, last.Attempts, int32(5))
		assert.Equal(q.t, last.Attempts, last.ReportAttempt)
	})
}

func TestTheTimeLimitCountsFromTheStartOfTheAnalysis(t *testing.T) {
	withQueue(t, taking(timeout*3/4), func(q queue) {
		q.create("a")
		q.create("a")
		time.Sleep(2 * timeout)
		assert.Equal(q.t, map[string]int{"done": 2}, q.phases("a"))
	})
}

func TestACaseOverTheTimeLimitSaysSoAndKeepsAnyReport(t *testing.T) {
	for phase, outcome := range map[string]*cases.Outcome{"failed": nil, "partial": {Verdict: "suspicious", Partial: "It was stopped."}} {
		analyze := func(ctx context.Context, _ cases.Job, _ func(cases.Progress)) (*cases.Outcome, error) {
			<-ctx.Done()
			if outcome == nil {
				return nil, ctx.Err()
			}
			return outcome, nil
		}
		withQueue(t, analyze, func(q queue) {
			id := q.create("a")
			time.Sleep(timeout)
			stopped := q.get("a", id)
			assert.Equal(q.t, phase, stopped.Phase)
			assert.Equal(q.t, outcome != nil, stopped.Files != nil)
			assert.Contains(q.t, stopped.Problem, fmt.Sprintf("after %s; the server's --case-timeout", timeout))
		})
	}
}

func TestACaseStopsShowingWorkThatHasEnded(t *testing.T) {
	analyze := func(ctx context.Context, _ cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		report(cases.Progress{Doing: "reading"})
		report(cases.Progress{})
		<-ctx.Done()
		return nil, ctx.Err()
	}
	withQueue(t, analyze, func(q queue) { assert.Empty(q.t, q.get("a", q.create("a")).Doing) })
}

func TestClosingInterruptsRunningAndWaitingCasesAndTakesNoMore(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		running := q.get("a", q.create("a"))
		assert.Equal(q.t, "reading 1", fmt.Sprint(running.Doing, " ", running.Iteration))
		q.create("a")
		q.Close(q.t.Context())
		assert.Equal(q.t, map[string]int{"interrupted": 2}, q.phases("a"))
		_, err := q.tryCreate("a")
		assert.Equal(q.t, codes.Unavailable, status.Code(err))
	})
}
