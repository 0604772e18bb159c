package detect

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// fleet is the hosts of a case, and what ties them together. See docs/fleets.md.
type fleet struct {
	members []*member
	byHost  map[*facts.Host]*member
	inventory
	// began is the earliest time at which any host is known to have been taken.
	began time.Time
	// routes has when each account first logged in from each source, on any host.
	routes   map[route]time.Time
	mentions map[string][]mention
	shared   map[string]bool
	// bySize and holderOf are filled when the first file is compared.
	bySize   map[int64][]*evidence.File
	holderOf map[*evidence.Host]*member
	hops     []*hop
	queue    []*member
}

// member is one host of a fleet.
type member struct {
	*facts.Host
	in   *inquiry
	seen *fleetWatcher
	name string
	// addresses are sorted. A relay is a proxy or a resolver that serves other machines.
	addresses         []string
	isSensor, isRelay bool

	// taken is the earliest proof of an intruder, or nil.
	taken              *facts.Moment
	inbound, outbound  []*peerLogin
	isQueued, isProbed bool
}

type route struct{ user, source string }

// routeOf takes an internal address for its network, since DHCP and VPNs give one person many.
func routeOf(login *facts.Login) route {
	address, err := netip.ParseAddr(login.Source)
	if err != nil || intel.Outside(login.Source) {
		return route{login.User, login.Source}
	}
	bits := 64
	if address.Is4() {
		bits = 24
	}
	return route{login.User, netip.PrefixFrom(address, bits).Masked().String()}
}

// newFleet works out which machine is which, and gives each its share of the sensors' records.
// A lone host makes a fleet with no members.
func newFleet(ctx context.Context, hosts []*facts.Host) *fleet {
	f := &fleet{byHost: map[*facts.Host]*member{}, routes: map[route]time.Time{}, shared: map[string]bool{}}
	if len(hosts) < 2 {
		return f
	}
	hasMachine := slices.ContainsFunc(hosts, func(h *facts.Host) bool { return !h.Stray && !holdsOnlyTraffic(h) })
	for _, h := range hosts {
		m := &member{Host: h, name: h.Label(), isSensor: hasMachine && holdsOnlyTraffic(h)}
		m.seen, _ = facts.WatcherOf[*fleetWatcher](h)
		f.members, f.byHost[h] = append(f.members, m), m
	}
	f.inventory = newInventory(f.members)
	f.shareTraffic(ctx)
	return f
}

func holdsOnlyTraffic(h *facts.Host) bool {
	isOfHost := func(log *facts.Log) bool { return log.Parser.Topic != artifact.Network }
	return h.Root == "" && len(h.Images) == 0 && len(h.Logs) > 0 && !slices.ContainsFunc(h.Logs, isOfHost)
}

// spread carries what is known of the intruder from host to host, until nothing more follows.
// A host is looked at again only when something about it has changed.
func (f *fleet) spread(inquiries []*inquiry) {
	if len(f.members) == 0 {
		return
	}
	for _, in := range inquiries {
		m := f.byHost[in.Host]
		m.in = in
		f.disownHostileAddresses(m)
		if f.noteTaken(m); m.taken != nil {
			f.revisit(m)
		}
	}
	if len(f.queue) == 0 && !slices.ContainsFunc(f.members, func(m *member) bool { return len(f.oddTraces(m)) > 0 }) {
		return
	}
	f.indexMentions()
	f.findPeerLogins()
	f.noteLostDepartures()
	for len(f.queue) > 0 {
		m := f.queue[0]
		f.queue, m.isQueued = f.queue[1:], false
		m.addProbes()
		m.in.correlate()
		f.noteTaken(m)
		f.shareIndicators(m)
		f.followHopsFrom(m)
		f.traceHopsInto(m)
	}
	f.reportPeerLogins()
	f.spreadDoubt()
	for _, m := range f.members {
		m.removeProbes()
		m.tieTraffic()
		m.in.correlate()
	}
}

func (f *fleet) revisit(m *member) {
	if !m.isQueued {
		f.queue, m.isQueued = append(f.queue, m), true
	}
}

// accuse makes a login the intruder's.
func (f *fleet) accuse(m *member, login *facts.Login, why string) bool {
	raised := m.in.raise(login, facts.Intruder, why)
	if raised {
		f.revisit(m)
	}
	return raised
}

func (f *fleet) noteTaken(m *member) {
	note := func(proof facts.Moment) {
		if m.taken == nil || isEarlier(proof.At, m.taken.At) {
			m.taken = &proof
		}
		if isEarlier(proof.At, f.began) {
			f.began = proof.At
		}
	}
	for _, login := range m.in.intruders() {
		if len(login.Marks) > 0 {
			note(facts.Moment{Mark: login.Marks[0], At: login.Start})
		}
	}
	proofs := filter(m.in.traces, func(j *judged) bool { return j.provesIntruder() && len(j.Marks) > 0 && !f.isElsewhere(j) })
	if first, since := intrusionStart(proofs); first != nil {
		note(facts.Moment{Mark: first.Marks[0], At: since})
	}
}

// provesIntruder reports whether a trace is grave, and no usual login's.
func (j *judged) provesIntruder() bool {
	isUsual := j.actor != nil && j.actor.BySource == facts.Usual && !j.byIntruder()
	return j.Weight == shell.Grave && j.Background == "" && !isUsual
}

// isElsewhere reports whether a trace is about a machine other than the host whose evidence has it.
func (f *fleet) isElsewhere(j *judged) bool {
	m := f.byHost[j.host]
	if m == nil {
		return false
	}
	isClient := isRemoteAddress(j.Machine) && f.owners[j.Machine] != m
	return m.isSensor || m.isRelay && isClient
}

func (m *member) add(rule *rules.Rule, trace *rules.Trace) *judged {
	trace.Complete(m.Host, rule)
	j := &judged{Trace: trace, rule: rule, host: m.Host}
	m.in.traces = append(m.in.traces, j)
	m.in.suppressKnown(1)
	return j
}

// intruderAt returns a login of the intruder that was open at a time, or nil.
func (m *member) intruderAt(at time.Time) *facts.Login {
	for _, login := range m.System.OpenAt(at) {
		if login.Trust == facts.Intruder {
			return login
		}
	}
	return nil
}

// tieTraffic puts a host's odd traffic in the chain, if it began while the intruder was logged in there.
func (m *member) tieTraffic() {
	for _, j := range m.in.traces {
		isOwn := slices.Contains(m.addresses, j.Machine)
		if !isOwn || j.Weight < shell.Odd || j.Login != nil || j.byIntruder() {
			continue
		}
		if login := m.intruderAt(j.At); login != nil {
			j.Login, j.During, j.Doubtful = login, true, true
		}
	}
}
