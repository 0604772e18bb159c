package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var webCallback = &Rule{
	Name: "web_callback", Agent: "network", Stage: finding.Access, Technique: "T1190",
	Looks: "An attack in a request, soon followed by the host's first connection to, or lookup of, the client or a host named in the payload",
	Find: func(h *facts.Host) []*Trace {
		attempts := slices.Concat(h.Web.Attempts, h.Network.Web.Attempts)
		if len(attempts) == 0 {
			return nil
		}
		stays := newWebStays(h)
		return collect(callbacksOf(attempts, contactsOf(h)), func(c *callback) *Trace { return c.trace(h, stays) })
	},
}

// A callback follows its request within callbackWait. A request is logged when it ends, and clocks differ a little.
const (
	callbackWait  = 2 * time.Minute
	callbackEarly = 5 * time.Second
)

type callback struct {
	hit *facts.Hit
	*contact
	// named is the host in the payload, or empty if the contact was with the client.
	named  string
	weight shell.Weight
}

// callbacksOf gives each contact to one request: the last before it, of those that name it if there are any.
func callbacksOf(attempts []*facts.Hit, known *contacts) (found []*callback) {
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
	if c.weight != earlier.weight {
		return c.weight > earlier.weight
	}
	return c.hit.At.After(earlier.hit.At) && !c.hit.At.After(c.At)
}

func (known *contacts) callbackOf(hit *facts.Hit) *callback {
	hosts := hit.Hosts()
	named := slices.DeleteFunc(slices.Clone(hosts), intel.IsPublicService)
	for _, host := range named {
		for c := range known.connectionsAfter(hit, host) {
			if c.remote != hit.Server && c.fitsPayload(hit, host) {
				return &callback{hit, c, host, c.weightAsNamed(hit)}
			}
		}
	}
	for _, host := range named {
		if c := known.lookupAfter(hit, host); c != nil && (c.remote == host || fillsInName(hit, host)) {
			return &callback{hit, c, host, c.weightAsLookup(hit, host)}
		}
	}
	for c := range known.connectionsAfter(hit, hit.Client) {
		if c.mayAnswer(hit) {
			return &callback{hit, c, "", c.weightAsAnswer(hit, len(hosts) > 0)}
		}
	}
	return nil
}

func graveIf(isGrave bool) shell.Weight {
	if isGrave {
		return shell.Grave
	}
	return shell.Odd
}

// runsWhatItNames is false where the host would only fetch an address.
func runsWhatItNames(hit *facts.Hit) bool {
	return hit.Family.RunsCode() || hit.Family == injection.Inclusion
}

// reachedNoPage leaves out JNDI, which works when it is logged.
func reachedNoPage(hit *facts.Hit) bool {
	return (hit.Status == 404 || hit.Status == 403) && hit.Family != injection.JNDI
}

func (c *contact) weightAsNamed(hit *facts.Hit) shell.Weight {
	if c.process != nil {
		return graveIf(runsWhatItNames(hit) && c.maker >= application)
	}
	// JNDI is passed on to the machines behind the server. Otherwise another machine is likely an analyst's.
	return graveIf(runsWhatItNames(hit) && (c.isFromServer(hit) || hit.Family == injection.JNDI))
}

// weightAsLookup allows for programs that resolve the names in a log. They come later, and fill nothing in.
func (c *contact) weightAsLookup(hit *facts.Hit, host string) shell.Weight {
	const atOnce = 10 * time.Second
	isFilledIn := strings.HasSuffix(c.remote, "."+host)
	isPrompt := c.At.Sub(hit.At) <= atOnce && !reachedNoPage(hit)
	return graveIf(runsWhatItNames(hit) && (isFilledIn || isPrompt))
}

// weightAsAnswer asks of a flow that the payload could have caused it. A host that it names may be the client's.
func (c *contact) weightAsAnswer(hit *facts.Hit, namesHost bool) shell.Weight {
	mayCallOut := c.process != nil || namesHost || hit.Family == injection.Deserialisation
	return graveIf(hit.Family.RunsCode() && mayCallOut)
}

