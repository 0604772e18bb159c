package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxFingerprinted is the size past which a file counts by its size, and not by its hash.
const maxFingerprinted = 1 << 30

// identity is a trace as its rule made it, before anything was concluded of it.
type identity struct {
	title  string
	weight shell.Weight
	at     time.Time
	iocs   []finding.IOC
}

func (t *Trace) identity() *identity { return &identity{t.Title, t.Weight, t.At, t.IOCs} }

// Fingerprint names what a rule saw, the same in every run. It changes with the content or rights of
// the trace's files, so that a dismissal does not cover what is added to them later.
func (t *Trace) Fingerprint(rule *Rule) string {
	id := t.asMade
	if id == nil {
		id = t.identity()
	}
	sum := sha256.New()
	// Secrets are masked, or a fingerprint would let a reader test guesses of them.
	write := func(text string) { _, _ = fmt.Fprintf(sum, "%q\n", finding.Mask(finding.Text(text))) }
	_, _ = fmt.Fprintln(sum, rule.Name, int(id.weight))
	write(id.title)
	for _, ioc := range id.iocs {
		write(ioc.Value)
	}
	if t.File == nil && !id.at.IsZero() {
		_, _ = fmt.Fprintln(sum, id.at.Unix())
	}
	for _, file := range t.Files() {
		_, _ = fmt.Fprintf(sum, "%d %d %q %q %s\n", uint32(file.Mode), file.Size, file.Capability, file.Link, digestOf(file))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))[:finding.FingerprintLength]
}

func digestOf(file *evidence.File) (digest string) {
	if file.Readable() && file.Size <= maxFingerprinted {
		digest, _ = file.SHA256() // one that cannot be read counts by its size
	}
	return digest
}

// Files lists the trace's file, if it has one, and the programs that it was seen to start.
func (t *Trace) Files() []*evidence.File {
	if t.File == nil {
		return slices.Clone(t.followed)
	}
	return append([]*evidence.File{t.File}, t.followed...)
}

// MayOmitValues reports whether the trace has as many IOCs as one can hold.
func (t *Trace) MayOmitValues() bool { return len(t.IOCs) >= maxIOCs }
