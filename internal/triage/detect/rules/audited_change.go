package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var auditedChange = &Rule{
	Name: "audited_change", Agent: "log", Stage: finding.Persistence, Technique: "T1053.003",
	Looks: "A logged write to a file that runs code or grants rights, such as a crontab. It weighs more if it came from inside a container (T1611)",
	Find: func(h *facts.Host) []*Trace {
		type write struct {
			actor facts.Actor
			path  string
		}
		seen := map[write]bool{}
		return collect(h.System.FileChanges, func(change *facts.FileChange) *Trace {
			key := write{h.ActorOf(change.Process), change.Path}
			if seen[key] || !addsContent(change) || isOwnTool(change.Process) {
				return nil
			}
			seen[key] = true
			if launcher := key.actor.Launcher; launcher != nil && launcher.Kind == facts.ViaContainer {
				return escapeTrace(h, change)
			}
			place := shell.PlaceOf(change.Path)
			if place == nil || isToldByCommand(change) {
				return nil
			}
			// A manager of settings, written in any language, may put any file in its place.
			weight := place.Weight
			if launcher := key.actor.Launcher; isUnlikeAServer(launcher, place) {
				weight++
			} else if weight == shell.Grave && !isHandTool(change.Process) {
				weight = shell.Odd
			}
			t := changeTrace(change, min(weight, shell.Grave), "%s wrote %s", change.Process.Name(), change.Path).as(place.Stage, place.Technique)
			t.ByPackage = true
			return t
		})
	},
}

func addsContent(change *facts.FileChange) bool {
	return change.Method != artifact.Deleted && change.Method != artifact.ModeChanged && !scratchFile.MatchString(change.Path)
}

var (
	scratchFile = regexp.MustCompile(`(\.(sw[a-px]|lock|tmp|dpkg-\w+|rpm\w+)|[~+-]|/4913|/sed\w{6}|/\.#[^/]*)$`)
	// ownTool matches the programs whose job is to keep such files. Their use is logged in other ways.
	ownTool  = regexp.MustCompile(`^((user|group)(add|mod|del)|passwd|crontab|chpasswd|chage|chsh|chfn|gpasswd|newusers|pwconv|systemd(-\w+)*|systemctl|ldconfig.*|depmod|kmod|update-alternatives|authselect|logrotate)$`)
	handTool = regexp.MustCompile(`^(cp|mv|install|ln|tee|dd|cat|sed|curl|wget|scp|(ba|da|z)?sh|vim?(\.\w+)?|nano)$`)
)

func isOwnTool(p *facts.Process) bool {
	return ownTool.MatchString(p.Name()) && p.IsSystemProgram() || p.UnderPackageManager()
}

func isHandTool(p *facts.Process) bool { return handTool.MatchString(p.Name()) }

// isToldByCommand reports whether the rule on commands has the same write from a command line.
func isToldByCommand(change *facts.FileChange) bool {
	for ancestor := range change.Process.Lineage() {
		if command := ancestor.Command; command != nil && len(command.Behaviours) > 0 && slices.Contains(command.Changes, change.Path) {
			return true
		}
	}
	return false
}

func changeTrace(change *facts.FileChange, weight shell.Weight, title string, args ...any) *Trace {
	p := change.Process
	t := newTrace(weight, change.At, title, args...).About(p.Name(), change.Path).say("Process %d, running as %s, changed it.", p.PID, p.As).cite(change.Mark)
	t.Process, t.User, t.Terminal = p, p.LoggedIn, p.Terminal
	t.Touches = []string{change.Path}
	if p.Command != nil {
		t.say("It ran %s.", brief(p.Command.Text)).cite(p.Mark)
	}
	return t
}

// hostFolder finds where a host's own folders begin, in a path below some mount point.
var hostFolder = regexp.MustCompile(`^(/.+?)(/(etc|root|home|var/spool)/.*)$`)

// hostMount matches the places where a host's root is usually mounted.
var hostMount = regexp.MustCompile(`^/(mnt|media|host[\w-]*|rootfs|node|proc/1/root)(/|$)`)

// escapeTrace is for a container that writes the host's files through a mount. Its own are its own business.
func escapeTrace(h *facts.Host, change *facts.FileChange) *Trace {
	groups := hostFolder.FindStringSubmatch(change.Path)
	if groups == nil || shell.PlaceOf(groups[2]) == nil {
		return nil
	}
	mount, onHost := groups[1], groups[2]
	file := h.Stat(onHost)
	changedOnHost := file != nil && h.Changed(file).Sub(change.At).Abs() < time.Minute
	job := jobWrittenBy(h, change)
	// An image that is being built has such folders too.
	if !changedOnHost && job == nil && !hostMount.MatchString(mount) {
		return nil
	}
	t := changeTrace(change, shell.Odd, "A container wrote the host's %s", onHost).as(finding.Escalation, "T1611").
		say("Inside the container its path was %s, so that folder of the host seems to have been mounted in it.", change.Path).path(onHost)
	writer := change.Process.Command
	if writer == nil {
		return t
	}
	t.ioc(finding.Command, writer.Text)
	if outside := slices.DeleteFunc(shell.Remotes(writer.Text), func(host string) bool { return !intel.Outside(host) }); len(outside) > 0 {
		named := slices.Compact(slices.Sorted(slices.Values(outside)))
		t.raise(shell.Grave).say("The command that wrote it mentions %s.", facts.Some(named, 3)).remote(outside...)
	}
	if job != nil {
		t.raise(job.Behaviours[0].Weight+1).say("Cron ran it at %s.", facts.Stamp(job.At)).remote(job.Remotes...).cite(job.Mark)
	}
	return t
}

// jobWrittenBy finds a job that the host's cron later ran, and whose text is in the command that made a change.
func jobWrittenBy(h *facts.Host, change *facts.FileChange) *facts.Command {
	const longestWait, mostCompared = 25 * time.Hour, 5000
	if change.Process.Command == nil {
		return nil
	}
	written := unquoted.Replace(change.Process.Command.Text)
	later := h.System.CommandsBetween(change.At, change.At.Add(longestWait))
	for _, job := range later[:min(len(later), mostCompared)] {
		if job.Action == artifact.JobRan && job.Weighs(shell.Routine) && strings.Contains(written, unquoted.Replace(job.Text)) {
			return job
		}
	}
	return nil
}
