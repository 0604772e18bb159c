package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var systemdUnit = &Rule{
	Name: "systemd_unit", Agent: "disk", Stage: finding.Persistence, Technique: "T1543.002",
	Looks: "A systemd service, drop-in or timer (T1053.006) that no package installed, and units that were enabled by hand",
	Find: func(h *facts.Host) []*Trace {
		links, inOrder := map[*evidence.File]*evidence.File{}, []*evidence.File{}
		for _, link := range h.Files() {
			if link.Link != "" && strings.Contains(link.Path, "/systemd/") && strings.Contains(link.Path, ".wants/") && h.Packages.Owner(link.Path) == nil {
				links[h.Stat(link.Path)], inOrder = link, append(inOrder, link)
			}
		}
		// Generators and snapd write these.
		traces := slices.DeleteFunc(startups(h, "Systemd unit", shell.Routine, config.Unit), func(t *Trace) bool {
			return t.Weight < shell.Odd && (strings.HasPrefix(t.File.Path, "/run/") || strings.HasPrefix(t.File.Name(), "snap."))
		})
		for _, t := range traces {
			if link := links[t.File]; link != nil && (h.Packages.Complete() || !mayBeStock(h, t.File)) {
				t.raise(shell.Routine).say("It is enabled, by %s.", link.Path).cite(facts.Metadata(link))
			}
			t.weighSocketShell(h)
			if strings.HasSuffix(t.File.Path, ".timer") {
				t.as(finding.Persistence, "T1053.006").path(strings.TrimSuffix(t.File.Path, "timer") + "service")
			}
		}
		installed := h.Installed()
		return append(traces, collect(inOrder, func(link *evidence.File) *Trace {
			unit := h.Stat(link.Path)
			if unit == nil || h.Origin(unit) != facts.Stock {
				return nil
			}
			t := fileTrace(h, link, shell.Trivial, "Packaged unit enabled: %s", link.Path).say("It starts %s.", unit.Path)
			if t.ByPackage = true; unit.Name() == "debug-shell.service" {
				return t.raise(shell.Odd).say("That is a root shell on the console, with no password.")
			}
			if !installed.IsZero() && h.System.PackageRunsCover(t.At) {
				t.raise(shell.Routine)
			}
			return t
		})...)
	},
}

var socketInput = regexp.MustCompile(`(?m)^\s*StandardInput\s*=\s*socket\b`)

// weighSocketShell finds a unit that joins a shell with no script to the connections of a socket unit.
func (t *Trace) weighSocketShell(h *facts.Host) {
	if !socketInput.MatchString(h.Text(t.File)) {
		return
	}
	for _, command := range ownCommands(h, t.File) {
		if strings.HasPrefix(command.Text, "Exec") && servedShell.MatchString(command.Run) {
			t.raise(shell.Grave).malware().say("It gives a shell to whoever connects: %s.", brief(command.Run)).line(t.File, command.Line)
		}
	}
}
