package access

import (
	"net/netip"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// address takes the port and brackets off an IP address. It is empty for anything else.
func address(text string) (host string, port int) {
	if text == "" || text[0]-'0' > 9 && text[0] != '[' && strings.Count(text, ":") < 2 {
		return "", 0
	}
	host, port = splitPort(text)
	parsed, err := netip.ParseAddr(host)
	if err != nil {
		return "", 0
	} else if parsed.Is4In6() {
		host = parsed.Unmap().String()
	}
	return host, port
}

func splitPort(text string) (host string, port int) {
	host, digits, _ := strings.Cut(text, ":")
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		host, digits, _ = strings.Cut(inner, "]")
		digits = strings.TrimPrefix(digits, ":")
	}
	if digits == "" {
		return host, 0
	} else if number := scan.Number(digits); number >= 0 && number < 1<<16 {
		return host, int(number)
	}
	return text, 0
}

func isInternal(host string) bool {
	parsed, err := netip.ParseAddr(host)
	return err != nil || parsed.IsPrivate() || !parsed.IsGlobalUnicast()
}

// The fields of a request that came with a forwarding header.
const (
	// ClaimedField is the client's address by that header. It may be the Source too.
	ClaimedField = "claimed_client"
	// ProxyField is the peer, when the Source is not.
	ProxyField = "proxy"
	hopsField  = "forwarded_for"
)

// forward reads an X-Forwarded-For list. A client can write what it likes there, so only the last outside
// address counts, which a proxy would have seen. It is the Source only if the peer is an internal proxy.
func forward(r *artifact.Record, list string) {
	addExtra(r, hopsField, list)
	client := lastOutside(list)
	if client == "" || client == r.Source {
		return
	}
	addExtra(r, ClaimedField, client)
	if isInternal(r.Source) && !isName(r.Source) {
		addExtra(r, ProxyField, r.Source)
		r.Source, r.SourcePort = client, 0
	}
}

// isName reports whether a peer was logged by a name in the DNS, which may be anywhere.
func isName(peer string) bool {
	host, _ := address(peer)
	return host == "" && strings.Contains(peer, ".")
}

// lastOutside is the first address of a list whose addresses are all internal.
func lastOutside(list string) (client string) {
	for hop := range strings.SplitSeq(list, ",") {
		if host, _ := address(strings.TrimSpace(hop)); host != "" && (client == "" || !isInternal(host)) {
			client = host
		}
	}
	return client
}

// readLeadingHeader is for a line that starts with the header in place of the peer. Its first outside
// address is the client, by the word of the last.
func readLeadingHeader(r *artifact.Record, list string) {
	addExtra(r, hopsField, list)
	for hop := range strings.SplitSeq(list, ",") {
		if host, _ := address(strings.TrimSpace(hop)); isInternal(r.Source) && !isInternal(host) {
			r.Source, r.SourcePort = host, 0
		}
	}
	addExtra(r, ClaimedField, r.Source)
	if last := lastOutside(list); last != r.Source {
		addExtra(r, ProxyField, last)
	}
}
