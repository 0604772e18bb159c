package detect

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	maxObserved     = 200_000 // of each kind of thing, for each host
	maxOwnAddresses = 64
	maxNamesEach    = 32
	sshPort         = 22
)

// fleetWatcher keeps what one host's records say about other machines, and about its own addresses.
type fleetWatcher struct {
	// The topics are read side by side, so each has its own.
	topics [artifact.Topics]observations

	// These come from the system's logs alone.
	sourcePorts map[recordPlace]int
	departures  []*departure
}

type observations struct {
	own []string
	// names has the names that each address answered to. leases has the names that DHCP clients gave.
	names, leases map[string][]string
	// asked has the domains that a resolver was asked for by another machine.
	asked    map[relayed]bool
	requests []proxyRequest
	// withLookups has the logs that hold lookups.
	withLookups map[*evidence.File]bool
}

// relayed is a name or address that a relay was asked for. The relay is an address, or empty for the host that logged it.
type relayed struct{ relay, target string }

type proxyRequest struct {
	relayed
	client string
	at     time.Time
}

type recordPlace struct {
	file   *evidence.File
	offset int64
}

func newFleetWatcher(*facts.Host) facts.Watcher {
	w := &fleetWatcher{sourcePorts: map[recordPlace]int{}}
	for i := range w.topics {
		w.topics[i] = observations{
			names: map[string][]string{}, leases: map[string][]string{}, asked: map[relayed]bool{}, withLookups: map[*evidence.File]bool{},
		}
	}
	return w
}

func (w *fleetWatcher) See(topic artifact.Topic, r *artifact.Record) {
	seen := &w.topics[topic]
	switch {
	case r.Action == artifact.Lookup:
		seen.lookup(r)
	case r.Action == artifact.SocketOpen:
		seen.addOwn(r.Source)
	case r.Action == artifact.Request:
		seen.request(topic, r)
	case topic == artifact.System:
		w.seeSystem(r)
	case topic == artifact.Network && r.Action == "":
		seen.other(r)
	}
	for _, detail := range r.Within {
		w.See(topic, detail)
	}
}

func (w *fleetWatcher) seeSystem(r *artifact.Record) {
	seen := &w.topics[artifact.System]
	switch r.Action {
	case artifact.Login:
		if r.SourcePort != 0 && len(w.sourcePorts) < maxObserved {
			w.sourcePorts[recordPlace{r.File, r.Offset}] = r.SourcePort
		}
	case artifact.Accepted:
		seen.addOwn(r.Destination)
	case artifact.Connected:
		seen.addOwn(r.Source)
		w.connected(r)
	case "":
		if pattern := ownAddressIn[r.Program]; pattern != nil && strings.Contains(r.Message, pattern.clue) {
			if groups := pattern.FindStringSubmatch(r.Message); groups != nil {
				seen.addOwn(groups[1])
			}
		}
	}
}

type addressPattern struct {
	// clue spares most messages the pattern.
	clue string
	*regexp.Regexp
}

var (
	sshdListener = &addressPattern{" on ", regexp.MustCompile(`^Connection from \S+ port \d+ on (\S+) port`)}
	// ownAddressIn finds the host's own address in a program's messages.
	ownAddressIn = map[string]*addressPattern{
		"sshd":             sshdListener,
		"sshd-session":     sshdListener,
		"dhclient":         {"bound to ", regexp.MustCompile(`^bound to (\S+)`)},
		"dhcpcd":           {"leased ", regexp.MustCompile(`^\S+ leased (\S+)`)},
		"systemd-networkd": {"DHCPv", regexp.MustCompile(`DHCPv[46] address ([\w.:]+)`)},
		"NetworkManager":   {"dhcp", regexp.MustCompile(`dhcp[46] .*\baddress[= ]([\w.:]+)`)},
		"avahi-daemon":     {"Registering", regexp.MustCompile(`^Registering new address record for (\S+) on`)},
		// A packet with no way out was for the host itself, unless it was broadcast.
		"kernel": {" OUT= ", regexp.MustCompile(`IN=\S+ OUT= (?:MAC=[0-9a-e]\S* )?SRC=\S+ DST=(\S+)`)},
	}
)

