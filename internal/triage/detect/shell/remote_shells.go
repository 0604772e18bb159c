package shell

import (
	"regexp"
	"slices"
	"strings"
)

var (
	socketDevice  = regexp.MustCompile(`/dev/(tcp|udp)/`)
	socketShell   = regexp.MustCompile(`(?is)(socket|fsockopen).*(dup2|pty\.spawn|/bin/(ba)?sh|\bsh -i)`)
	socketAsInput = regexp.MustCompile(`(?s)socket.*(dup2|pty\.spawn)|\bztcp\s.*sh\s*[<>]&`)
	opensSocket   = regexp.MustCompile(`fsockopen|TCP(Socket|Server)|IO::Socket|\bsocket\.(socket|create_connection|tcp)\(|\bsocket\(|require\(.net.\)|/inet/tcp/`)
	// runsReceived is for code that runs what it reads: a shell, or the first stage of an implant.
	runsReceived = regexp.MustCompile(`(?s)\b(recv|gets|receive|fgets|fread)\b.*\b(exec|eval|popen|system|shell_exec|subprocess\.\w+)\s*\(|` +
		`\b(exec|eval|popen|system|subprocess\.\w+)\s*\([^;\n]*\b(recv|gets)\b|fdopen.*\bsystem\b|\|&\s*getline.*\|&\s*getline|(spawn|proc_open|exec|system|passthru|popen)\(.(ba|da|z)?sh\b`)
	shellPath   = regexp.MustCompile(`^(/\S*/)?(ba|da|z|a|k)?sh$`)
	spawnsShell = regexp.MustCompile(`pty.{0,3}\.spawn\(\[?\s*["']?(/\S*/)?(ba|da|z)?sh\b`)
	makesSocket = regexp.MustCompile(`(?i)socket\w*\s*\(|fsockopen|TCPSocket|IO::Socket|socket\.(create_connection|connect|tcp)`)
	// A daemon gives its own input and output to the null device.
	detaches      = regexp.MustCompile(`/dev/null|os\.devnull`)
	ownDescriptor = regexp.MustCompile(`^([3-9]|\d{2,3})$`)
)

var netcats = []string{"nc", "ncat", "netcat", "nc.traditional", "nc.openbsd"}

func opensRemoteShell(c *call) bool {
	switch {
	case c.is(shells...) && c.inner() == "":
		return c.isShellOnSocket()
	case c.is(shells...):
		// Where the quotes were lost, the inner shell's redirects seem to be the outer one's.
		return tiesShellToSocket(c.inner()) || c.redirectsToSocket() && startsOpenShell(c.inner())
	case c.is(netcats...):
		return startsOpenShell(c.served()) || c.feeds(shells...)
	case c.is("telnet") || c.is("openssl") && c.has("s_client"):
		return c.feeds(shells...)
	case c.is("socat"):
		return anyMatch(socatNetwork, c.args) && startsOpenShell(c.served())
	case c.is("telnetd", "utelnetd"):
		return c.has("-l") && anyMatch(shellPath, c.args)
	case c.is("gs-netcat"):
		return c.flag("l") && c.flag("ie")
	}
	return tiesShellToSocket(c.code())
}

func (c *call) redirectsToSocket() bool {
	return anyMatch(socketDevice, slices.Concat(c.writes, c.reads))
}

func (c *call) isShellOnSocket() bool {
	// A test of a port, bash -c '</dev/tcp/db/5432', looks like this once sudo has logged it.
	isPortTest := slices.Equal(c.args, []string{"-c"})
	if c.hasScript() || isPortTest {
		return false
	}
	if c.redirectsToSocket() {
		return true
	}
	// Where the quotes were lost, so that the line could not be parsed, its redirects are among the arguments.
	if anyMatch(socketDevice, c.args) && (c.flag("i") || strings.ContainsAny(strings.Join(c.args, ""), "<>")) {
		return true
	}
	return c.feeds("nc", "ncat", "netcat", "openssl", "telnet") && (c.flag("i") || len(c.args) == 0 && len(c.reads) == 0)
}

// tiesShellToSocket is for a program in another language.
func tiesShellToSocket(code string) bool {
	if code == "" {
		return false
	}
	code = fixedShell.ReplaceAllString(code, "")
	return socketAsInput.MatchString(code) || opensSocket.MatchString(code) && (socketShell.MatchString(code) || runsReceived.MatchString(code))
}

// opensShellOnDescriptor finds a socket that one part of a line opens, and another gives to a shell.
func opensShellOnDescriptor(calls []*call) bool {
	opens := func(c *call) bool { return c.is("exec") && anyMatch(socketDevice, c.writes) }
	serves := func(c *call) bool {
		isShell := c.is(shells...) && !c.hasScript()
		isReceived := strings.HasPrefix(c.name, "$") && len(c.args) == 0
		return (isShell || isReceived) && anyMatch(ownDescriptor, c.writes)
	}
	return slices.ContainsFunc(calls, opens) && slices.ContainsFunc(calls, serves)
}

// upgradesTerminal is the first thing done in a shell that came without a terminal.
func upgradesTerminal(c *call) bool {
	if c.is("script") {
		return c.has("/dev/null") && anyMatch(bareShell, c.args)
	}
	return spawnsShell.MatchString(c.code())
}

// OpensRemoteShell reports whether a program in a scripting language ties a shell to a socket.
func OpensRemoteShell(source string) bool {
	if len(source) >= 4<<10 || !strings.Contains(source, "connect") || !makesSocket.MatchString(source) {
		return false
	}
	if detaches.MatchString(source) {
		source = strings.ReplaceAll(source, "dup2", "")
	}
	return socketShell.MatchString(fixedShell.ReplaceAllString(source, ""))
}
