package detect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// inquiry is the work on one host.
type inquiry struct {
	*facts.Host
	// knowledge is nil unless the analyst said what is good.
	knowledge *knowledge

	traces   []*judged
	commands []*facts.Command
	// strangers has the first login from each new source.
	strangers map[string]*facts.Login
	// The intruder's paths, addresses and domains; the accounts and keys that they added, and since when.
	values map[string]bool
	grants map[string]time.Time
}

// judged is a trace with what has been concluded of it.
type judged struct {
	*rules.Trace
	rule *rules.Rule
	host *facts.Host

	actor   *facts.Login
	certain bool
	// namedIn has a command from each terminal that names its file, once that has been looked for.
	namedIn []*facts.Command
	// shared is a value that ties it to the intrusion, where no login does.
	shared string

	id         string
	severity   finding.Severity
	confidence finding.Confidence
	link       string
}

func (j *judged) byIntruder() bool {
	return j.shared != "" || j.actor != nil && j.actor.Standing == facts.Intruder
}

func (j *judged) when() time.Time { return cmp.Or(j.At, j.Near) }

func (j *judged) explained() bool { return j.actor != nil && j.actor.Standing == facts.Usual }

func (j *judged) fromUsualSource() bool { return j.actor != nil && j.actor.BySource == facts.Usual }

// judgesLogin reports whether it is about the login itself, and not something done in it.
func (j *judged) judgesLogin() bool { return j.Login != nil && !j.During }

// newInquiry applies the rules that need nothing but the host.
func newInquiry(h *facts.Host, k *knowledge) *inquiry {
	in := &inquiry{Host: h, knowledge: k, values: map[string]bool{}, grants: map[string]time.Time{}}
	for _, rule := range rules.All {
		if rule.Find != nil {
			in.run(rule, func() []*rules.Trace { return rule.Find(h) })
		}
	}
	in.vouchForLogins()
	in.correlate()
	return in
}

// follow applies the rules that start from an intrusion. Call it once, when no more can be learnt from other hosts.
func (in *inquiry) follow() {
	for _, rule := range rules.All {
		if rule.Follow == nil {
			continue
		}
		if known := in.intrusion(); len(known.Logins)+len(known.Values) > 0 {
			if in.run(rule, func() []*rules.Trace { return rule.Follow(in.Host, known) }) > 0 {
				in.correlate()
			}
		}
	}
}

// run adds a rule's traces, and counts them. A rule that panics adds none, and the set of evidence keeps the error.
func (in *inquiry) run(rule *rules.Rule, find func() []*rules.Trace) (added int) {
	_ = in.Set.Contain("applying the rule "+rule.Name, func() error {
		traces := find()
		for _, trace := range traces {
			trace.Complete(in.Host, rule)
		}
		for _, trace := range traces {
			in.traces = append(in.traces, &judged{Trace: trace, rule: rule, host: in.Host})
		}
		added = len(traces)
		in.setAsideKnown(added)
		return nil
	})
	return added
}

// A chain of a login, the key that it adds and the login with that key takes a round per link.
const maxRounds = 12

// correlate spreads what is known until nothing more follows: from a trace to its login, from a login to
// its other traces, and from their values to other logins and traces.
func (in *inquiry) correlate() {
	for range maxRounds {
		for _, j := range in.traces {
			j.actor, j.certain = in.attribute(j)
		}
		raised, learned, linked := in.raiseByTraces(), in.learnValues(), in.linkByValues()
		if returned := in.raiseByValues(); !raised && !learned && !linked && !returned {
			return
		}
	}
}

func raise(login *facts.Login, standing facts.Standing, why string) bool {
	if login.Standing >= standing {
		return false
	}
	login.Standing, login.Why = standing, why
	return true
}

