package sigma

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// kind is a kind of event, with the fields that rules know it by.
type kind struct {
	name string
	// fields has the text for keywords under the empty name. It is nil if records bring their own names.
	fields map[string]reader
	// ownName gives a record's name for a rule's field, for a kind without fixed fields.
	ownName func(name, value string) (own string, possible bool)
}

func (k *kind) fieldNamed(name, value string) (string, bool) {
	if k.fields == nil {
		return k.ownName(name, value)
	}
	return name, k.fields[name] != nil
}

// subject is a record, with what had to be worked out for it.
type subject struct {
	*artifact.Record
	process     artifact.Process
	commandLine string
}

// reader gives a field's value, or nothing if the record lacks it.
type reader func(s *subject) string

func number[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func words(texts ...string) string { return strings.Join(texts, " ") }

func hostName(s *subject) string    { return s.Host }
func commandLine(s *subject) string { return s.commandLine }
func source(s *subject) string      { return s.Source }
func destination(s *subject) string { return s.Destination }
func objectName(s *subject) string  { return s.Name }
func target(s *subject) string      { return s.URL }

// ofProcess adds the fields that Sysmon for Linux gives every event of a process.
func ofProcess(fields map[string]reader) map[string]reader {
	fields["Image"] = func(s *subject) string { return s.process.Program }
	fields["ProcessId"] = func(s *subject) string { return number(s.PID) }
	fields["User"] = account
	fields["CommandLine"] = commandLine
	fields["ParentImage"] = func(s *subject) string { return s.process.ParentProgram }
	fields["ParentCommandLine"] = func(s *subject) string { return s.process.ParentCommand }
	fields["ParentProcessId"] = func(s *subject) string { return number(s.process.ParentPID) }
	fields["Computer"] = hostName
	return fields
}

var processes = &kind{name: "process", fields: ofProcess(map[string]reader{
	"":                  func(s *subject) string { return words(s.process.Program, s.commandLine) },
	"CurrentDirectory":  func(s *subject) string { return s.process.Folder },
	"TerminalSessionId": func(s *subject) string { return number(max(s.process.Session, 0)) },
	"LogonId":           loginUID,
})}

// account is a number if the evidence has no list of accounts, but for root's.
func account(s *subject) string {
	if name := cmp.Or(s.As, s.process.Account); name != "0" {
		return name
	}
	return "root"
}

// loginUID is that of whoever logged in, or the process's own if nobody did.
func loginUID(s *subject) string {
	for _, name := range [...]string{"auid", "uid"} {
		if uid, known := s.Field(name).(int64); known && uid >= 0 {
			return strconv.FormatInt(uid, 10)
		}
	}
	return ""
}

var connections = &kind{name: "connection", fields: ofProcess(map[string]reader{
	"":                func(s *subject) string { return words(s.process.Program, s.Destination, number(s.DestinationPort)) },
	"Initiated":       func(*subject) string { return "true" },
	"SourceIp":        source,
	"SourcePort":      func(s *subject) string { return number(s.SourcePort) },
	"DestinationIp":   destination,
	"DestinationPort": func(s *subject) string { return number(s.DestinationPort) },
	"DestinationIsIpv6": func(s *subject) string {
		address, _ := netip.ParseAddr(s.Destination)
		return strconv.FormatBool(address.Is6())
	},
})}

var (
	fileFields = ofProcess(map[string]reader{
		"":               func(s *subject) string { return words(s.process.Program, s.Name) },
		"TargetFilename": objectName,
	})
	writtenFiles = &kind{name: "written file", fields: fileFields}
	deletedFiles = &kind{name: "deleted file", fields: fileFields}
)

var messages = &kind{name: "message", fields: map[string]reader{
	"":         messageText,
	"message":  func(s *subject) string { return s.Message },
	"program":  func(s *subject) string { return s.Program },
	"hostname": hostName,
	"USER":     ofSudoLine(func(s *subject) string { return s.As }),
	"COMMAND":  ofSudoLine(func(s *subject) string { return s.Command }),
	"TTY":      ofSudoLine(func(s *subject) string { return s.Terminal }),
	"PWD":      ofSudoLine(sudoFolder),
}}

// messageText is the message as syslog writes it, from the program's name on, or else the command that was run.
func messageText(s *subject) string {
	switch {
	case s.Action == artifact.Executed:
		return s.commandLine
	case s.Action == artifact.Typed:
		return s.Command
	case s.Program == "":
		return s.Message
	case s.PID == 0:
		return s.Program + ": " + s.Message
	}
	var digits [20]byte
	return s.Program + "[" + string(strconv.AppendInt(digits[:0], int64(s.PID), 10)) + "]: " + s.Message
}

func ofSudoLine(read reader) reader {
	return func(s *subject) string {
		if s.Action != artifact.Sudo && s.Action != artifact.SudoDenied {
			return ""
		}
		return read(s)
	}
}

func sudoFolder(s *subject) string {
	folder, _ := s.Field("cwd").(string)
	return folder
}

// ofRequest adds the fields that web servers and proxies share.
func ofRequest(fields map[string]reader) map[string]reader {
	agent := func(s *subject) string { return s.Agent }
	referrer := func(s *subject) string { return s.Referrer }
	fields[""] = requestText
	fields["c-ip"], fields["src_ip"] = source, source
	fields["cs-method"] = func(s *subject) string { return s.Method }
	fields["cs-username"] = func(s *subject) string { return s.User }
	fields["cs-user-agent"], fields["c-useragent"] = agent, agent
	fields["cs-referer"], fields["cs-referrer"] = referrer, referrer
	fields["cs-host"] = site
	fields["sc-status"] = func(s *subject) string { return number(s.Status) }
	fields["sc-bytes"] = func(s *subject) string { return strconv.FormatInt(s.Received, 10) }
	fields["cs-bytes"] = func(s *subject) string { return number(s.Sent) }
	// Published rules look for paths in the query, so it is the whole target.
	fields["cs-uri-query"], fields["c-uri-query"] = target, target
	fields["cs-uri-stem"], fields["c-uri-stem"] = stem, stem
	fields["c-uri-extension"] = func(s *subject) string { return strings.TrimPrefix(path.Ext(stem(s)), ".") }
	return fields
}

var (
	webRequests   = &kind{name: "request", fields: ofRequest(map[string]reader{"c-uri": target, "cs-uri": target})}
	proxyRequests = &kind{name: "proxied request", fields: ofRequest(map[string]reader{"c-uri": wholeURL, "cs-uri": wholeURL, "r-dns": site, "dst_ip": destination})}
)

// requestText is the line itself, unless the parser put it into words of its own.
func requestText(s *subject) string {
	if int64(len(s.Message)) == s.Length {
		return s.Message
	}
	return words(s.Message, s.Referrer, s.Agent)
}

// splitTarget parts the host, if the target names one, from the rest.
func splitTarget(r *artifact.Record) (host, rest string) {
	if strings.HasPrefix(r.URL, "/") {
		return "", r.URL
	}
	_, after, absolute := strings.Cut(r.URL, "://")
	switch {
	case r.Method == "CONNECT":
		return r.URL, ""
	case !absolute:
		return "", r.URL
	}
	if end := strings.IndexAny(after, "/?"); end >= 0 {
		return after[:end], after[end:]
	}
	return after, ""
}

func site(s *subject) string {
	host, _ := splitTarget(s.Record)
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return cmp.Or(host, s.Name)
}

func stem(s *subject) string {
	_, rest := splitTarget(s.Record)
	rest, _, _ = strings.Cut(rest, "?")
	return rest
}

func wholeURL(s *subject) string {
	if strings.HasPrefix(s.URL, "/") && s.Name != "" {
		return "http://" + s.Name + s.URL
	}
	return s.URL
}

var webErrors = &kind{name: "web error", fields: map[string]reader{"": func(s *subject) string { return s.Message }}}

var lookups = &kind{name: "lookup", fields: map[string]reader{
	"":            func(s *subject) string { return s.Message },
	"query":       objectName,
	"src_ip":      source,
	"answer":      func(s *subject) string { return extraText(s.Field("answers")) },
	"record_type": func(s *subject) string { return extraText(s.Field("qtype_name")) },
}}

func extraText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

// The kernel's names are in lower case, and those that the daemon adds are in capitals.
var auditName = regexp.MustCompile(`^([a-z][a-z0-9_-]*|[A-Z][A-Z_]*)$`)

// callName is the field that an enriched log has beside the call's number.
const callName = "SYSCALL"

var auditLines = &kind{name: "audit line", ownName: func(name, value string) (string, bool) {
	if _, notNumber := strconv.Atoi(value); name == "syscall" && notNumber != nil {
		return callName, true
	}
	return name, auditName.MatchString(name)
}}

const zeekPrefix = "zeek "

// httpAliases are the names of proxy logs, which published rules use for Zeek's http.log too.
var httpAliases = map[string]string{"c-uri": "uri", "c-useragent": "user_agent", "cs-host": "host", "cs-method": "method", "sc-status": "status_code"}

var zeekName = regexp.MustCompile(`^[\w.]+$`)

func zeekKind(log string) *kind {
	return &kind{name: zeekPrefix + log, ownName: func(name, _ string) (string, bool) {
		if log == "http" {
			name = cmp.Or(httpAliases[name], name)
		}
		return name, zeekName.MatchString(name)
	}}
}
