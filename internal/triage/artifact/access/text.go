package access

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// readText finds the time and the request, and tells the fields around them by their look.
func readText(r *artifact.Record, line string, zone *time.Location) bool {
	timeStart, timeEnd := findTime(r, line, zone)
	if timeEnd == 0 || timeStart == 0 && isError(line) {
		return false
	}
	r.Message = line
	own := beforeNextRecord(line, timeEnd)
	ok := readAroundTime(r, own, timeStart, timeEnd)
	if len(own) < len(line) || hasTornLead(r) {
		r.Extra = append(r.Extra, artifact.Field{Name: tornField, Value: true})
	}
	return ok
}

func readAroundTime(r *artifact.Record, line string, timeStart, timeEnd int) bool {
	start, end := findRequest(line, timeEnd)
	if start < 0 {
		return false
	}
	if start == end && start > timeEnd && line[start-1] != '"' {
		readLead(r, line[:timeStart])
		readInParts(r, line[timeEnd:start], line[start:])
		return r.Status != 0 && strings.HasPrefix(r.URL, "/")
	}
	readRequest(r, scan.Unescape(line[start:end]))
	if start > 0 && line[start-1] == '"' {
		start, end = start-1, min(end+1, len(line))
	}
	readLead(r, line[:min(start, timeStart)])
	switch {
	case timeStart == 0 && start == timeEnd+1 && readEnvoyTail(r, line[end:]):
	case timeEnd < start:
		readBetween(r, line[timeEnd:start])
		readTail(r, line[end:])
		// mod_ssl's request log has a size and no status.
		if len(line)-end == len(" 512") && strings.Contains(line[timeEnd:start], " TLSv") {
			r.Status, r.Received = 0, int64(r.Status)
		}
	case end < timeStart:
		readTail(r, line[end:timeStart]+line[timeEnd:])
	default:
		readTail(r, line[end:])
	}
	return r.Status != 0 || strings.Contains(line[start:end], " HTTP/") || r.Method != "" && r.Source != "" && end == len(line)
}

// findTime tries the usual place first: in brackets, before anything in quotes.
func findTime(r *artifact.Record, line string, zone *time.Location) (start, end int) {
	try := func(i int) bool {
		text := strings.TrimPrefix(line[i:], "[")
		if text == "" || text[0]-'0' > 9 {
			return false
		}
		at, rest, ok := scan.CutTime(text, zone)
		if rest != "" && (rest[0] == ']' || rest[0] == '"') {
			rest = rest[1:]
		}
		if ok {
			r.Time, start, end = at, len(strings.TrimSuffix(line[:i], `"`)), len(line)-len(rest)
		}
		return ok
	}
	if i := strings.IndexByte(line, '['); i >= 0 && strings.IndexByte(line[:i], '"') < 0 && try(i) {
		return start, end
	}
	for i := range len(line) {
		if (i == 0 || startsField(line[i-1]) || line[i] == '[') && try(i) {
			break
		}
	}
	return start, end
}

// badRequest is HAProxy's word for what was not HTTP.
const badRequest = `"<BADREQ>"`

var methods = []string{"GET", "POST", "HEAD", "PUT", "DELETE", "OPTIONS", "CONNECT", "PATCH", "TRACE", "PROPFIND"}

// findRequest returns the bounds of the request inside any quotes, or -1. They are empty for one that is
// logged in parts, without quotes around it.
func findRequest(line string, timeEnd int) (start, end int) {
	usual := strings.HasPrefix(line[timeEnd:], ` "`)
	if start = timeEnd + 2; usual {
		if quote := scan.Quote(line, start); quote >= 0 && statusFollows(line[quote+1:]) && endsInProtocol(line[start:quote]) {
			return start, quote
		} else if methodOf(line[start:]) != "" || quote >= 0 && statusFollows(line[quote+1:]) {
			return start, closingQuote(line, start)
		}
	}
	captured := false
	for i := range len(line) {
		// HAProxy puts the client's headers in braces, before the request.
		switch line[i] {
		case '{':
			captured = captured || i > 0 && line[i-1] == ' '
		case '}', '"':
			captured = false
		}
		if captured || i > 0 && !startsField(line[i-1]) {
			continue
		}
		if strings.HasPrefix(line[i:], badRequest) {
			return i + 1, i + len(badRequest) - 1
		}
		method := methodOf(line[i:])
		target := line[min(i+len(method)+1, len(line)):]
		if method != "" && i > timeEnd && line[i-1] == ' ' && hasScheme(target) {
			return i, i
		}
		if !slices.Contains(methods, method) && (method == "" || i == 0 || line[i-1] != '"' || !strings.HasPrefix(target, "/")) {
			continue
		}
		if i > 0 && line[i-1] == '"' {
			return i, closingQuote(line, i)
		}
		end = len(line) - len(target) + wordLength(target)
		if strings.HasPrefix(line[end:], " HTTP/") {
			end += 1 + wordLength(line[end+1:])
		}
		if strings.Contains(line[i:end], "/") {
			return i, end
		}
	}
	if usual {
		return start, closingQuote(line, start)
	}
	return -1, -1
}

// closingQuote allows for quotes that the server did not escape, and for a line that is cut short.
func closingQuote(line string, start int) int {
	best, bestScore := len(line), -1
	for quote := scan.Quote(line, start); quote >= 0; quote = scan.Quote(line, quote+1) {
		score := 0
		if statusFollows(line[quote+1:]) {
			score += 2
		}
		if endsInProtocol(line[start:quote]) {
			score++
		}
		if score > bestScore {
			best, bestScore = quote, score
		}
	}
	return best
}

func endsInProtocol(request string) bool {
	return len(request) > len(" HTTP/1.1") && request[len(request)-9:len(request)-3] == " HTTP/"
}

func statusFollows(text string) bool {
	return len(text) >= 4 && text[0] == ' ' && statusOf(text[1:4]) != 0 && (len(text) == 4 || text[4] == ' ')
}

func statusOf(field string) int {
	if status := scan.Number(field); len(field) == 3 && status >= 100 {
		return int(status)
	}
	return 0
}

// methodOf returns the word in capitals that a request starts with.
func methodOf(request string) string {
	for i := range min(len(request), 20) {
		if c := request[i]; c == ' ' && i >= 3 {
			return request[:i]
		} else if (c < 'A' || c > 'Z') && (c != '-' && c != '_' || i == 0) {
			break
		}
	}
	return ""
}

// readRequest leaves what is not HTTP, such as the start of a TLS handshake, whole in URL.
func readRequest(r *artifact.Record, request string) {
	if r.Method = methodOf(request); r.Method == "" {
		r.URL = given(request)
		return
	}
	r.URL = request[len(r.Method)+1:]
	if last := strings.LastIndexByte(r.URL, ' '); last >= 0 && strings.HasPrefix(r.URL[last:], " HTTP/") {
		r.URL = r.URL[:last]
	}
}
