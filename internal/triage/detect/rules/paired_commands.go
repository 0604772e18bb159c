package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var setuidCopy = &Rule{
	Name: "setuid_copy", Agent: "log", Stage: finding.Escalation, Technique: "T1548.001",
	Looks: "A shell or an interpreter that one command copied and a later one made setuid",
	Find: func(h *facts.Host) []*Trace {
		return collect(pairsOf(h, time.Hour, shell.CopiesShell, shell.SetsSetuid), func(p commandPair) *Trace {
			if isToldInOneLine(p.second, "T1548.001", shell.Grave) {
				return nil
			}
			return p.trace(shell.Grave, "A command of %s made a copy of a shell setuid: %s", doerOf(h, p.second), p.file).path(p.file).
				say("Whoever runs the copy gets its owner's rights.")
		})
	},
}

var secretsSent = &Rule{
	Name: "secrets_sent", Agent: "log", Stage: finding.Exfiltration, Technique: "T1048",
	Looks: "Password hashes or keys that one command packed and a later one sent outside",
	Find: func(h *facts.Host) []*Trace {
		return collect(pairsOf(h, time.Hour, shell.PacksSecrets, shell.Uploads, shell.SendsOverSSH), func(p commandPair) *Trace {
			if !slices.ContainsFunc(p.second.Remotes, shell.IsOutside) {
				return nil
			}
			t := p.trace(shell.Routine, "A command of %s sent out an archive of password hashes or keys: %s", doerOf(h, p.second), p.file).path(p.file)
			// Backups leave too, but under plain names, and over SSH or to a provider.
			hidden := shell.HiddenInTemp(p.file)
			toStranger := p.kind == shell.Uploads && slices.ContainsFunc(p.second.Remotes, isAnonymous)
			if hidden {
				t.raise(shell.Odd).say("The archive was hidden in a temporary folder.")
			}
			if toStranger && (hidden || !isScheduledJob(h, p.second)) {
				t.raise(t.Weight + 1).say("It was sent to a raw IP address on the internet, or to a public file-sharing service.")
			}
			return t
		})
	},
}

func isAnonymous(host string) bool { return intel.Outside(host) || shell.IsDropService(host) }

var tracedLogins = &Rule{
	Name: "traced_logins", Agent: "log", Stage: finding.Credentials, Technique: "T1003.007",
	Looks: "A process that was dumped or traced just after someone looked up the pid of sshd or another program that handles passwords",
	Find: func(h *facts.Host) []*Trace {
		return collect(pairsOf(h, 10*time.Second, shell.FindsLoginDaemon, shell.InspectsProcess), func(p commandPair) *Trace {
			if p.second.At.IsZero() || isToldInOneLine(p.second, "T1003.007", shell.Odd) {
				return nil
			}
			return p.trace(shell.Odd, "A command of %s dumped or traced a process, just after looking up one that handles passwords", doerOf(h, p.second))
		})
	},
}

var encryptedAndDeleted = &Rule{
	Name: "encrypted_and_deleted", Agent: "log", Stage: finding.Impact, Technique: "T1486",
	Looks: "Many files, other than backups, that were each encrypted by one command and deleted by another",
	Find: func(h *facts.Host) []*Trace {
		return collect(runsOfPairs(h, pairsOf(h, time.Hour, shell.Encrypts, shell.Deletes)), func(run []commandPair) *Trace {
			if len(run) < burstSize {
				return nil
			}
			first, last := run[0], run[len(run)-1]
			t := first.trace(shell.Routine, "Commands of %s encrypted %s and deleted the originals", doerOf(h, first.second), facts.Count(len(run), "file")).About(len(run))
			t.say("The last was %s.", last.file).cite(last.second.Mark)
			if !isScheduledJob(h, first.second) || ransomSuffix.MatchString(first.first.Text) {
				t.raise(shell.Odd)
			}
			return t
		})
	},
}

var ransomSuffix = regexp.MustCompile(`(?i)\.(locked|lock|crypted|ransom\w*|pay\w*)('|\s|$)`)

