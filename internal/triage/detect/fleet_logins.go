package detect

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
)

const (
	// Typing a password, and two clocks that differ, may put a login this long after its departure or a little before.
	slowestDeparture, clockSkew = 2 * time.Minute, 15 * time.Second
	// Without an address, only a departure this close shows where a login came from.
	promptDeparture = 10 * time.Second
	manyDepartures  = 256
)

var sshClients = map[string]bool{"ssh": true, "scp": true, "sftp": true, "rsync": true, "autossh": true, "mosh": true}

// peerLogin is a login on one host of the case that came from another.
type peerLogin struct {
	from, to *member
	login    *facts.Login
	// connection and command are the first host's records of it. Either may be nil.
	connection, command *departure
	// probe is a trace of no weight, by which the first host's inquiry tells whose doing the departure was.
	probe *judged
	// series is all the peer logins between the two hosts to that account.
	series *series
	// why says what made it a hop, if it was not the login's own traces.
	why string
}

type series struct {
	first time.Time
	days  map[int64]bool
}

// departure is a connection that a host began to an SSH server, or a command that would make one.
type departure struct {
	facts.Moment
	from       *member
	target     string
	sourcePort int
	pid        int
	user       string
	// command is nil for a connection. account is the one that it asks for, if it names any.
	command *facts.Command
	account string
	// arrival is the nearest login that it could have led to.
	arrival *facts.Login
}

// findPeerLogins pairs the logins of each host with the departures of the others.
func (f *fleet) findPeerLogins() {
	toward := map[*member][]*departure{}
	for _, m := range f.members {
		for _, d := range slices.Concat(m.seen.departures, f.sshCommands(m)) {
			if to := f.find(d.target); to != nil && to != m {
				d.from, toward[to] = m, append(toward[to], d)
			}
		}
	}
	type seriesKey struct {
		from, to *member
		user     string
	}
	all := map[seriesKey]*series{}
	for _, to := range f.members {
		slices.SortStableFunc(toward[to], func(a, b *departure) int { return a.At.Compare(b.At) })
		for _, login := range to.System.Logins {
			p := f.peerLoginOf(to, login, toward[to])
			if p == nil {
				continue
			}
			key := seriesKey{p.from, to, login.User}
			p.series = cmp.Or(all[key], &series{first: login.Start, days: map[int64]bool{}})
			p.series.days[login.Start.Unix()/86400], all[key] = true, p.series
			p.from.outbound, to.inbound = append(p.from.outbound, p), append(to.inbound, p)
		}
		for _, p := range to.inbound {
			p.dropOthersDepartures()
		}
	}
}

func (f *fleet) peerLoginOf(to *member, login *facts.Login, departures []*departure) *peerLogin {
	if login.Source == "" || len(login.In) == 0 {
		return nil
	}
	byTime := func(d *departure, at time.Time) int { return d.At.Compare(at) }
	first, _ := slices.BinarySearchFunc(departures, login.Start.Add(-slowestDeparture), byTime)
	end, _ := slices.BinarySearchFunc(departures, login.Start.Add(clockSkew), byTime)
	port := to.sourcePortOf(login)
	near := filter(departures[max(first, end-manyDepartures):end], func(d *departure) bool { return d.couldBe(login, port) })

	p := &peerLogin{from: cmp.Or(f.find(login.Source), originBy(near, login, port)), to: to, login: login}
	if p.from == nil || p.from == to {
		return nil
	}
	for _, d := range near {
		if d.from != p.from {
			continue
		}
		if d.arrival == nil || d.At.Sub(login.Start).Abs() < d.At.Sub(d.arrival.Start).Abs() {
			d.arrival = login
		}
		if d.command != nil {
			p.command = nearer(p.command, d, login.Start)
		} else {
			p.connection = nearer(p.connection, d, login.Start)
		}
	}
	return p
}

// dropOthersDepartures keeps a job's login from being put down to someone who set out at about the same time.
func (p *peerLogin) dropOthersDepartures() {
	isOwn := func(d *departure) bool {
		if d == nil || d.arrival != p.login {
			return false
		}
		fitsAccount := d.account != "" || d.user == p.login.User || d.command != nil && d.command.As == p.login.User
		isNewRoute := p.series.first.Equal(p.login.Start)
		return fitsAccount || isNewRoute || p.sharesPortWith(d)
	}
	if !isOwn(p.command) {
		p.command = nil
	}
	if !isOwn(p.connection) {
		p.connection = nil
	}
}

func (p *peerLogin) sharesPortWith(d *departure) bool {
	return d.sourcePort != 0 && d.sourcePort == p.to.sourcePortOf(p.login)
}

func (m *member) sourcePortOf(login *facts.Login) (port int) {
	for _, mark := range login.Marks {
		port = cmp.Or(port, m.seen.sourcePorts[recordPlace{mark.File, mark.Offset}])
	}
	return port
}

func (d *departure) couldBe(login *facts.Login, port int) bool {
	samePort := d.sourcePort == port || d.sourcePort == 0 || port == 0
	return samePort && (d.account == "" || d.account == login.User)
}

