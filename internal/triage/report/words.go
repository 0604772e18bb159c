package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	verdictNames = map[finding.Verdict]string{
		finding.Compromised: "Compromised", finding.Suspicious: "Suspicious",
		finding.NoEvidence: "No evidence of compromise", finding.Insufficient: "Insufficient evidence",
	}
	stageNames = map[finding.Stage]string{
		finding.Access: "Access", finding.Execution: "Execution", finding.Escalation: "Escalation", finding.Persistence: "Persistence",
		finding.Credentials: "Credentials", finding.Evasion: "Evasion", finding.Lateral: "Lateral move", finding.Control: "Remote control",
		finding.Exfiltration: "Exfiltration", finding.Impact: "Impact",
	}
	iocNames = map[finding.IOCType]string{
		finding.Address: "Address", finding.Timestamp: "Time", finding.Path: "File", finding.Command: "Command",
		finding.Account: "Account", finding.Hash: "Hash", finding.Domain: "Domain",
	}
	// parserNames has the parser whose key would be taken for Docker's kind of container.
	parserNames  = map[string]string{"container": "archive or image"}
	problemNames = map[finding.Status]string{
		finding.Unreadable: "unreadable", finding.PartlyRead: "read in part", finding.Unsupported: "in an unsupported format",
	}
)

// wording is what the templates of every format share.
var wording = map[string]any{
	"verdict": verdictName, "stage": namer(stageNames), "ioc": namer(iocNames), "parser": namer(parserNames),
	"timeFlags": func() string { return timeFlags },
	"when":      when, "number": number, "count": count, "few": few, "located": located, "position": position, "list": func(ids ...string) []string { return ids },
}

var verdictName = namer(verdictNames)

func namer[K ~string](names map[K]string) func(K) string {
	return func(key K) string { return cmp.Or(names[key], string(key)) }
}

func when(at *time.Time) string {
	if at == nil {
		return "undated"
	}
	return at.UTC().Format(time.DateTime)
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && n > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// lasting gives a length of time in its two largest units.
func lasting(from, to time.Time) string {
	switch seconds := int(to.Unix() - from.Unix()); {
	case seconds < 60:
		return count(seconds, "second")
	case seconds < 3600:
		return count(seconds/60, "minute") + " " + count(seconds%60, "second")
	case seconds < 86400:
		return count(seconds/3600, "hour") + " " + count(seconds/60%60, "minute")
	default:
		return count(seconds/86400, "day") + " " + count(seconds/3600%24, "hour")
	}
}

// shortList is as many references to findings as a reader takes in.
type shortList struct {
	Entries []*entry
	More    int
}

func few(entries []*entry) shortList {
	shown := min(len(entries), 5)
	return shortList{entries[:shown], len(entries) - shown}
}

// timeFlags is for a reader who got the report from a server, and has no command line.
const timeFlags = "--tz and --year are options of the command postmortem analyze. On the page of a case, use the Time zone and Year fields under Settings, and run the case again."

// MentionsTimeFlags reports whether an assumption names one of them.
func (v *view) MentionsTimeFlags() bool {
	return slices.ContainsFunc(v.Assumptions, func(text string) bool {
		return strings.Contains(text, "--tz") || strings.Contains(text, "--year")
	})
}

// Reading says how much was read, and what could not be.
func (v *view) Reading() string {
	if len(v.Coverage) == 0 {
		return "No file was parsed."
	}
	text := fmt.Sprintf("Read %s from %s.", count(v.Records, "record"), count(len(v.Coverage), "file"))
	var troubles []string
	for _, status := range problems {
		if n := len(where(v.Problems, func(c finding.Coverage) bool { return c.Status == status })); n > 0 {
			troubles = append(troubles, number(n)+" "+problemNames[status])
		}
	}
	if len(v.Problems) > 0 {
		return text + " Not read in full: " + strings.Join(troubles, ", ") + "."
	}
	return text + " None was left unread."
}

// Gaps says whether the files that were not read in full keep a host from being cleared.
func (v *view) Gaps() string {
	switch gaps := len(where(v.Problems, isGap)); {
	case len(v.Problems) == 0:
		return ""
	case gaps == 0:
		return "None is a gap: none seems to hide logins, commands or other evidence that the rules use."
	case gaps == 1:
		return "1 is a gap: it could hold evidence, so its host cannot be cleared."
	default:
		return number(gaps) + " are gaps: they could hold evidence, so their hosts cannot be cleared."
	}
}

func isGap(file finding.Coverage) bool { return len(file.Gaps) > 0 }

// Hashed lists the archives and images whose hashes are known.
func (v *view) Hashed() []finding.Coverage {
	return where(v.Coverage, func(file finding.Coverage) bool { return file.SHA256 != "" })
}

func ids(entries []*entry) string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.ID
	}
	return strings.Join(names, " ")
}

// position says where in its file a citation is.
func position(c finding.Citation) string {
	bytes := fmt.Sprintf("offset %d, length %d", c.Offset, c.Length)
	if c.Line == 0 {
		return bytes
	}
	return fmt.Sprintf("line %d, %s", c.Line, bytes)
}

func located(host, path string) string {
	if host == "" {
		return path
	}
	return host + ":" + path
}
