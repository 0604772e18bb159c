package facts

import (
	"net/netip"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// Forwarding is what a request's header says of its client. It is zero if there was no such header.
type Forwarding struct {
	// Claimed is the address in the header. Peer sent the request, and is empty if the log leaves it out.
	Claimed, Peer string
}

func forwardingOf(r *artifact.Record) Forwarding {
	claimed, _ := r.Field(access.ClaimedField).(string)
	if claimed == "" {
		return Forwarding{}
	}
	peer := r.Source
	if claimed == r.Source {
		peer, _ = r.Field(access.ProxyField).(string)
	}
	return Forwarding{Claimed: strings.Clone(claimed), Peer: strings.Clone(peer)}
}

// FromOutside reports whether the header came from a peer that is not on the site's own network.
func (f Forwarding) FromOutside() bool {
	if _, err := netip.ParseAddr(f.Peer); err != nil {
		return strings.Contains(f.Peer, ".")
	}
	return intel.Outside(f.Peer)
}
