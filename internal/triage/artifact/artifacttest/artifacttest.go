// Package artifacttest helps test parsers.
package artifacttest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Clock is in UTC, and puts the last line of a yearless file in 2024.
var Clock = artifact.Clock{Zone: time.UTC, Year: 2024}

// File makes a loose file of evidence.
func File(t testing.TB, name string, content []byte) *evidence.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return Open(t, path)
}

// Open opens one file as evidence.
func Open(t testing.TB, path string) *evidence.File {
	t.Helper()
	set, err := evidence.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(set.Close)
	return set.Hosts[0].Files()[0]
}

// Sample returns the path of a public sample, or skips the test if POSTMORTEM_SAMPLES names no folder.
func Sample(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("POSTMORTEM_SAMPLES")
	if folder == "" {
		t.Skip("POSTMORTEM_SAMPLES is not set")
	}
	return filepath.Join(folder, name)
}

// Parse returns all the records of a file.
func Parse(t testing.TB, parser *artifact.Parser, file *evidence.File, clock artifact.Clock) (records []*artifact.Record, outcome artifact.Outcome) {
	t.Helper()
	outcome = parser.Run(t.Context(), file, clock, func(r *artifact.Record) bool {
		records = append(records, r.Clone())
		return true
	})
	require.NotErrorIs(t, outcome.Err, evidence.ErrPanic)
	return records, outcome
}

// Fuzz checks that no input makes a parser panic or place a record outside its file.
func Fuzz(f *testing.F, parser *artifact.Parser, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "input")
	f.Fuzz(func(t *testing.T, content []byte) {
		parser.Matches(content[:min(len(content), artifact.HeadSize)])
		require.NoError(t, os.WriteFile(path, content, 0o600))
		set, err := evidence.Open(t.Context(), path)
		if err != nil {
			t.Skip("it looks like a broken archive")
		}
		defer set.Close()
		for _, file := range set.Hosts[0].Files() {
			decoded, _ := file.Head(64 << 20)
			records, outcome := Parse(t, parser, file, Clock)
			require.Len(t, records, outcome.Records)
			for _, r := range records {
				require.True(t, r.Offset >= 0 && r.Length >= 0 && r.Offset+r.Length <= int64(len(decoded)), "%d+%d of %d", r.Offset, r.Length, len(decoded))
			}
		}
	})
}
