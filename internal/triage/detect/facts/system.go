package facts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	maxEvents       = 50_000 // of each action
	maxCommands     = 100_000
	maxKeptMeanings = 20_000
	maxHostNames    = 1000
)

// System is what the host's own logs say.
type System struct {
	// Logins are in time order.
	Logins []*Login
	// Commands were typed, run through sudo, executed or run by cron. A job is kept once.
	Commands []*Command
	// Processes are in time order, and linked into trees. So are the processes of Connections and FileChanges.
	Processes   []*Process
	Connections []*Connection
	FileChanges []*FileChange
	// Domains are those that its resolver logged.
	Domains *Tally[string, Domain]
	// FailedTotal counts failed logins in the log that has most.
	FailedTotal int

	written        map[string]bool
	named          map[[2]string]bool
	changers       map[*evidence.File][]*Command
	events         map[artifact.Action][]*Event
	packageRuns    []period
	hostNames      map[string]int
	lastHost       string
	meanings       map[string]*shell.Meaning
	jobs           map[string]bool
	connections    map[connectionKey]*Connection
	launchers      map[launcherKey]*Launcher
	writes         map[string][]write
	commandsByTime []*Command
	starts         map[start]int
	audited        audited

	observed     []*Process
	programByPID map[int]string
	lastObserved int

	logins
	failureLog
	eventsDropped int
	// lost is the kinds of which a limit dropped a record that might have been a finding.
	lost artifact.Kinds
}

// Event is a rare record.
type Event struct {
	Moment
	Parser, User, Name, Method string
	// Command and Terminal are those of a refused sudo.
	Command, Terminal string
	// End is that of a package run. IsRoot is set for a new account with uid 0.
	End    time.Time
	IsRoot bool
}

// Command is one that ran.
type Command struct {
	Moment
	Action                   artifact.Action
	User, As, Terminal, Text string
	*shell.Meaning
	// Near stands in for a time that its history did not keep. It may be zero too.
	Near time.Time
	// Process is nil unless a record of the process gave the command.
	Process *Process
}

// When is its time, or else what stands in for it.
func (c *Command) When() time.Time { return cmp.Or(c.At, c.Near) }

// Weighs reports whether it has a behaviour of at least some weight.
func (c *Command) Weighs(least shell.Weight) bool {
	return len(c.Behaviours) > 0 && c.Behaviours[0].Weight >= least
}

type period struct{ from, to time.Time }

func newSystem() *System {
	return &System{
		Domains: newDomains(), events: map[artifact.Action][]*Event{}, hostNames: map[string]int{}, meanings: map[string]*shell.Meaning{},
		jobs: map[string]bool{}, connections: map[connectionKey]*Connection{},
		launchers: map[launcherKey]*Launcher{}, starts: map[start]int{}, programByPID: map[int]string{},
		audited: newAudited(), logins: newLogins(), failureLog: newFailureLog(),
	}
}

// Events lists the records of a rare action.
func (s *System) Events(action artifact.Action) []*Event { return s.events[action] }

func (s *System) collect(r *artifact.Record) {
	if r.Host != s.lastHost && r.Host != "" && len(s.hostNames) < maxHostNames {
		s.lastHost = strings.Clone(r.Host)
		s.hostNames[s.lastHost]++
	}
	switch r.Action {
	case "":
		s.observe(r)
	case artifact.SessionOpened, artifact.LastLogin, artifact.Probed, artifact.Accepted, artifact.FileRead:
	case artifact.Login:
		s.login(r)
		s.succeeded(r)
	case artifact.Logout:
		s.logout(r)
	case artifact.LoginFailed:
		s.failed(r)
	case artifact.Lookup:
		countLookup(s.Domains, r)
	case artifact.Sudo:
		s.became(r)
		s.command(r)
	case artifact.Su:
		s.became(r)
	case artifact.Typed, artifact.JobRan:
		s.command(r)
	case artifact.Executed:
		s.executed(r)
	case artifact.Running:
		s.running(r)
	case artifact.Connected:
		s.connected(r)
	case artifact.FileChanged:
		s.fileChanged(r)
	default:
		s.event(r)
	}
	if (r.Parser == "dpkg_log" || r.Action == artifact.PackageChanged || r.Action == artifact.PackageRun) && !r.Time.IsZero() {
		s.packageWork(r)
	}
}

func (s *System) event(r *artifact.Record) {
	if len(s.events[r.Action]) == maxEvents {
		s.eventsDropped++
		s.lost |= r.Action.Kind() | artifact.Commands
		return
	}
	if s.audited.isCopy(r) {
		return
	}
	s.events[r.Action] = append(s.events[r.Action], &Event{MomentOf(r), r.Parser, s.intern(r.User), s.intern(r.Name), s.intern(r.Method), s.intern(r.Command), s.intern(r.Terminal), endOf(r), r.Field("uid") == int64(0)})
}

func endOf(r *artifact.Record) time.Time {
	seconds, _ := r.Field("end").(int64)
	return Latest(r.Time, time.Unix(seconds, 0))
}

