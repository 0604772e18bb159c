package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// plan gathers recommendations, each once.
type plan struct {
	steps []finding.Recommendation
	index map[stepKey]int
	// hostOf gives the host that each finding names, by its id.
	hostOf map[string]string
	values *valueFilter
	fleet  *fleet
	// noWayIn is the clause for an unknown way in.
	noWayIn string
	// hasFlawedPage is set for the hosts on which a page has been named as the way in.
	hasFlawedPage map[*facts.Host]bool
}

type stepKey struct {
	action             finding.Action
	host, target, file string
}

// recommend lists what to do, from the findings as they now stand.
func (o *Outcome) recommend(all []*judged) {
	p := &plan{index: map[stepKey]int{}, hostOf: map[string]string{}, values: newValueFilter(o, all), fleet: o.fleet, noWayIn: o.tellNoWayIn(), hasFlawedPage: map[*facts.Host]bool{}}
	for _, f := range o.Findings {
		p.hostOf[f.ID] = f.Host
	}
	all = slices.Clone(all)
	slices.SortStableFunc(all, byTime)
	for i, examined := range o.Examined {
		own := filter(all, func(j *judged) bool { return j.host == examined.Host })
		p.addForHost(o.Hosts[i], filter(own, func(j *judged) bool { return !o.fleet.isElsewhere(j) }))
		for _, j := range own {
			switch {
			case j.isFirm():
				p.closeFootholds(j)
			case grantedIntruder(j, own):
				p.advise(j, finding.Patch, finding.OfFile, j.File.Path, "It gives root's rights to an account that the intruder used. Narrow it to what that account needs.")
			case p.needsChecking(j):
				p.check(j)
			}
		}
		if !o.isLeftOut(i) && !o.Hosts[i].Sensor {
			p.collectMissing(o.Hosts[i], examined)
		}
	}
	p.examineOrigins(o.origins)
	p.collectNetworkRecords(o)
	p.collectUnread(o.Coverage)
	o.Recommendations = p.inOrder(o.words)
}

// isFirm reports whether a trace is tied to the intruder well enough to act on. A model's finding is only ever checked.
func (j *judged) isFirm() bool {
	return j.inChain() && j.confidence != finding.Weak && j.rule.Name != ""
}

// add merges a step into an earlier one with the same action and target.
func (p *plan) add(step finding.Recommendation, behind ...*judged) {
	key := stepKey{step.Action, step.Host, step.Target, step.File}
	if _, listed := p.index[key]; !listed {
		p.index[key] = len(p.steps)
		p.steps = append(p.steps, step)
	}
	kept := &p.steps[p.index[key]]
	for _, j := range behind {
		if !slices.Contains(kept.Findings, j.id) {
			kept.Findings = append(kept.Findings, j.id)
		}
	}
}

// advise adds a step on the host of the trace behind it.
func (p *plan) advise(j *judged, action finding.Action, kind finding.TargetType, target, reason string) {
	step := finding.Recommendation{Action: action, Host: p.hostOf[j.id], Target: target, TargetType: kind, Reason: reason}
	// A sensor or a relay only saw it, so there is nothing to do there.
	if p.fleet.isElsewhere(j) {
		step.Host = ""
		if kind == finding.OfOther && j.Machine != "" && !finding.Mentions(target, j.Machine) {
			step.Target += " on " + j.Machine
		}
	}
	p.add(step, j)
}

// has reports whether a step is listed already, on the host of a trace.
func (p *plan) has(action finding.Action, j *judged, target string) bool {
	_, listed := p.index[stepKey{action: action, host: p.hostOf[j.id], target: target}]
	return listed
}

