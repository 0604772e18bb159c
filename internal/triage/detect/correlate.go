package detect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// inquiry is the work on one host.
type inquiry struct {
	*facts.Host
	// knowledge is nil unless the analyst said what is good.
	knowledge *knowledge

	traces []*judged
	// stays are those of services, jobs and containers that are not among the host's logins.
	stays   []*facts.Login
	hasStay map[*facts.Login]bool
	// strangers has the first login from each new source.
	strangers map[string]*facts.Login
	// The intruder's paths, addresses and domains; the accounts and keys that they added, and since when.
	values map[string]bool
	grants map[string]time.Time
	// raisedBy has the traces for which an actor is suspect or an intruder, if its own conduct made it so.
	raisedBy map[*facts.Login][]*judged
	// isVouchedFor has the logins that are usual only because the analyst says so.
	isVouchedFor map[*facts.Login]bool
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

	id       string
	severity finding.Severity
	// grounds say why it has that severity.
	grounds    string
	confidence finding.Confidence
	link       string
}

func (j *judged) byIntruder() bool {
	return j.shared != "" || j.inIntrudersLogin()
}

func (j *judged) inIntrudersLogin() bool { return j.actor != nil && j.actor.Trust == facts.Intruder }

func (j *judged) when() time.Time { return cmp.Or(j.At, j.Near) }

func (j *judged) explained() bool { return j.actor != nil && j.actor.Trust == facts.Usual }

func (j *judged) fromUsualSource() bool { return j.actor != nil && j.actor.BySource == facts.Usual }

// judgesLogin reports whether it is about the login itself, and not something done in it.
func (j *judged) judgesLogin() bool { return j.Login != nil && !j.During }

// newInquiry applies the rules that need nothing but the host.
func newInquiry(h *facts.Host, k *knowledge) *inquiry {
	in := &inquiry{Host: h, knowledge: k, hasStay: map[*facts.Login]bool{}, values: map[string]bool{}, grants: map[string]time.Time{}}
	in.raisedBy = map[*facts.Login][]*judged{}
	in.isVouchedFor = map[*facts.Login]bool{}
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
		rules.TellApart(traces)
		for _, trace := range traces {
			in.traces = append(in.traces, &judged{Trace: trace, rule: rule, host: in.Host})
		}
		added = len(traces)
		in.suppressKnown(added)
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
		progress := []bool{in.raiseByConduct(), in.learnValues(), in.linkByValues(), in.raiseByValues()}
		in.admitStays()
		if !slices.Contains(progress, true) {
			return
		}
	}
}

func (in *inquiry) intrusion() *rules.Intrusion {
	known := &rules.Intrusion{Values: in.values, Judged: map[*facts.Login]bool{}, Reported: map[string]bool{}, Named: map[string]bool{}, Malware: map[string]bool{}}
	known.Logins = in.intruders()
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
			known.Malware[j.File.Path] = known.Malware[j.File.Path] || j.Malware && j.Weight == shell.Grave
		}
	}
	for _, value := range slices.Sorted(maps.Keys(theirs)) {
		if file := in.Lstat(value); file != nil && file.Mode.IsRegular() {
			known.Files = append(known.Files, file)
		}
	}
	return known
}
