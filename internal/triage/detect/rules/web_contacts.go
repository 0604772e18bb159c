package rules

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
)

// contact is a connection to another machine, or a lookup of its name.
type contact struct {
	facts.Moment
	remote string
	// port is 0 for a lookup. A record has either a source, or a process and its maker.
	port    int
	source  string
	process *facts.Process
	maker   maker
}

func (c *contact) String() string {
	if c.port == 0 {
		return "a lookup of " + c.remote
	}
	return fmt.Sprintf("a connection to %s, port %d", c.remote, c.port)
}

// maker says how likely it is that a process served a web request.
type maker int

const (
	// bystander is a person's command or a job.
	bystander maker = iota
	// otherProgram is not known to serve anything.
	otherProgram
	// application is a service in a language that sites are written in. So are many of root's daemons.
	application
	// webService is a web server, or an application with an account or a container of its own.
	webService
)

var siteRuntime = regexp.MustCompile(`^(java|node(js)?|deno|bun|dotnet|(python|ruby|php|perl)[\d.]*)$`)

func makerOf(h *facts.Host, p *facts.Process) maker {
	inRuntime := false
	for ancestor := range p.Lineage() {
		inRuntime = inRuntime || siteRuntime.MatchString(ancestor.Name())
	}
	actor := h.ActorOf(p)
	switch service := actor.Launcher; {
	case service == nil && (inRuntime || actor.Login == nil && p.LoggedIn == ""):
		return otherProgram // a server may have been started by hand
	case service == nil || service.Kind == facts.ViaJob:
		return bystander
	case service.Web, inRuntime && (service.Exposed || service.Account != "root"):
		return webService
	case inRuntime || service.Exposed:
		return application
	}
	return otherProgram
}

// contacts are by address or name. A lookup is also one of the names above it.
type contacts struct {
	// firstConnected counts everyone's connections, since a payload may well name a site that the host uses anyway.
	firstConnected map[string]time.Time
	// connections leaves out bystanders', and is in time order.
	connections map[string][]*contact
	// lookups has the first of each name.
	lookups map[string]*contact
}

func contactsOf(h *facts.Host) *contacts {
	known := &contacts{map[string]time.Time{}, map[string][]*contact{}, map[string]*contact{}}
	for _, c := range h.System.Connections {
		known.addConnection(h, &contact{Moment: c.Moment, remote: c.Destination, port: c.Port, process: c.Process, maker: makerOf(h, c.Process)})
	}
	for pair := range h.Network.Pairs.All() {
		if !strings.HasPrefix(pair.Transport, "icmp") {
			known.addConnection(h, &contact{Moment: pair.First, remote: pair.Destination, port: pair.Port, source: pair.Source})
		}
	}
	for _, list := range known.connections {
		slices.SortStableFunc(list, func(a, b *contact) int { return a.At.Compare(b.At) })
	}
	for _, domain := range slices.Concat(slices.Collect(h.System.Domains.All()), slices.Collect(h.Network.Domains.All())) {
		known.addLookups(domain)
	}
	return known
}

func (known *contacts) addConnection(h *facts.Host, c *contact) {
	const ident = 113
	for _, key := range []string{c.remote, h.Network.Names[c.remote]} {
		if key == "" || c.port == 0 || c.port == ident {
			continue
		}
		if first, isKnown := known.firstConnected[key]; !isKnown || c.At.Before(first) {
			known.firstConnected[key] = c.At
		}
		if c.process == nil || c.maker != bystander {
			known.connections[key] = append(known.connections[key], c)
		}
	}
}

func (known *contacts) addLookups(domain *facts.Domain) {
	for i, name := range domain.Hosts {
		// The times of the names between a domain's first and last are not kept.
		c := &contact{Moment: domain.First, remote: name}
		if i > 0 && i == domain.Count-1 {
			c.Moment = domain.Last
		} else if i > 0 {
			c.remote = domain.Name
		}
		for ; len(name) >= len(domain.Name); _, name, _ = strings.Cut(name, ".") {
			if first := known.lookups[name]; first == nil || c.At.Before(first.At) {
				known.lookups[name] = c
			}
		}
	}
}

func (known *contacts) wasInUse(hit *facts.Hit, host string) bool {
	first, isKnown := known.firstConnected[host]
	return isKnown && first.Sub(hit.At) < -callbackEarly
}

func (c *contact) follows(hit *facts.Hit) bool {
	return c.At.Sub(hit.At) >= -callbackEarly && c.At.Sub(hit.At) <= callbackWait
}

// connectionsAfter yields those soon after a request, to a host that was not in use.
func (known *contacts) connectionsAfter(hit *facts.Hit, host string) iter.Seq[*contact] {
	const mostTried = 16 // more is a scan of its ports
	return func(yield func(*contact) bool) {
		if known.wasInUse(hit, host) {
			return
		}
		list := known.connections[host]
		for _, c := range list[:min(len(list), mostTried)] {
			if c.follows(hit) && c.source != hit.Client && !yield(c) {
				return
			}
		}
	}
}

// lookupAfter gives the first lookup of a host that was not in use, if it came soon after a request.
func (known *contacts) lookupAfter(hit *facts.Hit, host string) *contact {
	if c := known.lookups[host]; c != nil && c.follows(hit) && !known.wasInUse(hit, host) {
		return c
	}
	return nil
}
