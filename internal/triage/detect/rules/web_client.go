package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxClaims keeps a client that forges a new address for each request from filling a finding.
const maxClaims = 4

// client lists a request's source and, if a header claims an address, that one and the peer too.
func (t *Trace) client(source string, via facts.Forwarding) *Trace {
	isNew := via.Claimed != "" && !slices.Contains(t.Claims, via)
	switch {
	case !isNew:
	case len(t.Claims) < maxClaims:
		t.Claims = append(t.Claims, via)
		t.sayClaim(via)
	case source == via.Claimed:
		return t
	default:
		return t.remote(source)
	}
	if via.FromOutside() {
		t.remote(via.Peer)
	}
	return t.remote(source).ioc(finding.Address, via.Claimed)
}

func (t *Trace) sayClaim(via facts.Forwarding) {
	const forgeable = "A forwarding header, which can be forged, claims that the client was %s."
	if via.Peer == "" {
		t.say(forgeable+" The log does not give the address that really connected.", via.Claimed)
	} else {
		t.say(forgeable+" The address that really connected was %s, which may be a proxy.", via.Claimed, via.Peer)
	}
}

// clientName is a request's source as a title gives it.
func clientName(source string, via facts.Forwarding) string {
	if source == via.Claimed && source != "" {
		return source + " (by a forwarding header)"
	}
	return source
}

// Hearsay reports whether an address is in the trace only on the word of a peer on the internet.
func (t *Trace) Hearsay(address string) bool {
	return slices.ContainsFunc(t.Claims, func(via facts.Forwarding) bool { return via.Claimed == address && via.FromOutside() })
}
