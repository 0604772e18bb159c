package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// A login's commands are listed in this many findings at most, since each can cite only a few.
const mostCommandLists = 8

var intruderCommands = &Rule{
	Name: "intruder_commands", Agent: "log", Stage: finding.Execution, Technique: "T1059.004",
	Looks: "The intruder's other commands, and their use of sudo (T1548.003)",
	Follow: func(h *facts.Host, _ *Intrusion) []*Trace {
		lists := map[commandListKey][]*Trace{}
		ofLogin := map[commandRoute][]*Trace{}
		runs := launcherRuns(h)
		return collect(datedFirst(h.System.Commands), func(command *facts.Command) (created *Trace) {
			login := h.SessionOf(command)
			if login == nil || login.Trust != facts.Intruder || !isOwnCommand(h, command, login) || isServicesOwn(h, command, login, runs) {
				return nil
			}
			route := commandRoute{login, command.Action == artifact.Sudo}
			if slices.ContainsFunc(ofLogin[route], func(t *Trace) bool { return t.hasSaid(command.Text) }) {
				return nil
			}
			key := commandListKey{route, cmp.Or(command.User, login.User), command.At.IsZero()}
			made := lists[key]
			if len(made) == 0 || isFull(made[len(made)-1]) && len(made) < mostCommandLists {
				created = commandList(h, command, login)
				if len(made) > 0 {
					created.Title += fmt.Sprintf(" (part %d)", len(made)+1)
				}
				made = append(made, created)
				lists[key] = made
				ofLogin[route] = append(ofLogin[route], created)
			}
			if t := made[len(made)-1]; isFull(t) {
				t.say("The timeline has the remaining commands.")
			} else {
				t.say("It ran %s.", brief(command.Text)).cite(command.Mark)
			}
			return created
		})
	},
}

// commandRoute is a login's commands through sudo, or its others. Each command is told once in it.
type commandRoute struct {
	login *facts.Login
	sudo  bool
}

// commandListKey is what the commands of one list share, so that its title and its time are true of them all.
type commandListKey struct {
	commandRoute
	account string
	undated bool
}

// datedFirst lets the record of a command win over a history's copy of it, which has no time.
func datedFirst(commands []*facts.Command) []*facts.Command {
	inOrder := inTimeOrder(commands)
	firstDated := max(0, slices.IndexFunc(inOrder, func(command *facts.Command) bool { return !command.At.IsZero() }))
	return slices.Concat(inOrder[firstDated:], inOrder[:firstDated])
}

func isFull(t *Trace) bool { return len(t.Marks) >= maxMarks-1 }

func (t *Trace) hasSaid(command string) bool { return strings.Contains(t.Detail, brief(command)) }

func commandList(h *facts.Host, first *facts.Command, login *facts.Login) *Trace {
	t := newTrace(shell.Trivial, first.At, "Commands run as %s", cmp.Or(first.User, login.User)).About(cmp.Or(first.User, login.User), first.As, first.Text)
	if first.Action == artifact.Sudo {
		t.Title = first.User + " used sudo to act as " + cmp.Or(first.As, "root")
		t.as(finding.Escalation, "T1548.003")
	}
	t.Login, t.During, t.Near = login, true, first.Near
	t.takeActorOf(h, first)
	return t
}

// loginSetup matches what sshd, PAM and a stock profile run at each login.
var loginSetup = regexp.MustCompile(`update-motd|^-\w*sh$|^(\S*/)?(sshd|sshd-session|systemd --user|id -un?|dircolors|mesg n|clear_console|locale(-check)?|lesspipe|tput|grepconf\.sh|30-systemd-\S+|systemd-\S+-generator)( |$)`)

// isOwnCommand leaves out what a script or a login's set-up ran, and what was typed at another terminal.
func isOwnCommand(h *facts.Host, command *facts.Command, login *facts.Login) bool {
	if command.Action == artifact.JobRan || loginSetup.MatchString(command.Text) {
		return false
	}
	elsewhere := command.Terminal != "" && login.Terminal != "" && !facts.SameTerminal(command.Terminal, login.Terminal)
	if elsewhere && h.ActorOfCommand(command) == (facts.Actor{}) {
		return false
	}
	if command.Action != artifact.Executed || command.Process == nil {
		return true
	}
	parent := command.Process.Parent
	for parent != nil && parent.Implied && parent.Program == "" {
		parent = parent.Parent
	}
	if parent == nil || parent.Command == nil || h.ActorOf(parent) != h.ActorOf(command.Process) {
		return true
	}
	return bareShell.MatchString(parent.Command.Text) || parent.IsDaemon()
}

type launcherRun struct {
	launcher *facts.Launcher
	text     string
}

// launcherRuns counts how often each launcher ran each command line.
func launcherRuns(h *facts.Host) map[launcherRun]int {
	runs := map[launcherRun]int{}
	for _, command := range h.System.Commands {
		if launcher := h.ActorOfCommand(command).Launcher; launcher != nil {
			runs[launcherRun{launcher, randomPart.ReplaceAllString(command.Text, "")}]++
		}
	}
	return runs
}

// isServicesOwn is true of the helpers that an application goes on starting while an intruder uses it.
func isServicesOwn(h *facts.Host, command *facts.Command, stay *facts.Login, runs map[launcherRun]int) bool {
	const often = 3
	launcher := h.ActorOfCommand(command).Launcher
	if launcher == nil || len(command.Behaviours) > 0 || isOperatorsTool(command) {
		return false
	}
	return command.At.Before(stay.Start) || runs[launcherRun{launcher, randomPart.ReplaceAllString(command.Text, "")}] >= often
}
