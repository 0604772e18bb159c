package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Session is a run of commands by one person: an SSH login or, without one, a shell that some
// service was made to start.
type Session struct {
	Account *Account
	From    string
	// Key is nil for a password.
	Key *Key
	// Now is the time of the latest command, and the end once the session is over.
	Start, Now Time
	Commands   []Command

	// NoLogin means that sshd had no part in it.
	NoLogin bool
	// NoHistory means that the shell never wrote its history.
	NoHistory bool
	// RootShell means that root's commands no longer go through sudo.
	RootShell bool
	// Zeroed means that the login's record in wtmp was overwritten.
	Zeroed bool
	// Parent is the process that started the commands of a session that is no login.
	Parent int
	// Inside, if set, is the login of which this session is a second terminal.
	Inside *Session
	// Carrier, if set, hears of each command, as a web shell's request would.
	Carrier func(at Time)

	dice         draw.Stream
	port, number int
	tty          string
}

// Command is one line typed in a session.
type Command struct {
	// Done is zero for a command that ends at once.
	At, Done Time
	Line     string
	As       *Account
	Sudo     bool
	// Forged means that something else ran it, and only added sudo's lines to the log.
	Forged bool
}

// Login begins a session in the account's usual way.
func (m *Machine) Login(dice draw.Stream, account *Account, at Time) *Session {
	s := &Session{Account: account, Start: at, Now: at, dice: dice, port: sourcePort(dice)}
	if account.Usual != nil {
		s.From = account.addressAt(dice, at)
	}
	if !account.PrefersPassword {
		s.Key = account.Key
	}
	m.sessions = append(m.sessions, s)
	return s
}

// LoginTimes lists the starts of the logins so far.
func (m *Machine) LoginTimes() (times []Time) {
	for _, s := range m.sessions {
		if !s.NoLogin {
			times = append(times, s.Start)
		}
	}
	return times
}

func sourcePort(dice draw.Stream) int { return dice.Between(32768, 60999) }

// Wait lets time pass, and gives the new time.
func (s *Session) Wait(least, most Time) Time {
	s.Now += During(s.dice, least, most)
	return s.Now
}

// Run types a command for an account, through sudo if it is another's, and gives its time.
func (s *Session) Run(as *Account, line string) Time {
	s.Wait(6*Second, 30*Second)
	s.Commands = append(s.Commands, Command{At: s.Now, Line: line, As: as, Sudo: as != s.Account && !s.RootShell})
	if s.Carrier != nil {
		s.Carrier(s.Now)
	}
	return s.Now
}

// Linger keeps the latest command running for a while, and gives the time at which it ends.
func (s *Session) Linger(least, most Time) Time {
	s.Commands[len(s.Commands)-1].Done = s.Wait(least, most)
	return s.Now
}

// Typed gives the line as a history holds it.
func (c Command) Typed() string {
	switch {
	case !c.Sudo:
		return c.Line
	case c.As.UID == 0:
		return "sudo " + c.Line
	}
	return "sudo -u " + c.As.Name + " " + c.Line
}

var adminPrograms = strings.Fields("auditctl chpasswd depmod insmod iptables logrotate modprobe nft setcap sysctl ufw useradd usermod visudo dpkg-statoverride")

// Arguments splits the line at spaces outside single quotes, as far as its first pipe or
// redirection, and gives the program its full path.
func (c Command) Arguments() []string {
	arguments := make([]string, 0, 8)
	for i, part := range strings.Split(c.Line, "'") {
		if i%2 == 1 {
			arguments = append(arguments, part)
			continue
		}
		end := strings.IndexAny(part, "|>&")
		if end >= 0 {
			arguments = slices.AppendSeq(arguments, strings.FieldsSeq(part[:end]))
			break
		}
		arguments = slices.AppendSeq(arguments, strings.FieldsSeq(part))
	}
	switch program := arguments[0]; {
	case slices.Contains(adminPrograms, program):
		arguments[0] = "/usr/sbin/" + program
	case program[0] != '/':
		arguments[0] = "/usr/bin/" + program
	}
	return arguments
}

// Logged gives the line as sudo logs it.
func (c Command) Logged() string { return strings.Join(c.Arguments(), " ") }

func (s *Session) method() string {
	if s.Key == nil {
		return "password"
	}
	return "publickey"
}

// RenderSessions writes the log lines of each login and of its commands.
func (m *Machine) RenderSessions() {
	slices.SortStableFunc(m.sessions, func(a, b *Session) int { return cmp.Compare(a.Start, b.Start) })
	var terminalsFreeAt []Time
	logins := 0
	for _, s := range m.sessions {
		if s.Inside != nil {
			s.tty, s.number = secondTerminal, s.Inside.number
		}
		if s.NoLogin {
			m.renderCommands(s)
			continue
		}
		terminal := slices.IndexFunc(terminalsFreeAt, func(at Time) bool { return at < s.Start })
		if terminal < 0 {
			terminal, terminalsFreeAt = len(terminalsFreeAt), append(terminalsFreeAt, 0)
		}
		terminalsFreeAt[terminal] = s.Now + Second
		logins++
		// Cron's sessions use up numbers too.
		s.tty, s.number = "pts/"+strconv.Itoa(terminal), logins+int((s.Start-m.Start)/(20*Minute))
		m.renderLogin(s)
		m.renderCommands(s)
	}
}

