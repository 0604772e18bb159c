package rules

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// launcherHabit is a behaviour of a launcher, towards some machines if it reaches any.
type launcherHabit struct {
	launcher  *facts.Launcher
	behaviour *shell.Behaviour
	remotes   string
}

func habitOf(launcher *facts.Launcher, command *facts.Command, behaviour *shell.Behaviour) launcherHabit {
	return launcherHabit{launcher, behaviour, strings.Join(command.Remotes, " ")}
}

func behaviourHabits(h *facts.Host) *facts.Habits[launcherHabit] {
	habits := facts.NewHabits[launcherHabit]()
	for _, command := range h.System.Commands {
		habits.Cover(command.At)
		if launcher := h.ActorOfCommand(command).Launcher; launcher != nil {
			for _, behaviour := range command.Behaviours {
				habits.Add(habitOf(launcher, command, behaviour), command.At)
			}
		}
	}
	return habits
}

// weighByLauncher moves the weight of a command's trace by a step, as docs/verdicts.md says.
func (t *Trace) weighByLauncher(launcher *facts.Launcher, behaviour *shell.Behaviour, isHabit bool) {
	// Backups read secrets, and delete older backups.
	isHousekeeping := behaviour.Weight == shell.Odd && (behaviour.Stage == finding.Credentials || behaviour.Stage == finding.Impact)
	switch {
	case isUpgradeStep(t.Command, behaviour):
		t.Weight = shell.Routine
		t.say("A package manager ran it.")
	case isHabit && isHousekeeping && len(t.Command.Remotes) == 0:
		t.Weight = shell.Routine
		t.say("The same service or job has done this on several days, since early in the records.")
	case isHabit:
	case isUnlikeAServer(launcher, behaviour):
		t.raise(behaviour.Weight + 1).say("A network service seldom has a reason to do this, and this one does not do it regularly.")
	case runsDownload(behaviour) && fromBareAddress(t.Command) && isDaemonOrContainer(launcher):
		t.raise(behaviour.Weight + 1).say("It was downloaded from a raw IP address on the internet, and nobody was logged in to fetch it.")
	}
}

// isUpgradeStep is true of a package's script that stops its daemon, or gives its program rights.
func isUpgradeStep(command *facts.Command, behaviour *shell.Behaviour) bool {
	isAsPackagesDo := behaviour.Technique == "T1548" || behaviour.Technique == "T1685" || behaviour.Technique == "T1685.004"
	return isAsPackagesDo && behaviour.Weight == shell.Odd && command.Process != nil && command.Process.UnderPackageManager()
}

// isUnlikeAServer is true of what weighs more when a server does it. Applications do fetch, pack, send and delete.
func isUnlikeAServer(launcher *facts.Launcher, behaviour *shell.Behaviour) bool {
	if launcher == nil || !launcher.Exposed {
		return false
	}
	switch behaviour.Stage {
	case finding.Execution, finding.Persistence, finding.Escalation, finding.Credentials:
		return behaviour.Weight >= shell.Routine
	case finding.Evasion:
		return behaviour.Weight >= shell.Odd
	}
	return false
}
