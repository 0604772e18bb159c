package detect

import (
	"fmt"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	// A host's logins must reach back this far before the other was taken, for a route to be called new on that alone.
	routeBaseline = 24 * time.Hour
	// A route that is used on this many days, to no ill effect, is a job's.
	jobDays = 4
)

var (
	sshHop       = &rules.Rule{Name: "ssh_hop", Agent: "log", Stage: finding.Lateral, Technique: "T1021.004"}
	hopOrigin    = &rules.Rule{Name: "hop_origin", Agent: "log", Stage: finding.Lateral, Technique: "T1021.004"}
	possibleHop  = &rules.Rule{Name: "possible_hop", Agent: "log", Stage: finding.Lateral, Technique: "T1021.004"}
	sharedTraces = &rules.Rule{Name: "shared_indicator", Agent: "log", Stage: finding.Lateral, Technique: "T1078.003"}
)

// hop is the first peer login of a series that was the intruder's.
type hop struct {
	*peerLogin
	trace *judged
}

// followHopsFrom accuses the logins that the intruder made from a host that they had taken.
func (f *fleet) followHopsFrom(m *member) {
	odd := map[*member]map[*facts.Login]bool{}
	leftOddTrace := func(m *member, login *facts.Login) bool {
		if odd[m] == nil {
			odd[m] = m.loginsWithOddTraces()
		}
		return odd[m][login]
	}
	for _, p := range m.outbound {
		if p.login.Trust == facts.Intruder {
			continue
		}
		if why := f.whyHop(p, leftOddTrace); why != "" {
			p.why = why
			f.accuse(p.to, p.login, fmt.Sprintf("it came from the compromised host %s (%s)", m.name, why))
		}
	}
}

func (m *member) loginsWithOddTraces() map[*facts.Login]bool {
	logins := map[*facts.Login]bool{}
	for _, j := range m.in.traces {
		if j.actor != nil && j.certain && j.Weight >= shell.Odd {
			logins[j.actor] = true
		}
	}
	return logins
}

// whyHop is empty if a peer login is not shown to be the intruder's.
func (f *fleet) whyHop(p *peerLogin, leftOddTrace func(*member, *facts.Login) bool) string {
	actor := p.actor()
	const isNew = "that account first used this route after the compromise"
	switch {
	case actor != nil && actor.Trust == facts.Intruder:
		return "the intruder's session on that host made the connection"
	case !f.isUnexplained(p):
		return ""
	case leftOddTrace(p.to, p.login), actor != nil && leftOddTrace(p.from, actor):
		return isNew + ", and one of the two sessions did something that needs an explanation"
	case actor != nil && isStranger(actor):
		return isNew + ", and a suspect or unfamiliar login on that host made the connection"
	case actor != nil || len(p.series.days) >= jobDays:
		return ""
	case p.from.intruderAt(p.login.Start) != nil:
		return isNew + ", and the intruder was logged in there at the time"
	case len(p.visitors()) == 0 && p.from.taken.At.Sub(p.to.System.Logins[0].Start) >= routeBaseline:
		return isNew
	}
	return ""
}

// isUnexplained reports whether a peer login is on a route that is newer than the first host's intruder, and is no administrator's jump.
func (f *fleet) isUnexplained(p *peerLogin) bool {
	taken := p.from.taken
	isNew := taken != nil && !taken.At.IsZero() && !p.series.first.Before(taken.At)
	return isNew && !f.isAdministrators(p)
}

// isAdministrators reports whether a known login made the departure. With no record of that, it is enough
// that one was open under the same account, and none of the intruder's.
func (f *fleet) isAdministrators(p *peerLogin) bool {
	if actor := p.actor(); actor != nil {
		return f.isKnown(actor)
	}
	open := p.visitors()
	isIntruders := func(login *facts.Login) bool { return login.Trust == facts.Intruder }
	return slices.ContainsFunc(open, f.isKnown) && !slices.ContainsFunc(open, isIntruders)
}

// isKnown reports whether a login is usual, or by a route that the fleet had seen before the intrusion.
func (f *fleet) isKnown(login *facts.Login) bool {
	if login.Trust >= facts.Suspect {
		return false
	}
	first := f.routes[routeOf(login)]
	return login.Trust == facts.Usual || isEarlier(first, f.began) && first.Before(login.Start)
}