const (
	logindPID = 612
	// secondTerminal is past those that logins take.
	secondTerminal = "pts/7"
)

func (m *Machine) renderLogin(s *Session) {
	pid, name, number := m.PID(s.Start), s.Account.Name, strconv.Itoa(s.number)
	source := s.From + " port " + strconv.Itoa(s.port)
	if m.Auth.say(s.Start, Notable, "sshd", pid, s.Accepted(), " ssh2"); s.Key != nil {
		m.Auth.words(": ED25519 ", s.Key.Fingerprint)
	}
	m.Auth.say(s.Start+3*Millisecond, Notable, "sshd", pid, "pam_unix(sshd:session): session opened for user ", s.Account.withID(), " by (uid=0)")
	m.Auth.say(s.Now, Notable, "sshd", pid+1, "Received disconnect from ", source, ":11: disconnected by user")
	m.Auth.say(s.Now, Notable, "sshd", pid+1, "Disconnected from user ", name, " ", source)
	m.Auth.say(s.Now+2*Millisecond, Notable, "sshd", pid, "pam_unix(sshd:session): session closed for user ", name)

	logind := m.Auth
	if !m.Distro.Debian {
		logind = m.Syslog
	}
	logind.say(s.Start+11*Millisecond, Notable, "systemd-logind", logindPID, "New session ", number, " of user ", name, ".")
	logind.say(s.Now+9*Millisecond, Noise, "systemd-logind", logindPID, "Removed session ", number, ".")
	m.Syslog.say(s.Start+24*Millisecond, Notable, "systemd", 1, m.UnitStarted("session-"+number+".scope", "Session "+number+" of User "+name))
	m.auditLogin(s)
}

// UnitStarted gives systemd's line, whose form depends on its version.
func (m *Machine) UnitStarted(unit, description string) string {
	if m.Distro.rfc3339 {
		return "Started " + unit + " - " + description + "."
	}
	return "Started " + description + "."
}

func (a *Account) withID() string { return a.Name + "(uid=" + strconv.Itoa(a.UID) + ")" }

func (m *Machine) renderCommands(s *Session) {
	for _, c := range s.Commands {
		if m.audits(s, c) {
			m.auditCommand(s, c)
		}
		if !c.Sudo {
			continue
		}
		pid, terminal := 0, ""
		if !m.Distro.Debian {
			pid = m.PID(c.At)
		}
		if s.tty != "" {
			terminal = "TTY=" + s.tty + " ; "
		}
		padding := "        "[min(len(s.Account.Name), 8):]
		m.Auth.say(c.At, Notable, "sudo", pid, padding, s.Account.Name, " : ", terminal, "PWD=", s.Account.Home, " ; USER=", c.As.Name, " ; COMMAND=", c.Logged())
		m.Auth.say(c.At+2*Millisecond, Noise, "sudo", pid, "pam_unix(sudo:session): session opened for user ", c.As.withID(), " by ", s.Account.withID())
		m.Auth.say(max(c.At, c.Done)+c.At%(900*Millisecond)+40*Millisecond, Noise, "sudo", pid, "pam_unix(sudo:session): session closed for user ", c.As.Name)
	}
}

// Fail records one connection that gives some wrong passwords, and gives the time of its end.
func (m *Machine) Fail(dice draw.Stream, at Time, weight Weight, user, from string, tries int) Time {
	pid, source := m.PID(at), from+" port "+strconv.Itoa(sourcePort(dice))
	who, known, leaver := user, "  user="+user, "authenticating user "+user
	if !slices.ContainsFunc(m.accounts, func(a *Account) bool { return a.Name == user }) {
		who, known, leaver = "invalid user "+user, "", "invalid user "+user
		m.Auth.say(at, weight, "sshd", pid, "Invalid user ", user, " from ", source)
		m.Auth.say(at+4*Millisecond, Noise, "sshd", pid, "pam_unix(sshd:auth): check pass; user unknown")
	}
	m.Auth.say(at+5*Millisecond, weight, "sshd", pid, "pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=", from, known)
	for range tries {
		at += During(dice, 2*Second, 5*Second)
		m.Auth.say(at, weight, "sshd", pid, "Failed password for ", who, " from ", source, " ssh2")
		m.failures = append(m.failures, loginRecord{kind: loginProcess, pid: pid, line: "ssh:notty", user: user, host: from, at: at, weight: weight})
	}
	at += 700 * Millisecond
	m.Auth.say(at, Noise, "sshd", pid, "Connection closed by ", leaver, " ", source, " [preauth]")
	m.auditFailure(at, weight, pid, user, from, known != "")
	return at
}
