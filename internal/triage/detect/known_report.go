package detect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// KnownGood is what the analyst vouches for. Either part may be nil.
type KnownGood struct {
	File     *known.File
	Baseline *evidence.Host
}

// RunKnowing is Run with what is known to be good. If that changes anything, the case is also examined
// without it, and the result lists every difference.
func RunKnowing(ctx context.Context, set *evidence.Set, options Options, good KnownGood, callID string) (_ *Outcome, err error) {
	if good == (KnownGood{}) {
		return Run(ctx, set, options, callID)
	}
	k := &knowledge{file: cmp.Or(good.File, &known.File{})}
	k.removedBy = map[string]*known.Entry{}
	k.usual = map[*known.Entry][]usualLogin{}
	k.dismissed = map[*evidence.File]dismissal{}
	if good.Baseline != nil {
		if k.baseline, err = readBaseline(ctx, good.Baseline, options.Options); err != nil {
			return nil, err
		}
	}
	knowing := options
	knowing.knowledge = k
	with, err := Run(ctx, set, knowing, callID)
	if err != nil {
		return nil, err
	}
	without := with
	if len(k.removedBy)+len(k.usual) > 0 {
		if without, err = Run(ctx, set, options, callID); err != nil {
			return nil, err
		}
	}
	with.Known = k.compare(with, without)
	with.noteSetAside(without)
	explainUncovered(with, without)
	with.Assumptions = append(with.Assumptions, k.assumptions(with.Known)...)
	return with, nil
}

func (k *knowledge) compare(with, without *Outcome) *finding.Known {
	result := &finding.Known{File: finding.Text(k.file.Name), FileSHA256: k.file.SHA256, VerdictWithout: without.Verdict}
	result.HostsWithout = slices.Clone(without.Hosts)
	if k.baseline != nil {
		result.Baseline = finding.Text(k.baseline.Set.Sources[0].Name)
	}
	byEntry := map[*known.Entry][]finding.Suppressed{}
	for _, suppressed := range fallen(with.Findings, without.Findings) {
		// A dismissed finding may never have been made, if it followed from another.
		fingerprint := suppressed.Finding.Fingerprint
		entry := cmp.Or(k.removedBy[fingerprint], k.file.Dismissed(fingerprint), k.loginAround(suppressed.Finding))
		byEntry[entry] = append(byEntry[entry], suppressed)
	}
	result.Indirect = byEntry[nil]
	removedAny := map[*known.Entry]bool{}
	for _, entry := range k.removedBy {
		removedAny[entry] = true
	}
	for _, entry := range slices.Concat(k.file.Entries, k.baseline.listed()) {
		logins := len(k.usual[entry])
		// A baseline has much in common with any host that no finding would have mentioned.
		if entry.Kind == known.Baseline && logins+len(byEntry[entry]) == 0 {
			continue
		}
		result.Entries = append(result.Entries, finding.KnownEntry{
			Kind: string(entry.Kind), Value: with.words.text(entry.Value), Reason: with.words.text(entry.Reason), Line: entry.Line,
			Matched: removedAny[entry] || logins+len(byEntry[entry]) > 0, Logins: logins, Suppressed: byEntry[entry],
		})
	}
	return result
}

func (b *baseline) listed() []*known.Entry {
	if b == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(b.entries), func(x, y *known.Entry) int {
		return cmp.Or(cmp.Compare(x.Value, y.Value), cmp.Compare(x.Reason, y.Reason))
	})
}

// fallen lists the findings that are gone, or have a lower severity.
func fallen(with, without []finding.Finding) (list []finding.Suppressed) {
	type place struct{ host, fingerprint string }
	left := map[place][]finding.Finding{}
	for _, f := range with {
		at := place{f.Host, f.Fingerprint}
		left[at] = append(left[at], f)
	}
	for _, f := range without {
		f.ID = ""
		suppressed := finding.Suppressed{Finding: f}
		if at := (place{f.Host, f.Fingerprint}); len(left[at]) > 0 {
			now := left[at][0]
			left[at] = left[at][1:]
			if now.Severity.AtLeast(f.Severity) {
				continue
			}
			suppressed.LoweredTo = now.ID
		}
		list = append(list, suppressed)
	}
	return list
}

// loginAround returns the first entry that made usual a login which was open at a finding's time.
func (k *knowledge) loginAround(f finding.Finding) *known.Entry {
	if f.Time == nil {
		return nil
	}
	holds := func(login usualLogin) bool {
		sameHost := f.Host == finding.Text(login.host.Label()) || f.Host == finding.Text(login.Machine)
		return sameHost && !f.Time.Before(login.Start.Truncate(time.Second)) && !f.Time.After(login.End)
	}
	var found *known.Entry
	for entry, logins := range k.usual {
		if (found == nil || isListedBefore(entry, found)) && slices.ContainsFunc(logins, holds) {
			found = entry
		}
	}
	return found
}

func isListedBefore(a, b *known.Entry) bool {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Value, b.Value)) < 0
}

func effectOf(result *finding.Known) string {
	verdict := strings.ReplaceAll(string(result.VerdictWithout), "_", " ")
	return fmt.Sprintf("The analyst's dismissals and known-good entries were accepted without checking. They removed or lowered %s, and without them the verdict is: %s.",
		facts.Count(len(result.AllSuppressed()), "finding"), verdict)
}

func (k *knowledge) assumptions(result *finding.Known) []string {
	said := []string{effectOf(result)}
	if k.baseline == nil {
		return said
	}
	if k.baseline.Root == "" {
		said = append(said, "The baseline has logs but no file system, so only its logins were compared.")
	}
	if k.baseline.Gaps != 0 {
		said = append(said, "Part of the baseline could not be read, so that part was not used to clear any finding.")
	}
	return said
}
