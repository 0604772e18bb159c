package injection

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// sign is a mark of a family in a text in lower case. The text must hold a clue, and match the pattern if there is one.
type sign struct {
	family  Family
	clues   []clue
	pattern *regexp.Regexp
}

type clue struct {
	text  string
	marks marks
}

func signOf(family Family, pattern string, clues ...string) sign {
	s := sign{family: family}
	for _, text := range clues {
		s.clues = append(s.clues, clue{text, marksIn(text)})
	}
	if pattern != "" {
		s.pattern = regexp.MustCompile(pattern)
	}
	return s
}

// The first sign that fits names the family, so those that wrap others come first.
var signs = []sign{
	signOf(JNDI, "", "${jndi:"),
	signOf(Shellshock, `(^|[\s=:'"])\(\) \{\s*[:_a-z]*\s*;\s*\}`, "() {"),
	signOf(XXE, `<!entity\s+(%\s*)?\S+\s+(system|public)|<!doctype\s+\S+\s+system|<xi:include`, "<!entity", "<!doctype", "<xi:"),
	signOf(Deserialisation, `(^|[;{|])[oc]:\+?\d+:"[\w\\]+":\d+:\{`, `":`),
	signOf(Deserialisation, `"@type"\s*:\s*"l?(com|org|java|javax)\.`, `"@type"`),
	signOf(Deserialisation, "", "!!python/object", "!!javax.script", "_$$nd_func$$_", "cposix\nsystem", "cos\nsystem"),
	signOf(Template, "", "#_memberaccess", "@ognl.", "@java.lang.", "#context[", "t(java.", "getruntime()", "getclass().forname", "class.module.classloader", "class.classloader.",
		"freemarker.template.", ".getenginebyname(", "new java.lang.", "registerundefinedfiltercallback(", "{php}"),
	signOf(Template, `\{[{%].*(__(class|globals|mro|subclasses|builtins|import|init)__|\bconfig\.items\(|\|\s*attr\(|constructor\.constructor|\(['"]system['"]\))`, "{{", "{%"),
	signOf(Template, `([$#%*@{]\{|<%=)[\s(]*'?\d+'?\s*\*\s*'?\d+`, "{", "<%="),
	signOf(Code, "", "<?php", "<?=", "allow_url_include=", "auto_prepend_file=", `\think\app/invokefunction`, "[#post_render]", "__import__(", "require('child_process')", `require("child_process")`, "/config-create"),
	signOf(Code, `\b(system|exec|shell_exec|passthru|popen|proc_open|eval|assert|file_put_contents|base64_decode)\s*\(\s*(['"]|@?\$_|\w+\(|(id|ls|whoami)\))|(^|[;{.@=])\s*phpinfo\(\d*\)|\b(die|print|echo|var_dump)\W+md5\(`, "("),
	signOf(Inclusion, "", "php://", "expect://", "phar://", "zip://", "data://text", "data:text/plain;base64,pd9"),
	signOf(Inclusion, `^(https?|ftp)://[^?\s]+\.txt(\?+|\x00)$`, ".txt?", ".txt\x00"),
}

// These are tried after command injection, whose commands name files and addresses too.
var lesserSigns = []sign{
	signOf(Command, "", "/dev/tcp/", "/bin/sh", "/bin/bash"),
	signOf(Traversal, "", "../..", `..\..`, "..//..", "/..;/", "/etc/passwd", "/etc/shadow", "/proc/self/", `\win.ini`, "/win.ini", "../wp-config"),
	signOf(SQL, `\bunion(\s+(all|distinct))?[\s(]+select[\s(*'"@]`, "union ", "union("),
	signOf(SQL, `['")\d]\s*\b(or|and|xor)\b[\s(]*(\d+|'\w*'|"\w*")\s*(=|<|>|like\s)\s*[('"\d]`, "or ", "and ", "or'", "and'", "or(", "and("),
	signOf(SQL, `\b(pg_)?sleep\(\d|\bbenchmark\(\d|waitfor\s+delay\s+'`, "sleep(", "benchmark(", "waitfor "),
	signOf(SQL, `['\d)]\s*;\s*(drop\s+table|insert\s+into|exec\s+(master|xp_))|(\w'\)*|\border\s+by\s+\d+)\s*(--[\s-]*|#)$|\(\s*select\s[^()]*\b(case\s+when|concat\(|@@version)`, "drop ", "insert ", "exec ", "'--", "'#", "' --", " by ", "(select "),
	signOf(SQL, "", "information_schema.", "extractvalue(", "updatexml(", "load_file(", "into outfile '", "into dumpfile '", "dbms_pipe.", "..xp_cmdshell"),
	signOf(SSRF, "", "gopher://", "dict://", "file:///", "//169.254.169.254", "//169.254.170.2", "//metadata.google.internal", "//100.100.100.200", "//[fd00:ec2::254]"),
	signOf(SSRF, `://(0x[\da-f]{2,8}|\d{9,10}|0177\.[\d.]+|127\.1|\[::ffff:[\w.:]+\])([:/]|$)|://(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(22|25|2375|2379|3306|5432|6379|10250|11211)\b`, "://0", "://1", "://2", "://3", "://[", "://localhost:"),
	signOf(SSRF, `\.(oast\.(fun|live|me|online|pro|site)|oastify\.com|burpcollaborator\.net|dnslog\.cn)\b`, ".oast", ".burpcollaborator.", ".dnslog."),
	signOf(Script, `<script[\s>/]|<\w[^>]*[\s/]on(error|load|focus|mouseover|toggle)\s*=|javascript:\s*(alert|eval|prompt|confirm)\b|['"]\s*on(error|load|focus|mouseover)\s*=`, "<", "javascript:", " on"),
	signOf(ExposedFile, "", "/.env", "/.git/", "/.aws/", "/.ssh/", "/.svn/", "/.htpasswd"),
}

