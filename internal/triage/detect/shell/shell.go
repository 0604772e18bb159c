// Package shell says what a command line does. It looks at the programs that would run and at their
// arguments, so a word in a comment, a search or an echo is nothing. It never runs anything.
package shell

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Weight says how rarely an honest person does a thing.
type Weight int

// The weights.
const (
	// Trivial things matter only when an intruder did them.
	Trivial Weight = iota
	// Routine things are an administrator's daily work, and an intruder's too.
	Routine
	// Odd things need an explanation.
	Odd
	// Grave things seldom have an innocent one.
	Grave
)

// Behaviour is one kind of thing that a command can do.
type Behaviour struct {
	// Does completes "A command that ...".
	Does      string
	Stage     finding.Stage
	Technique string
	Weight    Weight

	test func(c *call) bool
}

// Meaning is what a command does and what it names.
type Meaning struct {
	// Behaviours has the heaviest first.
	Behaviours []*Behaviour
	// Programs are those it starts by path, and the scripts that it gives to interpreters.
	Programs []string
	// Sourced are those of the Programs that a shell only reads in, and Disguised those that get a kernel thread's name.
	Sourced, Disguised []string
	// Remotes are the addresses and names of other machines.
	Remotes []string
	// Paths are all the absolute paths that it names, and Changes those of them that it writes.
	Paths, Changes []string
	// Copies is set if it makes a copy of what it reads, here or elsewhere.
	Copies bool
	// LikeADropper is set if it downloads from an outside address or an unusual port, or tries both curl and wget.
	LikeADropper bool
	// Steps may make an act together with those of another command.
	Steps []Step
}

// Read works out what a command means.
func Read(command string) (m Meaning) {
	p := newParser(command)
	calls := p.parse(command, 0)
	planted, later := p.planted(calls)
	m.Behaviours = behavioursOf(calls, planted)
	if p.inPieces {
		m.Behaviours = append(m.Behaviours, tooLong)
	}
	if p.tooDeep {
		m.Behaviours = append(m.Behaviours, tooDeep)
	}
	slices.SortStableFunc(m.Behaviours, heaviestFirst)
	for _, c := range later {
		m.Remotes = append(m.Remotes, c.remotes()...)
	}
	m.LikeADropper = fetchesLikeADropper(calls)
	for _, c := range calls {
		if c.is("source", ".") {
			m.Sourced = append(m.Sourced, c.programs()...)
		} else if posesAsKernelThread(c) {
			m.Disguised = append(m.Disguised, c.programs()...)
		}
		m.Steps = append(m.Steps, c.steps()...)
		m.Programs, m.Remotes = append(m.Programs, c.programs()...), append(m.Remotes, c.remotes()...)
		m.Paths, m.Changes, m.Copies = append(m.Paths, c.named()...), append(m.Changes, c.changes()...), m.Copies || c.copies()
	}
	slices.Sort(m.Programs)
	slices.Sort(m.Remotes)
	m.Programs, m.Remotes = slices.Compact(m.Programs), slices.Compact(m.Remotes)
	return m
}

var shells = []string{"sh", "bash", "dash", "zsh", "ash", "ksh", "$SHELL"}

func isScriptLanguage(name string) bool {
	switch strings.TrimRight(name, "0123456789.") {
	case "python", "perl", "ruby", "php", "node", "nodejs", "lua":
		return true
	}
	return false
}

func isInterpreter(name string) bool {
	return slices.Contains(shells, name) || isScriptLanguage(name)
}

// GivesShell reports whether whoever runs a program can make it run anything.
func GivesShell(name string) bool {
	return isInterpreter(name) || slices.Contains(strings.Fields("find vi vim vim.basic vim.tiny nano less more env awk gawk mawk tar cp tee dd sed xargs nmap gdb busybox rsync zip systemctl"), name)
}

var commandStarts = strings.Fields(`curl wget tftp nc ncat netcat socat telnet openssl echo printf cat grep egrep logger eval exec nohup setsid sudo su env busybox
	timeout mkfifo mknod rm cp mv cd chmod chattr useradd usermod setcap crontab base64 awk gawk find xmrig`)

// StartsCommands reports whether a word in any text is likely the start of a command, if arguments follow it.
func StartsCommands(name string) bool {
	return isInterpreter(name) || slices.Contains(commandStarts, name)
}

// InTemp reports whether a path is in a folder that anyone can write to.
func InTemp(name string) bool {
	return strings.HasPrefix(name, "/tmp/") || strings.HasPrefix(name, "/var/tmp/") || strings.HasPrefix(name, "/dev/shm/") || strings.HasPrefix(name, "/run/shm/")
}

func (c *call) is(names ...string) bool { return slices.Contains(names, c.name) }

func (c *call) has(args ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return slices.Contains(args, arg) })
}

