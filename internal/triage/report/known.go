package report

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	//go:embed templates/known.html
	knownPageSource string
	//go:embed templates/known.md.tmpl
	knownVaultSource string
)

// topEntries is how many known-good entries the terminal shows.
const topEntries = 6

// KnownEffect says in sentences what the known-good file and the baseline changed.
func (v *view) KnownEffect() string {
	var given []string
	if v.Known.File != "" {
		given = append(given, "the known-good file "+v.Known.File)
	}
	if v.Known.Baseline != "" {
		given = append(given, "the baseline "+v.Known.Baseline)
	}
	return fmt.Sprintf("Without %s, the verdict would be: %s. The entries removed or lowered %s.",
		strings.Join(given, " and "), strings.ToLower(verdictName(v.Known.VerdictWithout)), count(len(v.Known.AllSuppressed()), "finding"))
}

// KnownUsed lists the entries that matched something.
func (v *view) KnownUsed() []finding.KnownEntry {
	return where(v.Known.Entries, func(e finding.KnownEntry) bool { return e.Matched })
}

// KnownUnused lists the rest.
func (v *view) KnownUnused() []finding.KnownEntry {
	return where(v.Known.Entries, func(e finding.KnownEntry) bool { return !e.Matched })
}

// dismissals names each dismissed finding with its reason, for the formats that have no table of entries.
func (v *view) dismissals() (said []string) {
	if v.Known == nil {
		return nil
	}
	for _, entry := range where(v.Known.Entries, func(e finding.KnownEntry) bool { return e.Kind == "dismissal" }) {
		for _, suppressed := range entry.Suppressed {
			said = append(said, fmt.Sprintf("%s (%s). Reason: %s", suppressed.Finding.Title, suppressed.Finding.Severity, entry.Reason))
		}
	}
	return said
}

// knownLines are for the terminal.
func (v *view) knownLines() []string {
	if v.Known == nil {
		return nil
	}
	lines := append([]string{""}, wrap(v.KnownEffect(), 3)...)
	used := v.KnownUsed()
	for _, e := range used[:min(len(used), topEntries)] {
		effect := count(len(e.Suppressed), "finding")
		if e.Logins > 0 {
			effect += ", " + count(e.Logins, "login")
		}
		lines = append(lines, clip(fmt.Sprintf("  %s %s (%s): %s", e.Kind, clip(e.Value, 40), effect, e.Reason), terminalWidth))
	}
	if more := len(used) - topEntries; more > 0 {
		lines = append(lines, "  and "+number(more)+" more in the report")
	}
	var unused []string
	for _, e := range v.KnownUnused() {
		unused = append(unused, e.Kind+" "+e.Value)
	}
	if len(unused) > 0 {
		lines = append(lines, clip(fmt.Sprintf("  Changed nothing (%s): %s", number(len(unused)), strings.Join(unused, ", ")), terminalWidth))
	}
	return lines
}
