package triage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARerunComparesItsEvidenceWithThePreviousReports(t *testing.T) {
	const web, db = "web/var/log/auth.log", "db/var/log/auth.log"
	for name, test := range map[string]struct {
		written       map[string]string
		removed       []string
		says, refusal string
	}{
		"the same":            {},
		"a file is added":     {written: map[string]string{"web/srv/notes": "x"}, says: "files were added or removed"},
		"the same size":       {written: map[string]string{web: strings.ReplaceAll(guessed, "bo", "al")}, says: "With other content: web:/var/log/auth.log."},
		"a log is emptied":    {written: map[string]string{db: ""}, says: "Missing or empty: 1 of the 4 files read then (db:/var/log/auth.log)."},
		"one host is gone":    {removed: []string{"db"}, says: "Missing or empty: 2 of the 4 files read then (db:"},
		"both hosts are gone": {removed: []string{"db", "web"}, refusal: "is missing or empty"},
		"only other files":    {removed: []string{"db", "web"}, written: map[string]string{"NOT-MOUNTED": "x"}, refusal: "is missing or empty"},
	} {
		t.Run(name, func(t *testing.T) {
			c := loose(t, map[string]string{web: guessed, db: accepted, "web/etc/hostname": "web\n", "db/etc/hostname": "db\n"})
			analyze(t, c)
			before, err := os.ReadFile(filepath.Join(c.Workspace, findingsFile))
			require.NoError(t, err)
			for _, name := range test.removed {
				require.NoError(t, os.RemoveAll(filepath.Join(c.Evidence[0], name)))
			}
			for name, text := range test.written {
				path := filepath.Join(c.Evidence[0], name)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			}

			c.KeepEarlier = true
			analysis, err := Analyze(t.Context(), c)
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				after, _ := os.ReadFile(filepath.Join(c.Workspace, findingsFile))
				assert.Equal(t, before, after)
				return
			}
			require.NoError(t, err)
			assert.Contains(t, analysis.EvidenceChanges, test.says)
			assert.Equal(t, test.says == "", analysis.EvidenceChanges == "")
		})
	}
}
