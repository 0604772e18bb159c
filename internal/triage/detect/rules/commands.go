package rules

import (
	"cmp"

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
		type sitting struct {
			behaviour  *shell.Behaviour
			user, text string
			login      *facts.Login
			day        int64
		}
		scheduled := map[string]bool{}
		for _, file := range h.Settings(config.SystemCrontab, config.UserCrontab) {
			for _, job := range config.Commands(h.Kind(file), h.Text(file)) {
				scheduled[job.Run] = true
			}
		}
		var traces []*Trace
		grouped := map[sitting]*Trace{}
		for _, command := range h.System.Commands {
			for _, behaviour := range command.Behaviours {
				if command.Action == artifact.JobRan && (scheduled[command.Text] || behaviour.Weight < shell.Odd) {
					continue
				}
				key := sitting{behaviour: behaviour, user: command.User, login: h.System.LoginOf(command.User, command.At), day: command.At.Unix() / 86400}
				if command.At.IsZero() {
					key.text, key.login = command.Text, h.System.LoginOf(command.User, command.Near)
				}
				if grouped[key] == nil {
					grouped[key] = commandTrace(command, behaviour)
					traces = append(traces, grouped[key])
				}
				if t := grouped[key]; len(t.Marks) < 4 {
					describeCommand(t, command.Text, command.Meaning).cite(command.Mark)
				}
			}
		}
		return traces
	},
}

func commandTrace(command *facts.Command, behaviour *shell.Behaviour) *Trace {
	t := newTrace(behaviour.Weight, command.At, "A command of %s %s", cmp.Or(command.User, "an unknown account"), behaviour.Does).as(behaviour.Stage, behaviour.Technique)
	if byCommand(t, command); command.Action == artifact.JobRan {
		t.Title, t.User = "A cron job "+behaviour.Does, ""
	}
	t.Malware = behaviour.Weight == shell.Grave && behaviour.Stage != finding.Persistence
	return t
}

func byCommand(t *Trace, command *facts.Command) *Trace {
	t.User, t.Terminal, t.Near, t.Touches = command.User, command.Terminal, command.Near, command.Paths
	t.Process = command.Process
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
