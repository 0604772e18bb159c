package triage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCaseFilesWithMistakesAreRefused(t *testing.T) {
	const good = "case_id: 007\nevidence_scope:\n  - a\nworkspace: out\n"
	load := func(text string) (c Case, err error) {
		name := filepath.Join(t.TempDir(), "case.yaml")
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
		err = c.Load(name)
		return c, err
	}
	for text, want := range map[string]string{
		good + "workspce: x\n":                  `the key "workspce" is unknown`,
		good + "---\n" + good:                   "a second document starts at line 5",
		good + "case_id: b\n":                   `"case_id" already defined`,
		"case_id: a\nevidence_scope: [a, '']\n": "line 2: this key takes paths",
		"case_id: a\nevidence_scope:\n- a\n-\n": "line 4: this key takes paths",
		"- a\n":                                 "not a set of keys and values",
		"":                                      "no case_id",
	} {
		_, err := load(text)
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(InputError))
	}
	for _, text := range []string{good, "\ufeff---\n" + good + "---\n# the end\n", "case_id: '007'\r\nevidence_scope: a\r\nworkspace: out\r\n"} {
		c, err := load(text)
		require.NoError(t, err, text)
		assert.Equal(t, "007", c.ID)
		assert.Equal(t, "a", filepath.Base(c.Evidence[0]))
	}
}
