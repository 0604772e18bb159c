// Package injection finds attacks in web requests. It decodes each parameter, the path and the logged
// headers, and says which family of attack the text belongs to. It never runs or fetches anything.
package injection

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Family is a kind of attack, named as a sentence would name it.
type Family string

// The families.
const (
	ShellCommand    Family = "a command for a web shell"
	Command         Family = "command injection"
	Code            Family = "code injection"
	Template        Family = "template or expression injection"
	JNDI            Family = "a JNDI lookup (Log4Shell)"
	Shellshock      Family = "Shellshock"
	Deserialisation Family = "a serialised object"
	SQL             Family = "SQL injection"
	Traversal       Family = "path traversal"
	Inclusion       Family = "file inclusion"
	SSRF            Family = "server-side request forgery"
	XXE             Family = "an XML external entity"
	Script          Family = "script injection"
	ExposedFile     Family = "a search for exposed files"
)

// RunsCode reports whether an attack of the family, if it works, runs the sender's code on the server.
func (f Family) RunsCode() bool {
	switch f {
	case ShellCommand, Command, Code, Template, JNDI, Shellshock, Deserialisation:
		return true
	}
	return false
}

// Attack is what a request carries. Its strings may be parts of the request's.
type Attack struct {
	// Family is empty for an ordinary request.
	Family Family
	// In is the parameter's name, or one of the constants below.
	In string
	// Payload is the decoded text, and Command the shell command in it, if there is one.
	Payload, Command string
	// Encoded is set if it was hidden in base64 or hex.
	Encoded bool
	// Doubtful is set, with no Family, if Command may as well be a word or a search: "id", "date".
	Doubtful bool
}

// The parts of a request other than its parameters.
const (
	InPath    = "the path"
	InHeaders = "a header"
)

// Or is the more telling of two attacks, or the first of two alike.
func (a Attack) Or(other Attack) Attack {
	if other.rank() > a.rank() {
		return other
	}
	return a
}

func (a *Attack) rank() int {
	switch {
	case a.Family == "" && a.Doubtful:
		return 1
	case a.Family == "":
		return 0
	case !a.Family.RunsCode():
		return 2
	case a.Command == "":
		return 3
	}
	return 4
}

// InRequest gives the most telling attack in a record of a request.
func InRequest(r *artifact.Record) Attack { return BesideAgent(r).Or(InHeader(r.Agent)) }

// BesideAgent is InRequest for a caller that remembers what InHeader said of each user agent.
func BesideAgent(r *artifact.Record) Attack {
	page, query := SplitTarget(r.URL)
	found := inPath(page)
	for query != "" {
		var pair string
		pair, query, _ = strings.Cut(query, "&")
		if attack := inParameter(pair, len(r.Referrer) > 1); attack.Payload != "" {
			found = found.Or(attack)
		}
	}
	if mayHideAttack(r.Referrer) {
		found = found.Or(InHeader(r.Referrer))
	}
	if mayHideAttack(r.User) {
		found = found.Or(InHeader(r.User))
	}
	for _, field := range r.Extra {
		if text, isText := field.Value.(string); isText && isOtherHeader(r, text) && mayHideAttack(text) {
			found = found.Or(InHeader(text))
		}
	}
	return found
}

func isOtherHeader(r *artifact.Record, text string) bool {
	return text != r.URL && text != r.Agent && text != r.Referrer
}

// mayHideAttack passes over the address of an ordinary page, whose parameters were judged when it was asked for.
func mayHideAttack(header string) bool {
	if len(header) < len("`id`") {
		return false
	}
	if strings.HasPrefix(header, "http") {
		return strings.IndexByte(header, '{') >= 0 || strings.IndexByte(header, ' ') >= 0 || strings.Contains(header, "%24%7")
	}
	return marksIn(header)&sharp != 0
}

// SplitTarget gives a request's path and query. Load balancers log a target as a whole URL.
func SplitTarget(target string) (page, query string) {
	if strings.HasPrefix(target, "http") {
		scheme, rest, _ := strings.Cut(target, "://")
		if slash := strings.IndexByte(rest, '/'); slash >= 0 && len(scheme) <= len("https") {
			target = rest[slash:]
		}
	}
	page, query, _ = strings.Cut(target, "?")
	return page, query
}

// InHeader gives the attack in a header's value.
func InHeader(value string) Attack {
	text := unescape(value)
	attack := inText(text)
	// Browsers list languages after semicolons, and some are named like programs.
	if attack.Family == "" || attack.Family == Command && isOneWord(attack.Command) && !strings.ContainsAny(text, "`$|") {
		return Attack{}
	}
	attack.In = InHeaders
	return attack
}

func inPath(page string) Attack {
	if marksIn(page)&sharp == 0 && !strings.Contains(page, "/.") && !strings.Contains(page, "/etc/") {
		return Attack{}
	}
	attack := inText(unescape(page))
	attack.In = InPath
	return attack
}

func inParameter(pair string, followedLink bool) Attack {
	name, value, hasValue := strings.Cut(pair, "=")
	if !hasValue {
		name, value = "", pair
	}
	if marksIn(name)&sharp != 0 || strings.HasPrefix(name, "class.") {
		if attack := inText(unescape(pair)); attack.Family != "" {
			return attack
		}
	}
	if isPlainWord(value) {
		return Attack{}
	}
	attack := inValue(unescape(value), parameter{name, followedLink}, 0)
	attack.In = name
	return attack
}

// isPlainWord spares most values all further work.
func isPlainWord(value string) bool {
	if len(value) < len("id") {
		return true
	}
	return marksIn(value) == 0 && !mayBeEncoded(value) && !isJavaStream(value) && (isDigit(value[0]) || programs[value] == 0)
}

// maxWrappings is how many layers of base64, hex and JSON are taken off. What lies deeper is not seen.
const maxWrappings = 4

func inValue(text string, p parameter, depth int) Attack {
	found := p.asCommand(text)
	if found.Family != "" {
		return found
	}
	if depth < maxWrappings {
		if inner, isEncoded := decodeBinary(text); isEncoded {
			// Nobody types a search in base64.
			found = inValue(inner, parameter{}, depth+1)
			found.Encoded = true
			return found
		}
		for _, inner := range jsonStrings(text) {
			found = found.Or(inValue(inner, p, depth+1))
		}
	}
	if found.Doubtful && !isOneWord(found.Command) {
		return found // a search for a pipeline injects nothing
	}
	return found.Or(inText(text))
}
