package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// eachRunning makes traces of the processes in listings and in memory. Those with one title and one account,
// such as a program's workers, make one trace: the heaviest, and then the earliest.
func eachRunning(h *facts.Host, find func(*facts.RunningProcess) *Trace) (traces []*Trace) {
	type group struct{ title, user string }
	places, counts := map[group]int{}, map[int]int{}
	for _, p := range h.Live.Processes {
		t := find(p)
		if t == nil {
			continue
		}
		describeRunning(h, t, p)
		key := group{t.Title, t.User}
		i, known := places[key]
		if !known {
			i = len(traces)
			places[key] = i
			traces = append(traces, t)
		}
		if kept := traces[i]; t.Weight > kept.Weight || t.Weight == kept.Weight && !t.At.IsZero() && t.At.Before(kept.At) {
			traces[i] = t
		}
		counts[i]++
	}
	for i, t := range traces {
		if counts[i] > 1 {
			t.say("This applies to %d processes in all.", counts[i])
		}
	}
	return traces
}

func runningTrace(p *facts.RunningProcess, weight shell.Weight, title string, args ...any) *Trace {
	t := newTrace(weight, p.At, title, args...).About(p.Name(), p.Program)
	t.Process, t.User, t.Terminal = p.Process, cmp.Or(p.LoggedIn, p.As), p.Terminal
	return t
}

// describeRunning adds what a responder asks of any process: whose it is, what it runs and whom it talks to.
func describeRunning(h *facts.Host, t *Trace, p *facts.RunningProcess) {
	t.say("It was running when the evidence was collected, as %s.", identityOf(p))
	if p.CommandLine() != "" && !slices.Contains(t.IOCs, finding.IOC{Type: finding.Command, Value: p.CommandLine()}) {
		t.say("Its command line is %s.", brief(p.CommandLine()))
	}
	t.citeKnown(p.Mark, p.Executable.Mark, p.StartMark)
	if start := p.Parent; start != nil && start.PID == p.PID && start.At.Equal(p.At) {
		t.citeKnown(start.Mark)
	}
	if hasOwnProgram(h, p) {
		t.path(p.Program).listedHashes(h, p.Program, hashesOfRunning(h, p))
		if file := h.Stat(p.Program); file != nil && file.Readable() && !p.Deleted && p.Container == "" && len(t.Marks) < maxMarks {
			t.hash(file).cite(facts.Metadata(file))
		}
	}
	const mostSockets = 3
	for _, held := range p.Sockets[:min(len(p.Sockets), mostSockets)] {
		t.socket(held)
	}
}

func identityOf(p *facts.RunningProcess) string {
	identity := fmt.Sprintf("pid %d", p.PID)
	if p.As != "" {
		identity += " of " + p.As
	}
	if p.Container != "" {
		return identity + ", in the container " + p.Container[:min(len(p.Container), 12)]
	}
	if p.Unit != "" {
		identity += ", in " + p.Unit
	}
	return identity
}

// hasOwnProgram reports whether the file that a process runs is no part of the system, and so is worth hunting for.
func hasOwnProgram(h *facts.Host, p *facts.RunningProcess) bool {
	if p.Program == "" || p.Program[0] != '/' {
		return false
	}
	if p.Container != "" { // the host's packages say nothing of a container's files
		return shell.InTemp(p.Program) || isInMemory(p)
	}
	file := fileOrName(h, p.Program)
	if file.Mode == 0 && isSystemPlace(file.Path) && !isHidden(file) && !p.Deleted { // nothing else shows that it is there
		return h.Live.Unowned(file.Path) != nil
	}
	return isOwn(h, file)
}

func hashesOfRunning(h *facts.Host, p *facts.RunningProcess) []facts.Hash {
	if len(p.Hashes) > 0 || p.Deleted || p.Container != "" {
		return p.Hashes
	}
	return h.Live.HashesOf(p.Program)
}

// socket describes one. A server's clients are not listed, since anyone may be one.
func (t *Trace) socket(held facts.Descriptor) *Trace {
	if held.IsOutbound() && !held.IsLocal() {
		t.remote(held.Peer)
	}
	return t.say("It %s.", held.Socket).citeKnown(held.Mark, held.Link)
}

func (t *Trace) citeKnown(marks ...facts.Mark) *Trace {
	return t.cite(slices.DeleteFunc(marks, func(mark facts.Mark) bool { return mark.File == nil })...)
}

// socketWhere returns a process's first socket that passes a test.
func socketWhere(p *facts.RunningProcess, test func(facts.Descriptor) bool) (_ facts.Descriptor, found bool) {
	if i := slices.IndexFunc(p.Sockets, test); i >= 0 {
		return p.Sockets[i], true
	}
	return facts.Descriptor{}, false
}

func reachesOutside(held facts.Descriptor) bool { return held.IsOutbound() && intel.Outside(held.Peer) }

func listensToOthers(held facts.Descriptor) bool { return held.IsListening() && !held.IsLocal() }

// nameOf is what to call a process in a title.
func nameOf(p *facts.RunningProcess) string {
	return cmp.Or(p.Name(), fmt.Sprintf("pid %d", p.PID))
}

var (
	// Builds, installers, configuration tools and collectors unpack what they run into folders with such names.
	unpackedByTool = regexp.MustCompile(`^(?:/var)?/tmp/(?:\.mount_|go-build|_MEI|ansible[-_]|\.ansible|pip-|cargo-install|selfgz|pytest-of-|rpm-tmp\.|dracut\.|mkinitramfs|sos\.|uac[-/]|avml$|velociraptor)`)
	// These are the hidden folders of package managers, and the hidden programs of Nix.
	hiddenByTool = regexp.MustCompile(`/(?:node_modules|\.venv|\.tox|\.terraform|\.nvm|\.pyenv|\.rbenv)/|^/nix/store/`)
	// No program belongs among devices, locks and spools.
	placeOfNoProgram = regexp.MustCompile(`^/(?:dev/|(?:var/)?run/(?:lock/)?[^/]+$|var/(?:lock|spool|mail|log)/)`)
)

// isOutOfPlace reports whether a program lies where nobody installs one.
func isOutOfPlace(name string) bool {
	if unpackedByTool.MatchString(name) || hiddenByTool.MatchString(name) {
		return false
	}
	isHiddenTwice := strings.Count(name, "/.") > 1 // once is usual in a home folder
	return shell.InTemp(name) || placeOfNoProgram.MatchString(name) || isHiddenTwice || isHidden(fileNamed(name))
}
