package formats

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

func TestAYearlessLogBorrowsItsYearOnlyIfItsOwnTimeIsACopys(t *testing.T) {
	for name, c := range map[string]struct {
		installed, modified string
		year                int
	}{
		"copied years later":       {"2011-05-02", "2026-10-01", 2011},
		"copied near the same day": {"2011-05-02", "2026-05-20", 2011},
		"across a new year":        {"2010-12-30", "2026-10-01", 2011},
		"its own time":             {"2011-05-02", "2026-05-03", 2026},
		"an idle package log":      {"2025-08-01", "2026-07-01", 2026},
	} {
		folder := t.TempDir()
		modified, err := time.Parse(time.DateOnly, c.modified)
		require.NoError(t, err)
		for file, text := range map[string]string{"auth.log": "May  3 10:00:00 h sshd[1]: a\n", "dpkg.log": c.installed + " 06:00:00 install a <none> 1\n"} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600))
			require.NoError(t, os.Chtimes(filepath.Join(folder, file), modified, modified))
		}
		files := artifacttest.Open(t, folder).Host.Files()
		log := files[slices.IndexFunc(files, func(file *evidence.File) bool { return file.Name() == "auth.log" })]
		clock, _ := ClockOf(t.Context(), log.Host, Overrides{})
		records, outcome := artifacttest.Parse(t, Named("syslog"), log, clock)
		assert.Equal(t, c.year, records[0].Time.Year(), "%s: %s", name, outcome.Assumption)
	}
}
