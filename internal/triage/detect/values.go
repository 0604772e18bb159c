package detect

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// learnValues takes the paths, hosts, accounts and keys of hostile traces for the intruder's.
func (in *inquiry) learnValues() (changed bool) {
	usual := map[string]bool{}
	for _, login := range slices.Backward(in.System.Logins) {
		usual[login.Source] = login.Trust == facts.Usual
	}
	for _, j := range in.traces {
		if !j.isHostile() {
			continue
		}
		for _, ioc := range j.IOCs {
			if j.betrays(ioc) && !usual[ioc.Value] && !in.values[ioc.Value] {
				in.values[ioc.Value] = true
				changed = true
			}
		}
		for _, grant := range slices.Concat(j.Accounts, j.Keys) {
			if _, known := in.grants[grant]; !known && grant != "" {
				in.grants[grant] = j.At
				changed = true
			}
		}
	}
	return changed
}

// isHostile is true of an intruder's trace, and of a grave one that nobody explains.
func (j *judged) isHostile() bool {
	switch {
	case j.Background != "":
		return false
	case j.byIntruder():
		return j.certain || j.Weight > shell.Trivial
	}
	return j.Weight == shell.Grave && !j.fromUsualSource()
}

// betrays reports whether a value of a hostile trace is the intruder's own, so that whatever else has it is theirs too.
func (j *judged) betrays(ioc finding.IOC) bool {
	switch ioc.Type {
	case finding.Path:
		return !facts.IsLog(ioc.Value) && !j.Victims
	case finding.Address:
		cameFromIt := j.judgesLogin() && !j.Doubtful && j.Login.BySource != facts.Usual
		return !j.Hearsay(ioc.Value) && (intel.Outside(ioc.Value) && !intel.IsPublicService(ioc.Value) || cameFromIt)
	case finding.Domain:
		// No list has every well-known site, so a plain download does not make a name the intruder's.
		return j.Weight > shell.Trivial && !intel.IsPublicService(ioc.Value)
	}
	return false
}

// linkByValues ties to the intrusion the traces that name its values, unless a usual login explains them.
func (in *inquiry) linkByValues() (changed bool) {
	for _, j := range in.traces {
		// A grave trace stands on its own, and must not be tied to its own values.
		standsAlone := j.Weight == shell.Grave || j.judgesLogin() || j.Background != ""
		if standsAlone || j.byIntruder() || j.explained() {
			continue
		}
		if j.shared = in.sharedValue(j); j.shared != "" {
			changed = true
		}
	}
	return changed
}

func (in *inquiry) sharedValue(j *judged) string {
	for _, ioc := range j.IOCs {
		if ioc.Type != finding.Account && in.values[ioc.Value] {
			return ioc.Value
		}
	}
	for _, name := range j.Touches {
		if in.values[name] {
			return name
		}
	}
	return ""
}

// raiseByValues finds the intruder's other logins.
func (in *inquiry) raiseByValues() (changed bool) {
	type credential struct{ user, key string }
	taken, stolen := map[string]bool{}, map[credential]bool{}
	active := map[*facts.Login]bool{}
	for _, j := range in.traces {
		if j.certain && j.Weight > shell.Trivial && j.Login == nil {
			active[j.actor] = true
		}
	}
	for _, login := range in.System.Logins {
		granted := func(name string) bool {
			since, known := in.grants[name]
			return known && !login.Start.Before(since)
		}
		used := credential{login.User, login.Key}
		trust, why := facts.Intruder, ""
		switch {
		case in.values[login.Source]:
			why = login.Source + " is the intruder's address"
		case granted(login.Key):
			why = "it used the key that the intruder added"
		case granted(login.User) && login.Trust != facts.Usual:
			why = "it used an account that the intruder made or changed"
		case taken[login.User] && login.Trust != facts.Usual && active[login]:
			why = "it came from a new source to an account that the intruder had already used, and it changed the host"
		case stolen[used] && login.Trust >= facts.Unfamiliar:
			why = "it came from a new source with a password or key that the intruder already had"
		case taken[login.User] && login.Trust == facts.Unfamiliar:
			trust, why = facts.Suspect, "it came from a new source to an account that the intruder had already used"
		}
		if why != "" && in.raise(login, trust, why) {
			changed = true
		}
		if login.Trust == facts.Intruder && login.Launcher == nil {
			taken[login.User] = true
			stolen[used] = true
		}
	}
	return changed
}
