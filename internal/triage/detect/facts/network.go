package facts

import (
	"hash/fnv"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	maxStarts = 256
	// MaxLongNames is the most that Domain.LongNames holds.
	MaxLongNames = 200
	longLabel    = 20
)

// Network is what captures and Zeek say.
type Network struct {
	Pairs   *Tally[pairKey, Pair]
	Domains *Tally[string, Domain]
	// Web is the HTTP in them.
	Web *Web
	// Names gives a name by which an address was reached.
	Names       map[string]string
	Credentials []*artifact.Record
	Transfers   []*artifact.Record
}

type pairKey struct {
	source, destination, transport string
	port                           int
}

// Pair is all the flows from one address to one service.
type Pair struct {
	Source, Destination, Transport string
	Port                           int
	// Proxy made some of the flows on the source's behalf.
	Proxy string
	TimeRange
	Sent, Received int64
	// Largest is the flow that sent most.
	Largest     Moment
	largestSent int64
	// Starts has the first flows' times, in milliseconds.
	Starts []int64
}

// Domain is all the lookups under one registered name.
type Domain struct {
	Name string
	TimeRange
	// Long are the lookups with a label long enough to carry data, and LongNames the hashes of the
	// first distinct ones.
	Long      TimeRange
	LongNames []uint64
	// Hosts has the first few names looked up.
	Hosts []string
	// Client made the first long lookup, or else the first of any.
	Client string
}

func newDomains() *Tally[string, Domain] {
	return newTally[string](func(d *Domain) int64 { return int64(d.Count + 10*len(d.LongNames)) })
}

func newNetwork() *Network {
	pairs := newTally[pairKey](func(p *Pair) int64 { return int64(p.Count)<<16 + p.Sent })
	return &Network{Pairs: pairs, Domains: newDomains(), Web: newWeb(nil), Names: map[string]string{}}
}

// ProxyField is the Extra of a flow whose Source is the client that a proxy made it for.
const ProxyField = "proxy"

// ForgetTraffic empties what the host's captures and resolver logs gave, so that each record can be
// taken again by the machine that it concerns. The names of addresses are kept.
func (h *Host) ForgetTraffic() {
	names := h.Network.Names
	h.Network, h.System.Domains = newNetwork(), newDomains()
	h.Network.Names = names
}

func (n *Network) collect(r *artifact.Record) {
	n.Take(r)
	for _, detail := range r.Within {
		n.collect(detail)
	}
}

// Take counts one record, and not those within it.
func (n *Network) Take(r *artifact.Record) {
	switch r.Action {
	case artifact.Flow:
		n.countFlow(r)
		n.Name(r.Destination, r.Name)
	case artifact.Lookup:
		countLookup(n.Domains, r)
		answers, _ := r.Field("answers").(string)
		for answer := range strings.SplitSeq(answers, ",") {
			n.Name(answer, r.Name)
		}
	case artifact.Request:
		n.Web.collect(r)
		n.Name(r.Destination, r.Name)
	case artifact.Credential:
		if len(n.Credentials) < 5000 {
			n.Credentials = append(n.Credentials, r.Clone())
		}
	case artifact.Transfer:
		if len(n.Transfers) < 10_000 {
			n.Transfers = append(n.Transfers, r.Clone())
		}
	}
}

// Name notes a name by which an address was reached, unless it has one.
func (n *Network) Name(address, name string) {
	if name != "" && len(n.Names) < maxTally && n.Names[address] == "" && !strings.HasPrefix(name, address) {
		n.Names[strings.Clone(address)] = strings.Clone(name)
	}
}

func (n *Network) countFlow(r *artifact.Record) {
	key := pairKey{r.Source, r.Destination, r.Method, r.DestinationPort}
	pair := n.Pairs.Get(key)
	if pair == nil {
		key = pairKey{strings.Clone(r.Source), strings.Clone(r.Destination), strings.Clone(r.Method), r.DestinationPort}
		pair = n.Pairs.put(key, &Pair{Source: key.source, Destination: key.destination, Transport: key.transport, Port: key.port})
	}
	if pair.Count == 0 || r.Sent > pair.largestSent {
		pair.Largest, pair.largestSent = MomentOf(r), r.Sent
	}
	if proxy, relayed := r.Field(ProxyField).(string); relayed && pair.Proxy == "" {
		pair.Proxy = strings.Clone(proxy)
	}
	pair.add(r)
	pair.Sent, pair.Received = pair.Sent+r.Sent, pair.Received+r.Received
	if len(pair.Starts) < maxStarts && r.Field("continued") != true {
		pair.Starts = append(pair.Starts, r.Time.UnixMilli())
	}
}

// RegisteredDomain is the part of a DNS name that someone bought.
func RegisteredDomain(name string) string {
	if registered, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
		return registered
	}
	return name
}

// LookedUp reports whether any name under a name's registered domain was asked for.
func (h *Host) LookedUp(name string) bool {
	return h.System.Domains.Get(RegisteredDomain(name)) != nil || h.Network.Domains.Get(RegisteredDomain(name)) != nil
}

func countLookup(domains *Tally[string, Domain], r *artifact.Record) {
	name := strings.ToLower(strings.TrimSuffix(r.Name, "."))
	if name == "" || strings.HasSuffix(name, ".arpa") || strings.HasSuffix(name, ".local") {
		return
	}
	registered := RegisteredDomain(name)
	domain := domains.Get(registered)
	if domain == nil {
		registered = strings.Clone(registered)
		domain = domains.put(registered, &Domain{Name: registered, Client: strings.Clone(r.Source)})
	}
	if domain.add(r); len(domain.Hosts) < FewClients && !slices.Contains(domain.Hosts, name) {
		domain.Hosts = append(domain.Hosts, strings.Clone(name))
	}
	if len(name)-len(registered) <= longLabel || !slices.ContainsFunc(strings.Split(strings.TrimSuffix(name, registered), "."), isEncoded) {
		return
	}
	if domain.Long.Count == 0 {
		domain.Client = strings.Clone(r.Source)
	}
	domain.Long.add(r)
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	if len(domain.LongNames) < MaxLongNames && !slices.Contains(domain.LongNames, hash.Sum64()) {
		domain.LongNames = append(domain.LongNames, hash.Sum64())
	}
}

// isEncoded tells data from the long names that clouds make out of words and hyphens.
func isEncoded(label string) bool { return len(label) >= longLabel && strings.Count(label, "-") < 3 }
