package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var commands = &Rule{
	Name: "commands", Agent: "log", Stage: finding.Execution, Technique: "T1059.004",
	Looks: "What was typed, run through sudo, audited or run by cron: see the table of behaviours",
	Find: func(h *facts.Host) []*Trace {
		scheduled := scheduledCommands(h)
		habits := behaviourHabits(h)
		var traces []*Trace
		grouped := map[commandGroup]*Trace{}
		for _, command := range h.System.Commands {
			for _, behaviour := range command.Behaviours {
				isKnownJob := command.Action == artifact.JobRan && (scheduled[command.Text] || behaviour.Weight < shell.Odd)
				if isKnownJob || isToldByAncestor(command, behaviour) || isPackagesOwn(command, behaviour) {
					continue
				}
				group := groupOf(h, command, behaviour)
				isHabit := habits.Has(launcherHabit{group.launcher, behaviour})
				if isHabit && behaviour.Weight == shell.Trivial {
					continue
				}
				t := grouped[group]
				if t == nil {
					t = commandTrace(h, command, behaviour)
					grouped[group] = t
					traces = append(traces, t)
					if isUnlikeAServer(group.launcher, behaviour) && !isHabit {
						t.raise(behaviour.Weight + 1).say("A service that answers the network seldom has cause to, and this one has no such habit.")
					}
				}
				if len(t.Marks) < maxMarks-1 && !t.tells(command.Text) {
					describeCommand(t, command.Text, command.Meaning).cite(command.Mark)
				}
			}
		}
		return traces
	},
}

// commandGroup is the commands that make one finding.
type commandGroup struct {
	behaviour  *shell.Behaviour
	user, text string
	login      *facts.Login
	launcher   *facts.Launcher
	period     int64
}

func groupOf(h *facts.Host, command *facts.Command, behaviour *shell.Behaviour) commandGroup {
	const hour, day = 3600, 86400
	if launcher := h.ActorOfCommand(command).Launcher; launcher != nil && launcher.Exposed {
		return commandGroup{behaviour: behaviour, launcher: launcher, period: command.At.Unix() / hour}
	} else if launcher != nil {
		return commandGroup{behaviour: behaviour, launcher: launcher}
	}
	group := commandGroup{behaviour: behaviour, user: command.User, login: h.SessionOf(command), period: command.At.Unix() / day}
	if command.At.IsZero() {
		group.text = command.Text
	}
	return group
}

func scheduledCommands(h *facts.Host) map[string]bool {
	scheduled := map[string]bool{}
	for _, file := range h.Settings(config.SystemCrontab, config.UserCrontab) {
		for _, job := range config.Commands(h.Kind(file), h.Text(file)) {
			scheduled[job.Run] = true
		}
	}
	return scheduled
}

// isToldByAncestor is true of the parts of a command line, which the kernel logs again one by one.
func isToldByAncestor(command *facts.Command, behaviour *shell.Behaviour) bool {
	const sameLine = time.Minute
	if command.Process == nil {
		return false
	}
	for ancestor := range command.Process.Lineage() {
		whole := ancestor.Command
		if whole != nil && whole != command && !ancestor.Running && command.At.Sub(whole.At) < sameLine && slices.Contains(whole.Behaviours, behaviour) {
			return true
		}
	}
	return false
}

// isPackagesOwn spares what installing software involves. A package's script that does worse is still reported.
func isPackagesOwn(command *facts.Command, behaviour *shell.Behaviour) bool {
	if command.Process == nil || command.Process.Parent == nil {
		return false
	}
	return behaviour.Weight <= shell.Routine && command.Process.Parent.UnderPackageManager()
}

type launcherHabit struct {
	launcher  *facts.Launcher
	behaviour *shell.Behaviour
}

func behaviourHabits(h *facts.Host) *facts.Habits[launcherHabit] {
	habits := facts.NewHabits[launcherHabit]()
	for _, command := range h.System.Commands {
		habits.Cover(command.At)
		if launcher := h.ActorOfCommand(command).Launcher; launcher != nil {
			for _, behaviour := range command.Behaviours {
				habits.Add(launcherHabit{launcher, behaviour}, command.At)
			}
		}
	}
	return habits
}

// isUnlikeAServer is true of what weighs more when a server does it. Applications do fetch, pack, send and delete.
func isUnlikeAServer(launcher *facts.Launcher, behaviour *shell.Behaviour) bool {
	if launcher == nil || !launcher.Exposed {
		return false
	}
	switch behaviour.Stage {
	case finding.Persistence, finding.Escalation, finding.Credentials:
		return behaviour.Weight >= shell.Routine
	case finding.Execution, finding.Evasion:
		return behaviour.Weight >= shell.Odd
	}
	return false
}

var unquoted = strings.NewReplacer("'", "", `"`, "", `\`, "", "/usr/bin/", "", "/usr/sbin/", "")

// tells reports whether a trace already has a command that holds this one, as when sudo and the kernel both log it.
func (t *Trace) tells(command string) bool {
	wanted := unquoted.Replace(command)
	return slices.ContainsFunc(t.IOCs, func(ioc finding.IOC) bool {
		return ioc.Type == finding.Command && strings.Contains(unquoted.Replace(ioc.Value), wanted)
	})
}

func commandTrace(h *facts.Host, command *facts.Command, behaviour *shell.Behaviour) *Trace {
	t := newTrace(behaviour.Weight, command.At, "A command of %s %s", doerOf(h, command), behaviour.Does).as(behaviour.Stage, behaviour.Technique)
	byCommand(t, command)
	if command.Action == artifact.JobRan {
		t.Title, t.User = "A cron job "+behaviour.Does, ""
	}
	t.Malware = behaviour.Weight == shell.Grave && behaviour.Stage != finding.Persistence
	return t
}

// doerOf names the account or the launcher that ran a command.
func doerOf(h *facts.Host, command *facts.Command) string {
	launcher := h.ActorOfCommand(command).Launcher
	switch {
	case launcher == nil:
		return cmp.Or(command.User, command.As, "an unknown account")
	case launcher.Kind == facts.ViaService:
		return launcher.Account
	}
	return launcher.String()
}

func byCommand(t *Trace, command *facts.Command) *Trace {
	t.Command, t.Process = command, command.Process
	t.User, t.Terminal = command.User, command.Terminal
	t.Near, t.Touches = command.Near, command.Paths
	return t
}

func describeCommand(t *Trace, command string, meaning *shell.Meaning) *Trace {
	t.say("It ran %s.", brief(command)).ioc(finding.Command, command).remote(meaning.Remotes...)
	if decoded := shell.Decoded(command); t.Technique == "T1027.010" && decoded != "" {
		t.say("The text decodes to %s.", brief(decoded)).ioc(finding.Command, decoded)
	}
	for _, name := range meaning.Programs {
		if shell.InTemp(name) {
			t.path(name)
		}
	}
	for _, name := range meaning.Changes {
		if facts.IsLog(name) && t.Stage == finding.Evasion {
			t.path(name)
		}
	}
	return t
}
