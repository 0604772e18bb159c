package site

import (
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// worker carries techniques out in a session. Staff and intruders use the same one.
type worker struct {
	dice     draw.Stream
	host     *Host
	session  *sim.Session
	campaign *technique.Campaign
}

func newWorker(dice draw.Stream, h *Host, session *sim.Session) worker {
	return worker{dice, h, session, &technique.Campaign{Tidy: true, Owner: session.Account}}
}

func isPersistence(step technique.Step) bool { return step.Stage == stage.Persistence }

// canRunAScript is false of the steps that have no use for a housekeeping script.
func canRunAScript(step technique.Step) bool {
	return slices.Contains([]string{"cron_job", "systemd_timer", "at_job", "package_hook"}, step.Name)
}

func (w worker) canDo(step technique.Step) bool {
	isService := w.campaign.Owner == w.host.Service
	switch {
	case step.Variation.Do == nil, step.Variation.Touches != "" && slices.Contains(w.host.touched, w.touches(step)):
		return false
	case step.Requires(technique.OnDebian) && !w.host.Distro.Debian, step.Requires(technique.OnRocky) && w.host.Distro.Debian:
		return false
	}
	return !isService || !step.Requires(technique.Root|technique.Login)
}

// touches names the step's fixed file, of which each account has its own.
func (w worker) touches(step technique.Step) string {
	if step.Requires(technique.Root) {
		return step.Variation.Touches
	}
	return w.campaign.Owner.Name + "/" + step.Variation.Touches
}

// pickStep draws a technique, and then one of its variations.
func (s *Site) pickStep(w worker, suits func(technique.Step) bool) (_ technique.Step, found bool) {
	for _, t := range draw.Shuffled(w.dice, s.Techniques) {
		for _, variation := range draw.Shuffled(w.dice, t.Variations) {
			if step := (technique.Step{Technique: t, Variation: &variation}); suits(step) && w.canDo(step) {
				return step, true
			}
		}
	}
	return technique.Step{}, false
}

// work carries out some step that suits, and adds it to the visit. It does nothing if none does.
func (s *Site) work(w worker, v *Visit, suits func(technique.Step) bool) (done bool) {
	step, found := s.pickStep(w, suits)
	if found {
		v.Changes = append(v.Changes, w.perform(step))
	}
	return found
}

func (w worker) perform(step technique.Step) *Change {
	w.host.touched = append(w.host.touched, w.touches(step))
	act := &technique.Act{Step: step, Campaign: w.campaign, Stream: w.dice, Host: w.host.Machine, Session: w.session}
	act.Perform()
	c := &Change{Technique: step.Technique, ATTACK: step.ATTACK(), Host: w.host, Lasts: isPersistence(step), Times: act.Moments}
	for _, command := range act.Commands {
		c.Times = append(c.Times, command.At)
	}
	for _, trace := range act.Traces {
		c.note(trace)
	}
	return c
}

// stockFiles are those that techniques add to. They make every other file that they write.
var stockFiles = []string{"/etc/crontab", "/etc/passwd"}

func (c *Change) note(trace *technique.Trace) {
	value := trace.Values[0]
	switch trace.Kind {
	case technique.File:
		if trace.Optional {
			c.OptionalFiles = append(c.OptionalFiles, c.Host.paths(trace.Values)...)
			return
		}
		c.Files = append(c.Files, ChangedFile{c.Host.paths(trace.Values), slices.Contains(stockFiles, value), trace.Watchdog})
	case technique.Taken:
		// A folder is listed after its files, and is the better name for them.
		names := c.Host.paths(trace.Values)
		slices.Reverse(names)
		c.Read = append(c.Read, names)
	case technique.Remote:
		c.Remotes = append(c.Remotes, Remote{value, trace.Encoded})
	case technique.Account:
		c.Account = value
	case technique.Hash:
		c.Key = value
	}
}

func (h *Host) paths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, h.Path(name))
	}
	return paths
}
