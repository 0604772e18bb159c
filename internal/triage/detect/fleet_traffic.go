package detect

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	// A machine is a proxy once it has fetched from this many targets for others.
	proxyTargets = 3
	// A proxy connects within this of the request.
	proxyLag = time.Minute
	// Two sensors stamp one packet within this of each other.
	sensorLag    = 2 * time.Second
	maxSeenFlows = 1 << 20
	manyRequests = 256
	httpPort     = 80
	httpsPort    = 443
)

var proxyPrograms = []string{"", "squid", "squid3", "tinyproxy", "privoxy", "traffic_server", "3proxy", "envoy"}

// machine is a host of the case, whichever of its addresses it uses, or else an address.
type machine struct {
	member  *member
	address string
}

type relayKey struct {
	relay  machine
	target string
}

// router gives each record of traffic to the host that it concerns.
type router struct {
	*fleet
	names map[string][]string
	asked map[relayKey]bool
	// requests are in time order. targets counts each proxy's.
	requests  map[relayKey][]proxyRequest
	targets   map[machine]int
	seenFlows map[uint64]seenFlow
	seed      maphash.Seed
}

type seenFlow struct {
	in *evidence.File
	at int64
}

// shareTraffic reads the captures and resolver logs a second time, now that addresses have owners.
func (f *fleet) shareTraffic(ctx context.Context) {
	r := f.newRouter()
	holders := filter(f.members, func(m *member) bool { return len(m.trafficLogs()) > 0 })
	for _, m := range holders {
		m.ForgetTraffic()
	}
	for _, m := range holders {
		for _, log := range m.trafficLogs() {
			log.Parser.Run(ctx, log.File, m.Clock, func(record *artifact.Record) bool {
				if log.Parser.Topic == artifact.Network || record.Action == artifact.Lookup {
					r.deliver(m, record)
				}
				return true
			})
		}
	}
	for _, m := range f.members {
		if r.isProxy(machine{member: m}) {
			m.isRelay = true
			m.System.Connections = slices.DeleteFunc(m.System.Connections, isRelayedConnection)
		}
	}
}

func (m *member) trafficLogs() []*facts.Log {
	return filter(m.Logs, func(log *facts.Log) bool {
		return log.Parser.Topic == artifact.Network || m.seen.topics[artifact.System].withLookups[log.File]
	})
}

func isRelayedConnection(c *facts.Connection) bool {
	return isWebPort(c.Port) && slices.Contains(proxyPrograms, c.Process.Name())
}

func isWebPort(port int) bool { return port == httpPort || port == httpsPort }

func (f *fleet) newRouter() *router {
	r := &router{
		fleet: f, names: map[string][]string{}, asked: map[relayKey]bool{},
		requests: map[relayKey][]proxyRequest{}, targets: map[machine]int{},
		seenFlows: map[uint64]seenFlow{}, seed: maphash.MakeSeed(),
	}
	for _, m := range f.members {
		for _, seen := range m.seen.topics {
			r.learn(m, &seen)
		}
	}
	for key, requests := range r.requests {
		r.targets[key.relay]++
		slices.SortStableFunc(requests, func(a, b proxyRequest) int { return a.at.Compare(b.at) })
	}
	return r
}

func (r *router) learn(m *member, seen *observations) {
	keyOf := func(asked relayed) relayKey {
		if asked.relay == "" {
			return relayKey{machine{member: m}, asked.target}
		}
		return relayKey{r.machineAt(asked.relay), asked.target}
	}
	for address, names := range seen.names {
		for _, name := range names {
			addName(r.names, address, name)
		}
	}
	for asked := range seen.asked {
		key := keyOf(asked)
		r.asked[key] = true
		if key.relay.member != nil && len(key.relay.member.addresses) > 0 {
			key.relay.member.isRelay = true
		}
	}
	for _, request := range seen.requests {
		key := keyOf(request.relayed)
		r.requests[key] = append(r.requests[key], request)
	}
}

func (r *router) machineAt(address string) machine {
	if m := r.owners[address]; m != nil {
		return machine{member: m}
	}
	return machine{address: address}
}

func (r *router) isProxy(m machine) bool { return r.targets[m] >= proxyTargets }

