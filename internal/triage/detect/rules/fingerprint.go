package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxFingerprinted is the size past which a file counts by its size, and not by its hash.
const maxFingerprinted = 1 << 30

// identity is a trace as its rule made it, before anything was concluded of it. It holds none of the
// trace's prose, so that a release can reword findings without undoing their dismissals.
type identity struct {
	facts []fact
	// variant numbers the traces of one rule that have the same facts and yet are different findings.
	variant int
}

type fact struct{ kind, value string }

// About names subjects of a trace's title that are not among its IOCs, its file, its user or its signature.
// They go into its fingerprint, so each is a value from the evidence or a fixed key, and never wording.
func (t *Trace) About(subjects ...any) *Trace {
	for _, subject := range subjects {
		t.subjects = append(t.subjects, fmt.Sprint(subject))
	}
	return t
}

func (t *Trace) identity() *identity {
	var facts []fact
	write := func(kind string, values ...string) {
		for _, value := range values {
			if value != "" {
				facts = append(facts, fact{kind, value})
			}
		}
	}
	write("weight", strconv.Itoa(int(t.Weight)))
	write("background", string(t.Background))
	write("technique", t.Technique)
	write("signature", t.Signature)
	write("user", t.User)
	write("subject", t.subjects...)
	for _, ioc := range t.IOCs {
		write("ioc", ioc.Value)
	}
	for _, claim := range t.Claims {
		write("forwarded", claim.Claimed)
	}
	if t.File != nil {
		write("file", t.File.Path)
	} else if !t.At.IsZero() {
		write("time", strconv.FormatInt(t.At.Unix(), 10))
	}
	return &identity{facts: facts}
}

// TellApart numbers those of a rule's completed traces that differ in nothing but their titles,
// such as two behaviours of one script that have the same technique and weight.
func TellApart(traces []*Trace) {
	variants := map[string]map[string]int{}
	for _, t := range traces {
		facts := fmt.Sprintf("%q", t.asMade.facts)
		if variants[facts] == nil {
			variants[facts] = map[string]int{}
		}
		byTitle := variants[facts]
		if _, seen := byTitle[t.Title]; !seen {
			byTitle[t.Title] = len(byTitle)
		}
		t.asMade.variant = byTitle[t.Title]
	}
}

// Fingerprint names what a rule saw, the same in every run. It changes with the content or rights of
// the trace's files, so that a dismissal does not cover what is added to them later.
func (t *Trace) Fingerprint(rule *Rule) string {
	id := t.asMade
	if id == nil {
		id = t.identity()
	}
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, rule.Name, id.variant)
	for _, fact := range id.facts {
		// Secrets are masked, or a fingerprint would let a reader test guesses of them.
		_, _ = fmt.Fprintf(sum, "%s %q\n", fact.kind, finding.Mask(finding.Text(fact.value)))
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
