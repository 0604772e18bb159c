package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

type processKey struct {
	machine string
	pid     int
}

// forest links processes in time order. It knows the latest holder of each pid since the last restart.
type forest struct {
	*System
	holders map[processKey]*Process
}

// linkProcesses gives each process its parent, and each act the process that did it.
func (s *System) linkProcesses() {
	type observation struct {
		process *Process
		// known is where to put the process, for a record that is not of its start.
		known **Process
	}
	var logged []observation
	var listed []*Process
	for _, process := range s.Processes {
		if process.Running {
			listed = append(listed, process)
		} else {
			logged = append(logged, observation{process: process})
		}
	}
	for _, connection := range s.Connections {
		if connection.Process.Running {
			continue // a listing gave its process
		}
		logged = append(logged, observation{connection.Process, &connection.Process})
	}
	for _, change := range s.FileChanges {
		logged = append(logged, observation{change.Process, &change.Process})
	}
	for _, command := range s.Commands {
		if command.Process != nil && !command.Process.Running && command.Action != artifact.Executed {
			logged = append(logged, observation{command.Process, &command.Process})
		}
	}
	for i, process := range s.observed {
		logged = append(logged, observation{process, &s.observed[i]})
	}
	slices.SortStableFunc(logged, func(a, b observation) int { return a.process.At.Compare(b.process.At) })

	f := forest{s, map[processKey]*Process{}}
	restarts := s.restarts
	for _, seen := range logged {
		for len(restarts) > 0 && restarts[0].Before(seen.process.At) {
			f.restart(restarts[0])
			restarts = restarts[1:]
		}
		if seen.known == nil {
			f.start(seen.process)
		} else {
			*seen.known = f.actor(seen.process)
		}
	}
	f.addListed(listed)
	for _, connection := range s.Connections {
		if connection.Process.Running {
			connection.At = connection.Process.At
		}
	}
	slices.SortStableFunc(s.Processes, func(a, b *Process) int { return a.At.Compare(b.At) })
	s.connections, s.observed, s.programByPID, s.starts = nil, nil, nil, nil
}

// restart forgets the processes of an earlier boot. A boot is logged only once the first daemons have started.
func (f *forest) restart(at time.Time) {
	const booting = 2 * time.Minute
	maps.DeleteFunc(f.holders, func(_ processKey, p *Process) bool { return at.Sub(p.At) > booting })
}

// start links a process whose start was logged.
func (f *forest) start(p *Process) {
	key := processKey{p.machine, p.PID}
	if before := f.holders[key]; before != nil && isSameProcess(before, p) {
		adopt(before, p)
	} else {
		adopt(f.parentOf(p), p)
	}
	f.holders[key] = p
}

// isSameProcess tells a process that replaced its program from a later one that got the same pid.
func isSameProcess(before, after *Process) bool {
	const orphaned, longestWait = 1, 24 * time.Hour
	if after.Program == "" && after.ParentPID == 0 {
		return false // a server's own log gives its pid for each command that it starts
	}
	sameParent := before.ParentPID == after.ParentPID || after.ParentPID == orphaned || before.ParentPID == 0
	return sameParent && after.At.Sub(before.At) < longestWait
}

// actor finds the process of an act, or adds one whose start is in no record.
func (f *forest) actor(p *Process) *Process {
	key := processKey{p.machine, p.PID}
	known := f.holders[key]
	switch {
	case known == nil || p.PID == 0:
	case known.Program == "":
		known.Process, known.As, known.LoggedIn = p.Process, p.As, p.LoggedIn
		adopt(f.parentOf(known), known)
		return known
	case isHolder(known, p):
		known.Unit = cmp.Or(known.Unit, p.Unit)
		return known
	}
	p.Implied = true
	adopt(f.parentOf(p), p)
	f.holders[key] = p
	return p
}

// isHolder reports whether a later record is of a known process. The journal looks a program up after the fact, and may miss.
func isHolder(known, later *Process) bool {
	const orphaned = 1
	if later.ParentPID == 0 {
		return known.Program == later.Program || later.At.Sub(known.At) < time.Minute
	}
	sameParent := known.ParentPID == later.ParentPID || later.ParentPID == orphaned || known.ParentPID == 0
	return sameParent && known.Program == later.Program
}

func (f *forest) parentOf(p *Process) *Process {
	if p.ParentPID == 0 || p.ParentPID == p.PID {
		return nil
	}
	key := processKey{p.machine, p.ParentPID}
	if known := f.holders[key]; known != nil && couldBeParent(known, p) {
		return known
	}
	parent := &Process{Moment: p.Moment, PID: p.ParentPID, Implied: true, machine: p.machine}
	parent.Program = p.ParentProgram
	f.holders[key] = parent
	return parent
}

// couldBeParent is false for an earlier holder of the pid. A child keeps its parent's session, unless root gave it one.
func couldBeParent(parent, child *Process) bool {
	for ancestor := range parent.Lineage() {
		if ancestor == child {
			return false
		}
	}
	known := parent.Session != 0 && child.Session != 0
	opensSession := parent.Session == artifact.NoSession && parent.As == "root"
	return !known || parent.Session == child.Session || opensSession
}

func adopt(parent, child *Process) {
	if parent != nil {
		child.Parent = parent
	}
}

// addListed links the processes that were running at the end. One whose start was logged keeps the
// ancestors that it had then, which a listing has often lost.
func (f *forest) addListed(listed []*Process) {
	byPID := map[int]*Process{}
	for _, p := range listed {
		byPID[p.PID] = cmp.Or(byPID[p.PID], p)
	}
	logged := map[int]*Process{}
	for key, p := range f.holders {
		if other := logged[key.pid]; other == nil || key.machine < other.machine {
			logged[key.pid] = p
		}
	}
	for _, p := range listed {
		parent := byPID[p.ParentPID]
		switch start := logged[p.PID]; {
		case start != nil && start.Implied && start.Program == "":
			start.Program, start.As, start.Account, start.Unit, start.Container = p.Program, p.As, p.Account, p.Unit, p.Container
			adopt(p, start)
		case start != nil && start.Name() == p.Name():
			parent = start
			p.Session = cmp.Or(p.Session, start.Session)
			// A listing works a start out from the clock as it is now, so a step or a suspension since then shifts it.
			if p.At.IsZero() || !start.Implied && !start.At.IsZero() {
				p.At = start.At
			}
		}
		if parent != nil && couldBeParent(parent, p) {
			adopt(parent, p)
		}
	}
}
