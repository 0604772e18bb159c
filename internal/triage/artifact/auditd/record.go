package auditd

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/netip"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/elastic/go-libaudit/v2/auparse"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	// maxFields bounds the fields kept of an event, which has some 40.
	maxFields = 128
	maxPath   = 4096
	// unset is the auid and ses of a process that no login started. Extras give it as -1.
	unset = "4294967295"
)

type pair struct{ name, value string }

// Interpreter turns the events of one log into records.
type Interpreter struct {
	users map[int64]string
	uids  map[string]string
	// loggedIn names the uids that the log itself shows logging in.
	loggedIn map[string]string
	counted  map[attempt]time.Time

	// These are of the current event.
	r                artifact.Record
	fields, enriched []pair
	arguments        arguments
	command          string
	paths            []string
	creates          bool
}

// NewInterpreter names accounts as the host does.
func NewInterpreter(host *evidence.Host) *Interpreter {
	return &Interpreter{users: utmp.AccountsOf(host).ByUID, loggedIn: map[string]string{}, counted: map[attempt]time.Time{}}
}

// IsEvent reports whether a record was made of an audit event, whichever log held it.
func IsEvent(r *artifact.Record) bool {
	_, numbered := r.Field("serial").(int64)
	return numbered && r.Field("type") != nil
}

func lookup(fields []pair, name string) (string, bool) {
	for i := range fields {
		if fields[i].name == name {
			return fields[i].value, true
		}
	}
	return "", false
}

func (p *Interpreter) get(name string) string {
	value, _ := lookup(p.fields, name)
	return value
}

// collect keeps the first value of each name, so that what a program sent cannot override the kernel.
func collect(fields []pair, body string) []pair {
	for name, raw := range pairs(body) {
		if len(fields) == maxFields {
			break
		}
		if _, taken := lookup(fields, name); !taken {
			fields = append(fields, pair{name, valueOf(name, raw)})
		}
	}
	return fields
}

// Record returns what an event of at least one line means. It is valid until the next call.
func (p *Interpreter) Record(e *Event) *artifact.Record {
	r := &p.r
	*r = artifact.Record{Offset: e.offset, Length: e.end - e.offset, Time: e.Time, Host: e.Node, Original: e, Extra: r.Extra[:0]}
	p.fields, p.enriched, p.arguments, p.paths = p.fields[:0], p.enriched[:0], p.arguments[:0], p.paths[:0]
	p.creates = false
	// The line that says most is the first that is not just context for a system call.
	main := Line{}
	for _, l := range e.Lines {
		body, names, _ := strings.Cut(l.Body, enrichment)
		switch l.Kind {
		case "EXECVE":
			p.arguments.read(body)
		case "PATH":
			p.readPath(body)
		case "SYSCALL", "CWD", "PROCTITLE", "SOCKADDR", "EOE", "BPRM_FCAPS":
			p.fields, p.enriched = collect(p.fields, body), collect(p.enriched, names)
		default:
			p.fields, p.enriched = collect(p.fields, body), collect(p.enriched, names)
			if main.Kind == "" {
				main = Line{Kind: l.Kind, Body: body}
			}
		}
	}
	if main.Kind == "" {
		main.Kind = e.Lines[0].Kind
		main.Body, _, _ = strings.Cut(e.Lines[0].Body, enrichment)
	}
	p.command = e.command
	call := p.systemCall()
	p.fillCommon(call)
	if p.understand(main.Kind); r.Action == artifact.Executed || r.Action == artifact.Sudo {
		main.Body = r.Command
	}
	r.Message = main.Kind + " " + main.Body
	r.Extra = append(r.Extra, artifact.Field{Name: "type", Value: main.Kind}, artifact.Field{Name: "serial", Value: e.Serial})
	p.fillExtras(call)
	if r.Action == "" {
		p.understandCall(call)
	}
	p.describeProcess()
	return r
}

func (p *Interpreter) readPath(body string) {
	for name, raw := range pairs(body) {
		if name == "name" {
			if value := valueOf(name, raw); value != "" && !strings.Contains(body, "type=PARENT") {
				p.paths = append(p.paths, value)
				p.creates = p.creates || strings.Contains(body, "type=CREATE")
			}
			return
		}
	}
}

