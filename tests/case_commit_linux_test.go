package tests

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dismissedCase opens a case of hostWithBadJob, and dismisses its finding. A rerun would clear the host.
func (w web) dismissedCase() (id, workspace string) {
	id = w.openCase("host", "")
	workspace = w.caseIn(id, "done")["workspace"].(string)
	w.dismiss(id, w.finding(id, "Cron job").Fingerprint, "Our drill")
	return id, workspace
}

func rootWithBadJob(t *testing.T) string {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root+"/host", hostWithBadJob))
	return root
}

func TestAReportThatCannotBePutInPlaceLeavesTheVerdict(t *testing.T) {
	t.Parallel()
	w := newWeb(t, "http://"+serveCases(t, rootWithBadJob(t), t.TempDir()).http[0])
	id, workspace := w.dismissedCase()
	require.NoError(t, os.WriteFile(workspace+"/previous", nil, 0o600))
	w.object("POST /case/"+id+"/rerun", "")
	assert.Subset(t, w.caseIn(id, "failed"), object{"verdict": "compromised", "report_attempt": 1.0, "pending_dismissals": 1.0})
	assert.EqualValues(t, "compromised", w.result(id).Verdict)
}

func TestTheVerdictIsThatOfTheReportWhateverDiesAfterItIsInPlace(t *testing.T) {
	t.Parallel()
	for _, dies := range []string{"server", "analysis"} {
		t.Run(dies, func(t *testing.T) {
			// Notes are copied after the commit, so an Obsidian that hangs holds the analysis there.
			var hangs, hung atomic.Bool
			obsidian := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if hangs.Load() {
					hung.Store(true)
					<-r.Context().Done()
				}
				w.WriteHeader(http.StatusNotFound)
			}))
			t.Cleanup(obsidian.Close)
			root, data := rootWithBadJob(t), t.TempDir()
			running := serveCases(t, root, data, "OBSIDIAN_HOST="+obsidian.URL, "OBSIDIAN_API_KEY=key")
			w := newWeb(t, "http://"+running.http[0])
			id, workspace := w.dismissedCase()
			earlierNotes := readFile(t, workspace+"/vault.zip")
			hangs.Store(true)
			w.object("POST /case/"+id+"/reanalyze", `{"zone":"UTC"}`)
			require.Eventually(t, hung.Load, time.Minute, 10*time.Millisecond)
			agrees := func(phase string) {
				status := w.caseIn(id, phase)
				assert.Subset(t, status, object{
					"verdict": "no_evidence_of_compromise", "verdict_without_dismissals": "compromised", "report_attempt": 2.0, "pending_dismissals": 0.0,
				})
				assert.Equal(t, "UTC", at(status, "report_settings", "zone"))
				assert.EqualValues(t, status["verdict"], w.result(id).Verdict)
				assert.NotEqual(t, earlierNotes, readFile(t, workspace+"/vault.zip"))
			}
			agrees("running")

			if dies == "server" {
				require.NoError(t, running.Process.Kill())
				_ = running.Wait()
				w = newWeb(t, "http://"+serveCases(t, root, data).http[0])
			} else {
				require.NoError(t, syscall.Kill(running.onlyChild(t), syscall.SIGKILL))
			}
			agrees("done")
		})
	}
}

func TestADownloadStopsShortIfItsFileIsReplacedMidway(t *testing.T) {
	t.Parallel()
	const size = 64 << 20 // far more than the sockets hold
	running, w := serveGuessedLogin(t)
	id := w.openCase("auth.log", "")
	name := w.caseIn(id, "done")["workspace"].(string) + "/timeline.csv"
	require.NoError(t, os.WriteFile(name+".new", bytes.Repeat([]byte("b"), size), 0o600))
	require.NoError(t, os.WriteFile(name, bytes.Repeat([]byte("a"), size), 0o600))
	require.NoError(t, os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, running.url("case/"+id+"/files/timeline.csv"), nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, os.Rename(name+".new", name))
	content, err := io.ReadAll(response.Body)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.NotEmpty(t, content)
	assert.Equal(t, -1, bytes.IndexByte(content, 'b'))
}