// originBy finds the host behind an address that has no owner: by the source port that both ends
// logged, or else as the only one that set out at that moment.
func originBy(departures []*departure, login *facts.Login, port int) *member {
	prompt := claims{}
	for _, d := range departures {
		if port != 0 && d.sourcePort == port {
			return d.from
		}
		if login.Start.Sub(d.At).Abs() <= promptDeparture {
			prompt.add(login.Source, d.from)
		}
	}
	return prompt[login.Source]
}

func nearer(best, other *departure, at time.Time) *departure {
	if best == nil || other.At.Sub(at).Abs() < best.At.Sub(at).Abs() {
		return other
	}
	return best
}

// sshCommands lists the dated commands of a host that give an SSH client the name or address of another.
func (f *fleet) sshCommands(m *member) (found []*departure) {
	const mostWords = 64
	for _, command := range m.System.Commands {
		words := strings.Fields(command.Text)
		words = words[:min(len(words), mostWords)]
		start := slices.IndexFunc(words, func(word string) bool { return sshClients[path.Base(strings.Trim(word, `"'`))] })
		if start < 0 || command.At.IsZero() {
			continue
		}
		if target, account := f.targetIn(words[start+1:]); target != "" {
			found = append(found, &departure{Moment: command.Moment, target: target, user: command.User, command: command, account: account})
		}
	}
	return found
}

func (f *fleet) targetIn(arguments []string) (target, account string) {
	for i, word := range arguments {
		word = strings.TrimPrefix(strings.Trim(word, `"'`), "ssh://")
		if i > 0 && arguments[i-1] == "-l" {
			account = word
			continue
		}
		user, target, hasUser := strings.Cut(word, "@")
		if !hasUser {
			user, target = account, word
		}
		if !isRemoteAddress(target) {
			target, _, _ = strings.Cut(target, ":")
		}
		if f.find(target) != nil {
			return target, user
		}
	}
	return "", ""
}

var probeRule = &rules.Rule{Name: "departure"}

// addProbes lets the host's inquiry attribute its departures as it does any other act.
func (m *member) addProbes() {
	if m.isProbed {
		return
	}
	m.isProbed = true
	byPID := map[int][]*facts.Process{}
	for _, process := range m.System.Processes {
		byPID[process.PID] = append(byPID[process.PID], process)
	}
	for _, p := range m.outbound {
		if trace := p.departureTrace(byPID); trace != nil {
			trace.Complete(m.Host, probeRule)
			p.probe = &judged{Trace: trace, rule: probeRule, host: m.Host}
			m.in.traces = append(m.in.traces, p.probe)
		}
	}
}

// departureTrace is nil if no record says who set out.
func (p *peerLogin) departureTrace(byPID map[int][]*facts.Process) *rules.Trace {
	if d := p.connection; d != nil && d.pid != 0 {
		trace := &rules.Trace{At: d.At, User: d.user}
		holders := byPID[d.pid]
		next, _ := slices.BinarySearchFunc(holders, d.At.Add(time.Millisecond), func(p *facts.Process, at time.Time) int { return p.At.Compare(at) })
		if next > 0 && d.At.Sub(holders[next-1].At) < slowestDeparture {
			process := holders[next-1]
			trace.Process, trace.Terminal, trace.User = process, process.Terminal, cmp.Or(d.user, process.LoggedIn)
		}
		if trace.Process != nil || trace.User != "" {
			return trace
		}
	}
	if d := p.command; d != nil {
		return &rules.Trace{At: d.At, User: d.user, Terminal: d.command.Terminal, Process: d.command.Process, Command: d.command}
	}
	return nil
}

func (m *member) removeProbes() {
	m.in.traces = slices.DeleteFunc(m.in.traces, func(j *judged) bool { return j.rule == probeRule })
}

// actor is the login that the departure was surely made in, or nil.
func (p *peerLogin) actor() *facts.Login {
	if p.probe == nil || !p.probe.certain {
		return nil
	}
	return p.probe.actor
}

// visitors are the logins on the first host that could have set out, by their account and the time.
func (p *peerLogin) visitors() []*facts.Login {
	user := p.login.User
	if p.probe != nil && p.probe.User != "" {
		user = p.probe.User
	}
	return filter(p.from.System.OpenAt(p.login.Start), func(login *facts.Login) bool { return login.ActsAs(user, p.login.Start) })
}

// marks cites the login, and what the first host has of it or else of its own intruder.
func (p *peerLogin) marks() []facts.Mark {
	marks := []facts.Mark{p.login.Marks[0]}
	for _, d := range []*departure{p.command, p.connection} {
		if d != nil {
			marks = append(marks, d.Mark)
		}
	}
	if actor := cmp.Or(p.actor(), p.from.intruderAt(p.login.Start)); actor != nil && len(actor.Marks) > 0 {
		return append(marks, actor.Marks[0])
	}
	if p.from.taken != nil {
		marks = append(marks, p.from.taken.Mark)
	}
	return marks
}