func (p *plan) addForHost(host finding.Host, own []*judged) {
	add := func(action finding.Action, reason string, behind []*judged) {
		if len(behind) > 0 {
			p.add(finding.Recommendation{Action: action, Host: host.Name, Target: cmp.Or(host.Name, "the host"), TargetType: finding.OfHost, Reason: reason}, behind...)
		}
	}
	reaching := func(severity finding.Severity) []*judged {
		return filter(own, func(j *judged) bool { return j.severity.AtLeast(severity) })
	}
	if host.Verdict == finding.Suspicious {
		add(finding.Preserve, "Keep its logs and this evidence until the findings are explained.", reaching(finding.Medium))
	}
	if host.Verdict != finding.Compromised {
		return
	}
	grave := reaching(finding.High)
	add(finding.Isolate, "Cut it off from the network, but leave it running.", grave)
	add(finding.Preserve, "Capture its memory and disks before you change anything, and keep a copy of each file that you remove.", grave)
	asRoot := filter(own, func(j *judged) bool { return j.isFirm() && j.showsRoot() })
	add(finding.Rebuild, "The intruder had root's rights, so this list may miss a backdoor. Reinstall from trusted media if you can.", asRoot)
	if len(asRoot) > 0 {
		reason := "Root can read every password hash, private key and token on the host. Replace them here, and wherever they are reused."
		p.add(finding.Recommendation{Action: finding.Rotate, Host: host.Name, Target: allSecrets, TargetType: finding.OfOther, Reason: reason}, asRoot...)
	}
	if wayIn(filter(own, (*judged).inChain)) == nil {
		reason := p.noWayIn + ", so that way may still be open. Look in older logs, and in those kept elsewhere."
		p.add(finding.Recommendation{Action: finding.Examine, Host: host.Name, Target: "the way in", TargetType: finding.OfOther, Reason: reason}, grave[:min(len(grave), 1)]...)
	}
}

// showsRoot reports whether a trace took root's rights, or could only be left with them.
func (j *judged) showsRoot() bool {
	switch {
	case j.User == "root" || j.Login != nil && j.Login.User == "root":
		return true
	case j.Failed:
		return false
	case j.Process != nil && j.Process.Account == "root" && j.Weight > shell.Trivial:
		return true
	case j.Stage == finding.Escalation && j.actor != nil && !j.actor.RootFrom.IsZero():
		return true
	}
	return j.File != nil && systemPlace.MatchString(j.File.Path) || j.hasTechnique("T1014", "T1136", "T1554", "T1556", "T1611")
}

// needsChecking picks what a person must explain, the weaknesses, and the small changes that followed an intruder's arrival.
func (p *plan) needsChecking(j *judged) bool {
	if j.severity != finding.Low {
		return j.severity.AtLeast(finding.Medium)
	}
	if j.Background != "" {
		return j.Weakness || j.Stage == finding.Credentials
	}
	if j.Stage != finding.Persistence && j.Stage != finding.Escalation {
		return false
	}
	host := p.values.prints[j.host]
	followsIntruder := !host.began.IsZero() && !j.At.IsZero() && !host.predates(j.At) && !j.explained()
	lasts := j.File != nil || len(j.Accounts) > 0
	return lasts && (j.Weight >= shell.Odd || followsIntruder)
}

func (p *plan) check(j *judged) {
	kind, target := finding.OfOther, j.Title
	switch {
	case len(j.Accounts) == 1:
		kind, target = finding.OfAccount, j.Accounts[0]
	case j.File != nil:
		kind, target = finding.OfFile, j.File.Path
	case len(iocsOfType(j, finding.Path)) == 1 && !j.Victims:
		kind, target = finding.OfFile, iocsOfType(j, finding.Path)[0]
	case j.judgesLogin() && j.Login.User != "":
		kind, target = finding.OfAccount, j.Login.User
	}
	reason := "The rules could not tie this to an intruder. Find out who did it, and why."
	switch {
	case j.rule.Name == "":
		reason = "A model found this. Confirm it from its citations, and then undo it."
	case j.inChain():
		reason = "Only the timing links this to the intruder. Ask whether anyone can account for it."
	case j.severity == finding.Low && (j.Weight >= shell.Odd || j.Background != ""):
		reason = "This is a weakness, and not by itself a sign of an intrusion. Close it unless it is needed."
	case j.judgesLogin():
		reason = "Ask the account's owner whether the login was theirs."
	}
	if kind != finding.OfOther {
		reason = strings.TrimSuffix(j.Title, ": "+target) + ". " + reason
	}
	p.advise(j, finding.Check, kind, target, reason)
}

