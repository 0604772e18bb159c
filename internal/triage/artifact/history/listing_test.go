package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

func TestListings(t *testing.T) {
	const first, second = "2024-03-14T10:00:00Z ", "2024-03-14T10:01:00Z "
	const undated = "0001-01-01T00:00:00Z "
	for content, dates := range map[string][2]string{
		"[2024-03-14 10:00:00] echo 'a\nb'\n[2024-03-14 10:01:00] id\n":           {first, second},
		"    9  2024-03-14 10:00:00 echo 'a\nb'\n   10* 2024-03-14 10:01:00 id\n": {first, second},
		"    9  14/03/24 10:00:00 echo 'a\nb'\n   10  14/03/24 10:01:00 id\n":     {first, second},
		"    9  2024-03-14 10:00  echo 'a\nb'\n   10  2024-03-14 10:01  id\n":     {first, second},
		"    9  echo 'a\nb'\n   10  id\n":                                         {undated, undated},
	} {
		assert.True(t, BashParser.Matches([]byte(content)), content)
		records, _ := artifacttest.Parse(t, BashParser, artifacttest.File(t, "exhibit", []byte(content)), artifacttest.Clock)
		var got []string
		for _, r := range records {
			got = append(got, r.Time.Format(time.RFC3339)+" "+r.Command)
		}
		assert.Equal(t, []string{dates[0] + "echo 'a\nb'", dates[1] + "id"}, got, content)
	}
}

func TestALogIsNoListing(t *testing.T) {
	for _, content := range []string{"Mar  4 10:00:01 git sshd[1]: hello\n", "2024-03-14 10:00:00 started\n", "    1  apples\n"} {
		require.False(t, BashParser.Matches([]byte(content)), content)
	}
}

func FuzzListing(f *testing.F) {
	artifacttest.Fuzz(f, BashParser, []byte("  1  03/04/24 10:00:00 a '\nb\n  2* Mar  4 10:00:00 c"))
}
