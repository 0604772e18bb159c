package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var serviceEntry = &Rule{
	Name: "service_entry", Agent: "log", Stage: finding.Access, Technique: "T1190",
	Looks: "The service through which the intruder ran commands, and the request or client that made the service run them",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		// Each one costs a second reading of part of the web logs.
		const mostExplained = 20
		explained := 0
		return collect(known.Logins, func(stay *facts.Login) *Trace {
			service := stay.Launcher
			if service == nil || known.Judged[stay] {
				return nil
			}
			first := firstCommandOf(h, stay)
			if first == nil || !mayBeWayIn(stay, first, known) {
				return nil
			}
			t := newTrace(shell.Trivial, first.At, "Commands were run through %s", service).About(service.Name, service.Account).cite(first.Mark).say("The first command was %s.", brief(first.Text))
			t.Login = stay
			if service.Account != "root" {
				t.ioc(finding.Account, service.Account)
			}
			explained++
			if explained <= mostExplained && !t.nameCaller(h, stay, first) {
				t.nameRequest(h, stay, known)
			}
			// Someone who has a terminal got in before these records begin.
			if stay.Source == "" && first.Terminal != "" {
				return nil
			}
			return t
		})
	},
}

// firstCommandOf also looks before the stay's first trace, since an intruder begins with harmless questions.
// It is nil for a stay that is known only from a listing.
func firstCommandOf(h *facts.Host, stay *facts.Login) *facts.Command {
	const lookBack = 30 * time.Minute
	if stay.Start.IsZero() {
		return nil
	}
	for _, command := range h.System.CommandsBetween(stay.Start.Add(-lookBack), stay.Start.Add(time.Second)) {
		isOfStay := command.Action != artifact.Typed && h.ActorOfCommand(command).Launcher == stay.Launcher
		if isOfStay && (isCurious(command) || !command.At.Before(stay.Start)) {
			return wholeLineOf(h, command)
		}
	}
	return nil
}

// wholeLineOf goes up from a program to the shell that was given it.
func wholeLineOf(h *facts.Host, command *facts.Command) *facts.Command {
	whole := command
	for ancestor := range command.Process.Lineage() {
		justBefore := ancestor.Command != nil && command.At.Sub(ancestor.At) < requestLead
		if justBefore && h.ActorOf(ancestor) == h.ActorOfCommand(command) {
			whole = ancestor.Command
		}
	}
	return whole
}

// mayBeWayIn is false of a service that an intruder who was already in may have started, and of one that was hostile from its start.
func mayBeWayIn(stay *facts.Login, first *facts.Command, known *Intrusion) bool {
	if stay.Launcher.Exposed {
		return true
	}
	if stay != known.Logins[0] || stay.Method != facts.ViaService || first.Process == nil || first.Process.ParentPID == 1 {
		return false
	}
	isIdentified := stay.Launcher.Account != "root"
	for ancestor := range first.Process.Parent.Lineage() {
		if ancestor.Command != nil && slices.ContainsFunc(ancestor.Command.Programs, func(name string) bool { return known.Values[name] }) {
			return false
		}
		isIdentified = isIdentified || ancestor.PID > 1 && ancestor.Program != "" && ancestor.Terminal == ""
	}
	return isIdentified
}

// nameCaller adds the address that a service itself logged just before it ran a command.
func (t *Trace) nameCaller(h *facts.Host, stay *facts.Login, first *facts.Command) bool {
	if stay.Launcher.Web || first.Process == nil {
		return false
	}
	caller := h.CallerBefore(first.Process)
	if caller == nil {
		return false
	}
	stay.Source = caller.Address
	t.Title = caller.Address + " made " + stay.Launcher.String() + " run commands"
	t.say("Just before that, the service logged %s.", brief(caller.Message)).remote(caller.Address)
	t.Marks = slices.Insert(t.Marks, 0, caller.Mark)
	return true
}

// nameRequest adds the request that most likely made a service begin.
func (t *Trace) nameRequest(h *facts.Host, stay *facts.Login, known *Intrusion) {
	cause, why := causeOf(h, stay.Launcher, t.At, known)
	if cause == nil {
		t.say("No record shows who made the service run them.")
		return
	}
	if why == "" {
		t.say("The only client that was served within seconds of the first command was %s, which sent %s %s. Only the timing links that request to the commands.",
			clientName(cause.Client, cause.Via), cause.Method, brief(cause.Target)).cite(cause.Mark)
		return
	}
	stay.Source = cause.Client
	t.Title = "A request from " + clientName(cause.Client, cause.Via) + " made " + stay.Launcher.String() + " run commands"
	t.say("That client sent %s %s at %s. %s", cause.Method, brief(cause.Target), facts.Stamp(cause.At), why).client(cause.Client, cause.Via)
	t.Marks = slices.Insert(t.Marks, 0, cause.Mark)
	if cause.At.Before(t.At) {
		t.At = cause.At
	}
}
