package timeline

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/report/internal/sheet"
)

var columns = []string{"datetime", "timestamp", "timestamp_desc", "message", "parser", "host", "path", "offset", "length"}

// encoder builds one line at a time. Each JSON member is written with a comma after it.
type encoder struct {
	format      Format
	showSecrets bool
	out         []byte
	// schema is nil for CSV, whose fields are all in one cell.
	schema *schema
	// names are by what the evidence calls them. Those in taken are on this line.
	names  map[string]*fieldName
	taken  map[string]bool
	member []byte
	// originText is the last line's parser, host and path, which seldom change.
	origin     [3]string
	originText []byte
}

// dated reports whether RFC 3339 can spell a time.
func dated(at time.Time) bool {
	const year1, year10000 = -62135596800, 253402300800
	return at.Unix() > year1 && at.Unix() < year10000
}

// line is valid until the next call.
func (e *encoder) line(host string, r *artifact.Record) (time.Time, []byte) {
	at, meaning := r.Time.UTC(), cmp.Or(r.TimeIs, "Recorded")
	if !dated(at) {
		at, meaning = time.Unix(0, 0).UTC(), "Not a time"
	}
	if e.out = e.out[:0]; e.format == CSV {
		e.out = append(at.AppendFormat(e.out, time.RFC3339Nano), ',')
	} else {
		e.out = append(e.out, '{')
		e.datetime(at)
	}
	e.column("timestamp").integer(at.UnixMicro())
	e.textColumn("timestamp_desc", meaning)
	e.textColumn("message", r.Message)
	if origin, start := [3]string{r.Parser, cmp.Or(r.Host, host), r.File.Path}, len(e.out); origin == e.origin && e.originText != nil {
		e.out = append(e.out, e.originText...)
	} else {
		e.textColumn("parser", origin[0])
		e.textColumn("host", origin[1])
		e.textColumn("path", origin[2])
		e.origin, e.originText = origin, append(e.originText[:0], e.out[start:]...)
	}
	e.column("offset").integer(r.Offset)
	e.column("length").integer(r.Length)
	start := len(e.out)
	e.fields(r)
	if e.format == CSV {
		e.out = sheet.AppendCell(e.out[:start], "{"+string(e.out[start:max(start, len(e.out)-1)])+"}")
	} else {
		e.end('}')
	}
	e.out = append(e.out, '\n')
	return at, e.out
}

func (e *encoder) column(name string) *encoder {
	if e.format == CSV {
		return e
	}
	return e.key(name)
}

func (e *encoder) textColumn(name, s string) {
	if e.format == CSV {
		e.out = append(sheet.AppendCell(e.out, e.masked(s, scan(s))), ',')
	} else {
		e.key(name).text(s)
	}
}

func (e *encoder) fields(r *artifact.Record) {
	e.optionalText("action", string(r.Action))
	if r.Count > 1 {
		e.key("count").integer(int64(r.Count))
	}
	e.optionalText("program", r.Program)
	e.optionalInteger("pid", int64(r.PID))
	e.optionalText("user", r.User)
	e.optionalText("as_user", r.As)
	if r.UnknownUser {
		e.key("unknown_user").value(true)
	}
	e.optionalText("terminal", r.Terminal)
	e.optionalText("command", r.Command)
	e.optionalText("source_ip", r.Source)
	e.optionalInteger("source_port", int64(r.SourcePort))
	e.optionalText("destination_ip", r.Destination)
	e.optionalInteger("destination_port", int64(r.DestinationPort))
	e.optionalText("method", r.Method)
	e.optionalText("name", r.Name)
	e.optionalText("url", r.URL)
	e.optionalText("referrer", r.Referrer)
	e.optionalText("user_agent", r.Agent)
	e.optionalInteger("status", int64(r.Status))
	e.optionalInteger("bytes_sent", r.Sent)
	e.optionalInteger("bytes_received", r.Received)
	if len(r.Extra) > 0 {
		e.extra(r.Extra)
	}
	if len(r.Within) > 0 {
		e.within(r.Within)
	}
}

// extra renames a field whose name is in use, so that no value is lost.
func (e *encoder) extra(fields []artifact.Field) {
	const worthClearing = 64
	if e.taken == nil || len(e.taken) > worthClearing {
		e.taken = map[string]bool{}
	}
	clear(e.taken)
	var overflow []string
	for i, field := range fields {
		if field.Value == nil || field.Value == "" {
			continue
		}
		if field.Name == "password" && !e.showSecrets {
			field.Value = finding.Masked
		}
		name := e.nameOf(field.Name)
		for name != nil && e.taken[name.name] {
			name = e.nameOf(name.name + "_" + strconv.Itoa(i+1))
		}
		if name == nil {
			overflow = append(overflow, fmt.Sprint(field.Name, "=", field.Value))
			continue
		}
		e.taken[name.name] = true
		e.named(name, field.Value)
	}
	e.optionalText(overflowField, strings.Join(overflow, "\n"))
}

