package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var deletedProgram = &Rule{
	Name: "deleted_program", Agent: "disk", Stage: finding.Evasion, Technique: "T1070.004",
	Looks: "A program that ran from a temporary folder and is gone; a running program whose file was deleted, other than by an upgrade; one that runs from memory (T1620)",
	Find: func(h *facts.Host) (traces []*Trace) {
		seen := map[string]bool{}
		for _, command := range h.System.Commands {
			for _, name := range command.Programs {
				// A collection may leave out a whole folder, which says nothing of the files in it.
				if !shell.InTemp(name) || seen[name] || h.Lstat(name) != nil || h.Lstat(path.Dir(name)) == nil {
					continue
				}
				seen[name] = true
				t := newTrace(shell.Trivial, command.At, "Program that ran and is gone: %s", name).say("It was started by %s.", brief(command.Text)).path(name).cite(command.Mark)
				traces = append(traces, byCommand(t, command))
			}
		}
		return append(traces, eachRunning(h, func(p *facts.RunningProcess) *Trace { return runningWithoutFile(h, p) })...)
	},
}

func isInMemory(p *facts.RunningProcess) bool { return strings.HasPrefix(p.Program, "/memfd:") }

// Container runtimes run a sealed copy of themselves.
var sealedCopy = regexp.MustCompile(`^/(memfd:(runc_cloned|crun_cloned|lxc-attach|liblxc).*|runc)?$`)

func runningWithoutFile(h *facts.Host, p *facts.RunningProcess) *Trace {
	if !p.Deleted && !isInMemory(p) {
		return nil
	}
	t := runningTrace(p, shell.Odd, "Running program with no file: %s", p.Program).cite(p.Executable.Mark).path(p.Program).malware()
	_, callsOut := socketWhere(p, reachesOutside)
	file := fileOrName(h, p.Program)
	switch {
	case sealedCopy.MatchString(p.Program) && !callsOut:
		return nil
	case isInMemory(p):
		t.as(finding.Evasion, "T1620").say("It runs from memory, and was never on a disk.")
	case unpackedByTool.MatchString(p.Program):
		t.Weight = shell.Routine
		return t
	case !isOutOfPlace(p.Program):
		return unlessUpgraded(h, t, p, file)
	}
	if callsOut {
		t.raise(shell.Grave)
	}
	return t
}

// unlessUpgraded weighs a deleted program that lay where programs belong. An upgrade leaves the old one running.
func unlessUpgraded(h *facts.Host, t *Trace, p *facts.RunningProcess, file *evidence.File) *Trace {
	isReplaced := file.Mode != 0 || h.Packages.Owner(file.Path) != nil
	isSeenGone := h.Lstat(path.Dir(file.Path)) != nil && len(h.List(path.Dir(file.Path))) > 0
	switch {
	case isReplaced || p.Container != "" || strings.HasPrefix(file.Path, "/snap/"):
		return nil
	case !isSystemPlace(file.Path) || strings.HasPrefix(file.Path, "/usr/local/"):
		t.Weight = shell.Routine
	case !isSeenGone || packagesChangedSince(h, p.At): // the new version may have another name
		return nil
	}
	return t
}

// packagesChangedSince is true too where the logs cannot tell.
func packagesChangedSince(h *facts.Host, start time.Time) bool {
	return !h.System.PackageRunsCover(start) || slices.ContainsFunc(h.System.Events(artifact.PackageChanged), func(change *facts.Event) bool {
		return change.Method != "install" && change.At.After(start)
	})
}
