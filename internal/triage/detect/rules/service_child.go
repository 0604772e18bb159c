package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var serviceChild = &Rule{
	Name: "service_child", Agent: "log", Stage: finding.Execution, Technique: "T1059.004",
	Looks: "A service that starts something it does not usually start: a reconnaissance command such as `id`, a terminal, or a program in a temporary folder",
	Find: func(h *facts.Host) []*Trace {
		return collect(unusualEpisodes(h), func(s *episode) *Trace {
			t := s.trace()
			if t == nil {
				return nil
			}
			for _, command := range s.commands {
				if len(t.Marks) < maxMarks-1 && !t.tells(command.Text) {
					describeCommand(t, command.Text, command.Meaning).cite(command.Mark)
				}
				if runsFromTemp(command) {
					t.path(command.Process.Program)
				}
			}
			return byCommand(t, s.commands[0])
		})
	},
}

// episode is the unusual commands of one service, with no long pause between them.
type episode struct {
	service  *facts.Launcher
	commands []*facts.Command
	// contrasts is set if the records are long enough to show what the service usually starts.
	contrasts bool
}

type serviceProgram struct {
	service *facts.Launcher
	program string
}

func unusualEpisodes(h *facts.Host) (episodes []*episode) {
	const pause = 15 * time.Minute
	var started []*facts.Command
	habits := facts.NewHabits[serviceProgram]()
	for _, command := range h.System.Commands {
		habits.Cover(command.At)
		if service := h.ActorOfCommand(command).Launcher; isApplication(service) && !command.At.IsZero() {
			habits.Add(serviceProgram{service, programOf(command)}, command.At)
			started = append(started, command)
		}
	}
	slices.SortStableFunc(started, func(a, b *facts.Command) int { return a.At.Compare(b.At) })
	latest := map[*facts.Launcher]*episode{}
	for _, command := range started {
		service := h.ActorOfCommand(command).Launcher
		if habits.Has(serviceProgram{service, programOf(command)}) || !isOperatorsTool(command) {
			continue
		}
		s := latest[service]
		if s == nil || command.At.Sub(s.commands[len(s.commands)-1].At) > pause {
			s = &episode{service: service, contrasts: habits.Established()}
			latest[service] = s
			episodes = append(episodes, s)
		}
		s.commands = append(s.commands, command)
	}
	return episodes
}

// isApplication leaves out root's daemons that only the host itself talks to, since those manage it.
func isApplication(l *facts.Launcher) bool {
	return l != nil && (l.Exposed || l.Application)
}

var randomPart = regexp.MustCompile(`\d+`)

// programOf names what a command starts, without the numbers that differ between runs.
func programOf(command *facts.Command) string {
	program, _, _ := strings.Cut(command.Text, " ")
	if command.Action == artifact.Executed && command.Process != nil {
		program = command.Process.Program
	}
	if shell.InTemp(program) {
		return randomPart.ReplaceAllString(program, "")
	}
	if isInteractiveShell(command) {
		return "an interactive shell"
	}
	return path.Base(program)
}

var (
	reachesOut  = regexp.MustCompile(`^(curl|wget|nc(\.\w+)?|ncat|netcat|socat|telnet|ssh|scp|nmap|masscan|tftp)$`)
	accountFile = regexp.MustCompile(`/etc/(passwd|shadow|sudoers|group)\b|/\.ssh\b|(^| )/home/?( |$)`)
	listsRights = regexp.MustCompile(`^(\S*/)?sudo( -\w+)* -\w*l\w*$|^list$|-perm +[-/](4000|u=s)`)
	bareShell   = regexp.MustCompile(`^(-?(\S*/)?(ba|da|z|k|a)?sh)( +-[ilp]+| --(norc|noprofile|login))*$`)
)

func isInteractiveShell(command *facts.Command) bool {
	return bareShell.MatchString(command.Text) && (strings.Contains(command.Text, " -i") || command.Terminal != "")
}

func runsFromTemp(command *facts.Command) bool {
	return command.Process != nil && command.Action == artifact.Executed && shell.InTemp(command.Process.Program)
}

func runsHiddenFromTemp(command *facts.Command) bool {
	return runsFromTemp(command) && strings.Contains(command.Process.Program, "/.")
}

// buildAccount matches those whose job is to run whatever a project's scripts say.
var buildAccount = regexp.MustCompile(`^(jenkins|(gitlab|github|gitea|act)?[-_]?runner|buildkite-agent|teamcity|bamboo|drone|concourse|buildbot|buildd)$`)

func isOperatorsTool(command *facts.Command) bool {
	if isInteractiveShell(command) || runsFromTemp(command) || isCurious(command) {
		return true
	}
	// A shell that only passes a line on is not counted beside the program that it starts.
	program := programOf(command)
	return reachesOut.MatchString(program) || slices.Contains(command.Behaviours, shell.LooksAround) && !bareShell.MatchString(program)
}

// isCurious is true of the questions that a newcomer to a host asks. Scripts ask only for its name or their own uid.
func isCurious(command *facts.Command) bool {
	switch program := programOf(command); program {
	case "whoami", "w", "who", "last":
		return true
	case "id":
		return !strings.Contains(command.Text, " ")
	case "cat", "ls", "head", "tail", "grep", "find":
		return accountFile.MatchString(command.Text) || listsRights.MatchString(command.Text)
	}
	return listsRights.MatchString(command.Text)
}

func (s *episode) trace() *Trace {
	programs, curious := map[string]bool{}, 0
	for _, command := range s.commands {
		if program := programOf(command); !programs[program] {
			programs[program] = true
			if isCurious(command) {
				curious++
			}
		}
	}
	t := newTrace(shell.Odd, s.commands[0].At, "%s started programs that it does not normally start", finding.Capitalised(s.service.String())).About(s.service.Name, s.service.Account)
	const typing = 5 * time.Second
	spread := s.commands[len(s.commands)-1].At.Sub(s.commands[0].At)
	handsOn := curious >= 2 || curious == 1 && len(programs) >= 3 && spread >= typing
	switch {
	case slices.ContainsFunc(s.commands, isInteractiveShell):
		t.say("It started an interactive shell, outside any login.")
	case handsOn && !buildAccount.MatchString(s.service.Account):
		t.say("Intruders use such commands to explore a host, and applications seldom run them.")
	case s.service.Exposed && slices.ContainsFunc(s.commands, runsFromTemp), slices.ContainsFunc(s.commands, runsHiddenFromTemp):
		t.say("It ran a program from a temporary folder.")
	case s.contrasts:
		t.Weight = shell.Routine
	default:
		return nil
	}
	if !s.contrasts {
		t.Title = finding.Capitalised(s.service.String()) + " started programs that services seldom start"
	}
	if s.service.Exposed && s.contrasts && curious >= 3 {
		t.raise(shell.Grave)
	}
	return t.ioc(finding.Account, s.service.Account)
}