// nameOf is nil for a new name once there are too many.
func (e *encoder) nameOf(given string) *fieldName {
	name := e.names[given]
	if name == nil && len(e.names) < maxNames {
		if e.names == nil {
			e.names = map[string]*fieldName{}
		}
		name = newFieldName(given)
		e.names[strings.Clone(given)] = name
	}
	return name
}

// named writes a field. One whose kind is not fixed may yet be renamed, when the timeline is written.
func (e *encoder) named(name *fieldName, value any) {
	start := len(e.out)
	e.out = append(append(e.out, name.key...), ':')
	valueStart := len(e.out)
	e.value(value)
	written := e.out[valueStart : len(e.out)-1]
	switch has := kindOf(written); {
	case name.fixed != 0 && has != name.fixed:
		e.member = appendMember(e.member[:0], name.key, written, name.fixed)
		e.out = append(append(e.out[:start], e.member...), ',')
	case name.fixed == 0 && name.noted&has == 0 && e.schema != nil:
		name.noted |= has
		e.schema.note(name.name, has)
	}
}

func (e *encoder) within(records []*artifact.Record) {
	e.key("within")
	e.out = append(e.out, '[')
	for _, r := range records {
		e.out = append(e.out, '{')
		if dated(r.Time) {
			e.datetime(r.Time.UTC())
		}
		e.optionalText("message", r.Message)
		e.fields(r)
		e.end('}')
		e.out = append(e.out, ',')
	}
	e.end(']')
	e.out = append(e.out, ',')
}

func (e *encoder) value(value any) {
	switch v := value.(type) {
	case string:
		if isDate(v) {
			e.out = append(appendString(e.out, v), ',')
		} else {
			e.text(v)
		}
	case int64:
		e.integer(v)
	case bool:
		e.out = append(strconv.AppendBool(e.out, v), ',')
	case float64:
		e.decimal(v)
	default:
		e.text(fmt.Sprint(v))
	}
}

func (e *encoder) key(name string) *encoder {
	e.out = append(append(append(e.out, '"'), name...), '"', ':')
	return e
}

func (e *encoder) end(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket)
}

func (e *encoder) datetime(at time.Time) {
	e.out = append(at.AppendFormat(append(e.out, `"datetime":"`...), time.RFC3339Nano), '"', ',')
}

func (e *encoder) integer(n int64) { e.out = append(strconv.AppendInt(e.out, n, 10), ',') }

// decimal always has a point, or a whole number would make its field one of integers.
func (e *encoder) decimal(n float64) {
	if math.IsNaN(n) || math.Abs(n) > math.MaxFloat32 {
		e.text(fmt.Sprint(n))
		return
	}
	e.out = strconv.AppendFloat(e.out, n, 'f', -1, 64)
	if n == math.Trunc(n) {
		e.out = append(e.out, ".0"...)
	}
	e.out = append(e.out, ',')
}

func (e *encoder) text(s string) {
	if passesForDate(s) && e.format != CSV {
		s += " " // or an account called 2024-01-01 would make every other name a bad date
	}
	found := scan(s)
	if found == 0 || found&needsEscape == 0 && !e.hides(s, found) {
		e.out = append(append(append(e.out, '"'), s...), '"', ',')
	} else {
		e.out = append(appendString(e.out, e.masked(s, found)), ',')
	}
}

func (e *encoder) optionalText(name, s string) {
	if s != "" {
		e.key(name).text(s)
	}
}

func (e *encoder) optionalInteger(name string, n int64) {
	if n != 0 {
		e.key(name).integer(n)
	}
}

func (e *encoder) hides(s string, found uint64) bool {
	return !e.showSecrets && mayHoldSecret(s, found)
}

func (e *encoder) masked(s string, found uint64) string {
	if e.hides(s, found) {
		return finding.Mask(finding.Text(s))
	}
	return s
}

// appendString escapes more than JSON requires: whatever would act on a terminal.
func appendString(out []byte, s string) []byte {
	out = append(out, '"')
	for checked := false; ; {
		n := 0
		for n < len(s) && plain(s[n]) {
			n++
		}
		if out, s = append(out, s[:n]...), s[n:]; s == "" {
			return append(out, '"')
		}
		if !checked {
			s, checked = finding.Text(s), true
		}
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', s[0])
		case r == '\n':
			out = append(out, `\n`...)
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
}
