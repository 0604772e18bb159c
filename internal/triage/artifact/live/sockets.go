package live

import (
	"net/netip"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// newSocket is nil unless both ends are in numbers. Collectors also list sockets by names, which cannot be matched with these.
func newSocket(line artifact.Line, protocol, state, local, peer string) *artifact.Record {
	r := newRecord(line, artifact.SocketOpen)
	r.Method = protocol
	if protocol == "packet" || protocol == "raw" {
		return r
	}
	var localOK, peerOK bool
	r.Source, r.SourcePort, localOK = cutEndpoint(local)
	r.Destination, r.DestinationPort, peerOK = cutEndpoint(peer)
	if !localOK || !peerOK {
		return nil
	}
	if r.DestinationPort == 0 {
		r.Destination = ""
	}
	addField(r, artifact.StateField, SocketState(protocol, state, r.DestinationPort != 0))
	return r
}

// SocketState puts the words of the tools into ours. A UDP socket listens unless it has a peer.
func SocketState(protocol, word string, hasPeer bool) string {
	switch {
	case word == "LISTEN" || protocol == "udp" && !hasPeer:
		return artifact.Listening
	case strings.HasPrefix(word, "ESTAB") || protocol == "udp":
		return artifact.Established
	}
	return strings.ToLower(strings.ReplaceAll(word, "-", "_"))
}

// cutEndpoint reads 10.0.0.1:22, [::1]:22, :::22, *:* or 127.0.0.53%lo:53.
func cutEndpoint(text string) (address string, port int, ok bool) {
	colon := strings.LastIndexByte(text, ':')
	if colon < 0 {
		return "", 0, false
	}
	host, _, _ := strings.Cut(text[:colon], "%")
	port = number(text[colon+1:])
	if port == 0 && text[colon+1:] != "*" && text[colon+1:] != "0" {
		return "", 0, false
	}
	if host == "*" {
		return "0.0.0.0", port, true
	}
	parsed, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return parsed.Unmap().String(), port, err == nil
}

// protocolOf is empty for the sockets that do not reach a network.
func protocolOf(word string) string {
	switch word = strings.TrimSuffix(strings.ToLower(word), "6"); word {
	case "tcp", "udp", "raw":
		return word
	case "mptcp":
		return "tcp"
	case "p_raw", "p_dgr", "pack":
		return "packet"
	}
	return ""
}

// emitSocket hands over a line that could not be read as a socket too, so that its text can be searched.
func emitSocket(in *artifact.Input, line artifact.Line, r *artifact.Record) bool {
	if r == nil {
		r = newRecord(line, "")
	}
	return in.Emit(r)
}
