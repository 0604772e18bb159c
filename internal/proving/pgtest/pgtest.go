// Package pgtest runs a PostgreSQL server of a test's own, from the programs that Debian installs.
package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Server is a running cluster on loopback, which ends with its test.
type Server struct {
	tb                     testing.TB
	programs, folder, port string
	databases              int
}

// Start skips the test if PostgreSQL is not installed, unless CI is set.
func Start(tb testing.TB) *Server {
	tb.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if found == nil && os.Getenv("CI") == "" {
		tb.Skip("PostgreSQL is not installed")
	}
	require.NotEmpty(tb, found, "PostgreSQL is not installed")

	// Not tb.TempDir, which PostgreSQL's own user could not enter.
	folder, err := os.MkdirTemp("", "postmortem-pg")
	require.NoError(tb, err)
	require.NoError(tb, os.Chmod(folder, 0o777)) //nolint:gosec // as above
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	require.NoError(tb, free.Close())

	s := &Server{tb: tb, programs: filepath.Dir(found[0]), folder: folder, port: port}
	tb.Cleanup(func() {
		_ = s.command("pg_ctl", "stop", "--mode=immediate").Run() // it may be down already
		_ = os.RemoveAll(folder)
	})
	s.Run("", "initdb", "--auth=trust", "--username=postgres", "--no-sync", "--encoding=UTF8", "--locale=C")
	s.Resume()
	return s
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	line := append([]string{filepath.Join(s.programs, program)}, args...)
	if os.Geteuid() == 0 {
		line = append([]string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"}, line...) // it refuses to run as root
	}
	cmd := exec.Command(line[0], line[1:]...) //nolint:gosec // PostgreSQL's own programs
	cmd.Dir, cmd.Env = s.folder, []string{"PATH=/usr/bin:/bin", "PGDATA=" + filepath.Join(s.folder, "data")}
	return cmd
}

// Run runs one of PostgreSQL's programs with some input, and gives its output.
func (s *Server) Run(input, program string, args ...string) string {
	s.tb.Helper()
	cmd := s.command(program, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(s.tb, err, string(output))
	return string(output)
}

// Crash stops the server without a checkpoint, as a power cut would.
func (s *Server) Crash() { s.Run("", "pg_ctl", "stop", "--mode=immediate") }

// Resume starts the server, and waits until it answers.
func (s *Server) Resume() {
	s.Run("", "pg_ctl", "start", "--wait", "--log="+filepath.Join(s.folder, "log"), "--options=-h 127.0.0.1 -k '' -p "+s.port)
}

// NewDatabase makes an empty database, and gives its URL.
func (s *Server) NewDatabase() string {
	s.databases++
	name := fmt.Sprint("db", s.databases)
	s.SQL(s.url("postgres"), "CREATE DATABASE "+name)
	return s.url(name)
}

func (s *Server) url(database string) string {
	return "postgres://postgres@127.0.0.1:" + s.port + "/" + database + "?sslmode=disable"
}

// SQL runs statements in a database.
func (s *Server) SQL(url, statements string) string {
	return s.Run(statements, "psql", "--quiet", "--tuples-only", "--set=ON_ERROR_STOP=1", url)
}
