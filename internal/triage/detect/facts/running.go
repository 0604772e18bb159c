package facts

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// RunningProcess is all that the listings of one moment say of a process.
type RunningProcess struct {
	// Process has Executable as its Program if that is known, and else the name that the process gives itself.
	*Process
	// ShortName is the kernel's name for it, of at most 15 bytes.
	ShortName string
	// Executable is the file that the kernel says it runs. Its Value is empty if no listing has that.
	Executable Detail
	Deleted    bool
	// HasMemory is set if a listing gives it memory of its own, and NoMemory if one gives it none, as for a kernel thread.
	HasMemory, NoMemory bool
	// Listed is set if ps, or the kernel's list in memory, has it.
	Listed bool
	// Hidden says how, and Preload what is loaded into it.
	Hidden, Preload Detail
	Hashes          []Hash
	Sockets         []Descriptor
	// StartMark is the line that gives its time.
	StartMark Mark

	commandLine string
	roughStart  bool
	inodes      []inodeLink
}

// Detail is a value, and where a listing says so.
type Detail struct {
	Mark
	Value string
}

func (d *Detail) fill(value any, mark Mark) {
	if text, _ := value.(string); d.Value == "" && text != "" {
		*d = Detail{mark, strings.Clone(text)}
	}
}

// maxPerPID bounds the processes that had one pid in listings of different moments.
const maxPerPID = 16

// processOf finds or adds the process that a record is about. It is nil past a limit.
func (l *Live) processOf(r *artifact.Record, mark Mark) *RunningProcess {
	holders := l.byPID[r.PID]
	for _, p := range slices.Backward(holders) {
		if p.couldBe(r) {
			return p
		}
	}
	if r.PID == 0 || !l.hasRoom(len(l.byPID), maxListed) || !l.hasRoom(len(holders), maxPerPID) {
		return nil
	}
	p := &RunningProcess{Process: &Process{Moment: Moment{Mark: mark}, PID: r.PID}}
	l.byPID[r.PID] = append(holders, p)
	return p
}

// couldBe is false for another holder of the pid. A command line may be cut short, and a daemon rewrites all but its first word.
func (p *RunningProcess) couldBe(r *artifact.Record) bool {
	if !p.At.IsZero() && !r.Time.IsZero() && p.At.Sub(r.Time).Abs() > 2*time.Minute {
		return false
	}
	known, _, _ := strings.Cut(p.commandLine, " ")
	other, _, _ := strings.Cut(r.Command, " ")
	isKernelWorker := strings.HasPrefix(known, "[kworker/") && strings.HasPrefix(other, "[kworker/")
	isOnlyName := !strings.ContainsAny(p.commandLine, " /") || !strings.ContainsAny(r.Command, " /")
	return isKernelWorker || isOnlyName || strings.HasPrefix(known, other) || strings.HasPrefix(other, known)
}

func (l *Live) addProcess(r *artifact.Record, mark Mark) {
	p := l.processOf(r, mark)
	if p == nil {
		return
	}
	p.Listed = p.Listed || r.Action == artifact.Running
	if len(r.Command) > len(p.commandLine) {
		p.commandLine, p.Mark = strings.Clone(r.Command), mark
	}
	isRough := r.Field(artifact.RoughStartField) != nil
	if !r.Time.IsZero() && (p.At.IsZero() || p.roughStart && !isRough) {
		p.At, p.StartMark, p.roughStart = r.Time, mark, isRough
	}
	if size, known := r.Field(artifact.VirtualSizeField).(int64); known {
		p.HasMemory, p.NoMemory = p.HasMemory || size > 0, p.NoMemory || size == 0
	}
	if r.Field(artifact.DeletedField) != nil && !p.Deleted {
		p.Deleted, p.Executable = true, Detail{}
	}
	if r.Field(artifact.HiddenField) == artifact.HiddenByMount {
		p.Hidden = Detail{}
	}
	p.Executable.fill(r.Process.Program, mark)
	p.Hidden.fill(r.Field(artifact.HiddenField), mark)
	p.Preload.fill(r.Field(artifact.PreloadField), mark)
	p.ParentPID = cmp.Or(p.ParentPID, r.Process.ParentPID)
	fillName(&p.As, r.As)
	fillName(&p.Account, r.Process.Account)
	fill(&p.ShortName, r.Program)
	fill(&p.Terminal, r.Terminal)
	fill(&p.Folder, r.Process.Folder)
	fill(&p.Unit, r.Process.Unit)
	fill(&p.Container, r.Process.Container)
	if inode, isSocket := r.Field(artifact.InodeField).(int64); isSocket {
		p.inodes = append(p.inodes, inodeLink{mark, descriptorOf(r), inode})
	}
}

func fill(known *string, value string) {
	if *known == "" {
		*known = strings.Clone(value)
	}
}

// fillName prefers anything to a name that ps cut short, which it ends with a plus.
func fillName(known *string, value string) {
	if strings.HasSuffix(*known, "+") && value != "" {
		*known = ""
	}
	fill(known, value)
}

// accountCalled gives the full name of an account that a listing numbers or cuts short, if the host has it.
func (h *Host) accountCalled(listed string) string {
	uid, err := strconv.Atoi(listed)
	switch {
	case err == nil && h.accounts.byUID[uid] != nil:
		return h.accounts.byUID[uid].Name
	case listed == "0":
		return "root"
	case !strings.HasSuffix(listed, "+"):
		return listed
	}
	var fitting []string
	for _, account := range h.accounts.all {
		if strings.HasPrefix(account.Name, listed[:len(listed)-1]) {
			fitting = append(fitting, account.Name)
		}
	}
	if len(fitting) != 1 {
		return listed
	}
	return fitting[0]
}

func (h *Host) settleRunning() {
	collector := h.findCollector()
	h.Live.CollectorPID = collector.pid
	for _, pid := range slices.Sorted(maps.Keys(h.Live.byPID)) {
		for _, p := range h.Live.byPID[pid] {
			isOnlyAPID := p.commandLine == "" && p.ShortName == "" && p.Executable.Value == "" && p.Hidden.Value == "" && len(p.Sockets) == 0
			if !isOnlyAPID && !collector.owns(h.Live, p) && h.addToSystem(p) {
				h.Live.Processes = append(h.Live.Processes, p)
			}
		}
	}
}

// addToSystem is false if there is no room for it.
func (h *Host) addToSystem(p *RunningProcess) bool {
	details := p.Process.Process
	details.Program = cmp.Or(p.Executable.Value, p.ownName())
	details.Account = h.accountCalled(cmp.Or(p.Account, p.As))
	added := h.System.AddProcess(&artifact.Record{
		Action: artifact.Running, Time: p.At, PID: p.PID, Process: &details,
		As: h.accountCalled(p.As), Terminal: p.Terminal, Command: shell.Requote(p.commandLine),
	}, p.Mark)
	if added == nil {
		h.Live.dropped = true
		return false
	}
	if added.Command != nil {
		added.Command.Text = p.commandLine
	}
	p.Process = added
	return true
}

// ownName is the first word of its command line, without the marks of a login shell or of a daemon's title.
func (p *RunningProcess) ownName() string {
	first, _, _ := strings.Cut(p.commandLine, " ")
	if path.IsAbs(first) {
		return first
	}
	return cmp.Or(p.ShortName, strings.Trim(first, "-:"))
}

// CommandLine is empty if no listing has it.
func (p *RunningProcess) CommandLine() string { return p.commandLine }
