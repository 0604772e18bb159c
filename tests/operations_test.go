package tests

import (
	"crypto/x509"
	"encoding/pem"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
	"github.com/postmortem/postmortem/server"
)

var writeFixtures = flag.String("write-stores", "", "write this release's stores to testdata/stores, under this `name`")

// fillStore leaves two live episodes and a complete run. It gives a token and the episodes' ids, of which the second has the shell.
func fillStore(t *testing.T, store string) string {
	c := startCluster(t, store)
	token := c.token("team", "grader")
	episode, err := c.as(token).Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)
	_, err = episode.Step(t.Context(), client.Tag("kept", "since then"))
	require.NoError(t, err)
	withShell, err := c.as(token).Reset(t.Context(), &pb.ResetRequest{Task: "intrusion_easy", Shell: true, ExcludeTechniques: []string{"T1053.003"}})
	require.NoError(t, err)
	_, err = withShell.Step(t.Context(), client.Shell("cd /var/log"))
	require.NoError(t, err)
	for _, args := range [][]string{{"suite", "create", "old", "--task", "noisy_entry", "--worlds", "2"}, {"eval", "--suite", "old"}} {
		require.Zero(t, postmortem(t, append(args, "--server", c.grpc, "--token", token)...).code)
	}
	require.NoError(t, c.Process.Signal(syscall.SIGTERM))
	require.NoError(t, c.Wait())
	return token + " " + episode.Start.EpisodeId + " " + withShell.Start.EpisodeId + "\n"
}

