package detect

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// claimFingerprint names a model's finding by what it quotes, since a model words it anew in each run.
func claimFingerprint(f *finding.Finding) string {
	var quoted []string
	for _, c := range f.Citations {
		quoted = append(quoted, fmt.Sprintf("%q %q %d %q\n", c.Host, c.Path, c.Offset, finding.Mask(c.Quote)))
	}
	slices.Sort(quoted)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Compact(quoted), ""))))[:finding.FingerprintLength]
}

// SuppressIfDismissed keeps a model from bringing back what the analyst dismissed. If the model's finding is
// itself dismissed, or quotes only what a dismissed one does, it is listed under that dismissal, whose reason is returned.
func (o *Outcome) SuppressIfDismissed(f finding.Finding) (reason string, dismissed bool) {
	if o.Known == nil {
		return "", false
	}
	i := slices.IndexFunc(o.Known.Entries, func(entry finding.KnownEntry) bool { return dismisses(entry, f) })
	if i < 0 {
		return "", false
	}
	told := slices.Index(o.Assumptions, effectOf(o.Known))
	entry := &o.Known.Entries[i]
	entry.Matched = true
	entry.Suppressed = append(entry.Suppressed, finding.Suppressed{Finding: f})
	o.Known.VerdictWithout = raisedBy(f, o.Known.VerdictWithout)
	for i, host := range o.Known.HostsWithout {
		if host.Name == f.Host {
			o.Known.HostsWithout[i].Verdict = raisedBy(f, host.Verdict)
		}
	}
	if told >= 0 {
		o.Assumptions[told] = effectOf(o.Known)
	}
	return entry.Reason, true
}

func dismisses(entry finding.KnownEntry, f finding.Finding) bool {
	if entry.Kind != string(known.Dismissal) {
		return false
	}
	isRepeated := func(s finding.Suppressed) bool {
		return s.LoweredTo == "" && quotesOnly(f, s.Finding) && !outweighs(f, s.Finding)
	}
	return entry.Value == f.Fingerprint || slices.ContainsFunc(entry.Suppressed, isRepeated)
}

// outweighs keeps the dismissal of a slight finding, such as a count of logins, from hiding a serious claim about the same lines.
func outweighs(f, other finding.Finding) bool {
	verdict := raisedBy(other, finding.NoEvidence)
	return raisedBy(f, verdict) != verdict
}

// quotesOnly reports whether all that a finding quotes lies within another's quotations.
func quotesOnly(f, other finding.Finding) bool {
	for _, c := range f.Citations {
		if !slices.ContainsFunc(other.Citations, func(outer finding.Citation) bool { return liesWithin(c, outer) }) {
			return false
		}
	}
	return true
}

func liesWithin(inner, outer finding.Citation) bool {
	sameFile := inner.Host == outer.Host && inner.Path == outer.Path
	sameKind := (inner.RenderedBy == facts.MetadataParser) == (outer.RenderedBy == facts.MetadataParser)
	return sameFile && sameKind && outer.Offset <= inner.Offset && inner.Offset+inner.Length <= outer.Offset+outer.Length
}

// raisedBy gives the verdict with one more finding.
func raisedBy(f finding.Finding, verdict finding.Verdict) finding.Verdict {
	switch {
	case f.Severity.AtLeast(finding.High):
		return finding.Compromised
	case f.Severity.AtLeast(finding.Medium) && verdict != finding.Compromised:
		return finding.Suspicious
	}
	return verdict
}