func (r *router) deliver(holder *member, record *artifact.Record) {
	for _, detail := range record.Within {
		r.deliver(holder, detail)
	}
	if record.Action == "" || r.isDuplicateFlow(record) {
		return
	}
	var owner *member
	switch record.Action {
	case artifact.Lookup:
		if r.isRelayedLookup(holder, record) {
			return
		}
		owner = r.owners[record.Source]
	case artifact.Request:
		if proxiedTarget(record) == "" {
			owner = r.owners[record.Destination]
		}
	case artifact.Flow:
		if r.isToPublicPeer(record) {
			return // the rules would take a host's public address for an outside service
		}
		record, owner = r.sender(record)
	default:
		owner = r.owners[record.Source]
	}
	owner = cmp.Or(owner, holder)
	owner.Network.Take(record)
	if record.Action != artifact.Flow {
		return
	}
	owner.Seen |= artifact.Connections
	if names := r.names[record.Destination]; len(names) > 0 && owner.Network.Names[record.Destination] == "" {
		owner.Network.Name(record.Destination, names[0])
	}
}

// isToPublicPeer reports whether a flow goes to the outside address of a host of the case. A host's flow to itself
// would not reach a sensor, so that address is someone else's.
func (r *router) isToPublicPeer(flow *artifact.Record) bool {
	peer := r.owners[flow.Destination]
	isFalseClaim := r.secondhand[flow.Destination] && peer == r.owners[flow.Source]
	return peer != nil && intel.Outside(flow.Destination) && !isFalseClaim
}

// isDuplicateFlow reports whether another sensor or capture has given the same record.
func (r *router) isDuplicateFlow(record *artifact.Record) bool {
	if record.SourcePort == 0 {
		return false
	}
	type identity struct {
		action                         artifact.Action
		source, destination, name, url string
		sourcePort, port               int
	}
	key := maphash.Comparable(r.seed, identity{record.Action, record.Source, record.Destination, record.Name, record.URL, record.SourcePort, record.DestinationPort})
	at := record.Time.UnixMilli()
	first, isKnown := r.seenFlows[key]
	if isKnown && first.in != record.File {
		return max(at-first.at, first.at-at) <= sensorLag.Milliseconds()
	}
	if len(r.seenFlows) < maxSeenFlows {
		r.seenFlows[key] = seenFlow{record.File, at}
	}
	return false
}

// isRelayedLookup reports whether a resolver or a proxy only passed on what a client had asked of it.
func (r *router) isRelayedLookup(holder *member, record *artifact.Record) bool {
	asker, name := r.machineAt(record.Source), plainName(record.Name)
	asksItself := record.Destination == "" && asker.member == holder || r.machineAt(record.Destination) == asker
	isForwarded := !asksItself && r.asked[relayKey{asker, facts.RegisteredDomain(name)}]
	return isForwarded || r.isProxy(asker) && r.requests[relayKey{asker, name}] != nil
}

// sender returns the host that a flow counts against, or nil. A proxy's flow is rewritten as its client's, if
// only one client asked for that target at the time.
func (r *router) sender(flow *artifact.Record) (*artifact.Record, *member) {
	source := r.machineAt(flow.Source)
	if !r.isProxy(source) {
		return flow, source.member
	}
	var clients []string
	for _, target := range append([]string{flow.Destination, plainName(flow.Name)}, r.names[flow.Destination]...) {
		for _, request := range around(r.requests[relayKey{source, target}], flow.Time) {
			clients = append(clients, request.client)
		}
	}
	slices.Sort(clients)
	clients = slices.Compact(clients)
	switch {
	case len(clients) == 1:
		onBehalf := flow.Clone()
		onBehalf.Source = clients[0]
		onBehalf.Extra = append(onBehalf.Extra, artifact.Field{Name: facts.ProxyField, Value: flow.Source})
		return onBehalf, r.owners[clients[0]]
	case len(clients) > 1 || isWebPort(flow.DestinationPort):
		return flow, nil
	}
	return flow, source.member
}

func around(requests []proxyRequest, at time.Time) []proxyRequest {
	byTime := func(request proxyRequest, at time.Time) int { return request.at.Compare(at) }
	from, _ := slices.BinarySearchFunc(requests, at.Add(-proxyLag), byTime)
	to, _ := slices.BinarySearchFunc(requests, at.Add(proxyLag), byTime)
	return requests[from:min(to, from+manyRequests)]
}
