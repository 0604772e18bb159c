package auditd

import (
	"encoding/hex"
	"iter"
	"strings"
)

// enrichment parts a line's own fields from the names that the daemon looked up.
const enrichment = "\x1d"

// pairs gives the names and raw values in a line, and in the msg='...' that a program sent.
func pairs(body string) iter.Seq2[string, string] {
	return func(yield func(name, raw string) bool) {
		for rest := body; ; {
			equals := strings.IndexByte(rest, '=')
			if equals < 0 {
				return
			}
			name := strings.TrimPrefix(rest[strings.LastIndexByte(rest[:equals], ' ')+1:equals], "(")
			if rest = rest[equals+1:]; name == "msg" && strings.HasPrefix(rest, "'") {
				rest = strings.TrimSuffix(rest[1:], "'")
				continue
			}
			end := valueEnd(name, rest)
			raw := rest[:end]
			if rest = rest[end:]; name != "" && !yield(name, raw) {
				return
			}
		}
	}
}

func valueEnd(name, rest string) int {
	if strings.HasPrefix(rest, `"`) {
		if end := strings.IndexByte(rest[1:], '"'); end >= 0 {
			return end + 2
		}
	}
	end := strings.IndexByte(rest, ' ')
	// The account tools put whole phrases in op.
	if name == "op" {
		if phrase, _, more := strings.Cut(rest, "="); more {
			end = max(end, strings.LastIndexByte(phrase, ' '))
		}
	}
	if end < 0 {
		return len(rest)
	}
	return end
}

// valueOf undoes quoting, and the hex that stands for text with spaces or control characters.
func valueOf(name, raw string) string {
	switch {
	case isText(name):
	case name == "hostname", name == "addr", name == "terminal", name == "res": // which old releases put in a bracketed list
		raw = strings.TrimRight(raw, ",)")
		fallthrough
	default:
		if !strings.HasPrefix(raw, `"`) && raw != "?" && raw != "(none)" {
			return raw
		}
	}
	if raw == "?" || raw == "(null)" || raw == "(none)" {
		return ""
	}
	return decode(raw)
}

// isText reports whether a field holds what a user may choose, and so is quoted or in hex.
func isText(name string) bool {
	switch name {
	case "exe", "comm", "cwd", "name", "path", "key", "acct", "grp", "cmd", "proctitle", "data":
		return true
	}
	return false
}

// encode writes text as the kernel does.
func encode(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		return strings.ToUpper(hex.EncodeToString([]byte(text)))
	}
	return `"` + text + `"`
}

func decode(raw string) string {
	if len(raw) >= 2 && raw[0] == '"' {
		return strings.TrimSuffix(raw[1:], `"`)
	}
	if plain, err := hex.DecodeString(raw); err == nil && !strings.ContainsAny(raw, "abcdef") {
		return string(plain)
	}
	return raw
}

// arguments collects those of EXECVE, where a long one comes as a1[0], a1[1] and so on.
type arguments [][]byte

func (a *arguments) read(body string) {
	for name, raw := range pairs(body) {
		switch last := len(*a) - 1; {
		case name == "argc" || strings.HasSuffix(name, "_len"):
		case strings.HasSuffix(name, "]") && !strings.HasSuffix(name, "[0]") && last >= 0:
			(*a)[last] = append((*a)[last], decode(raw)...)
		default:
			*a = append(*a, []byte(decode(raw)))
		}
	}
}

// String quotes the arguments as a shell would need them.
func (a arguments) String() string {
	var out strings.Builder
	for i, argument := range a {
		if i > 0 {
			out.WriteByte(' ')
		}
		if text := string(argument); text == "" || strings.ContainsAny(text, " \t\r\n'\"\\$`|&;<>()[]{}*?!#~") {
			out.WriteString("'" + strings.ReplaceAll(text, "'", `'\''`) + "'")
		} else {
			out.WriteString(text)
		}
	}
	return out.String()
}
