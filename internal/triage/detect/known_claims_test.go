package detect

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

func dismissing(fingerprint string, removed ...finding.Suppressed) *Outcome {
	entry := finding.KnownEntry{Kind: string(known.Dismissal), Value: fingerprint, Suppressed: removed}
	return &Outcome{Result: &finding.Result{Known: &finding.Known{Entries: []finding.KnownEntry{entry}}}}
}

func (o *Outcome) hides(claim finding.Finding) bool {
	o.Identify(&claim)
	return dismisses(o.Known.Entries[0], claim)
}

func TestDismissingAMemoryFindingHidesOnlyClaimsAboutItsRow(t *testing.T) {
	citing := func(plugin, row string) finding.Finding {
		return finding.Finding{Severity: finding.High, Citations: []finding.Citation{{Path: "memory.lime", RenderedBy: plugin, Quote: row}}}
	}
	byRule := citing("malfind", "PID=7 Process=java")
	byRule.Rule = "injected_code"
	o := dismissing("its fingerprint", finding.Suppressed{Finding: byRule})
	assert.True(t, o.hides(citing("malfind", "PID=7 Process=java")))
	assert.False(t, o.hides(citing("malfind", "PID=9 Process=sshd")))
	assert.False(t, o.hides(citing("pslist", "PID=7 Process=java")))
}

func TestDismissingAModelsFindingHidesNoOtherClaimAboutItsLines(t *testing.T) {
	dismissed := finding.Finding{
		Title: "A login", Severity: finding.Low, Stage: finding.Access, Technique: "T1078",
		Citations: []finding.Citation{{Path: "auth.log", Length: 8, Quote: "Accepted"}},
	}
	dismissing("").Identify(&dismissed)
	for name, test := range map[string]struct {
		change func(*finding.Finding)
		hidden bool
	}{
		"reworded": {func(f *finding.Finding) {
			f.Title, f.Technique, f.Severity = "Someone logged in", "T1078.003", finding.Info
		}, true},
		"graver":            {func(f *finding.Finding) { f.Severity = finding.Critical }, false},
		"another stage":     {func(f *finding.Finding) { f.Stage = finding.Lateral }, false},
		"another technique": {func(f *finding.Finding) { f.Technique = "T1110" }, false},
	} {
		claim := dismissed
		test.change(&claim)
		assert.Equal(t, test.hidden, dismissing(dismissed.Fingerprint).hides(claim), name)

		o := dismissing(dismissed.Fingerprint, finding.Suppressed{Finding: dismissed})
		assert.True(t, o.hides(dismissed))
		assert.False(t, o.hides(claim), "%s, beside the dismissed one", name)
	}
}
