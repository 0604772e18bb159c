package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const prefixes = `2024-03-05 12:00:00.000 UTC [41] LOG:  database system is ready to accept connections
2024-03-05 13:00:00.000 CET [42] ana@shop ERROR:  relation "a" does not exist at character 15
2024-03-05 09:00:00 -03 [42-2] ana@shop STATEMENT:  SELECT *
	FROM a
2024-03-05 17:30:00.000 +0530 [43] [unknown]@[unknown] LOG:  incomplete startup packet
sh: 1: a: not found
<ana> LOG:  statement: select 1
`

func parsed(t *testing.T, text string) ([]*artifact.Record, artifact.Outcome) {
	return artifacttest.Parse(t, Parser, artifacttest.File(t, "x", []byte(text)), artifact.Clock{Zone: time.FixedZone("", 3600)})
}

func TestPrefixesAndZones(t *testing.T) {
	for _, text := range []string{prefixes, "\ufeff" + strings.ReplaceAll(prefixes, "\n", "\r\n")} {
		assert.True(t, Parser.Matches([]byte(text)))
		records, outcome := parsed(t, text)
		require.Len(t, records, 5)
		for _, r := range records {
			assert.Equal(t, time.Date(2024, 3, 5, 12, 0, 0, 0, time.UTC), r.Time)
		}
		assert.Equal(t, "STATEMENT: SELECT *\nFROM a", records[2].Message)
		assert.Equal(t, "ana", records[2].Field("role"))
		assert.True(t, strings.HasSuffix(text[:records[2].Offset+records[2].Length], "FROM a"))
		assert.Equal(t, 1, outcome.Skipped)
	}
	assert.False(t, Parser.Matches([]byte("2024-03-05 12:00:00 web1 app [41] ERROR:  no\n")))
}

func TestOnlyProgramsThatRanAreCommands(t *testing.T) {
	const (
		sql    = "COPY t FROM PROGRAM 'echo ''a'''"
		logged = "[7] LOG:  statement: " + sql
		failed = "[7] STATEMENT:  " + sql
		denied = "[7] ERROR:  permission denied to COPY to or from an external program"
	)
	for name, c := range map[string]struct {
		lines []string
		ran   bool
	}{
		"logged":                   {[]string{logged}, true},
		"over several lines":       {[]string{"[7] LOG:  execute <unnamed>: select 1;\n\tcopy (select '') to\n\tprogram $x$echo 'a'$x$"}, true},
		"ended badly":              {[]string{logged, `[7] ERROR:  program "echo 'a'" failed`, "[7] DETAIL:  child process exited with exit code 1", failed}, true},
		"put out a bad line":       {[]string{logged, "[7] ERROR:  extra data after last expected column", "[7] CONTEXT:  COPY t, line 1: \"a\"", failed}, true},
		"another session failed":   {[]string{logged, "[8] ERROR:  no", "[8] STATEMENT:  " + sql}, true},
		"a later statement failed": {[]string{logged, "[7] ERROR:  syntax error", "[7] STATEMENT:  selct"}, true},
		"denied":                   {[]string{denied, failed}, false},
		"logged, then denied":      {[]string{logged, "[8] LOG:  checkpoint starting: time", denied, failed}, false},
		"only quoted":              {[]string{"[7] LOG:  statement: INSERT INTO notes VALUES ('; COPY t FROM PROGRAM ''id''')"}, false},
	} {
		const stamp = "2024-03-05 12:00:00.000 UTC "
		records, _ := parsed(t, stamp+strings.Join(c.lines, "\n"+stamp))
		var commands []string
		for _, r := range records {
			if r.Action == artifact.Executed {
				commands = append(commands, r.As+": "+r.Command)
			}
		}
		if c.ran {
			assert.Equal(t, []string{"postgres: echo 'a'"}, commands, name)
		} else {
			assert.Empty(t, commands, name)
		}
	}
}

func FuzzParser(f *testing.F) { artifacttest.Fuzz(f, Parser, []byte(prefixes)) }