// raiseByTraces judges a login by how it began and by what was done in it.
func (in *inquiry) raiseByTraces() (changed bool) {
	conduct := map[*facts.Login]stageWeights{}
	forced := map[*facts.Login]bool{}
	for _, j := range in.traces {
		// Of two logins that could have left a grave trace, a stranger's is the likelier.
		if j.actor == nil || !j.certain && (j.Weight < shell.Grave || j.actor.BySource < facts.Unfamiliar) || j.Weight == shell.Trivial || j.During && j.Stage == finding.Access {
			continue
		}
		if j.Stage == finding.Escalation && j.actor.Standing == facts.Intruder && (j.actor.RootFrom.IsZero() || j.At.Before(j.actor.RootFrom)) && !j.At.IsZero() {
			j.actor.RootFrom, changed = j.At, true
		}
		if conduct[j.actor] == nil {
			conduct[j.actor] = stageWeights{}
		}
		seen := conduct[j.actor]
		seen[j.Stage] = max(seen[j.Stage], j.Weight)
		switch {
		case j.Weight == shell.Grave && (j.actor.BySource != facts.Usual || j.judgesLogin()):
			changed = raise(j.actor, facts.Intruder, "of this: "+j.Title) || changed
		case j.Weight == shell.Odd && j.judgesLogin():
			changed = raise(j.actor, facts.Suspect, "") || changed
		}
		why := fmt.Sprintf("its source is not a usual one, and it left traces of %d stages of an intrusion", len(seen))
		if j.fromUsualSource() {
			why = "it left grave traces of two stages of an intrusion, though its source is a usual one"
		}
		changed = raise(j.actor, seen.earns(j.actor.BySource), why) || changed
		forced[j.actor] = forced[j.actor] || j.Forced
		if forced[j.actor] && j.actor.BySource == facts.Unfamiliar && seen[finding.Persistence]+seen[finding.Escalation] > 0 {
			changed = raise(j.actor, facts.Intruder, "it began as an attack does, and went on to take rights or a foothold") || changed
		}
	}
	return changed
}

// stageWeights has the heaviest trace that a login left in each stage.
type stageWeights map[finding.Stage]shell.Weight

// earns gives the standing that such conduct deserves, from a source of the given standing.
func (seen stageWeights) earns(source facts.Standing) facts.Standing {
	odd, grave := 0, 0
	for _, weight := range seen {
		if weight >= shell.Odd {
			odd++
		}
		if weight == shell.Grave {
			grave++
		}
	}
	// Setting a host up touches persistence and privileges, and none of these.
	takesOrHides := seen[finding.Exfiltration]+seen[finding.Credentials]+seen[finding.Evasion] > 0
	switch {
	case source == facts.Usual && odd < 3: // administrators do every odd thing, but seldom in one sitting
		return facts.Usual
	case source == facts.Usual && grave < 2:
		return facts.Suspect
	case odd >= 2 || odd == 1 && len(seen) >= 5:
		return facts.Intruder
	case len(seen) >= 3 && (odd == 1 || takesOrHides), source == facts.Unfamiliar && (odd == 1 || len(seen) >= 2 && takesOrHides):
		return facts.Suspect
	}
	return source
}

// learnValues takes the values of the intruder's traces, and of grave ones that nobody explains.
func (in *inquiry) learnValues() (changed bool) {
	learn := func(value string) {
		if !in.values[value] {
			in.values[value], changed = true, true
		}
	}
	usual := map[string]bool{}
	for _, login := range slices.Backward(in.System.Logins) {
		usual[login.Source] = login.Standing == facts.Usual
	}
	for _, j := range in.traces {
		if hostile := j.byIntruder() && (j.certain || j.Weight > shell.Trivial) || j.Weight == shell.Grave && !j.fromUsualSource(); !hostile || j.Background != "" {
			continue
		}
		for _, ioc := range j.IOCs {
			switch ioc.Type {
			case finding.Path:
				if !facts.IsLog(ioc.Value) && !j.Victims {
					learn(ioc.Value)
				}
			case finding.Address:
				if !usual[ioc.Value] && !j.Hearsay(ioc.Value) && (intel.Outside(ioc.Value) || j.judgesLogin()) {
					learn(ioc.Value)
				}
			case finding.Domain:
				// Anyone may fetch from a well-known site, so a plain download does not make its name the intruder's.
				if j.Weight > shell.Trivial {
					learn(ioc.Value)
				}
			}
		}
		for _, grant := range slices.Concat(j.Accounts, j.Keys) {
			if _, known := in.grants[grant]; !known && grant != "" {
				in.grants[grant], changed = j.At, true
			}
		}
	}
	return changed
}