// collectMissing asks for the kinds of evidence without which a host cannot be cleared or fully explained.
func (p *plan) collectMissing(host finding.Host, examined ExaminedHost) {
	if host.Verdict == finding.NoEvidence {
		return
	}
	places := map[artifact.Kinds]string{
		artifact.Logins:    "None were read. Collect /var/log, with its rotated files and the journal.",
		artifact.HostFiles: "They were not in the evidence, so backdoors on disk may have been missed. Collect /etc, the home folders, the web roots and the package database, with their file times.",
	}
	if host.Verdict == finding.Compromised {
		places[artifact.Commands] = "None were read, so the intruder's commands may have been missed. Collect the shell histories, the audit log and sudo's log."
		p.collectPrograms(host, examined)
	}
	for kind := range (artifact.AllKinds &^ examined.Seen).Each() {
		if reason := places[kind]; reason != "" {
			target := strings.Replace(kindsInWords[kind], "the host's", "the system's", 1) // a host's name may follow
			p.add(finding.Recommendation{Action: finding.Collect, Host: host.Name, Target: target, TargetType: finding.OfOther, Reason: reason})
		}
	}
}

func (p *plan) collectPrograms(host finding.Host, examined ExaminedHost) {
	if len(examined.LacksToCheckPrograms()) == 0 || examined.Seen&artifact.HostFiles == 0 {
		return
	}
	const reason = "Replaced programs cannot be found without both. Collect /usr, /bin, /sbin and /lib, with /var/lib/dpkg or /var/lib/rpm, or image the whole disk."
	p.add(finding.Recommendation{Action: finding.Collect, Host: host.Name, Target: "the system's programs and the package database", TargetType: finding.OfOther, Reason: reason})
}

// collectNetworkRecords asks once for the case, since one sensor may see every host.
func (p *plan) collectNetworkRecords(o *Outcome) {
	hasAny := slices.ContainsFunc(o.Examined, func(examined ExaminedHost) bool { return examined.Seen&artifact.Connections != 0 })
	if o.Verdict != finding.Compromised || hasAny {
		return
	}
	const reason = "None were read, so data may have left unseen. Ask for packet captures or Zeek logs from the time of the intrusion, and search any firewall, proxy or flow logs."
	p.add(finding.Recommendation{Action: finding.Collect, Target: kindsInWords[artifact.Connections], TargetType: finding.OfOther, Reason: reason})
}

const maxUnreadNamed = 10

func (p *plan) collectUnread(rows []finding.Coverage) {
	rows = filter(rows, func(row finding.Coverage) bool { return len(row.Gaps) > 0 })
	const reason = "It was not read in full, and may hold what this report lacks. Collect it again, or examine it with another tool."
	for _, row := range rows[:min(len(rows), maxUnreadNamed)] {
		p.add(finding.Recommendation{Action: finding.Collect, Host: row.Host, Target: row.Path, TargetType: finding.OfFile, Reason: reason})
	}
	if more := len(rows) - maxUnreadNamed; more > 0 {
		target := fmt.Sprintf("the other unread files (%d)", more)
		p.add(finding.Recommendation{Action: finding.Collect, Target: target, TargetType: finding.OfOther, Reason: "The coverage table lists them."})
	}
}

// inOrder drops each step that another makes needless, and sorts the rest by action.
func (p *plan) inOrder(words wording) (steps []finding.Recommendation) {
	has := map[stepKey]bool{}
	for _, step := range p.steps {
		has[stepKey{action: step.Action, host: step.Host, target: step.Target}] = true
		if step.File != "" {
			has[stepKey{action: finding.Remove, host: step.Host, target: step.File}] = true
		}
	}
	for _, step := range p.steps {
		overrules := func(action finding.Action) bool {
			return has[stepKey{action: action, host: step.Host, target: step.Target}]
		}
		if !slices.ContainsFunc(overruledBy[step.Action], overrules) {
			step.Target, step.File, step.Reason = words.text(step.Target), words.text(step.File), words.text(step.Reason)
			steps = append(steps, step.Worded())
		}
	}
	slices.SortStableFunc(steps, func(a, b finding.Recommendation) int {
		return slices.Index(finding.Actions, a.Action) - slices.Index(finding.Actions, b.Action)
	})
	return steps
}

// overruledBy gives the actions that leave nothing for another to do on the same target.
var overruledBy = map[finding.Action][]finding.Action{
	finding.Restore: {finding.Remove, finding.Lock},
	finding.Patch:   {finding.Remove},
	finding.Rotate:  {finding.Remove, finding.Lock},
	finding.Check:   {finding.Remove, finding.Restore, finding.Patch, finding.Lock, finding.Block},
}