// commandPair is two commands of one doer, whose steps are about the same file.
type commandPair struct {
	first, second *facts.Command
	file          string
	// kind is that of the second's step.
	kind shell.StepKind
}

func (p commandPair) trace(weight shell.Weight, title string, args ...any) *Trace {
	t := newTrace(weight, p.second.At, title, args...)
	describeCommand(t, p.first.Text, p.first.Meaning).cite(p.first.Mark)
	describeCommand(t, p.second.Text, p.second.Meaning).cite(p.second.Mark)
	return byCommand(t, p.second)
}

// commandDoer is an actor, or else an account.
type commandDoer struct {
	actor facts.Actor
	user  string
}

func doerKey(h *facts.Host, command *facts.Command) commandDoer {
	if actor := h.ActorOfCommand(command); actor != (facts.Actor{}) {
		return commandDoer{actor: actor}
	}
	return commandDoer{user: command.User}
}

// pairsOf matches each step of the first kind with the next, of any of the other kinds, on the same file.
func pairsOf(h *facts.Host, longestWait time.Duration, first shell.StepKind, then ...shell.StepKind) (pairs []commandPair) {
	type subject struct {
		commandDoer
		file string
	}
	isWanted := func(step shell.Step) bool { return step.Kind == first || slices.Contains(then, step.Kind) }
	var commands []*facts.Command
	for _, command := range h.System.Commands {
		if slices.ContainsFunc(command.Steps, isWanted) {
			commands = append(commands, command)
		}
	}
	begun := map[subject]*facts.Command{}
	for _, command := range inTimeOrder(commands) {
		doer := doerKey(h, command)
		for _, step := range command.Steps {
			// The name alone is compared, since the two may be run from different folders.
			key := subject{doer, path.Base(step.File)}
			switch earlier := begun[key]; {
			case step.Kind == first:
				begun[key] = command
			case earlier != nil && isWanted(step) && command.When().Sub(earlier.When()) <= longestWait:
				if file, same := sameFileIn(earlier, first, step.File); same {
					pairs = append(pairs, commandPair{earlier, command, file, step.Kind})
					delete(begun, key)
				}
			}
		}
	}
	return pairs
}

// sameFileIn finds a file among a command's steps of one kind, and gives the fuller of its two names.
func sameFileIn(command *facts.Command, kind shell.StepKind, name string) (string, bool) {
	for _, step := range command.Steps {
		switch {
		case step.Kind != kind:
		case step.File == name || strings.HasSuffix(step.File, "/"+name):
			return step.File, true
		case strings.HasSuffix(name, "/"+step.File):
			return name, true
		}
	}
	return "", false
}

// runsOfPairs groups the pairs of one doer that follow each other closely.
func runsOfPairs(h *facts.Host, pairs []commandPair) (runs [][]commandPair) {
	const longestPause = 10 * time.Minute
	latest := map[commandDoer]int{}
	for _, p := range pairs {
		doer := doerKey(h, p.second)
		i, known := latest[doer]
		if !known || p.second.At.Sub(runs[i][len(runs[i])-1].second.At) > longestPause {
			i = len(runs)
			latest[doer] = i
			runs = append(runs, nil)
		}
		runs[i] = append(runs[i], p)
	}
	return runs
}

// isToldInOneLine is true if a command, or the line that it is part of, shows the whole act by itself.
func isToldInOneLine(command *facts.Command, technique string, weight shell.Weight) bool {
	isAct := func(b *shell.Behaviour) bool { return b.Technique == technique && b.Weight >= weight }
	for ancestor := range command.Process.Lineage() {
		if ancestor.Command != nil && slices.ContainsFunc(ancestor.Command.Behaviours, isAct) {
			return true
		}
	}
	return slices.ContainsFunc(command.Behaviours, isAct)
}

func isScheduledJob(h *facts.Host, command *facts.Command) bool {
	launcher := h.ActorOfCommand(command).Launcher
	return launcher != nil && !launcher.Exposed
}