func TestStoresOfEveryReleaseOpen(t *testing.T) {
	t.Parallel()
	const folder = "testdata/stores/"
	postgres := pgtest.Start(t)
	if name := folder + *writeFixtures; *writeFixtures != "" {
		file, url := filepath.Join(t.TempDir(), "store.db"), postgres.NewDatabase()
		require.NoError(t, os.WriteFile(name+".db.txt", []byte(fillStore(t, "sqlite:"+file)), 0o600))
		require.NoError(t, os.WriteFile(name+".db", []byte(readFile(t, file)), 0o600))
		require.NoError(t, os.WriteFile(name+".sql.txt", []byte(fillStore(t, url)), 0o600))
		var dump strings.Builder
		for line := range strings.Lines(postgres.Run("", "pg_dump", "--no-owner", "--inserts", url)) {
			if !strings.HasPrefix(line, "--") && !strings.HasPrefix(line, `\`) && line != "\n" {
				dump.WriteString(line)
			}
		}
		require.NoError(t, os.WriteFile(name+".sql", []byte(dump.String()), 0o600))
	}

	notes, err := filepath.Glob(folder + "*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, notes)
	for _, note := range notes {
		fixture, store := strings.TrimSuffix(note, ".txt"), filepath.Join(t.TempDir(), "store.db")
		if strings.HasSuffix(fixture, ".sql") {
			store = postgres.NewDatabase()
			postgres.SQL(store, readFile(t, fixture))
		} else {
			require.NoError(t, os.WriteFile(store, []byte(readFile(t, fixture)), 0o600))
			store = "sqlite:" + store
		}
		token, ids, _ := strings.Cut(strings.TrimSpace(readFile(t, note)), " ")
		id, shellID, hasShell := strings.Cut(ids, " ")
		c := startCluster(t, store).as(token)
		result, err := c.Attach(id, 1).Step(t.Context(), client.Search("x"))
		require.NoError(t, err, fixture)
		assert.Equal(t, "since then", result.Observation.TaggedEvidence["kept"])
		pwd := client.RawJSON(`{"action":"Shell","command":"pwd"}`)
		result, err = c.Attach(id, 2).Step(t.Context(), pwd)
		require.NoError(t, err, fixture)
		assert.Contains(t, result.Error, "unknown action")
		if hasShell {
			result, err = c.Attach(shellID, 1).Step(t.Context(), pwd)
			require.NoError(t, err, fixture)
			assert.Contains(t, result.Observation.CurrentView, "/var/log")
		}
		runs, err := c.Runs.ListRuns(t.Context(), &pb.ListRunsRequest{})
		require.NoError(t, err)
		assert.InDelta(t, 1, runs.Runs[0].Results[0].Mean, 0)
		regraded, err := c.Runs.RegradeRun(t.Context(), &pb.RegradeRunRequest{RunId: runs.Runs[0].Id})
		assert.True(t, err == nil && regraded.Checked == 2 && regraded.Differing == nil, regraded)

		if strings.HasSuffix(fixture, ".sql") {
			postgres.SQL(store, "UPDATE episodes SET score = 7 WHERE seat = 1")
			regraded, err = c.Runs.RegradeRun(t.Context(), &pb.RegradeRunRequest{RunId: runs.Runs[0].Id})
			require.NoError(t, err)
			assert.Equal(t, []int32{1}, regraded.Differing)

			postgres.SQL(store, "INSERT INTO schema_versions (version_id, is_applied) VALUES (999, TRUE)")
			refused := postmortem(t, "serve", "--store", store)
			assert.Equal(t, 2, refused.code)
			assert.Contains(t, refused.stderr, "schema version 999 and needs a newer postmortem")
		}
	}
}

func TestByDefaultRunsOutliveTheProcessAndPlainEpisodesTouchNoDisk(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	start := func() (process, *client.Client) {
		running := listening(t, command(t, []string{"HOME=" + home}, "serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0"))
		return running, dial(t, running.grpc)
	}
	running, c := start()
	plain, err := c.Reset(t.Context(), nil)
	require.NoError(t, err)
	assert.NoDirExists(t, home+"/.local")
	_, err = c.Runs.CreateSuite(t.Context(), &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s"}})
	require.NoError(t, err)
	run, err := c.StartRun(t.Context(), "s", "", "")
	require.NoError(t, err)
	scored, _, err := c.Take(t.Context(), run.Id)
	require.NoError(t, err)
	require.NoError(t, running.Process.Kill())

	_, c = start()
	_, err = c.Attach(scored.Start.EpisodeId, 0).Step(t.Context(), client.Search("x"))
	require.NoError(t, err)
	_, err = c.Attach(plain.Start.EpisodeId, 0).Step(t.Context(), client.Search("x"))
	assert.ErrorContains(t, err, "no such episode")
}

func TestTLSAWarningJSONLogsAndDraining(t *testing.T) {
	t.Parallel()
	// httptest's certificate is for 127.0.0.1.
	issuer, folder := httptest.NewTLSServer(http.NotFoundHandler()), t.TempDir()
	defer issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(folder+"/key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	require.NoError(t, os.WriteFile(folder+"/cert", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))

	var log strings.Builder
	cmd := command(t, nil, "serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0,0.0.0.0:0", "--world-key", "a secret",
		"--tls-cert", folder+"/cert", "--tls-key", folder+"/key", "--log-format", "json", "--drain-delay", "3s")
	cmd.Stderr = &log
	running := listening(t, cmd)
	assert.Zero(t, postmortem(t, "eval", "--task", "noisy_entry", "--server", running.grpc, "--tls-ca", folder+"/cert").code)
	assert.Equal(t, 1, postmortem(t, "health", "--server", running.grpc).code)
	get := func(path string) int {
		reply, err := issuer.Client().Get("https://" + running.http[0] + path)
		require.NoError(t, err)
		defer reply.Body.Close()
		return reply.StatusCode
	}
	assert.Equal(t, http.StatusOK, get("/ready"))

	require.NoError(t, running.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool { return get("/ready") == http.StatusServiceUnavailable }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, http.StatusOK, get("/v1/tasks"))
	require.NoError(t, running.Wait())
	assert.Contains(t, log.String(), `"level":"WARN","msg":"listening beyond loopback without --auth`)
	assert.NotContains(t, log.String(), "secret")
}

func TestAStoresPasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"postgres://me:hunter2@127.0.0.1:99999/db", "mysql://me:hunter2@127.0.0.1/db", "postgres://me:hunter2@/db?host=" + t.TempDir()} {
		refused := postmortem(t, "serve", "--store", url)
		assert.NotZero(t, refused.code)
		assert.NotContains(t, refused.stderr, "hunter2")
	}
}

func TestASilentClientLosesItsCallsAndThenItsConnection(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{IdleTimeout: time.Second})
	conn, err := grpc.NewClient(s.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	var silent []grpc.ClientStream
	for _, method := range []string{pb.EnvironmentService_Step_FullMethodName, pb.EnvironmentService_Play_FullMethodName} {
		stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		require.NoError(t, err)
		silent = append(silent, stream)
	}
	for _, stream := range silent {
		require.ErrorContains(t, stream.RecvMsg(new(pb.PlayResponse)), "DeadlineExceeded")
	}
	assert.True(t, conn.WaitForStateChange(t.Context(), connectivity.Ready))
}
