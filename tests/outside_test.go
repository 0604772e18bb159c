package tests

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoConnectionIsOpenedWithoutOptingIn(t *testing.T) {
	t.Parallel()
	var connections, notes atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPut && strings.HasPrefix(r.URL.Path, "/vault/cases/shop01/"):
			notes.Add(1)
		case r.URL.Path == "/check":
			fmt.Fprint(w, `{"data":{"abuseConfidenceScore":100,"totalReports":7}}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	// Every service, and the proxy for any other, is this server.
	environment := []string{"ANTHROPIC_API_KEY=k", "OPENAI_API_KEY=k", "VIRUSTOTAL_API_KEY=k", "MALWAREBAZAAR_API_KEY=k", "ABUSEIPDB_API_KEY=k", "VIRUSTOTAL_PER_MINUTE=60000", "ABUSEIPDB_PER_MINUTE=60000"}
	for name := range strings.FieldsSeq("ANTHROPIC_BASE_URL OPENAI_BASE_URL VIRUSTOTAL_URL MALWAREBAZAAR_URL ABUSEIPDB_URL OBSIDIAN_HOST HTTP_PROXY HTTPS_PROXY") {
		environment = append(environment, name+"="+server.URL)
	}
	_, evidence, workspace := exampleCase(t)
	analyze := func(more string, flags ...string) finished {
		done := finish(t, command(t, append([]string{more}, environment...), append([]string{"analyze", evidence, "--out", workspace}, flags...)...))
		require.Zero(t, done.code, done.stderr)
		return done
	}
	analyze("A=b")
	analyze("OBSIDIAN_API_KEY=k", "--offline", "--auth", "api", "--intel-network")
	assert.Zero(t, connections.Load())

	analyze("OBSIDIAN_API_KEY=k", "--intel-network")
	assert.Greater(t, notes.Load(), int64(8))
	assert.Regexp(t, `203.0.113.47,.*malicious`, readFile(t, workspace+"/iocs.csv"))
	assert.Contains(t, readFile(t, workspace+"/report.html"), "VirusTotal: not checked, because it answered 404")

	server.Close()
	assert.Contains(t, analyze("OBSIDIAN_API_KEY=k", "--intel-network").stderr, "not all in Obsidian: it could not be reached")
	assert.Contains(t, readFile(t, workspace+"/vault/report.md"), "a score of 100", "from the cache")
}
