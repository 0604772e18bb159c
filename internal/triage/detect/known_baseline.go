package detect

import (
	"context"
	"net/netip"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// baseline is a known-good host. Its methods return an entry for what it has too, and nil for
// anything else or if there is no baseline.
type baseline struct {
	*facts.Host
	sources   map[string]bool
	passwords map[*facts.Host]map[string]string
	lines     map[string]map[string]bool
	// entries are those that have been returned.
	entries map[[2]string]*known.Entry
}

func readBaseline(ctx context.Context, host *evidence.Host, options facts.Options) (*baseline, error) {
	h, err := facts.Gather(ctx, host, facts.Options{Times: options.Times, Memory: options.Memory, Progress: options.Progress})
	if err != nil {
		return nil, err
	}
	b := &baseline{Host: h}
	b.sources = map[string]bool{}
	b.passwords = map[*facts.Host]map[string]string{}
	b.lines = map[string]map[string]bool{}
	b.entries = map[[2]string]*known.Entry{}
	for _, login := range h.System.Logins {
		// Loopback is another place on each machine.
		address, _ := netip.ParseAddr(login.Source)
		b.sources[login.Source] = login.Source != "" && login.Source != "localhost" && !address.IsLoopback()
	}
	return b, host.Set.Failure()
}

func (b *baseline) entry(value, reason string) *known.Entry {
	key := [2]string{value, reason}
	if b.entries[key] == nil {
		b.entries[key] = &known.Entry{Kind: known.Baseline, Value: value, Reason: reason}
	}
	return b.entries[key]
}

func (b *baseline) source(source string) *known.Entry {
	if b == nil || !b.sources[source] {
		return nil
	}
	return b.entry(source, "The baseline has logins from this source too.")
}

func (b *baseline) account(h *facts.Host, name string) *known.Entry {
	if b == nil {
		return nil
	}
	ours, theirs := h.Account(name), b.Account(name)
	if ours == nil || theirs == nil || ours.Text != theirs.Text || b.passwordsOf(h)[name] != b.passwordsOf(b.Host)[name] {
		return nil
	}
	// The rule also judges a second line of the same name.
	isNamesake := func(other *facts.Account) bool { return other.Name == name && other.Text != ours.Text }
	if slices.ContainsFunc(h.Accounts(), isNamesake) {
		return nil
	}
	return b.entry(name, "The baseline has this account, with the same line in /etc/passwd and the same password.")
}

// passwordsOf tells an empty password from one that is not in the evidence.
func (b *baseline) passwordsOf(h *facts.Host) map[string]string {
	if b.passwords[h] == nil {
		b.passwords[h] = map[string]string{}
		for _, file := range h.Settings(config.Passwords) {
			for _, password := range config.ParsePasswords(h.Text(file)) {
				b.passwords[h][password.Name] += ":" + password.Hash
			}
		}
	}
	return b.passwords[h]
}

// line is for a key or a job, which must be in the baseline's file of the same path.
func (b *baseline) line(file *evidence.File, text string) *known.Entry {
	if b == nil || file.Loose() {
		return nil
	}
	if b.lines[file.Path] == nil {
		b.lines[file.Path] = map[string]bool{}
		for _, line := range config.Entries(config.AuthorizedKeys, b.Text(b.Stat(file.Path))) {
			b.lines[file.Path][line.Text] = true
		}
	}
	if !b.lines[file.Path][text] {
		return nil
	}
	return b.entry(file.Path, "The baseline's file of this path has the same keys or jobs.")
}

func (b *baseline) file(h *facts.Host, ours *evidence.File) *known.Entry {
	// A log or a history that was emptied is just like that of a fresh image.
	if b == nil || ours.Loose() || facts.IsLog(ours.Path) || ours.Mode.IsRegular() && ours.Size == 0 {
		return nil
	}
	theirs := b.Lstat(ours.Path)
	if theirs == nil || !sameRights(ours, theirs) {
		return nil
	}
	if sameContent(ours, theirs) {
		return b.entry(ours.Path, "The baseline has this file, with the same content and rights.")
	}
	switch kind := h.Kind(ours); kind {
	case config.SystemCrontab, config.UserCrontab, config.AuthorizedKeys:
		// Each line of these stands alone, so neither their order nor a missing one matters.
		if ours.Size <= config.MaxSize {
			return entryForAll(config.Entries(kind, h.Text(ours)), func(line config.Line) *known.Entry { return b.line(ours, line.Text) })
		}
	}
	return nil
}

func sameRights(a, b *evidence.File) bool {
	ownersKnown := a.UID != evidence.Unknown && b.UID != evidence.Unknown
	sameOwners := a.UID == b.UID && a.GID == b.GID
	return a.Mode == b.Mode && a.Capability == b.Capability && (sameOwners || !ownersKnown)
}

func sameContent(a, b *evidence.File) bool {
	if a.Link != "" {
		return a.Link == b.Link
	}
	if a.Size != b.Size {
		return false
	}
	ours, err := a.SHA256()
	theirs, _ := b.SHA256()
	return err == nil && ours == theirs
}