// linkByValues ties to the intrusion the traces that name its values, unless a usual login explains them.
func (in *inquiry) linkByValues() (changed bool) {
	for _, j := range in.traces {
		// A grave trace stands on its own, and must not be tied to its own values.
		if j.byIntruder() || j.explained() || j.Background != "" || j.Weight == shell.Grave || j.judgesLogin() {
			continue
		}
		for _, ioc := range j.IOCs {
			if j.shared == "" && ioc.Type != finding.Account && in.values[ioc.Value] {
				j.shared, changed = ioc.Value, true
			}
		}
		if i := slices.IndexFunc(j.Touches, func(name string) bool { return in.values[name] }); i >= 0 && j.shared == "" {
			j.shared, changed = j.Touches[i], true
		}
	}
	return changed
}

// raiseByValues finds the intruder's other logins.
func (in *inquiry) raiseByValues() (changed bool) {
	type credential struct{ user, key string }
	taken, stolen := map[string]bool{}, map[credential]bool{}
	active := map[*facts.Login]bool{}
	for _, j := range in.traces {
		active[j.actor] = active[j.actor] || j.certain && j.Weight > shell.Trivial && j.Login == nil
	}
	for _, login := range in.System.Logins {
		granted := func(name string) bool {
			since, known := in.grants[name]
			return known && !login.Start.Before(since)
		}
		switch {
		case login.Standing == facts.Intruder:
		case in.values[login.Source]:
			changed = raise(login, facts.Intruder, login.Source+" is the intruder's address") || changed
		case granted(login.Key):
			changed = raise(login, facts.Intruder, "it used the key that the intruder added") || changed
		case granted(login.User) && login.Standing != facts.Usual:
			changed = raise(login, facts.Intruder, "it used an account that the intruder made or changed") || changed
		case taken[login.User] && login.Standing != facts.Usual && active[login]:
			changed = raise(login, facts.Intruder, "it came from a new source to an account that was already taken, and changed the host") || changed
		case stolen[credential{login.User, login.Key}] && login.Standing >= facts.Unfamiliar:
			changed = raise(login, facts.Intruder, "it came from a new source with a password or key that the intruder already had") || changed
		case taken[login.User] && login.Standing == facts.Unfamiliar:
			changed = raise(login, facts.Suspect, "") || changed
		}
		if login.Standing == facts.Intruder {
			taken[login.User], stolen[credential{login.User, login.Key}] = true, true
		}
	}
	return changed
}

func (in *inquiry) intrusion() *rules.Intrusion {
	known := &rules.Intrusion{Values: in.values, Judged: map[*facts.Login]bool{}, Reported: map[string]bool{}, Named: map[string]bool{}}
	known.Logins = filter(in.System.Logins, func(login *facts.Login) bool { return login.Standing == facts.Intruder })
	for _, j := range in.traces {
		known.Judged[j.Login] = known.Judged[j.Login] || j.Stage == finding.Access
		if j.File != nil {
			known.Reported[j.File.Path] = true
		}
		for _, ioc := range j.IOCs {
			known.Reported[ioc.Value] = known.Reported[ioc.Value] || j.rule.Agent == "network"
			known.Named[ioc.Value] = known.Named[ioc.Value] || j.byIntruder()
		}
	}
	theirs := maps.Clone(in.values)
	for _, j := range in.traces {
		if j.File != nil && j.byIntruder() {
			theirs[j.File.Path] = true
		}
	}
	for _, value := range slices.Sorted(maps.Keys(theirs)) {
		if file := in.Lstat(value); file != nil && file.Mode.IsRegular() {
			known.Files = append(known.Files, file)
		}
	}
	return known
}