// flag reports whether one of the letters is among its short options.
func (c *call) flag(letters string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return len(arg) > 1 && len(arg) < 9 && arg[0] == '-' && arg[1] != '-' && strings.ContainsAny(arg, letters)
	})
}

func (c *call) operands() []string {
	return slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return arg == "" || arg[0] == '-' })
}

func anyMatch(pattern *regexp.Regexp, words []string) bool {
	return slices.ContainsFunc(words, pattern.MatchString)
}

func (c *call) programs() (list []string) {
	if strings.Contains(c.program, "/") {
		list = append(list, c.program)
	}
	if operands := c.operands(); len(operands) > 0 && c.inner() == "" && (isInterpreter(c.name) || c.is("source", ".", "insmod")) && isPath(operands[0]) {
		list = append(list, operands[0])
	}
	return list
}

func isPath(word string) bool {
	return strings.Contains(word, "/") && !strings.ContainsAny(word, " (;")
}

var (
	hostInURL  = regexp.MustCompile(`(?:\w://(?:[^/\s@]*@)?|/dev/(?:tcp|udp)/|(?i:tcp4?|openssl|ssl)(?:-connect)?:)(\[[\da-fA-F:]+\]|[a-zA-Z\d][\w.-]*\.[a-zA-Z\d]+)`)
	dottedQuad = regexp.MustCompile(`\b\d{1,3}(?:\.\d{1,3}){3}\b`)
	loginHost  = regexp.MustCompile(`^(?:[\w.-]+@([a-zA-Z\d][\w.-]*)(?::.*)?|([a-zA-Z\d][\w-]*\.[\w.-]+):.*)$`)
	bareHost   = regexp.MustCompile(`^([a-zA-Z\d][\w-]*(?:\.[\w-]+)*\.[a-zA-Z]{2,})(?:[:/].*)?$`)
	localFile  = regexp.MustCompile(`\.(sh|py|pl|txt|gz|tgz|tar|zip|pem|key|conf|json|log|bin|deb|rpm|html|php)$`)
)

func (c *call) remotes() (list []string) {
	for _, word := range slices.Concat(c.args, c.assigned, c.writes, c.reads) {
		list = append(list, Remotes(word)...)
		if groups := loginHost.FindStringSubmatch(word); groups != nil && c.is("ssh", "autossh", "scp", "sftp", "rsync") {
			list = append(list, strings.ToLower(groups[1]+groups[2]))
		} else if groups := bareHost.FindStringSubmatch(word); groups != nil && c.is("ssh", "nc", "ncat", "netcat", "telnet", "curl", "wget") && !localFile.MatchString(groups[1]) {
			list = append(list, strings.ToLower(groups[1]))
		}
	}
	return slices.DeleteFunc(list, isOwnMachine)
}

// Remotes finds the hosts of URLs and the IPv4 addresses in any text.
func Remotes(text string) (list []string) {
	if !strings.ContainsAny(text, ".[") {
		return nil
	}
	for _, groups := range hostInURL.FindAllStringSubmatch(text, 32) {
		list = append(list, strings.ToLower(strings.Trim(groups[1], "[]")))
	}
	for _, candidate := range dottedQuad.FindAllString(text, 32) {
		if _, err := netip.ParseAddr(candidate); err == nil {
			list = append(list, candidate)
		}
	}
	return slices.DeleteFunc(list, isOwnMachine)
}

func isOwnMachine(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// heavyClues are in nearly every command that has an Odd or Grave behaviour.
var heavyClues = append(strings.Fields(`curl wget tftp ftpget /dev/tcp /dev/udp /inet/ netcat ncat telnet s_client socat ocket fsock ztcp chmod TCPServer spawn
	base64 base32 basenc xxd openssl decode hex \x \0 \1 exec eval system( stratum xmr miner donate-level shadow /var/log utmpdump vacuum hist HIST audit
	setcap docker podman nerdctl nsenter user chsh chattr kill :! LD_PRELOAD ld.so /security/ /etc/passwd sudoers /proc/ /sys/ release_agent $_
	id_ .ssh .aws kube gcloud .azure credentials vault-token /tmp/. /shm/. termbin chroot
	ackup snapshot timeshift destroy restic shred of=/dev/ peas PEAS LinEnum linenum suggester priv pspy hydra medusa patator john hashcat
	insmod gpg gcore strace ltrace gdb pidof pgrep sudoedit #-1 #4294967295 R: ngrok frpc preserve-root`),
	"nc ", "nc.", "od ", "rm -", "script ", "cp ", "mv ", "ln ", "install ", "tee ", "dd ", "sed ", "cc ", ">")

// MayMatter is a quick test for when there are too many commands to Read them all.
func MayMatter(command string) bool {
	return containsAny(command, heavyClues)
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
