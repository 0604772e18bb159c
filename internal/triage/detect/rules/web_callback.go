package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var webCallback = &Rule{
	Name: "web_callback", Agent: "network", Stage: finding.Access, Technique: "T1190",
	Looks: "An attack in a request, and soon after it the first connection or lookup to a host that it names, or to its client",
	Find: func(h *facts.Host) []*Trace {
		attempts := slices.Concat(h.Web.Attempts, h.Network.Web.Attempts)
		if len(attempts) == 0 {
			return nil
		}
		stays := newWebStays(h)
		return collect(callbacksOf(attempts, firstContacts(h)), func(c *callback) *Trace { return c.trace(h, stays) })
	},
}

// A callback follows its request within callbackWait. A request is logged when it ends, and clocks differ a little.
const (
	callbackWait  = 2 * time.Minute
	callbackEarly = 5 * time.Second
)

// contact is a connection to another machine, or a lookup of its name.
type contact struct {
	facts.Moment
	remote string
	// port is 0 for a lookup. A record has either a source or a process.
	port    int
	source  string
	process *facts.Process
}

// contacts has the first connection to each address, and the first lookup of each name and of the names above it.
type contacts struct{ connections, lookups map[string]*contact }

func keepEarliest(known map[string]*contact, key string, c *contact) {
	if key != "" && (known[key] == nil || c.At.Before(known[key].At)) {
		known[key] = c
	}
}

// firstContacts leaves out later ones, since a payload may well name a site that the host uses anyway.
func firstContacts(h *facts.Host) contacts {
	const ident = 113
	all := contacts{map[string]*contact{}, map[string]*contact{}}
	connected := func(c *contact) {
		if c.port != 0 && c.port != ident {
			keepEarliest(all.connections, c.remote, c)
			keepEarliest(all.connections, h.Network.Names[c.remote], c)
		}
	}
	for _, c := range h.System.Connections {
		connected(&contact{Moment: c.Moment, remote: c.Destination, port: c.Port, process: c.Process})
	}
	for pair := range h.Network.Pairs.All() {
		if !strings.HasPrefix(pair.Transport, "icmp") {
			connected(&contact{Moment: pair.First, remote: pair.Destination, port: pair.Port, source: pair.Source})
		}
	}
	for _, domain := range slices.Concat(slices.Collect(h.System.Domains.All()), slices.Collect(h.Network.Domains.All())) {
		for i, name := range domain.Hosts {
			// The times of the names between a domain's first and last are not kept.
			c := &contact{Moment: domain.First, remote: name}
			if i > 0 && i == domain.Count-1 {
				c.Moment = domain.Last
			} else if i > 0 {
				c.remote = domain.Name
			}
			for ; len(name) >= len(domain.Name); _, name, _ = strings.Cut(name, ".") {
				keepEarliest(all.lookups, name, c)
			}
		}
	}
	return all
}

type callback struct {
	hit *facts.Hit
	*contact
	// named is the host in the payload, or empty if the contact was with the client.
	named string
}

// callbacksOf gives each contact to one request: the last before it, of those that name it if there are any.
func callbacksOf(attempts []*facts.Hit, known contacts) (found []*callback) {
	if len(known.connections)+len(known.lookups) == 0 {
		return nil
	}
	slices.SortStableFunc(attempts, func(a, b *facts.Hit) int { return a.At.Compare(b.At) })
	byContact := map[*contact]*callback{}
	for _, hit := range attempts {
		c := known.callbackOf(hit)
		if c == nil {
			continue
		}
		if earlier := byContact[c.contact]; earlier == nil {
			byContact[c.contact] = c
			found = append(found, c)
		} else if c.isLikelierThan(earlier) {
			*earlier = *c
		}
	}
	return found
}

func (c *callback) isLikelierThan(earlier *callback) bool {
	if (c.named == "") != (earlier.named == "") {
		return c.named != ""
	}
	return c.hit.At.After(earlier.hit.At) && !c.hit.At.After(c.At)
}

func (known contacts) callbackOf(hit *facts.Hit) *callback {
	follows := func(c *contact) bool {
		return c != nil && c.source != hit.Client && c.At.Sub(hit.At) >= -callbackEarly && c.At.Sub(hit.At) <= callbackWait
	}
	hosts := hit.Hosts()
	for _, by := range []map[string]*contact{known.connections, known.lookups} {
		for _, host := range hosts {
			if c := by[host]; follows(c) && c.remote != hit.Server {
				return &callback{hit, c, host}
			}
		}
	}
	if c := known.connections[hit.Client]; follows(c) && c.mayAnswer(hit) {
		return &callback{hit, c, ""}
	}
	return nil
}

// mayAnswer passes over an administrator who looks at an attacker, and a flow that a sensor saw from its middle and so backwards.
func (c *contact) mayAnswer(hit *facts.Hit) bool {
	const firstEphemeralPort = 32768
	if c.process != nil {
		return c.process.LoggedIn == "" && (intel.Outside(c.remote) || hit.Family.RunsCode())
	}
	fromServer := hit.Server == "" || hit.Server == c.source
	return fromServer && intel.Outside(c.remote) && c.port < firstEphemeralPort
}

func (c *callback) trace(h *facts.Host, stays *webStays) *Trace {
	hit := c.hit
	title := fmt.Sprintf("A request from %s was followed by %s", clientName(hit.Client, hit.Via), c.contact)
	var t *Trace
	if stay := stays.openAt(hit.Client, hit.At); stay != nil {
		t = newTrace(c.weight(), c.At, "%s", title).as(finding.Control, "T1071.001").during(stay).cite(hit.Mark)
	} else {
		t = loginTrace(stays.open(hit.Client, c.account(h), hit.Moment), c.weight(), "%s", title)
		t.Forced = true
	}
	if hit.Payload != "" {
		t.say("%s holds %s: %s.", requestName(hit), hit.Family, brief(hit.Payload)).ioc(finding.Command, hit.Command)
	} else {
		t.say("%s came from an address that attacked the site. The log does not show its body.", requestName(hit))
	}
	whom := "the client"
	if c.named != "" {
		whom = c.named + ", which the request names,"
	}
	t.say("The first contact with %s came within %s.", whom, facts.Lasting(max(time.Second, c.At.Sub(hit.At))))
	if c.process != nil && c.process.Program != "" {
		t.say("%s made it.", c.process.Program)
	} else if c.source != "" {
		t.say("%s made it.", c.source)
	}
	return t.client(hit.Client, hit.Via).remote(c.named, c.remote).cite(c.Mark)
}

// weight is less where the host only fetched an address, and where nothing but the time ties the two.
func (c *callback) weight() shell.Weight {
	if c.hit.Family.RunsCode() || c.hit.Family == injection.Inclusion && c.named != "" {
		return shell.Grave
	}
	return shell.Odd
}

func (c *callback) account(h *facts.Host) string {
	if c.process == nil {
		return h.WebAccount()
	}
	return cmp.Or(c.process.As, h.WebAccount())
}

func (c *contact) String() string {
	if c.port == 0 {
		return "a lookup of " + c.remote
	}
	return fmt.Sprintf("a connection to %s, port %d", c.remote, c.port)
}
