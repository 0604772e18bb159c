package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestABusyHostsTimelineIsNearestToItsFindings(t *testing.T) {
	const perSecond = 60
	login := time.Date(2024, 3, 10, 14, 0, 0, 0, time.UTC)
	sudo := login.Add(20 * time.Minute)
	var access, quiet strings.Builder
	for at := login.Add(-15 * time.Minute); at.Before(sudo.Add(10 * time.Minute)); at = at.Add(time.Second) {
		access.WriteString(strings.Repeat(`192.0.2.1 - - [`+at.Format("02/Jan/2006:15:04:05 -0700")+`] "GET /a HTTP/1.1" 200 5`+"\n", perSecond))
		fmt.Fprintf(&quiet, "%s h app: tick\n", at.Format(time.Stamp))
	}
	auth := guessed + sudo.Format(time.Stamp) + " h sudo: bo : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/usr/sbin/useradd -o -u 0 x\n"
	analysis := analyze(t, loose(t, map[string]string{"access.log": access.String(), "syslog": quiet.String(), "auth.log": auth}))
	text, err := os.ReadFile(filepath.Join(analysis.Workspace, "timeline.jsonl"))
	require.NoError(t, err)
	requests, lines, ticks := map[string]int{}, 0, 0
	for line := range strings.Lines(string(text)) {
		lines++
		ticks += strings.Count(line, `"tick"`)
		if strings.Contains(line, "access_log") {
			requests[strings.Split(line, `"`)[3]]++
		}
	}
	assert.InDelta(t, maxRecordsAround-500, lines, 500)
	assert.Equal(t, strings.Count(quiet.String(), "\n"), ticks, "the quiet log is whole")
	for _, finding := range []time.Time{login, sudo} {
		for after := -time.Minute; after < 5*time.Minute; after += time.Second {
			require.Equal(t, perSecond, requests[finding.Add(after).Format(time.RFC3339)], "%s after %s", after, finding)
		}
	}
	assert.Contains(t, strings.Join(analysis.Assumptions, " "), "timeline was cut short")
}

func TestQuotasFillTheRoomFairlyAndNearestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var demands []demand
		for _, counts := range rapid.SliceOfN(rapid.MapOf(rapid.Int64Range(1, 9), rapid.IntRange(1, 30)), 1, 5).Draw(t, "demands") {
			demands = append(demands, counts)
		}
		room := rapid.IntRange(0, 400).Draw(t, "room")
		offered, taken := 0, 0
		for source, q := range allot(demands, room) {
			own, refused := 0, false
			for distance := range int64(10) {
				for range demands[source][distance] {
					if q.take(distance) {
						require.False(t, refused, "a nearer one was refused")
						own++
					} else {
						refused = true
					}
				}
			}
			assert.Equal(t, refused, q.isShort())
			assert.GreaterOrEqual(t, own, min(demands[source].total(), room/2/len(demands)))
			offered += demands[source].total()
			taken += own
		}
		assert.Equal(t, min(offered, room), taken)
	})
}
