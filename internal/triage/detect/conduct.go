package detect

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// raise puts an actor under more suspicion. Why completes "It is treated as an intruder's because".
func (in *inquiry) raise(login *facts.Login, trust facts.Trust, why string, examples ...*judged) bool {
	if login.Trust >= trust {
		return false
	}
	in.raisedBy[login] = examples
	login.Trust, login.Why = trust, why
	return true
}

// raiseByConduct judges each actor by how it began and by what it did.
func (in *inquiry) raiseByConduct() (changed bool) {
	var actors []*facts.Login
	conducts := map[*facts.Login]*conduct{}
	for _, j := range in.traces {
		if !j.countsAgainstActor() {
			continue
		}
		if j.showsIntruderBecameRoot() {
			j.actor.RootFrom = j.At
			changed = true
		}
		if conducts[j.actor] == nil {
			conducts[j.actor] = &conduct{heaviest: map[finding.Stage]shell.Weight{}, heaviestTraces: map[finding.Stage]*judged{}}
			actors = append(actors, j.actor)
		}
		conducts[j.actor].add(j)
	}
	for _, actor := range actors {
		row := rowFor(kindOf(actor), conducts[actor])
		if row == nil {
			continue
		}
		if in.raise(actor, row.trust, row.reason.says, row.reason.examples(conducts[actor])...) {
			changed = true
		}
	}
	return changed
}

func (c *conduct) add(j *judged) {
	if j.Weight > c.heaviest[j.Stage] {
		c.heaviest[j.Stage] = j.Weight
		c.heaviestTraces[j.Stage] = j
	}
	c.forced = c.forced || j.Forced
	if j.judgesLogin() && j.Weight > c.entry {
		c.entry = j.Weight
		c.entryTrace = j
	}
	if j.Weight == shell.Grave && j.isRecordedAct() && !c.ranGrave {
		c.ranGrave = true
		c.graveCommand = j
	}
}

func (j *judged) countsAgainstActor() bool {
	onlyNamesLogin := j.During && j.Stage == finding.Access
	if j.actor == nil || j.Weight == shell.Trivial || j.Background != "" || onlyNamesLogin {
		return false
	}
	// Of two logins that could have left a grave trace, a stranger's is the likelier.
	return j.certain || j.Weight == shell.Grave && j.actor.BySource >= facts.Unfamiliar
}

// isRecordedAct reports whether a dated record of a command or a process shows it.
func (j *judged) isRecordedAct() bool {
	return (j.Command != nil || j.Process != nil) && !j.At.IsZero()
}

func (j *judged) showsIntruderBecameRoot() bool {
	if j.Stage != finding.Escalation || j.actor.Trust != facts.Intruder || j.At.IsZero() || j.Failed {
		return false
	}
	if j.Process != nil && j.Process.As != "root" {
		return false
	}
	return j.actor.RootFrom.IsZero() || j.At.Before(j.actor.RootFrom)
}
