package access

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// hasScheme reports whether a method is followed by a scheme, and not yet by its target.
func hasScheme(text string) bool {
	return strings.HasPrefix(text, "http ") || strings.HasPrefix(text, "https ")
}

// readInParts reads a request that is logged as method, scheme, site and target, with labelled values
// after it, as by Nginx Proxy Manager. Before it, the last status is the one that the client got.
func readInParts(r *artifact.Record, before, request string) {
	for field := range strings.FieldsSeq(before) {
		if status := statusOf(field); status != 0 {
			r.Status = status
		}
	}
	var parts [4]string
	rest := request
	for i := range parts {
		parts[i], rest, _ = cutField(rest)
	}
	r.Method, r.Name, r.URL = parts[0], given(parts[2]), given(scan.Unescape(parts[3]))
	var headers []string
	for field, rest, quoted := cutField(rest); field != ""; field, rest, quoted = cutField(rest) {
		value, _, _ := cutField(rest)
		value = strings.TrimSuffix(value, "]")
		switch {
		case quoted:
			headers = append(headers, given(scan.Unescape(field)))
		case field == "[Client" && r.Source == "":
			r.Source, r.SourcePort = address(value)
		case field == "[Length" && headers == nil:
			r.Received = int64(count(value))
		}
	}
	headers = append(headers, "", "", "")
	r.Agent, r.Referrer = headers[0], headers[1]
	forward(r, headers[2])
}

// envoyTail matches the status, flags and any details; bytes in and out; and two durations.
var envoyTail = regexp.MustCompile(`^ (\d{1,3}) [A-Z,-]+(?: \S+ \S+ "[^"]*")? (\d+) (\d+) \d+ (?:\d+|-)( ".*)`)

// readEnvoyTail reads what follows the request in Envoy's default layout, which names the client only by
// its forwarding header, and in Istio's, which adds the peer.
func readEnvoyTail(r *artifact.Record, tail string) bool {
	groups := envoyTail.FindStringSubmatch(tail)
	if groups == nil {
		return false
	}
	r.Status, r.Sent, r.Received = statusOf(groups[1]), int64(count(groups[2])), int64(count(groups[3]))
	const hops, agent, site, upstream = 0, 1, 3, 4
	var fields [upstream + 1]string
	rest := groups[4]
	for i := range fields {
		fields[i], rest, _ = cutField(rest)
		fields[i] = given(fields[i])
	}
	r.Agent = fields[agent]
	r.Name, r.DestinationPort = splitPort(fields[site])
	// The cluster, our own addresses towards the upstream and the peer, and then the peer.
	if words := strings.Fields(rest); len(words) > 3 {
		r.Source, r.SourcePort = address(words[3])
	}
	forward(r, fields[hops])
	return true
}
