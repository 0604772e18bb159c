package access

import (
	"cmp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

func separates(c byte) bool   { return c == ' ' || c == '\t' || c == '|' }
func startsField(c byte) bool { return separates(c) || c == '"' || c == '=' }

func wordLength(text string) (n int) {
	for n < len(text) && !separates(text[n]) {
		n++
	}
	return n
}

// cutField returns the next word or quoted text, without any "label=". It is a dash if it has no
// value, and empty only at the end of the text.
func cutField(text string) (field, rest string, quoted bool) {
	for text != "" && separates(text[0]) {
		text = text[1:]
	}
	end := 0
	for ; end < len(text) && text[0] != '"' && !separates(text[end]); end++ {
		if text[end] == '=' && end+1 < len(text) && !separates(text[end+1]) {
			text, end = text[end+1:], -1
		}
	}
	if text == "" || text[0] != '"' {
		return text[:end], text[end:], false
	}
	end = scan.Quote(text, 1)
	for end >= 0 && end+1 < len(text) && !separates(text[end+1]) {
		end = scan.Quote(text, end+1)
	}
	if field = text[1:]; end >= 0 {
		field, rest = text[1:end], text[end+1:]
	}
	if field == "" {
		field = "-"
	}
	return field, rest, true
}

// readLead reads what comes first: perhaps the site, the client or a list of proxies, identity and user.
func readLead(r *artifact.Record, lead string) {
	if client, usual := strings.CutSuffix(lead, " - - "); usual && isIPv4(client) {
		r.Source = client
		return
	}
	lead = strings.TrimSpace(lead)
	var firstName, lastName, hops string
	named, peerFirst := 0, false
	for field, rest, _ := cutField(lead); field != ""; field, rest, _ = cutField(rest) {
		if field == "-" && (r.Source != "" || named > 0 && !strings.Contains(strings.TrimLeft(rest, " "), " ")) {
			if r.User = given(strings.TrimSpace(rest)); strings.HasPrefix(r.User, "- ") {
				r.User = given(r.User[2:])
			}
			break
		}
		host, port := address(strings.Trim(field, "(),"))
		first, _, listed := strings.Cut(field, ",")
		if host == "" && listed {
			host, _ = address(first)
		}
		switch {
		case host == "":
			if named < 2 && r.Source == "" && field != "-" {
				firstName, lastName, named = cmp.Or(firstName, field), field, named+1
			}
		case r.SourcePort != 0 && port == 0 && named == 0: // a site that is known by its address
			r.Name, r.DestinationPort, r.Source, r.SourcePort = r.Source, r.SourcePort, host, 0
		case r.Source == "":
			r.Source, r.SourcePort, peerFirst = host, port, !strings.Contains(field, ",")
			if listed {
				hops = strings.Trim(field, "(),")
			}
		case len(hops) < maxHops:
			if hops != "" {
				hops += ", "
			} else if !peerFirst {
				hops = r.Source + ", "
			}
			hops += strings.Trim(field, "(),")
		}
	}
	if peerFirst {
		forward(r, hops)
	} else if hops != "" {
		readLeadingHeader(r, hops)
	}
	if r.Source == "" && (strings.Contains(lastName, ".") || lastName == "localhost") {
		r.Source, named = lastName, named-1
	}
	if named == 1 && r.Source != "" {
		r.Name, r.DestinationPort = splitPort(firstName)
	}
}

// isIPv4 goes by the look of a text alone, which is enough for a whole lead.
func isIPv4(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 && text[i] != '.' {
			return false
		}
	}
	return len(text) >= len("0.0.0.0")
}

// maxHops bounds, in bytes, the list of proxies that is kept.
const maxHops = 1 << 10

// readBetween reads the fields that custom layouts and load balancers put between the time and the request.
// The size is the last of the numbers that follow the status.
func readBetween(r *artifact.Record, between string) {
	afterStatus := false
	for field, rest, _ := cutField(between); field != "" && field[0] != '{'; field, rest, _ = cutField(rest) {
		switch size := scan.Number(field); {
		case r.Status == 0:
			r.Status = statusOf(field)
			afterStatus = r.Status != 0
		case afterStatus && size >= 0:
			r.Received = size
		case field != "-":
			afterStatus = false
		}
		if r.Source == "" {
			r.Source, r.SourcePort = address(field)
		}
	}
}

// readCombinedTail is a short cut for the usual tail, which has all its fields and nothing escaped.
func readCombinedTail(r *artifact.Record, tail string) bool {
	if r.Status != 0 || !statusFollows(tail) || !strings.HasSuffix(tail, `"`) || strings.IndexByte(tail, '\\') >= 0 {
		return false
	}
	digits, rest, _ := strings.Cut(tail[len(" 200 "):], " ")
	size := scan.Number(digits)
	referrer, rest, _ := strings.Cut(strings.TrimPrefix(rest, `"`), `"`)
	agent, opens := strings.CutPrefix(rest, ` "`)
	if size < 0 || !opens {
		return false
	}
	referrerIsQuoted := tail[len(" 200 ")+len(digits)+1] == '"'
	agentEndsLine := agent != "" && strings.IndexByte(agent, '"') == len(agent)-1
	if !referrerIsQuoted || !agentEndsLine {
		return false
	}
	r.Status, r.Received, r.Referrer, r.Agent = statusOf(tail[1:4]), size, given(referrer), given(agent[:len(agent)-1])
	return true
}

// readTail reads status, size, referrer, agent and forwarded addresses, each if it is there.
func readTail(r *artifact.Record, tail string) {
	if readCombinedTail(r, tail) {
		return
	}
	sized, texts := r.Received != 0, 0
	for field, rest, quoted := cutField(tail); field != ""; field, rest, quoted = cutField(rest) {
		number := scan.Number(field)
		switch {
		case r.Status == 0 && statusOf(field) != 0:
			r.Status = int(number)
		case !sized && (number >= 0 || field == "-" && !quoted):
			r.Received, sized = max(number, 0), true
		case quoted && texts == 0 && (field == "-" || strings.HasPrefix(field, "http") || strings.HasPrefix(rest, ` "`)):
			r.Referrer, texts = given(scan.Unescape(field)), 1
		case quoted && texts < 2:
			r.Agent, texts = given(scan.Unescape(field)), 2
		case r.Source == "" && !quoted:
			r.Source, r.SourcePort = address(field)
		case quoted && texts == 2 && field != "-":
			last := strings.TrimSpace(field[strings.LastIndexByte(field, ',')+1:])
			if host, port := address(last); host != "" && port == 0 {
				forward(r, field)
				texts++
			} else if strings.ContainsAny(field, "${<") { // attacks come in this header too
				addExtra(r, hopsField, scan.Unescape(field))
				texts++
			}
		}
	}
}