// isStranger reports whether a login is suspect, or came from a new address outside.
func isStranger(login *facts.Login) bool {
	return login.Trust >= facts.Suspect || login.Trust == facts.Unfamiliar && intel.Outside(login.Source)
}

// traceHopsInto accuses the logins on other hosts from which the intruder came to this one.
func (f *fleet) traceHopsInto(m *member) {
	for _, p := range m.inbound {
		if p.login.Trust != facts.Intruder {
			continue
		}
		if !p.from.isProbed {
			p.from.addProbes()
			p.from.in.correlate()
		}
		origin := f.originOf(p)
		if origin == nil || !f.accuse(p.from, origin, "the intruder's login on "+m.name+" came from it") {
			continue
		}
		trace := originTrace(p, shell.Routine)
		trace.Login, trace.During, trace.Doubtful = origin, true, p.actor() == nil
		p.from.add(hopOrigin, trace)
	}
}

// originOf returns the login that a peer login set out from, unless that is an administrator's.
// With no record of the departure, it is the only one open, if that is a stranger's.
func (f *fleet) originOf(p *peerLogin) *facts.Login {
	if actor := p.actor(); actor != nil {
		if actor.Source == "" || f.isKnown(actor) {
			return nil
		}
		return actor
	}
	if open := p.from.System.OpenAt(p.login.Start); len(open) == 1 && isStranger(open[0]) && !f.isKnown(open[0]) {
		return open[0]
	}
	return nil
}

// reportPeerLogins makes one finding of each series that the intruder used, or may have.
func (f *fleet) reportPeerLogins() {
	reported := map[*series]bool{}
	for _, m := range f.members {
		for _, p := range m.inbound {
			if p.login.Trust == facts.Intruder && !reported[p.series] {
				reported[p.series] = true
				f.reportHop(p)
			}
		}
		for _, p := range m.inbound {
			if !reported[p.series] && len(p.series.days) < jobDays && f.isUnexplained(p) {
				reported[p.series] = true
				reportPossibleHop(p)
			}
		}
	}
}

func (f *fleet) reportHop(p *peerLogin) {
	wasTaken := p.from.taken != nil && !p.from.taken.At.After(p.login.Start.Add(clockSkew))
	switch {
	case wasTaken:
	case p.from.taken == nil && f.isAdministratorsMachine(p.from):
		note := originTrace(p, shell.Trivial)
		note.Background = finding.Low
		note.Grounds = "this seems to be an administrator's machine, and its own records show no intruder"
		note.Detail += " People log in to other hosts from this one, and its own records show no intruder. Ask its user about that login, and examine the machine."
		p.from.add(hopOrigin, note)
		return
	default:
		doubt := originTrace(p, shell.Odd)
		doubt.Detail += " This host's own records do not show how an intruder could have reached it by then."
		p.from.add(hopOrigin, doubt)
	}
	trace := p.trace(shell.Routine, "SSH hop from %s to %s as %s")
	if p.why != "" {
		trace.Detail += " It is treated as a move by the intruder because " + p.why + "."
	}
	f.hops = append(f.hops, &hop{p, p.to.add(sshHop, trace)})
}

// isAdministratorsMachine reports whether a host is a workstation or a bastion: people sit at it, or came from it before the intrusion.
func (f *fleet) isAdministratorsMachine(m *member) bool {
	isKnown := func(p *peerLogin) bool { return p.login.Trust < facts.Suspect && p.login.Start.Before(f.began) }
	isRemote := func(login *facts.Login) bool { return login.Source != "" }
	isOnlyLocal := len(m.System.Logins) > 0 && !slices.ContainsFunc(m.System.Logins, isRemote)
	return isOnlyLocal || slices.ContainsFunc(m.outbound, isKnown)
}

func reportPossibleHop(p *peerLogin) {
	p.to.in.raise(p.login, facts.Suspect, "it came from the compromised host "+p.from.name+", from which that account had not logged in before")
	trace := p.trace(shell.Routine, "A new login from the compromised host %s to %s as %s")
	trace.Detail += " That account had never logged in from that host before the host was compromised, but the records do not show who made this login."
	p.to.add(possibleHop, trace)
}

