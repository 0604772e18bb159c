package rules

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxMarks = 8
	maxIOCs  = 24
)

// Trace is something that a rule saw.
type Trace struct {
	// Title is a phrase, and Detail whole sentences.
	Title, Detail string
	Weight        shell.Weight
	// Background, if set, is the severity of something that nobody did to the host, or that failed.
	Background finding.Severity
	// Grounds complete "Rated low because": wholly for a Background, and in place of the weight for a Sigma match.
	Grounds string
	// Weakness is set for a flaw in the host that wants fixing, whoever made it.
	Weakness bool
	// Deed says what its actor did, as in "the rule was written", if its File or Command does not.
	Deed string
	// AtLeast, if set, is the severity that it has even if its weight earns less. It counts against no login.
	AtLeast finding.Severity
	// Sigma credits the Sigma rule that matched.
	Sigma *finding.SigmaCredit
	// Stage and Technique are the rule's unless set.
	Stage     finding.Stage
	Technique string
	At        time.Time
	// Near stands in for a time that is unknown. Touches are the paths that its command names.
	Near    time.Time
	Touches []string

	// File was planted or changed. Its times and owner tell who did it.
	File *evidence.File
	// User did it, by the record's own word, on Terminal if that is known.
	User, Terminal string
	// Machine is the address that a network record says did it, which need not be this host's.
	Machine string
	// Process did it. Its ancestors tell whose doing that was.
	Process *facts.Process
	// Command is the one that it is about. Complete sets Actor from that, the Process or the writer of the File.
	Command *facts.Command
	Actor   facts.Actor
	// ActorMark is the record of a process writing the File, if Actor comes from that.
	ActorMark facts.Mark
	// ActorByAccount is set if no process is on record, and Actor follows from the account that ran the command.
	ActorByAccount bool
	// Login is the one that this judges or, with During, the one that it happened in.
	Login  *facts.Login
	During bool
	// Signature names the analyst's own rule that matched, by which it can be dismissed.
	Signature string
	// Accounts and Keys are what it lets in.
	Accounts, Keys []string
	// Malware is set when it is about hostile code itself.
	Malware bool
	// Forced is set when a Login began as an attack does, and not only unlike its owner's habit.
	Forced bool
	// Doubtful is set when nothing but its time ties it to its Login.
	Doubtful bool
	// Failed is set for an attempt that gave nothing.
	Failed bool
	// Victims is set when its paths are the host's own files, and not the intruder's.
	Victims bool
	// Counts is set when the title starts with a count of records.
	Counts bool
	// ByPackage is set when a package's own scripts could have made the file.
	ByPackage bool

	// Claims are the addresses among its IOCs that a forwarding header gave.
	Claims []facts.Forwarding

	IOCs  []finding.IOC
	Marks []facts.Mark

	subjects []string
	followed []*evidence.File
	asMade   *identity
}

func newTrace(weight shell.Weight, at time.Time, title string, args ...any) *Trace {
	return &Trace{Weight: weight, At: at, Title: fmt.Sprintf(title, args...)}
}

// fileTrace starts a trace about a file, and cites its metadata last.
func fileTrace(h *facts.Host, file *evidence.File, weight shell.Weight, title string, args ...any) *Trace {
	t := newTrace(weight, h.Changed(file), title, args...)
	t.File = file
	return t.path(file.Path)
}

func loginTrace(login *facts.Login, weight shell.Weight, title string, args ...any) *Trace {
	t := newTrace(weight, login.Start, title, args...)
	t.Login = login
	return t.remote(login.Source).ioc(finding.Account, login.User).ioc(finding.Timestamp, login.Start.UTC().Format(time.RFC3339)).cite(login.Marks...)
}

func background(rating fixedRating, at time.Time, title string, args ...any) *Trace {
	return newTrace(shell.Trivial, at, title, args...).rate(rating)
}

// say adds a sentence, once.
func (t *Trace) say(sentence string, args ...any) *Trace {
	const enough = 1500
	if sentence = fmt.Sprintf(sentence, args...); len(t.Detail) < enough && !strings.Contains(t.Detail, sentence) {
		if t.Detail != "" {
			t.Detail += " "
		}
		t.Detail += sentence
	}
	return t
}

func (t *Trace) raise(weight shell.Weight) *Trace {
	t.Weight = max(t.Weight, min(weight, shell.Grave))
	return t
}

func (t *Trace) as(stage finding.Stage, technique string) *Trace {
	t.Stage, t.Technique = stage, technique
	return t
}

