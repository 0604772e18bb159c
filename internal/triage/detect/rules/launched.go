package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// launched is a command that a file runs by itself.
type launched struct {
	config.Command
	*shell.Meaning
	file *evidence.File
}

// weigh makes some behaviours a step heavier, since they run code that nobody has read, again and again.
func (l launched) weigh(h *facts.Host, b *shell.Behaviour) shell.Weight {
	switch {
	case b.Technique == "T1105" && b.Weight == shell.Odd && l.mayBeOwnDownload(h):
		return b.Weight
	case runsDownload(b) && l.pollsLikeABot():
		return shell.Grave
	case b.Stage == finding.Execution || b.Technique == "T1027.010":
		return b.Weight + 1
	}
	return b.Weight
}

// pollsLikeABot asks for two signs, even over HTTPS, since honest installers and updaters show one or another.
func (l launched) pollsLikeABot() bool {
	often := shell.RunsEveryFewMinutes(l.Text)
	if slices.ContainsFunc(l.Remotes, shell.IsDropService) {
		return often || l.LikeADropper
	}
	return often && l.LikeADropper && slices.ContainsFunc(l.Remotes, shell.IsOutside)
}

// mayBeOwnDownload is true if little but plain HTTP speaks against a download. Sites do serve their own scripts that way.
func (l launched) mayBeOwnDownload(h *facts.Host) bool {
	isDaemons := h.Kind(l.file) == config.UserCrontab && h.IsService(l.file.Name())
	if l.LikeADropper || isDaemons || shell.RunsEveryFewMinutes(l.Text) {
		return false
	}
	logins := h.System.Logins
	isOlderThanLogs := len(logins) > 0 && !h.Changed(l.file).IsZero() && h.Changed(l.file).Before(logins[0].Start)
	isOutside := func(host string) bool { return !shell.LooksInternal(host) }
	return isOlderThanLogs || len(l.Remotes) > 0 && !slices.ContainsFunc(l.Remotes, isOutside)
}

func (l launched) runsHiddenInTemp(program string) bool {
	return shell.HiddenInTemp(program) && !slices.Contains(l.Sourced, program)
}

// runsHiddenAmongPrograms goes by the name alone, for a collection that left the program behind.
func (l launched) runsHiddenAmongPrograms(program string) bool {
	return isSystemPlace(program) && strings.HasPrefix(path.Base(program), ".") && !slices.Contains(l.Sourced, program)
}

var discardsOutput = regexp.MustCompile(`>\s*/dev/null`)

// startsUnseenAtBoot is for a crontab. Homes have many hidden folders, so the place alone says little.
func (l launched) startsUnseenAtBoot(program string) bool {
	return strings.HasPrefix(l.Text, "@reboot") && discardsOutput.MatchString(l.Run) && shell.InHiddenFolder(program) && !slices.Contains(l.Sourced, program)
}

// isPayload reports whether a program that the evidence lacks is part of a grave command, and not of the system.
func (l launched) isPayload(program string, weight shell.Weight) bool {
	return slices.Contains(l.Disguised, program) || weight >= shell.Grave && !isSystemPlace(program)
}