func (p *Interpreter) systemCall() string {
	number := p.get("syscall")
	if number == "" {
		return ""
	}
	arch, _ := strconv.ParseUint(p.get("arch"), 16, 32)
	n, _ := strconv.Atoi(number)
	enriched, _ := lookup(p.enriched, "SYSCALL")
	return cmp.Or(enriched, auparse.AuditSyscalls[auparse.AuditArchNames[auparse.AuditArch(arch)]][n], number)
}

// user names the account in a field such as auid.
func (p *Interpreter) user(field, enrichedField string) string {
	number := p.get(field)
	if number == unset || number == "-1" {
		return ""
	}
	if name, _ := lookup(p.enriched, enrichedField); name != "" && name != "unset" && !strings.HasPrefix(name, "unknown(") {
		return name
	}
	if number == "0" {
		return "root"
	}
	if uid, err := strconv.ParseInt(number, 10, 64); err == nil {
		return cmp.Or(p.users[uid], p.loggedIn[number], number)
	}
	return number
}

func (p *Interpreter) fillCommon(call string) {
	r := &p.r
	r.PID, _ = strconv.Atoi(p.get("pid"))
	exe := p.get("exe")
	r.Program, r.User = cmp.Or(exe[strings.LastIndexByte(exe, '/')+1:], p.get("comm")), p.user("auid", "AUID")
	r.Source = cmp.Or(p.get("addr"), p.get("hostname"))
	terminal := strings.TrimPrefix(cmp.Or(p.get("tty"), p.get("terminal")), "/dev/")
	if number, ok := strings.CutPrefix(terminal, "pts"); ok {
		r.Terminal = "pts/" + strings.TrimPrefix(number, "/")
	} else if strings.HasPrefix(terminal, "tty") || terminal == "console" {
		r.Terminal = terminal
	}
	// A local login puts the machine's own name in hostname.
	if r.Terminal != "" && p.get("addr") == "" {
		r.Source = ""
	}
	if call == "connect" {
		r.Destination, r.DestinationPort = socketAddress(decode(p.get("saddr")))
	}
	// A rule may leave EXECVE out, and then the title is all there is.
	if title := p.get("proctitle"); len(p.arguments) == 0 && strings.HasPrefix(call, "execve") && p.get("success") == "yes" {
		p.arguments = bytes.Split([]byte(cmp.Or(title, exe)), []byte{0})
	}
}

func socketAddress(raw string) (address string, port int) {
	var ip netip.Addr
	switch b := []byte(raw); {
	case len(b) >= 8 && b[0]|b[1] == 2:
		ip = netip.AddrFrom4([4]byte(b[4:]))
	case len(b) >= 24 && b[0]|b[1] == 10:
		ip = netip.AddrFrom16([16]byte(b[8:])).Unmap()
	default:
		return "", 0
	}
	return ip.String(), int(binary.BigEndian.Uint16([]byte(raw[2:4])))
}

func (p *Interpreter) fillExtras(call string) {
	r := &p.r
	for _, field := range p.fields {
		var value any
		switch field.name {
		case "pid", "type", "serial", "paths", "a0", "a1", "a2", "a3", "items":
		case "uid", "euid", "auid", "ses", "ppid":
			if n, err := strconv.ParseInt(field.value, 10, 64); field.value == unset {
				value = int64(-1)
			} else if err == nil && r.Field(field.name) == nil {
				value = n
			}
		case "syscall":
			value = call
		case "proctitle":
			value = strings.ReplaceAll(field.value, "\x00", " ")
		case "key":
			value = strings.ReplaceAll(field.value, "\x01", ",")
		default:
			value = field.value
		}
		if value != nil && field.value != "" {
			r.Extra = append(r.Extra, artifact.Field{Name: field.name, Value: value})
		}
	}
	// A call such as unlinkat may count from a folder that the log does not name.
	cwd := p.get("cwd")
	fromCwd := len(cwd) <= maxPath && len(p.paths) <= maxFields && (!strings.HasSuffix(strings.TrimSuffix(call, "2"), "at") || call == "creat" || strings.HasSuffix(p.get("a0"), "ffffff9c"))
	for i, name := range p.paths {
		if name[0] != '/' && fromCwd {
			p.paths[i] = path.Join(cwd, name)
		}
	}
	if len(p.paths) > 0 {
		r.Extra = append(r.Extra, artifact.Field{Name: "paths", Value: strings.Join(p.paths, "\n")})
	}
}
