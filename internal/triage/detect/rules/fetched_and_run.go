package rules

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var fetchedAndRun = &Rule{
	Name: "fetched_and_run", Agent: "log", Stage: finding.Execution, Technique: "T1105",
	Looks: "A file that one command downloaded and a later one ran. It weighs more if it came from a raw IP address on the internet",
	Find: func(h *facts.Host) []*Trace {
		const longestWait = time.Hour
		type download struct {
			actor facts.Actor
			user  string
			name  string
		}
		fetched := map[download]*facts.Command{}
		reported := map[download]bool{}
		return collect(inTimeOrder(h.System.Commands), func(command *facts.Command) *Trace {
			key := download{actor: h.ActorOfCommand(command)}
			if key.actor == (facts.Actor{}) {
				key.user = command.User
			}
			if onlyDownloads(command) {
				for _, key.name = range namesIn(command) {
					fetched[key] = command
				}
				return nil
			}
			for _, program := range command.Programs {
				key.name = path.Base(program)
				fetch := fetched[key]
				if fetch != nil && !reported[key] && !isSystemProgram(program) && command.When().Sub(fetch.When()) <= longestWait {
					reported[key] = true
					return fetchTrace(h, fetch, command, program)
				}
			}
			return nil
		})
	},
}

// inTimeOrder keeps the commands of a history without times in the order that they were typed.
func inTimeOrder(commands []*facts.Command) []*facts.Command {
	return slices.SortedStableFunc(slices.Values(commands), func(a, b *facts.Command) int { return a.At.Compare(b.At) })
}

func isSystemProgram(name string) bool {
	return isSystemPlace(name) && path.IsAbs(name) && !strings.HasPrefix(name, "/usr/local/")
}

func runsDownload(b *shell.Behaviour) bool {
	return b.Technique == "T1105" && b.Stage == finding.Execution
}

// onlyDownloads is false if the same command line runs the download too, since that is a behaviour of its own.
func onlyDownloads(command *facts.Command) bool {
	downloads := slices.ContainsFunc(command.Behaviours, func(b *shell.Behaviour) bool { return b.Technique == "T1105" })
	if !downloads || command.Action == artifact.JobRan || slices.ContainsFunc(command.Behaviours, runsDownload) {
		return false
	}
	for ancestor := range command.Process.Lineage() {
		if ancestor.Command != nil && slices.ContainsFunc(ancestor.Command.Behaviours, runsDownload) {
			return false
		}
	}
	return true
}

// namesIn gives the names that a download may have been saved under.
func namesIn(command *facts.Command) (names []string) {
	const most = 32
	words := strings.Fields(unquoted.Replace(command.Text))
	for _, word := range words[min(1, len(words)):min(most, len(words))] {
		word, _, _ = strings.Cut(word, "?")
		if word != "" && word[0] != '-' {
			names = append(names, path.Base(strings.Trim(word, ";>")))
		}
	}
	return names
}

func fetchTrace(h *facts.Host, fetch, run *facts.Command, program string) *Trace {
	t := newTrace(shell.Routine, run.At, "A command of %s ran %s, which had just been downloaded", doerOf(h, run), path.Base(program))
	describeCommand(t, fetch.Text, fetch.Meaning).cite(fetch.Mark)
	describeCommand(t, run.Text, run.Meaning).cite(run.Mark)
	if run.Process != nil && path.Base(run.Process.Program) == path.Base(program) {
		t.path(run.Process.Program)
	}
	launcher := h.ActorOfCommand(run).Launcher
	switch {
	case fromBareAddress(fetch) && isDaemonOrContainer(launcher):
		t.raise(shell.Grave).say("It was downloaded from a raw IP address on the internet, and nobody was logged in to fetch it.").malware()
	case fromBareAddress(fetch):
		t.raise(shell.Odd).say("It was downloaded from a raw IP address on the internet.")
	case launcher != nil && launcher.Exposed:
		t.raise(shell.Odd).say("A network service seldom has a reason to do this.")
	}
	return byCommand(t, run)
}

func fromBareAddress(command *facts.Command) bool {
	return slices.ContainsFunc(command.Remotes, intel.Outside)
}

func isDaemonOrContainer(l *facts.Launcher) bool {
	return isApplication(l) || l != nil && l.Kind == facts.ViaContainer
}
