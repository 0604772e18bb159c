package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A shell takes orders from its input only if it was given nothing else to run. Health checks
// and the like put a shell with a fixed script on a socket, and that is no remote shell.

var (
	scriptName  = regexp.MustCompile(`^[\w./~$-]*[a-zA-Z][\w./-]*$`)
	inputAsFile = regexp.MustCompile(`^/(dev/(std|fd/|tcp/|udp/)|proc/)`)
	// fixedShell matches the mentions of a shell in a program's text that give nobody a prompt.
	fixedShell = regexp.MustCompile(`(#!\s*|executable\s*=\s*|SHELL=|\s-s\s+|--shell[= ])["']?(/usr)?/bin/(ba)?sh|` +
		`/bin/(ba)?sh["',\s]+([\w./-]+\.sh\b|/(usr/local|opt|srv|etc|app|home)/)`)
)

func isScript(word string) bool {
	return scriptName.MatchString(word) && !inputAsFile.MatchString(word)
}

// hasScript reports whether a shell is given a file to run.
func (c *call) hasScript() bool {
	for i, arg := range c.args {
		switch {
		case arg == "-s" || shellCodeOption.MatchString(arg):
			return false
		case strings.HasPrefix(arg, "-"):
		case i > 0 && slices.Contains([]string{"-o", "-O", "--rcfile", "--init-file"}, c.args[i-1]):
		default:
			return isScript(arg) && !slices.Contains(shells, arg)
		}
	}
	return false
}

// startsOpenShell reports whether any part of a command is a shell that reads its commands from its input.
func startsOpenShell(command string) bool {
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";&|\n", r) }) {
		c := newCall(roughWords(part), 0)
		for depth := 0; c.is(shells...) && c.inner() != "" && depth < maxDepth; depth++ {
			c = newCall(roughWords(c.inner()), 0)
		}
		if c.is(shells...) && !c.hasScript() {
			return true
		}
	}
	return false
}

var (
	socatProgram  = regexp.MustCompile(`(?i)^(exec|system|shell):`)
	socatNetwork  = regexp.MustCompile(`(?i)^(tcp|udp|sctp|dccp|openssl|ssl|dtls|socks|proxy|vsock|\$)`)
	netcatProgram = regexp.MustCompile(`^(-[a-zA-Z]{0,6}[ec]($|/)|--(sh-)?exec(=|$))`)
)

// served is the command that socat or netcat runs for a connection.
func (c *call) served() string {
	option := netcatProgram
	if c.is("socat") {
		option = socatProgram
	}
	at := slices.IndexFunc(c.args, option.MatchString)
	if at < 0 {
		return ""
	}
	name := strings.TrimSuffix(option.FindString(c.args[at]), "/")
	command, rest := c.args[at][len(name):], c.args[at+1:]
	if command == "" && len(rest) > 0 {
		command, rest = rest[0], rest[1:]
	}
	// Where a log has dropped the quotes, the script is the next argument.
	if len(rest) > 0 && path.IsAbs(rest[0]) {
		command += " " + rest[0]
	}
	if c.is("socat") {
		command, _, _ = strings.Cut(command, ",")
		command = strings.Trim(command, `'"`)
	}
	return command
}
