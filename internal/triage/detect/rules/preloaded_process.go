package rules

import (
	"path"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var preloadedProcess = &Rule{
	Name: "preloaded_process", Agent: "memory", Stage: finding.Persistence, Technique: "T1574.006",
	Looks: "A running process whose `LD_PRELOAD` names a library that no package owns",
	Find: func(h *facts.Host) []*Trace {
		return eachRunning(h, func(p *facts.RunningProcess) (heaviest *Trace) {
			for name := range strings.FieldsFuncSeq(p.Preload.Value, func(r rune) bool { return r == ':' || r == ' ' }) {
				if t := weighPreload(h, p, name); t != nil && (heaviest == nil || t.Weight > heaviest.Weight) {
					heaviest = t
				}
			}
			return heaviest
		})
	},
}

func weighPreload(h *facts.Host, p *facts.RunningProcess, name string) *Trace {
	if strings.Contains(name, "/") && !path.IsAbs(name) {
		name = path.Join(p.Folder, name)
	}
	if !path.IsAbs(name) { // the loader looks for it among the system's libraries
		return nil
	}
	library := fileOrName(h, name)
	t := runningTrace(p, shell.Routine, "Library preloaded into a running process: %s", name).cite(p.Preload.Mark).path(name).
		say("The environment of %s names it.", nameOf(p)).malware()
	switch {
	case unpackedByTool.MatchString(name):
	case shell.InTemp(name) && isHidden(library):
		t.raise(shell.Grave)
	case shell.InTemp(name) || isHidden(library) || strings.HasPrefix(name, "/proc/"):
		t.raise(shell.Odd)
	case p.Container != "" || facts.IsBulk(name) || strings.Contains(name, "$") || !isOwn(h, library):
		return nil
	}
	return t.hash(library).listedHashes(h, name, h.Live.HashesOf(name))
}