func (s *observations) addOwn(address string) {
	if len(s.own) < maxOwnAddresses && !slices.Contains(s.own, address) && isRemoteAddress(address) {
		s.own = append(s.own, strings.Clone(address))
	}
}

// isRemoteAddress reports whether another machine could be reached at an address.
func isRemoteAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsGlobalUnicast() && address.Zone() == ""
}

func (w *fleetWatcher) connected(r *artifact.Record) {
	isSSH := r.DestinationPort == sshPort || r.Process != nil && sshClients[path.Base(r.Process.Program)]
	if isSSH && len(w.departures) < maxObserved {
		w.departures = append(w.departures, &departure{
			Moment: facts.MomentOf(r), target: strings.Clone(r.Destination), sourcePort: r.SourcePort, pid: r.PID, user: strings.Clone(r.User),
		})
	}
}

// noteLostDepartures clears no host that an intruder may have reached by a connection that there was no room for.
func (f *fleet) noteLostDepartures() {
	for _, from := range f.queue {
		if len(from.seen.departures) < maxObserved {
			continue
		}
		for _, m := range f.members {
			m.NoteGap(artifact.Connections, from.name+" made too many SSH connections to follow, so a hop from it may have been missed.")
		}
	}
}

func (s *observations) lookup(r *artifact.Record) {
	s.withLookups[r.File] = true
	name := plainName(r.Name)
	answers, _ := r.Field("answers").(string)
	for answer := range strings.SplitSeq(answers, ",") {
		addName(s.names, answer, name)
	}
	if !isRemoteAddress(r.Source) || len(s.asked) == maxObserved || intel.Outside(r.Destination) {
		return
	}
	if key := (relayed{r.Destination, facts.RegisteredDomain(name)}); !s.asked[key] {
		s.asked[relayed{strings.Clone(key.relay), strings.Clone(key.target)}] = true
	}
}

// other reads the rows of Zeek's that have no action: those of DHCP and TLS.
func (s *observations) other(r *artifact.Record) {
	addName(s.names, r.Destination, plainName(r.Name))
	address, _ := r.Field("assigned_addr").(string)
	name, _ := r.Field("host_name").(string)
	addName(s.leases, address, plainName(name))
}

func addName(names map[string][]string, address, name string) {
	known := names[address]
	isFull := len(known) == maxNamesEach || known == nil && len(names) == maxObserved
	if name != "" && !isFull && !slices.Contains(known, name) && isRemoteAddress(address) {
		names[strings.Clone(address)] = append(known, strings.Clone(name))
	}
}

func (s *observations) request(topic artifact.Topic, r *artifact.Record) {
	target := proxiedTarget(r)
	wasServed := r.Status >= 200 && r.Status < 400
	if target == "" || !wasServed || intel.Outside(r.Source) || len(s.requests) == maxObserved {
		return
	}
	request := proxyRequest{relayed: relayed{target: strings.Clone(target)}, client: strings.Clone(r.Source), at: r.Time}
	if topic == artifact.Network {
		request.relay = strings.Clone(r.Destination)
	}
	s.requests = append(s.requests, request)
}

// proxiedTarget is the machine that a request asks a proxy for, or empty if it is an ordinary request.
func proxiedTarget(r *artifact.Record) string {
	target, isAbsolute := r.URL, false
	if r.Method != "CONNECT" {
		if !strings.HasPrefix(target, "http") {
			return ""
		}
		if _, target, isAbsolute = strings.Cut(target, "://"); !isAbsolute {
			return ""
		}
	}
	target, _, _ = strings.Cut(target, "/")
	if colon := strings.LastIndexByte(target, ':'); colon > strings.LastIndexByte(target, ']') {
		target = target[:colon]
	}
	return plainName(strings.Trim(target, "[]"))
}

func plainName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