func familyOf(signs []sign, lower string, has marks) Family {
	for i := range signs {
		s := &signs[i]
		for _, clue := range s.clues {
			if clue.marks&^has != 0 || !strings.Contains(lower, clue.text) {
				continue
			}
			if s.pattern == nil || s.pattern.MatchString(lower) {
				return s.family
			}
			break
		}
	}
	return ""
}

var sqlComment = regexp.MustCompile(`/\*!\d*|/\*[^*]*\*/|\*/`)

// inText finds an attack anywhere in a decoded text.
func inText(text string) Attack {
	has := marksIn(text)
	if isJavaStream(text) {
		return Attack{Family: Deserialisation, Payload: text}
	}
	if has&^markOf['='] == 0 {
		return Attack{}
	}
	if has&markOf['$'] != 0 {
		text = withoutDisguises(text)
		has = marksIn(text)
	}
	lower := strings.ToLower(text)
	if family := familyOf(signs, lower, has); family != "" {
		return Attack{Family: family, Payload: text, Command: commandIn(family, text)}
	}
	if has&separators != 0 {
		if command := injectedCommand(text); command != "" {
			return Attack{Family: Command, Payload: text, Command: command}
		}
	}
	if has&markOf['*'] != 0 || has&markOf['\n'] != 0 {
		lower = strings.Join(strings.Fields(sqlComment.ReplaceAllString(lower, " ")), " ")
		has = marksIn(lower)
	}
	if family := familyOf(lesserSigns, lower, has); family != "" {
		return Attack{Family: family, Payload: text}
	}
	return Attack{}
}

// isJavaStream knows the first bytes of a serialised Java object, in base64 and in hex.
func isJavaStream(text string) bool {
	return strings.HasPrefix(text, "rO0AB") || strings.HasPrefix(text, "aced0005") || strings.HasPrefix(text, "ACED0005")
}

func withoutDisguises(text string) string {
	text = fieldSeparators.Replace(text)
	if !strings.Contains(text, "${") {
		return text
	}
	if resolved := resolveLookups(text); strings.Contains(strings.ToLower(resolved), "${jndi:") {
		return resolved
	}
	return text
}

// A name may start with what the server fills in, as in ldap://${hostName}.a.example.
var filledIn = regexp.MustCompile(`(://|\s)[\w.-]*(?:(?:\*|\$\([^()]*\)|\$\{?\w+\}?|` + "`[^`]*`" + `)[\w-]*\.)+`)

var lookedUp = regexp.MustCompile(`\b(?:nslookup|dig|host|ping)\s+(?:-\w+\s+(?:\d+\s+)?)*([a-zA-Z\d][\w-]*(?:\.[\w-]+)*\.[a-zA-Z]{2,})`)

// Hosts lists the other machines that the attack names.
func (a Attack) Hosts() []string {
	const most = 4
	var hosts []string
	if a.Command != "" {
		command := filledIn.ReplaceAllString(a.Command, "$1")
		hosts = shell.Read(command).Remotes
		if groups := lookedUp.FindStringSubmatch(command); groups != nil {
			hosts = append(hosts, strings.ToLower(groups[1]))
		}
	}
	// What stands before an injected command is the page's own argument, such as a host to ping.
	if a.Family != Command || a.Command == "" {
		payload := strings.ReplaceAll(a.Payload, "127.0.0.1#", "")
		hosts = append(hosts, shell.Remotes(filledIn.ReplaceAllString(payload, "$1"))...)
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	return hosts[:min(len(hosts), most)]
}
