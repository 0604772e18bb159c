package sigma

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// One generation of parents ends at either size. A longer command line is cut.
const maxParents, maxParentBytes, maxParentCommand = 1 << 15, 16 << 20, 8 << 10

// parents remembers what each pid last ran, since an audit event names only its parent's pid.
// A process that is neither seen nor asked for during a whole generation is forgotten.
type parents struct {
	recent, older map[processID]parent
	bytes         int
}

type processID struct {
	host string
	pid  int
}

type parent struct {
	program, command string
	session          int64
	at               time.Time
}

func (p *parents) find(id processID) (found parent, known bool) {
	if found, known = p.recent[id]; !known {
		if found, known = p.older[id]; known {
			p.keep(id, found)
		}
	}
	return found, known
}

func (p *parents) keep(id processID, process parent) {
	if p.recent == nil || len(p.recent) >= maxParents || p.bytes > maxParentBytes {
		p.older, p.recent, p.bytes = p.recent, map[processID]parent{}, 0
	}
	id.host = strings.Clone(id.host)
	p.recent[id] = process
	p.bytes += len(id.host) + len(process.program) + len(process.command)
}

// note remembers a start, or the program of a process whose start was not seen.
func (p *parents) note(s *subject) {
	id := processID{s.Host, s.PID}
	if s.PID == 0 || s.process.Program == "" {
		return
	}
	if s.Action != artifact.Executed {
		if known, _ := p.find(id); known.program == s.process.Program {
			return
		}
	}
	command := s.commandLine[:min(len(s.commandLine), maxParentCommand)]
	p.keep(id, parent{strings.Clone(s.process.Program), strings.Clone(command), s.process.Session, s.Time})
}

// complete adds what the record itself does not say of its parent.
func (p *parents) complete(s *subject) {
	found, known := p.find(processID{s.Host, s.process.ParentPID})
	if !known || !found.couldHaveStarted(s) {
		return
	}
	if s.process.ParentProgram == "" {
		s.process.ParentProgram = found.program
	}
	if s.process.ParentCommand == "" && s.process.ParentProgram == found.program {
		s.process.ParentCommand = found.command
	}
}

// couldHaveStarted is false for another holder of the pid. A child keeps its parent's session, if that has one.
func (p parent) couldHaveStarted(child *subject) bool {
	inOtherSession := p.session > 0 && child.process.Session != 0 && child.process.Session != p.session
	return !inOtherSession && p.at.Sub(child.Time) <= time.Second
}
