package cases_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/cases"
)

func TestIntakesWithOneRequestIDOpenOneCaseForEachTenant(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		intake := func(client string) *pb.CreateCaseRequest {
			return &pb.CreateCaseRequest{ClientName: client, EvidencePaths: []string{"."}, RequestId: "once"}
		}
		var callers sync.WaitGroup
		for _, tenant := range []string{"a", "a", "a", "a", "b", "b"} {
			callers.Go(func() {
				_, err := q.For(tenant).Create(q.t.Context(), intake("Shop"))
				assert.NoError(q.t, err)
			})
		}
		callers.Wait()
		time.Sleep(2 * jobTime)
		again, err := q.For("a").Create(q.t.Context(), intake("Shop"))
		require.NoError(q.t, err)
		assert.Equal(q.t, "done", again.Phase)
		_, err = q.For("a").Create(q.t.Context(), intake("Bank"))
		assert.Equal(q.t, codes.AlreadyExists, status.Code(err))
		assert.Equal(q.t, map[string]int{"done": 1}, q.phases("a"))
		assert.Equal(q.t, map[string]int{"done": 1}, q.phases("b"))
	})
}

func TestABadIntakeNamesItsField(t *testing.T) {
	long := strings.Repeat("é", 201)
	withQueue(t, taking(jobTime), func(q queue) {
		for want, request := range map[string]*pb.CreateCaseRequest{
			"client_name is required":                  {},
			"client_name has 201 characters":           {ClientName: long},
			"industry has 201 characters":              {ClientName: "A", Industry: long},
			"suspected_breach_date has 201 characters": {ClientName: "A", SuspectedBreachDate: long},
			"context has 20100 characters":             {ClientName: "A", Context: strings.Repeat(long, 100)},
			"zone must be a name":                      {ClientName: "A", Zone: "Local"},
			"year must be written in full":             {ClientName: "A", Year: 24},
			"request_id is over 255 bytes":             {ClientName: "A", RequestId: long},
			"evidence_paths needs":                     {ClientName: "A"},
			"evidence_paths has 101 paths":             {ClientName: "A", EvidencePaths: make([]string, 101)},
			`evidence_paths: "x" does not exist`:       {ClientName: "A", EvidencePaths: []string{"x"}},
		} {
			_, err := q.For("a").Create(q.t.Context(), request)
			assert.Equal(q.t, codes.InvalidArgument, status.Code(err), want)
			assert.Regexp(q.t, "^"+want, status.Convert(err).Message())
		}
		assert.Empty(q.t, q.phases("a"))
	})
}

func TestACallerWhoHasNotSeenTheLatestAnalysisChangesNothing(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		id, tenant := q.create("a"), q.For("a")
		time.Sleep(2 * jobTime)
		_, err := tenant.Rerun(&pb.ReanalyzeCaseRequest{CaseId: id, Attempt: 1})
		require.NoError(q.t, err)
		_, err = tenant.Cancel(q.t.Context(), &pb.StopCaseRequest{CaseId: id, Attempt: 1})
		assert.Equal(q.t, codes.Aborted, status.Code(err))

		time.Sleep(2 * jobTime)
		before := q.get("a", id)
		assert.Equal(q.t, "done", before.Phase)
		_, err = tenant.Rerun(&pb.ReanalyzeCaseRequest{CaseId: id, Attempt: 1})
		assert.Equal(q.t, codes.Aborted, status.Code(err))
		assert.Equal(q.t, codes.Aborted, status.Code(tenant.Delete(&pb.DeleteCaseRequest{CaseId: id, Attempt: 1})))
		_, err = tenant.Rerun(&pb.ReanalyzeCaseRequest{CaseId: id, Attempt: 2, Context: new("New"), Year: new(int32(24))})
		assert.Equal(q.t, codes.InvalidArgument, status.Code(err))
		assert.EqualExportedValues(q.t, before, q.get("a", id))
	})
}

func TestOfADeleteAndARerunAtOnceOnlyOneSucceeds(t *testing.T) {
	withQueue(t, taking(jobTime), func(q queue) {
		for range 20 {
			id, tenant := q.create("a"), q.For("a")
			time.Sleep(2 * jobTime)
			workspace := q.get("a", id).Workspace
			var deleted, rerun error
			var callers sync.WaitGroup
			callers.Go(func() { deleted = tenant.Delete(&pb.DeleteCaseRequest{CaseId: id}) })
			callers.Go(func() { _, rerun = tenant.Rerun(&pb.ReanalyzeCaseRequest{CaseId: id}) })
			callers.Go(func() {
				_, err := tenant.Events(&pb.ListCaseEventsRequest{CaseId: id})
				assert.Contains(q.t, []codes.Code{codes.OK, codes.NotFound}, status.Code(err))
			})
			callers.Wait()
			time.Sleep(2 * jobTime)
			if deleted == nil {
				assert.Equal(q.t, codes.NotFound, status.Code(rerun))
				assert.NoDirExists(q.t, workspace)
			} else {
				assert.Equal(q.t, codes.FailedPrecondition, status.Code(deleted))
				assert.EqualValues(q.t, 2, q.get("a", id).ReportAttempt)
			}
		}
	})
}

func TestDeletingRemovesOnlyTheTenantsOwnStoppedCase(t *testing.T) {
	elsewhere := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(elsewhere, "auth.log"), nil, 0o600))
	withQueue(t, taking(jobTime), func(q queue) {
		id, other := q.create("a"), q.create("a")
		remove := func(tenant, id string) codes.Code {
			return status.Code(q.For(tenant).Delete(&pb.DeleteCaseRequest{CaseId: id}))
		}
		assert.Equal(q.t, codes.FailedPrecondition, remove("a", id), "running")
		assert.Equal(q.t, codes.FailedPrecondition, remove("a", other), "queued")
		time.Sleep(3 * jobTime)
		workspace := q.get("a", id).Workspace
		require.NoError(q.t, os.Symlink(elsewhere, filepath.Join(workspace, "link")))
		for _, name := range []string{id, "../tenant-a/" + id, "..", ""} {
			assert.Equal(q.t, codes.NotFound, remove("b", name))
		}
		assert.Equal(q.t, codes.OK, remove("a", id))
		assert.Equal(q.t, codes.NotFound, remove("a", id))
		left, _ := filepath.Glob(filepath.Dir(workspace) + "/*")
		assert.Equal(q.t, []string{q.get("a", other).Workspace}, left)
		assert.FileExists(q.t, filepath.Join(elsewhere, "auth.log"))
	})
}

func TestADeletionThatWasCutOffIsFinishedAtTheNextStart(t *testing.T) {
	data := t.TempDir()
	remains := filepath.Join(data, "cases", "open", ".deleted-shop-000000")
	require.NoError(t, os.MkdirAll(filepath.Join(remains, "audit"), 0o700))
	q, err := cases.Open(cases.Config{EvidenceRoot: t.TempDir(), DataDir: data})
	require.NoError(t, err)
	q.Close(t.Context())
	assert.NoDirExists(t, remains)
}