// start is an account's start of a program.
type start struct{ account, program string }

// executed leaves room for what people typed, since programs are started by the million.
func (s *System) executed(r *artifact.Record) {
	const common = 100
	key := start{r.As, r.Name}
	count, known := s.starts[key]
	if count < common && (known || len(s.starts) < maxEvents) {
		s.starts[start{s.intern(r.As), s.intern(r.Name)}]++
	}
	if len(s.Commands) < maxCommands/2 || count < common || shell.InTemp(r.Name) || shell.MayMatter(r.Command) {
		s.command(r)
	} else {
		s.eventsDropped++
	}
}

func (s *System) command(r *artifact.Record) {
	if r.Action == artifact.JobRan {
		if s.jobs[r.Command] {
			return
		}
		if len(s.jobs) < maxEvents {
			s.jobs[strings.Clone(r.Command)] = true
		} else if !shell.MayMatter(r.Command) && !shell.InTemp(r.Command) {
			s.eventsDropped++
			return
		}
	}
	meaning := s.meaningOf(r.Command)
	room := maxCommands
	if len(meaning.Behaviours) > 0 {
		room += int(meaning.Behaviours[0].Weight) * maxCommands / 4
	}
	if len(s.Commands) >= room {
		s.eventsDropped++
		if len(meaning.Behaviours) > 0 && meaning.Behaviours[0].Weight >= shell.Odd {
			s.lost |= artifact.Commands
		}
		return
	}
	if s.audited.isCopy(r) {
		return
	}
	command := s.newCommand(r, meaning)
	s.Commands = append(s.Commands, command)
	details := processOf(r)
	if details == nil || r.Action == artifact.JobRan {
		return
	}
	command.Process = s.newProcessOf(r, details)
	if r.Action == artifact.Executed {
		command.Process.Command = command
		s.Processes = append(s.Processes, command.Process)
	} else {
		command.Process.LoggedIn = "" // the record names sudo's caller, who may be someone else
	}
}

func (s *System) newCommand(r *artifact.Record, meaning *shell.Meaning) *Command {
	return &Command{
		Moment: MomentOf(r), Action: r.Action, Meaning: meaning,
		User: s.intern(r.User), As: s.intern(r.As), Terminal: s.intern(r.Terminal), Text: s.intern(r.Command),
	}
}

func (s *System) meaningOf(command string) *shell.Meaning {
	if known := s.meanings[command]; known != nil {
		return known
	}
	if len(s.meanings) == maxKeptMeanings {
		clear(s.meanings)
	}
	command = strings.Clone(command)
	meaning := shell.Read(command)
	s.meanings[command] = &meaning
	return &meaning
}

// A package manager's records that are closer than this belong to one run.
const packagePause = 2 * time.Minute

func (s *System) packageWork(r *artifact.Record) {
	end := endOf(r)
	if n := len(s.packageRuns); n > 0 && !r.Time.Before(s.packageRuns[n-1].from) && r.Time.Sub(s.packageRuns[n-1].to) < packagePause {
		s.packageRuns[n-1].to = Latest(s.packageRuns[n-1].to, end)
	} else if n < maxEvents {
		s.packageRuns = append(s.packageRuns, period{r.Time, end})
	}
}

// InPackageRun reports whether packages were being installed at a time, give or take a margin.
func (s *System) InPackageRun(at time.Time, margin time.Duration) bool {
	i, _ := slices.BinarySearchFunc(s.packageRuns, at.Add(-margin), func(p period, at time.Time) int { return p.to.Compare(at) })
	return i < len(s.packageRuns) && !s.packageRuns[i].from.After(at.Add(margin))
}

// PackageRunsCover reports whether the package logs reach back to a time.
func (s *System) PackageRunsCover(at time.Time) bool {
	return len(s.packageRuns) > 0 && at.After(s.packageRuns[0].from)
}

// NearRestart reports whether the host booted or shut down between two times, or minutes outside them.
func (s *System) NearRestart(from, to time.Time) bool {
	i, _ := slices.BinarySearchFunc(s.restarts, from.Add(-5*time.Minute), time.Time.Compare)
	return i < len(s.restarts) && s.restarts[i].Before(to.Add(5*time.Minute))
}

func (s *System) settle(h *Host) {
	slices.SortFunc(s.packageRuns, func(a, b period) int { return a.from.Compare(b.from) })
	for i := 1; i < len(s.packageRuns); i++ {
		s.packageRuns[i].to = Latest(s.packageRuns[i].to, s.packageRuns[i-1].to)
	}
	for _, event := range slices.Concat(s.events[artifact.Boot], s.events[artifact.Shutdown]) {
		s.restarts = append(s.restarts, event.At)
	}
	slices.SortFunc(s.restarts, time.Time.Compare)
	s.settleLogins()
	s.indexSessions()
	s.linkProcesses()
	s.settleFailures()
	h.judgeSources()
	h.dateHistories()
}

// Latest is the later of two times.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
