package journal

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// maxPretty bounds an entry that is spread over lines.
const maxPretty = 8 << 20

// JSONParser reads journalctl's json, json-pretty, json-seq and json-sse.
var JSONParser = &artifact.Parser{
	Name: "journal_json", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Matches: func(head []byte) bool {
		if !bytes.Contains(head, []byte(`"__REALTIME_TIMESTAMP"`)) {
			return false
		}
		found := false
		return artifact.Mostly(head, func(line string) bool {
			text := withoutFraming(line)
			found = found || text == "{" || hasTime(text)
			return strings.HasPrefix(text, "{") || found
		}) && found
	},
	Parse: parseJSON,
}

func hasTime(object string) (found bool) {
	shipped := false
	scan.Members(object, func(name, _ string) {
		found = found || name == "__REALTIME_TIMESTAMP"
		shipped = shipped || name == "message"
	})
	return found && !shipped
}

// withoutFraming drops what json-seq and json-sse put before an entry, and the indentation of json-pretty.
func withoutFraming(line string) string {
	return strings.TrimLeft(strings.TrimPrefix(line, "data:"), "\x1e \t")
}

type jsonReader struct {
	in      *artifact.Input
	entries *entries
	entry   exported
	// pretty has the lines so far of an entry that started at start.
	pretty []byte
	start  int64
}

func parseJSON(in *artifact.Input) error {
	p := jsonReader{in: in, entries: newEntries(in)}
	defer p.entries.Close()
	err := in.Lines(func(line artifact.Line) bool {
		p.read(line)
		return true
	})
	p.abandon()
	return err
}

func (p *jsonReader) read(line artifact.Line) {
	switch text := strings.TrimRight(withoutFraming(line.Text), " "); {
	case text == "{":
		p.abandon()
		p.pretty, p.start = append(p.pretty, '{'), line.Offset
	case strings.HasPrefix(text, "{"):
		p.abandon()
		p.readObject(strings.TrimSuffix(text, ","), line.Offset, line.End())
	case len(p.pretty) == 0:
		if text != "[" && text != "]" && !isRemark(text) { // jq -s makes an array of them
			p.in.Skip(line.Offset, "a line that is no journal entry")
		}
	case text == "}" || text == "},":
		p.readObject(string(p.pretty)+"}", p.start, line.End())
		p.pretty = p.pretty[:0]
	case len(p.pretty) > maxPretty:
		p.abandon()
	default:
		p.pretty = append(p.pretty, text...)
	}
}

func isRemark(line string) bool {
	return strings.HasPrefix(line, "-- ") && strings.HasSuffix(line, " --")
}

func (p *jsonReader) abandon() {
	if len(p.pretty) > 0 {
		p.in.Skip(p.start, "an entry that is not whole, or is over 8 MiB")
		p.pretty = p.pretty[:0]
	}
}

func (p *jsonReader) readObject(object string, offset, end int64) {
	p.entry = exported{fields: p.entry.fields[:0], offset: offset, end: end}
	whole := scan.Members(object, func(name, value string) {
		if name == "MESSAGE" && value == "null" {
			p.in.Skip(offset, "a long message that journalctl left out; export with --all")
		}
		p.addValues(name, value)
	})
	if !whole {
		p.in.Skip(offset, "an entry that is not whole")
		return
	}
	p.entries.put(p.in, &p.entry)
}

// addValues takes text, an array of bytes, or an array of either for a field that an entry has several times.
func (p *jsonReader) addValues(name, value string) {
	if raw, ok := bytesOf(value); ok {
		p.entry.add(name, raw)
		return
	}
	for item := range scan.Items(value) {
		text, ok := bytesOf(item)
		if !ok {
			text = scan.Text(item)
		}
		p.entry.add(name, text)
	}
}

func bytesOf(value string) (text string, ok bool) {
	if !strings.HasPrefix(value, "[") {
		return "", false
	}
	var raw []byte
	for item := range scan.Items(value) {
		b, err := strconv.ParseUint(item, 10, 8)
		if err != nil {
			return "", false
		}
		raw = append(raw, byte(b))
	}
	return string(raw), true
}
