package utmp

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

var listed = map[string]string{
	"ana      pts/0        192.0.2.7        Sun Mar 10 20:02 - 20:30  (00:28)":    "2024-03-10 20:02:00|login|ana|192.0.2.7",
	"ana      pts/0        far.example.org  Sun Dec 31 20:02 - crash (1+00:28)":   "2023-12-31 20:02:00|login|ana|far.example.org",
	"ana      tty1                          Mon Mar  4 08:00    gone - no logout": "2024-03-04 08:00:00|login|ana|",
	"ana      :0           :0               Mon Mar  4 08:00   still logged in":   "2024-03-04 08:00:00|login|ana|",
	"ana      tty1         Mon Mar  4 08:00:09 2019 - down  (00:10)     0.0.0.0":  "2019-03-04 08:00:09|login|ana|",
	"a pts/1  ssh:notty    2001:db8::7      Mon Mar  4 08:00 - 08:00  (00:00)":    "2024-03-04 08:00:00|login_failed|a pts/1|2001:db8::7",
	"reboot   system boot  6.1.0-18-amd64   Fri Mar  1 08:00   still running":     "2024-03-01 08:00:00|||",
}

func TestTheLinesOfLast(t *testing.T) {
	for line, want := range listed {
		require.True(t, LastParser.Matches([]byte(line)), line)
		records, _ := artifacttest.Parse(t, LastParser, artifacttest.File(t, "list", []byte(line)), artifacttest.Clock)
		require.Len(t, records, 1, line)
		r := records[0]
		assert.Equal(t, want, fmt.Sprintf("%s|%s|%s|%s", r.Time.Format(time.DateTime), r.Action, r.User, r.Source))
	}
}

func FuzzLast(f *testing.F) {
	for line := range listed {
		f.Add([]byte(line))
	}
	artifacttest.Fuzz(f, LastParser)
}