func (t *Trace) malware() *Trace {
	t.Malware = true
	return t
}

func (t *Trace) cite(marks ...facts.Mark) *Trace {
	for _, mark := range marks {
		same := func(m facts.Mark) bool {
			return m.File == mark.File && m.Offset == mark.Offset && (m.Rendering == mark.Rendering || m.Rendering != nil && mark.Rendering != nil && *m.Rendering == *mark.Rendering)
		}
		if len(t.Marks) < maxMarks && !slices.ContainsFunc(t.Marks, same) {
			t.Marks = append(t.Marks, mark)
		}
	}
	return t
}

func (t *Trace) line(file *evidence.File, line config.Line) *Trace {
	return t.cite(facts.AtLine(file, line))
}

func (t *Trace) ioc(kind finding.IOCType, values ...string) *Trace {
	for _, value := range values {
		if ioc := (finding.IOC{Type: kind, Value: value}); value != "" && len(t.IOCs) < maxIOCs && !slices.Contains(t.IOCs, ioc) {
			t.IOCs = append(t.IOCs, ioc)
		}
	}
	return t
}

// path leaves out a loose file's, which says nothing of the host.
func (t *Trace) path(names ...string) *Trace {
	for _, name := range names {
		if len(name) > 1 && name[0] == '/' {
			t.ioc(finding.Path, name)
		}
	}
	return t
}

func (t *Trace) remote(hosts ...string) *Trace {
	for _, host := range hosts {
		if _, err := netip.ParseAddr(host); err == nil {
			t.ioc(finding.Address, host)
		} else {
			t.ioc(finding.Domain, host)
		}
	}
	return t
}

// changed lists a system file if its last change was at the trace's time.
func (t *Trace) changed(h *facts.Host, name string) {
	if file := h.Stat(name); file != nil && !t.At.IsZero() && h.Changed(file).Sub(t.At).Abs() < 5*time.Minute {
		t.path(name).cite(facts.Metadata(file)).Victims = true
	}
}

// account cites an account's line, where no log names it.
func (t *Trace) account(h *facts.Host, name string) *Trace {
	if account := h.Account(name); account != nil {
		t.ioc(finding.Account, name).line(account.File, account.Line)
	}
	return t
}

func (t *Trace) hash(file *evidence.File) *Trace {
	if file.Size > 0 && file.Size <= 16*config.MaxSize {
		digest, _ := file.SHA256()
		t.ioc(finding.Hash, digest)
	}
	return t
}

// Complete fills in what a rule left to its defaults.
func (t *Trace) Complete(h *facts.Host, rule *Rule) {
	if t.Stage == "" {
		t.as(rule.Stage, rule.Technique)
	}
	if t.Counts && h.Forgot() {
		t.Title = "At least " + t.Title
	}
	if t.File != nil && !t.File.Readable() && !t.Victims && t.File.Mode&0o111 != 0 {
		t.listedHashes(h, t.File.Path, h.Live.HashesOf(t.File.Path))
	}
	if t.File != nil {
		t.Marks = t.Marks[:min(len(t.Marks), maxMarks-1)]
		t.cite(facts.Metadata(t.File))
	}
	t.asMade = t.identity()
	t.findActor(h)
}

func (t *Trace) findActor(h *facts.Host) {
	switch {
	case t.Command != nil:
		t.takeActorOf(h, t.Command)
	case t.Process != nil:
		t.Actor = h.ActorOf(t.Process)
	case t.File != nil:
		if writer, record := h.WriterOf(t.File); writer != nil {
			t.Actor, t.ActorMark = h.ActorOf(writer), record
		}
	}
}

func (t *Trace) takeActorOf(h *facts.Host, command *facts.Command) {
	t.Actor = h.ActorOfCommand(command)
	t.ActorByAccount = command.Process == nil
}

// collect keeps the traces that a function makes of a list.
func collect[T any](items []T, find func(T) *Trace) (traces []*Trace) {
	for _, item := range items {
		if trace := find(item); trace != nil {
			traces = append(traces, trace)
		}
	}
	return traces
}

// brief shortens a command for a sentence. Secrets are masked first, so that a cut cannot hide one from the mask.
func brief(text string) string {
	const most = 160
	if text = finding.Mask(text[:min(len(text), 4*most)]); len([]rune(text)) > most {
		text = string([]rune(text)[:most]) + "…"
	}
	return "“" + text + "”"
}