func (c *contact) isFromServer(hit *facts.Hit) bool {
	return hit.Server == "" || hit.Server == c.source
}

// mayAnswer reports whether a connection to the client may be the request's doing.
func (c *contact) mayAnswer(hit *facts.Hit) bool {
	const firstEphemeralPort = 32768
	switch {
	case slices.Contains(housekeepingPorts, c.port):
		return false
	case c.process != nil:
		return c.maker == webService && (intel.Outside(c.remote) || hit.Family.RunsCode())
	}
	// A sensor that saw a flow from its middle has it backwards.
	isBackwards := c.port >= firstEphemeralPort
	return c.isFromServer(hit) && intel.Outside(c.remote) && !isBackwards && !reachedNoPage(hit)
}

// housekeepingPorts are what a host uses towards strangers of its own accord: mail, whois, DNS, ident, time and NetBIOS names.
var housekeepingPorts = []int{25, 465, 587, 43, 53, 113, 123, 137}

// usualPorts has those of each scheme or tool, for a payload that gives none.
var usualPorts = map[string][]int{
	"http": {80, 443}, "https": {443}, "curl": {80, 443}, "wget": {80, 443}, "ftp": {21}, "ftpget": {21}, "tftp": {69}, "ssh": {22}, "scp": {22},
	"telnet": {23}, "gopher": {70}, "ldap": {389}, "ldaps": {636}, "rmi": {1099}, "iiop": {900}, "smb": {445}, "dns": {53}, "nslookup": {53}, "dig": {53},
}

func payloadText(hit *facts.Hit) string {
	return strings.ToLower(hit.Payload + " " + hit.Command + " " + shell.Decoded(hit.Command))
}

// fitsPayload reports whether the payload gives or implies the connection's port, or names the program that made it.
func (c *contact) fitsPayload(hit *facts.Hit, host string) bool {
	before, after, isSpelt := strings.Cut(payloadText(hit), host)
	if !isSpelt {
		return !slices.Contains(housekeepingPorts, c.port)
	}
	words := strings.FieldsFunc(before+" "+after, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	port := strconv.Itoa(c.port)
	return slices.ContainsFunc(words, func(word string) bool {
		return word == port || slices.Contains(usualPorts[word], c.port) || c.process != nil && word == c.process.Name()
	})
}

// fillsInName reports whether the payload puts something before a host's name, as in $(whoami).example.com.
func fillsInName(hit *facts.Hit, host string) bool {
	return strings.Contains(payloadText(hit), "."+host)
}

func (c *callback) trace(h *facts.Host, stays *webStays) *Trace {
	hit := c.hit
	title := fmt.Sprintf("A request from %s was followed by %s", clientName(hit.Client, hit.Via), c.contact)
	var t *Trace
	if stay := stays.openAt(hit.Client, hit.At); stay != nil {
		t = newTrace(c.weight, c.At, "%s", title).as(finding.Control, "T1071.001").during(stay).cite(hit.Mark)
	} else {
		t = loginTrace(stays.open(hit.Client, c.account(h), hit.Moment), c.weight, "%s", title)
		t.Forced = true
	}
	t.About(c.remote, c.port)
	if hit.Payload != "" {
		t.say("%s contains %s: %s.", requestName(hit), hit.Family, brief(hit.Payload)).ioc(finding.Command, hit.Command)
	} else {
		t.say("%s came from an address that attacked the site. The log does not show its body.", requestName(hit))
	}
	whom := "the client"
	if c.named != "" {
		whom = c.named + ", which the request names,"
	}
	t.say("The host first contacted %s within %s of the request.", whom, facts.Lasting(max(time.Second, c.At.Sub(hit.At))))
	if c.process != nil && c.process.Program != "" {
		t.say("The contact was made by %s.", c.process.Program)
	} else if c.source != "" {
		t.say("The contact was made by %s.", c.source)
	}
	return t.client(hit.Client, hit.Via).remote(c.named, c.remote).cite(c.Mark)
}

func (c *callback) account(h *facts.Host) string {
	if c.process == nil || c.maker < application {
		return h.WebAccount()
	}
	return cmp.Or(c.process.As, h.WebAccount())
}
