package auditd

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// findDate finds the "03/06/24 02:11:00.100" that ausearch -i prints in place of seconds.
func findDate(text string) (s stamp.Stamp, serial string, ok bool) {
	id, _, _ := Cut(text)
	return stamp.Cut(id.Stamp)
}

func isInterpreted(text string) bool {
	id, _, _ := Cut(text)
	return strings.Contains(id.Stamp, " ")
}

func (e *Event) readDate(dates *stamp.Calendar) bool {
	date, serial, ok := stamp.Cut(e.Stamp)
	if ok {
		e.Time = dates.Time(date)
		e.Serial, _ = strconv.ParseInt(serial, 10, 64)
		e.interpreted = true
	}
	return ok
}

// makeRaw undoes ausearch -i, which prints an event's last line first, unquotes text and names accounts.
func (p *Interpreter) makeRaw(e *Event) {
	slices.Reverse(e.Lines)
	onlyTitle := e.hasOnlyTitle()
	for i := range e.Lines {
		l := &e.Lines[i]
		body := strings.TrimSuffix(l.Body, " ")
		switch l.Kind {
		case "EXECVE":
			l.Body = rawArguments(body)
		case "CWD", "PROCTITLE":
			name, value, _ := strings.Cut(body, "=")
			l.Body = name + "=" + encode(value)
		case "SOCKADDR":
			l.Body = "saddr=" + rawAddress(body)
		default:
			l.Body = p.rawFields(body)
		}
		if title, ok := strings.CutPrefix(body, "proctitle="); ok && onlyTitle {
			e.command = title
		}
	}
}

// hasOnlyTitle reports whether a program was started by a call whose arguments a rule left out.
func (e *Event) hasOnlyTitle() bool {
	first := e.Lines[0].Body
	started := strings.Contains(first, " syscall=execve") && strings.Contains(first, " success=yes")
	return started && !slices.ContainsFunc(e.Lines, func(l Line) bool { return l.Kind == "EXECVE" })
}

var shownControls = strings.NewReplacer(`\012`, "\n", `\011`, "\t")

// rawArguments goes by the numbers, since an argument may itself hold " a1=".
func rawArguments(body string) string {
	if count, rest, _ := strings.Cut(body, " "); strings.HasPrefix(count, "argc=") {
		body = rest
	}
	var raw strings.Builder
	for more := true; more; {
		name, value, _ := strings.Cut(strings.TrimLeft(body, " "), "=")
		end := endOfArgument(name, value)
		more = end < len(value)
		body = value[end:]
		raw.WriteString(" " + name + "=" + encode(shownControls.Replace(value[:end])))
	}
	return raw.String()
}

// endOfArgument finds the next argument or, after a1_len or a1[0], the next part of this one.
func endOfArgument(name, value string) int {
	digits, _, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(name, "a"), "_len"), "[")
	number, _ := strconv.Atoi(digits)
	next := " a" + strconv.Itoa(number+1)
	starts := []string{next + "=", next + "_len=", " a" + digits + "["}
	for i := range len(value) {
		if value[i] == ' ' && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(value[i:], start) }) {
			return i
		}
	}
	return len(value)
}

// rawAddress reads "saddr={ saddr_fam=inet laddr=192.0.2.7 lport=80 }".
func rawAddress(body string) string {
	fields := collect(nil, body)
	address, _ := lookup(fields, "laddr")
	digits, _ := lookup(fields, "lport")
	ip, err := netip.ParseAddr(address)
	if err != nil {
		return "?"
	}
	const inet6 = 10
	port, _ := strconv.ParseUint(digits, 10, 16)
	wide := ip.As16()
	raw := slices.Concat(binary.BigEndian.AppendUint16([]byte{inet6, 0}, uint16(port)), make([]byte, 4), wide[:])
	return strings.ToUpper(hex.EncodeToString(raw))
}

// endsAt has the fields that may follow one whose text has spaces.
var endsAt = map[string][]string{
	"cmd":  {" exe=", " terminal="},
	"cwd":  {" cmd="},
	"name": {" inode=", " nametype=", " objtype="},
	"comm": {" exe="},
	"acct": {" exe="},
	"exe":  {" hostname=", " terminal=", " subj=", " key=", " sig="},
}

func (p *Interpreter) rawFields(body string) string {
	var raw strings.Builder
	for fields := 0; body != "" && fields < maxFields; fields++ {
		name, rest, found := strings.Cut(body, "=")
		raw.WriteString(name)
		if !found {
			break
		}
		name = name[strings.LastIndexByte(name, ' ')+1:]
		if name == "msg" && strings.HasPrefix(rest, "'") {
			raw.WriteString("='")
			body = rest[1:]
			continue
		}
		end := endOfValue(name, rest)
		raw.WriteString("=" + p.rawValue(name, rest[:end]))
		body = rest[end:]
	}
	return raw.String()
}

// endOfValue takes the last of the fields that may follow, since the text may hold their names too.
func endOfValue(name, rest string) int {
	for _, next := range endsAt[name] {
		if end := strings.LastIndex(rest, next); end >= 0 {
			return end
		}
	}
	return valueEnd(name, rest)
}

func (p *Interpreter) rawValue(name, value string) string {
	switch {
	case value == "unset":
		return unset
	case name == "id" || strings.HasSuffix(name, "uid"):
		return p.uidOf(value)
	case name == "a0" && value == "AT_FDCWD":
		return "ffffff9c"
	case isText(name) && value != "(null)" && value != "?":
		return encode(value)
	}
	return value
}

// uidOf leaves a name that the host's accounts lack.
func (p *Interpreter) uidOf(name string) string {
	if number, ok := strings.CutPrefix(name, "unknown("); ok {
		return strings.TrimSuffix(number, ")")
	}
	if p.uids == nil {
		p.uids = map[string]string{"root": "0"}
		for _, uid := range slices.Sorted(maps.Keys(p.users)) {
			p.uids[p.users[uid]] = strconv.FormatInt(uid, 10)
		}
	}
	return cmp.Or(p.uids[name], name)
}