// oddTraces are those of a host that no usual login explains, in time order.
func (f *fleet) oddTraces(m *member) []*judged {
	odd := filter(m.in.traces, func(j *judged) bool {
		isCited := j.Background == "" && len(j.Marks) > 0 && !j.At.IsZero()
		return j.Weight >= shell.Odd && isCited && !j.explained() && !f.isElsewhere(j)
	})
	slices.SortStableFunc(odd, byTime)
	return odd
}

// spreadDoubt looks at the hosts that are only suspicious. A new login from one, soon after its odd trace,
// is suspect if it went on to take or hide something. Suspicion goes no further than that one step.
func (f *fleet) spreadDoubt() {
	const soon = 24 * time.Hour
	takers := map[*facts.Login]bool{}
	odd := map[*member][]*judged{}
	for _, m := range f.members {
		odd[m] = f.oddTraces(m)
		for _, j := range filter(m.in.traces, inStage(finding.Exfiltration, finding.Credentials, finding.Evasion)) {
			takers[j.actor] = takers[j.actor] || j.certain && j.Weight > shell.Trivial
		}
	}
	for _, m := range filter(f.members, func(m *member) bool { return m.taken == nil }) {
		for _, p := range m.outbound {
			next, _ := slices.BinarySearchFunc(odd[m], p.login.Start, func(j *judged, at time.Time) int { return j.At.Compare(at) })
			isSoonAfter := next > 0 && p.login.Start.Sub(odd[m][next-1].At) < soon
			isNew := p.series.first.Equal(p.login.Start) && len(p.series.days) < jobDays
			if !isSoonAfter || !isNew || !takers[p.login] || f.isAdministrators(p) {
				continue
			}
			why := "it came from the suspicious host " + m.name + " for the first time, and then took or hid something"
			if !p.to.in.raise(p.login, facts.Suspect, why) {
				continue
			}
			cause := odd[m][next-1]
			trace := p.trace(shell.Routine, "A new login from the suspicious host %s to %s as %s")
			trace.Detail += fmt.Sprintf(" That account had never logged in from that host before, and the host had just shown activity that needs an explanation: %s.", cause.Title)
			trace.Marks = append(trace.Marks, cause.Marks[0])
			p.to.add(possibleHop, trace)
		}
	}
}

// trace is about the login. Its title takes the two hosts and the account.
func (p *peerLogin) trace(weight shell.Weight, title string) *rules.Trace {
	t := &rules.Trace{
		Title: fmt.Sprintf(title, p.from.name, p.to.name, p.login.User), Detail: p.describe(), Deed: "the connection was made",
		Weight: weight, At: p.login.Start, Login: p.login, During: true, Marks: p.marks(),
		IOCs: []finding.IOC{{Type: finding.Account, Value: p.login.User}},
	}
	return t.About(p.from.name, p.to.name, p.login.User)
}

func originTrace(p *peerLogin, weight shell.Weight) *rules.Trace {
	t := &rules.Trace{
		Title:  fmt.Sprintf("The intruder's login as %s on %s came from %s", p.login.User, p.to.name, p.from.name),
		Detail: p.describe(), Deed: "the connection was made", Weight: weight, At: p.login.Start, Marks: p.marks(),
	}
	return t.About(p.from.name, p.to.name, p.login.User)
}

func (p *peerLogin) describe() string {
	text := fmt.Sprintf("%s logged in to %s at %s from %s, which is %s.", p.login.User, p.to.name, facts.Stamp(p.login.Start), p.login.Source, p.from.name)
	if p.command != nil {
		text += fmt.Sprintf(" That host ran an SSH client for it at %s.", facts.Stamp(p.command.At))
	}
	switch c := p.connection; {
	case c == nil:
	case p.sharesPortWith(c):
		text += fmt.Sprintf(" Both hosts logged the connection, from port %d.", c.sourcePort)
	default:
		text += fmt.Sprintf(" That host logged a connection to it at %s.", facts.Stamp(c.At))
	}
	return text
}
