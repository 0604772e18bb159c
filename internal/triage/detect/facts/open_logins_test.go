package facts

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

func settleSudoWithoutLogouts(sessions int) *System {
	s := newSystem()
	for i := range sessions {
		r := artifact.Record{Parser: "syslog", Time: time.Unix(1_700_000_000+int64(i)*6, 0), User: "bo", Source: "192.0.2.1", PID: i + 1}
		s.login(&r)
		r.Terminal = "pts/" + strconv.Itoa(i)
		s.became(&r)
	}
	s.settleLogins()
	return s
}

func TestSudoIsComparedWithEachOpenLoginCheaply(t *testing.T) {
	const sessions = 400
	allocations := testing.AllocsPerRun(1, func() { require.False(t, settleSudoWithoutLogouts(sessions).Logins[0].RootFrom.IsZero()) })
	assert.Less(t, allocations, float64(40*sessions))
}

func BenchmarkSudoWithoutLogouts(b *testing.B) {
	for b.Loop() {
		settleSudoWithoutLogouts(8000)
	}
}
