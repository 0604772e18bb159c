package rules

import (
	"cmp"
	"regexp"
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
	Looks: "Commands from shell histories, sudo, auditd and cron that show one of the [behaviours below](#behaviours-of-commands)",
	Find: func(h *facts.Host) []*Trace {
		scheduled := scheduledCommands(h)
		habits := behaviourHabits(h)
		logged := sudoCommands(h)
		var traces []*Trace
		grouped := map[commandGroup]*Trace{}
		for _, command := range h.System.Commands {
			typed, bySudo := strings.CutPrefix(command.Text, "sudo ")
			if bySudo && command.At.IsZero() && logged[[2]string{command.User, unquoted.Replace(typed)}] {
				continue
			}
			for _, behaviour := range command.Behaviours {
				isKnownJob := command.Action == artifact.JobRan && (scheduled[command.Text] || behaviour.Weight < shell.Odd)
				isToldElsewhere := isKnownJob || behaviour == shell.LooksAround || isToldByAncestor(command, behaviour)
				if isToldElsewhere || isPackagesOwn(command, behaviour) || stockBackup.MatchString(command.Text) {
					continue
				}
				launcher := h.ActorOfCommand(command).Launcher
				isHabit := habits.Has(habitOf(launcher, command, behaviour))
				if isHabit && behaviour.Weight == shell.Trivial {
					continue
				}
				group := groupOf(h, command, behaviour, isHabit)
				t := grouped[group]
				if t == nil {
					t = commandTrace(h, command, behaviour)
					t.weighByLauncher(launcher, behaviour, isHabit)
					grouped[group] = t
					traces = append(traces, t)
				}
				t.learnTerminal(command)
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

func groupOf(h *facts.Host, command *facts.Command, behaviour *shell.Behaviour, isHabit bool) commandGroup {
	const hour, day = 3600, 86400
	if launcher := h.ActorOfCommand(command).Launcher; launcher != nil {
		group := commandGroup{behaviour: behaviour, launcher: launcher, text: strings.Join(command.Remotes, " ")}
		// A job that runs every hour is one finding, but a service does new things whenever it is asked to.
		if !isHabit && isApplication(launcher) {
			group.period = command.At.Unix() / hour
		}
		return group
	}
	group := commandGroup{behaviour: behaviour, user: command.User, login: h.SessionOf(command), period: command.At.Unix() / day}
	if command.At.IsZero() {
		group.text = command.Text
	}
	return group
}

// learnTerminal takes from sudo's or the kernel's record of a command what a history's line lacks.
func (t *Trace) learnTerminal(command *facts.Command) {
	const sameRun = 5 * time.Second
	if t.Terminal == "" && t.Process == nil && command.Terminal != "" && command.At.Sub(t.At).Abs() <= sameRun {
		t.Command, t.Process, t.Terminal = command, command.Process, command.Terminal
	}
}

// sudoCommands has each account's commands that sudo logged. Those records have the time that a history may lack.
func sudoCommands(h *facts.Host) map[[2]string]bool {
	logged := map[[2]string]bool{}
	for _, command := range h.System.Commands {
		if command.Action == artifact.Sudo && len(command.Behaviours) > 0 {
			logged[[2]string{command.User, unquoted.Replace(command.Text)}] = true
		}
	}
	return logged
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

// stockBackup matches the daily copy that Debian's passwd package used to make.
var stockBackup = regexp.MustCompile(`^cp -p (/etc/)?g?shadow (/var/backups/)?g?shadow\.bak$`)

// isPackagesOwn spares what installing software involves. A package's script that does worse is still reported.
func isPackagesOwn(command *facts.Command, behaviour *shell.Behaviour) bool {
	if command.Process == nil || command.Process.Parent == nil {
		return false
	}
	return behaviour.Weight <= shell.Routine && command.Process.Parent.UnderPackageManager()
}

var unquoted = strings.NewReplacer("'", "", `"`, "", `\`, "", "/usr/bin/", "", "/usr/sbin/", "")

// tells reports whether a trace already has a command that holds this one, as when sudo and the kernel both log it.
func (t *Trace) tells(command string) bool {
	wanted := unquoted.Replace(command)
	return slices.ContainsFunc(t.IOCs, func(ioc finding.IOC) bool {
		told := unquoted.Replace(ioc.Value)
		return ioc.Type == finding.Command && (told == wanted || strings.Contains(wanted, " ") && strings.Contains(told, wanted))
	})
}

func commandTrace(h *facts.Host, command *facts.Command, behaviour *shell.Behaviour) *Trace {
	t := newTrace(behaviour.Weight, command.At, "A command of %s %s", doerOf(h, command), behaviour.Does).About(command.As).as(behaviour.Stage, behaviour.Technique)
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
	case launcher.Kind == facts.ViaService && command.As == "root" && launcher.Account != "root":
		return launcher.Account + ", acting as root,"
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
