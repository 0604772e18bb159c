package facts

import (
	"cmp"
	"iter"
	"path"
	"strconv"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// Process is one run of a program. A process that replaces its program becomes a new one, the child of the old.
type Process struct {
	// Moment is its start, or the first record of it. The time may be zero for one in a listing.
	Moment
	artifact.Process
	PID int
	// LoggedIn is the account whose login or job it descends from, and As the one whose rights it has.
	LoggedIn, As string
	Terminal     string
	// Command is nil if no record gives its command line.
	Command *Command
	// Running is set if a live listing or a memory image has it.
	Running bool
	// Parent is nil at the top of what is known. Implied is set for a process whose start is in no record.
	Parent  *Process
	Implied bool

	machine   string
	actor     *Actor
	knownRole *role
}

// Name is the last part of its program's path.
func (p *Process) Name() string {
	if p.Program == "" {
		return ""
	}
	return path.Base(p.Program)
}

// maxAncestors bounds a walk up a tree, which forged records could make as deep as they are many.
const maxAncestors = 64

// Lineage yields the process, then its parent, and so on upwards.
func (p *Process) Lineage() iter.Seq[*Process] {
	return func(yield func(*Process) bool) {
		for range maxAncestors {
			if p == nil || !yield(p) {
				return
			}
			p = p.Parent
		}
	}
}

// Act is something that a process did: a connection, or a change to a file.
type Act struct {
	Moment
	Process *Process
}

// Connection is one that a process of the host began.
type Connection struct {
	Act
	Destination string
	Port        int
	// Count is how many times that program connected there. The Act is the first.
	Count int
}

// FileChange is one that a process made. Method is one of artifact.FileChanged's.
type FileChange struct {
	Act
	Path, Method string
}

// AddProcess takes in a record of the action Running that no log parser made, such as a row from a memory image.
// Call it before the host is settled.
func (s *System) AddProcess(r *artifact.Record, mark Mark) *Process {
	process := s.running(r)
	if process != nil {
		process.Mark = mark
		if process.Command != nil {
			process.Command.Mark = mark
		}
	}
	return process
}

func (s *System) running(r *artifact.Record) *Process {
	if r.Process == nil || len(s.Processes) >= maxProcesses {
		s.eventsDropped++
		return nil
	}
	process := s.newProcess(r)
	process.Running = true
	if r.Command != "" {
		process.Command = s.newCommand(r, s.meaningOf(r.Command))
		process.Command.Process = process
	}
	s.Processes = append(s.Processes, process)
	return process
}

const maxProcesses = 3 * maxCommands

func (s *System) newProcess(r *artifact.Record) *Process { return s.newProcessOf(r, r.Process) }

func (s *System) newProcessOf(r *artifact.Record, described *artifact.Process) *Process {
	details := *described
	for _, text := range []*string{&details.Program, &details.Folder, &details.Account, &details.Unit, &details.Container, &details.ParentProgram, &details.ParentCommand} {
		*text = s.intern(*text)
	}
	return &Process{
		Moment: MomentOf(r), Process: details, PID: r.PID, machine: s.intern(r.Host),
		LoggedIn: s.intern(r.User), As: s.intern(cmp.Or(r.As, details.Account)), Terminal: s.intern(r.Terminal),
	}
}

type connectionKey struct {
	program, account, destination string
	port                          int
	hour                          int64
}

func (s *System) connected(r *artifact.Record) {
	const dns = 53
	if r.Process == nil || r.DestinationPort == dns || r.DestinationPort == 0 || isLoopback(r.Destination) {
		return
	}
	key := connectionKey{r.Process.Program, r.Process.Account, r.Destination, r.DestinationPort, r.Time.Unix() / 3600}
	if known := s.connections[key]; known != nil {
		known.Count++
		return
	}
	if len(s.Connections) >= maxEvents && !s.hasReserve(len(s.Connections), maxEvents, isRareCaller(r.Process)) {
		return
	}
	connection := &Connection{Act: Act{MomentOf(r), s.newProcess(r)}, Destination: s.intern(r.Destination), Port: r.DestinationPort, Count: 1}
	key.program, key.account, key.destination = connection.Process.Program, connection.Process.Account, connection.Destination
	s.connections[key] = connection
	s.Connections = append(s.Connections, connection)
}

func (s *System) fileChanged(r *artifact.Record) {
	if r.Process == nil || s.audited.isCopy(r) {
		return
	}
	if len(s.FileChanges) >= maxCommands && !s.hasReserve(len(s.FileChanges), maxCommands, changesPlace(r)) {
		return
	}
	s.FileChanges = append(s.FileChanges, &FileChange{Act{MomentOf(r), s.newProcess(r)}, s.intern(r.Name), s.intern(r.Method)})
}

// hasReserve is for a list that is full. As much again is kept for records that could be a finding by themselves,
// and to lose one of those is a gap.
func (s *System) hasReserve(length, limit int, matters bool) bool {
	if matters && length < 2*limit {
		return true
	}
	s.eventsDropped++
	if matters {
		s.lost |= artifact.Commands
	}
	return false
}

// isRareCaller is true of the programs that seldom have connections of their own.
func isRareCaller(p *artifact.Process) bool {
	return shell.InTemp(p.Program) || shell.IsShell(path.Base(p.Program))
}

func changesPlace(r *artifact.Record) bool {
	return r.Method != artifact.Deleted && !packageManager.MatchString(path.Base(r.Process.Program)) && shell.PlaceOf(r.Name) != nil
}

// processOf is the record's own Process, or else what the journal says of its sender.
func processOf(r *artifact.Record) *artifact.Process {
	if r.Process != nil || r.PID == 0 {
		return r.Process
	}
	unit, inUnit := r.Field("systemd_unit").(string)
	if !inUnit {
		return nil
	}
	sender := &artifact.Process{Unit: unit}
	sender.Program, _ = r.Field("exe").(string)
	session, _ := r.Field("audit_session").(string)
	sender.Session, _ = strconv.ParseInt(session, 10, 32)
	if r.Action == artifact.Sudo {
		sender.Account = r.User
	}
	return sender
}

// observe notes which program holds a pid. That names the daemons, whose own start is seldom on record.
func (s *System) observe(r *artifact.Record) {
	isKnown := r.PID == s.lastObserved || len(s.observed) == maxCommands
	if isKnown || r.Program == "sshd" || r.Process == nil && len(r.Extra) == 0 {
		return
	}
	s.lastObserved = r.PID
	details := processOf(r)
	if details == nil || details.Program == "" || s.programByPID[r.PID] == details.Program {
		return
	}
	process := s.newProcessOf(r, details)
	s.programByPID[r.PID] = process.Program
	s.observed = append(s.observed, process)
}
