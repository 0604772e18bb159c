package detect

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// Identify gives a model's finding its fingerprint, once the auditor has ruled on it. A model words it anew in each run,
// so it is known by what it quotes and by the kind of thing that it claims. Findings that agree in all that are numbered.
func (o *Outcome) Identify(f *finding.Finding) {
	var quoted []string
	for _, c := range f.Citations {
		quoted = append(quoted, fmt.Sprintf("%q %q %q %d %q", c.Host, c.Path, c.RenderedBy, c.Offset, finding.Mask(c.Quote)))
	}
	slices.Sort(quoted)
	technique, _, _ := strings.Cut(f.Technique, ".")
	claim := fmt.Sprintln(f.Stage, technique, raisedBy(*f, finding.NoEvidence), slices.Compact(quoted))
	if o.claims == nil {
		o.claims = map[string]int{}
	}
	o.claims[claim]++
	f.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, claim, o.claims[claim])))[:finding.FingerprintLength]
}

// SuppressIfDismissed keeps a model from bringing back what the analyst dismissed. If the model's finding is
// itself dismissed, or quotes only what a dismissed finding of the rules does, it is listed under that dismissal, whose reason is returned.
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
	o.setAside.traces = append(o.setAside.traces, claimOf(f))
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
		isRemovedFromRules := s.Finding.Rule != "" && s.LoweredTo == ""
		return isRemovedFromRules && quotesOnly(f, s.Finding) && !outweighs(f, s.Finding)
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
	if inner.Host != outer.Host || inner.Path != outer.Path || inner.RenderedBy != outer.RenderedBy {
		return false
	}
	// A row of a memory image, or a file's metadata, has no range of bytes to tell it from another.
	if inner.Length == 0 {
		return strings.Contains(outer.Quote, inner.Quote)
	}
	return outer.Offset <= inner.Offset && inner.Offset+inner.Length <= outer.Offset+outer.Length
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
