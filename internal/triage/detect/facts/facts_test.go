package facts

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
)

func gather(t *testing.T, name string, content []byte) *Host {
	h, err := Gather(t.Context(), artifacttest.File(t, name, content).Host, Options{Times: formats.Overrides{Year: 2024}, Progress: func(string, int64, int64) {}})
	require.NoError(t, err)
	return h
}

func TestRereadingPartsGivesWhatReadingAllDoes(t *testing.T) {
	start := time.Date(2021, 6, 1, 0, 0, 0, 0, time.UTC)
	var yearless, zipped bytes.Buffer
	zeek := bytes.NewBufferString("#separator \\x09\n#fields\tts\tuid\n")
	for n := range 30_000 {
		at := start.Add(time.Duration(n) * time.Hour)
		fmt.Fprintf(&yearless, "%s h app: %0300d\n", at.Format(time.Stamp), n)
		fmt.Fprintf(zeek, "%d\t%0300d\n", at.Unix(), n)
	}
	packer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	_, _ = packer.Write(yearless.Bytes())
	require.NoError(t, packer.Close())
	wanted := func(from, to time.Time) bool {
		return slices.ContainsFunc([]int{400, 1200}, func(days int) bool {
			return !from.After(start.AddDate(0, 0, days+1)) && !to.Before(start.AddDate(0, 0, days))
		})
	}
	for name, content := range map[string][]byte{"syslog": yearless.Bytes(), "syslog.gz": zipped.Bytes(), "conn.log": zeek.Bytes()} {
		h := gather(t, name, content)
		var seen, kept [2][]string
		collect := func(i int) func(*artifact.Record) bool {
			return func(r *artifact.Record) bool {
				if seen[i] = append(seen[i], ""); wanted(r.Time, r.Time) {
					kept[i] = append(kept[i], fmt.Sprint(r.Offset, r.Time))
				}
				return true
			}
		}
		h.Logs[0].Parser.Run(t.Context(), h.Logs[0].File, h.Clock, collect(0))
		h.Logs[0].Reread(t.Context(), h.Clock, wanted, collect(1))
		assert.Len(t, kept[0], 50, name)
		assert.Equal(t, kept[0], kept[1], name)
		assert.Less(t, len(seen[1]), len(seen[0])/2, name)
	}
}

func TestAFloodOfSourcesDoesNotHideTheOneThatGuessed(t *testing.T) {
	var log bytes.Buffer
	for n := range 3 * maxTally {
		fmt.Fprintf(&log, "Mar 10 13:00:00 h sshd[5]: Failed password for root from 2001:db8::%x:%x port 1 ssh2\n", n>>16, n&0xffff)
		if n < 20 {
			log.WriteString("Mar 10 13:00:00 h sshd[5]: Failed password for bo from 203.0.113.9 port 1 ssh2\n")
		}
	}
	h := gather(t, "auth.log", log.Bytes())
	at := time.Date(2024, 3, 10, 13, 0, 0, 0, time.UTC)
	runs := h.System.FailedFrom("203.0.113.9", at, at)
	require.Len(t, runs, 1)
	assert.Equal(t, 20, runs[0].Count)
	assert.LessOrEqual(t, len(h.System.Failed()), maxTally)
	assert.Contains(t, h.Assumptions[len(h.Assumptions)-1], "To stay within a memory limit")
}
