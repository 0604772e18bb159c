package detect

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestOnlyAFirmTraceDatesTheIntrusion(t *testing.T) {
	noon := time.Date(2024, 3, 10, 12, 0, 0, 0, time.UTC)
	undated := &judged{Trace: &rules.Trace{}}
	scan := &judged{Trace: &rules.Trace{At: noon.Add(-time.Hour), AtLeast: finding.Medium}}
	oldFile := &judged{Trace: &rules.Trace{At: noon.AddDate(-1, 0, 0)}, shared: "/opt/job"}
	command := &judged{Trace: &rules.Trace{At: noon.Add(time.Minute)}, actor: &facts.Login{Start: noon, Trust: facts.Intruder}}

	first, since := intrusionStart([]*judged{undated, scan, oldFile, command})
	assert.Same(t, command, first)
	assert.Equal(t, noon, since)

	_, since = intrusionStart([]*judged{undated, scan, oldFile})
	assert.Zero(t, since)
}
