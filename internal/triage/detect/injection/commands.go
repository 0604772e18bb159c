package injection

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// usage says what must follow a program's name before a text is taken for a command.
type usage int

const (
	// withOptions programs are words too, and need an option, a path or a redirection.
	withOptions usage = iota + 1
	// withName programs also take a bare file or host.
	withName
	// maybeAlone programs are often run with nothing, and their names are words too.
	maybeAlone
	// alone programs have names that mean nothing else.
	alone
)

var programs = func() map[string]usage {
	table := map[string]usage{}
	for use, names := range map[usage]string{
		withOptions: "echo printf find grep awk sed tar zip unzip gzip cp mv mkdir mkfifo kill pkill killall which whereis crontab useradd usermod passwd chown chattr su ssh scp " +
			"socat openssl base64 xxd mysql mysqldump psql sqlite3 systemctl service docker kubectl gcc make ruby node nohup setsid exec export tee dd du ss arp route ip sleep " +
			"chmod sudo getcap nmap dpkg rpm apt apt-get yum iptables stat lsof cmd powershell certutil timeout",
		withName:   "cat tac head tail rm touch cd wget curl tftp ftpget busybox ping nslookup dig nc ncat netcat telnet python python2 python3 perl php sh bash dash zsh",
		maybeAlone: "id ls pwd ps who last date env df free hostname uptime clear mount history groups dir",
		alone:      "whoami uname ifconfig ipconfig netstat lsb_release printenv getent lsmod lscpu lsblk hostnamectl systeminfo",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = use
		}
	}
	return table
}()

// likeness is how much a text reads like a command.
type likeness int

const (
	unlike likeness = iota
	// startsAlike texts start with a program's name, and go on as prose might.
	startsAlike
	// bareName texts are a name that a program and a word share.
	bareName
	alike
)

// commandReach is how much of a text decides whether it is a command.
const commandReach = 120

var (
	unquoted     = strings.NewReplacer(`'`, "", `"`, "", `\`, "")
	quoting      = marksIn(`'"\`)
	endOfName    = marksIn(" ;|&`<>)\n#")
	shellOperand = regexp.MustCompile(`^(--?[a-zA-Z]|\.{0,2}/\S|/$|~/|\$[\w(]|\x60\w|\w+://|\d+\.\d+\.\d+\.\d+|[<>]&?\s*/)|\s/(etc|tmp|var|dev|bin|usr|home|proc|root)\b|\|\s*(base64|(ba)?sh|tee|xxd)\b|>\s*\S+\.\w`)
	fileOrHost   = regexp.MustCompile(`^[\w/.-]*\.[a-zA-Z][\w.:/-]*\s*($|[;|&)#'"` + "`" + `]|\s[-\d])`)
	ownOperands  = regexp.MustCompile(`^(sleep \d+\s*($|[^\w\s])|ip (a|addr|address|r|route|link|neigh)\b|chmod ([0-7]{3}|\w*\+[xs])|sudo (su|id|bash|sh|whoami|cat)\b|cmd(\.exe)? /c|busybox \w+ |ps (aux|ax|ef)\w*\b|cd \.\.)`)
	document     = regexp.MustCompile(`(?i)\.(pdf|docx?|xlsx?|pptx?|odt|epub|jpe?g|png|gif|svg|webp|mp[34]|html?)\b`)
	// probing is what an intruder's command has, and a form's field seldom does.
	probing = regexp.MustCompile(`/(etc|tmp|dev|proc|var/www|root)\b|\b(whoami|uname|ifconfig)\b|://\d`)
	// bareProbe is a short name with nothing after it but what ends a command.
	bareProbe = regexp.MustCompile(`^\s*(id|ls|pwd)[\s;|&#'"]*$`)
)

func likenessOf(text string) likeness {
	text = strings.TrimLeft(text[:min(len(text), commandReach)], " \t(")
	end := 0
	var seen marks
	for end < len(text) && markOf[text[end]]&endOfName == 0 {
		seen |= markOf[text[end]]
		end++
	}
	name := text[:end]
	if seen&quoting != 0 {
		name = unquoted.Replace(name)
	}
	byPath := false
	if seen&markOf['/'] != 0 {
		slash := strings.LastIndexByte(name, '/')
		byPath = strings.HasPrefix(name, "/") && strings.HasSuffix(name[:slash], "bin")
		if byPath {
			name = name[slash+1:]
		}
	}
	use := programs[name]
	if use == 0 {
		return unlike
	}
	rest := strings.TrimLeft(text[end:], " \t")
	ends := rest == "" || strings.IndexByte(";|&`)\n#", rest[0]) >= 0 || strings.HasPrefix(rest, "2>")
	switch {
	case byPath, ends && use == alone:
		return alike
	case ends && use == maybeAlone:
		return bareName
	case ends:
		return unlike
	case shellOperand.MatchString(rest), ownOperands.MatchString(text):
		return alike
	case use == withName && fileOrHost.MatchString(rest) && !document.MatchString(rest):
		return alike
	}
	return startsAlike
}

func isOneWord(command string) bool {
	end := strings.IndexAny(command, ";)")
	if end < 0 {
		end = len(command)
	}
	return !strings.ContainsAny(command[:end], " /")
}

// parameter is where a value stands. Its name only settles the doubtful cases.
type parameter struct {
	name         string
	followedLink bool
}

var (
	commandNames = strings.Fields("cmd exec execute command shell run system")
	terseNames   = strings.Fields("c x 0 1")
	searchNames  = strings.Fields("q s query search search_query searchterm term terms keyword keywords text title tag k wd")
)

// asCommand judges a value that is a command from its first word on, as a web shell is sent.
func (p parameter) asCommand(text string) Attack {
	if strings.Contains(text, "$IFS") || strings.Contains(text, "${IFS") {
		text = fieldSeparators.Replace(text)
	}
	like := likenessOf(text)
	if like == unlike && startsWithOwnProgram(text) {
		like = startsAlike
	}
	if like == unlike {
		return Attack{}
	}
	isForCommands := slices.Contains(commandNames, p.name)
	named := isForCommands && !p.followedLink
	var sure bool
	switch like {
	case alike:
		// People type commands into the forms of sites about computers.
		mayBeTyped := p.followedLink && !isForCommands && !probing.MatchString(text)
		sure = !mayBeTyped && !slices.Contains(searchNames, p.name)
	case bareName:
		// Two letters may be a country or a language.
		terse := slices.Contains(terseNames, p.name) && !p.followedLink && len(text) > 2
		sure = named || terse || startsInjected(text) && !slices.Contains(searchNames, p.name)
	default:
		if sure = named; !sure {
			return Attack{}
		}
	}
	attack := Attack{Payload: text, Command: strings.TrimSpace(text), Doubtful: !sure}
	if sure {
		attack.Family = ShellCommand
	}
	return attack
}

func startsWithOwnProgram(text string) bool {
	return strings.HasPrefix(text, "./") || shell.InTemp(text)
}

// startsInjected reports whether a bare name is followed by a sure command, as in "id;uname -a".
func startsInjected(text string) bool { return injectedCommand(text) != "" }

var separators = marksIn(";|&`$\n")

// injectedCommand gives what follows the first separator that a command follows.
func injectedCommand(text string) string {
	for i := range len(text) {
		if markOf[text[i]]&separators == 0 {
			continue
		}
		rest := text[i+1:]
		closer := ""
		switch text[i] {
		case '$':
			if !strings.HasPrefix(rest, "(") {
				continue
			}
			rest, closer = rest[1:], ")"
		case '`':
			closer = "`"
		}
		like := likenessOf(rest)
		if like < bareName || like == bareName && closer == "" && !isBareInjection(text[:i+1], rest) {
			continue
		}
		if end := strings.LastIndex(rest, closer); end >= 0 {
			rest = rest[:end]
		}
		return strings.Trim(rest, " \t\r\n;|&#")
	}
	return ""
}

// isBareInjection tells "192.0.2.1;id" from the columns "name|id" and the parameters "a=1&id".
func isBareInjection(before, rest string) bool {
	if len(rest) > commandReach || !bareProbe.MatchString(rest) {
		return false
	}
	if strings.HasSuffix(before, "&") && strings.Contains(before, "=") {
		return false
	}
	value := before[:len(before)-1]
	if value == "" || !isLetter(value[len(value)-1]) && value[len(value)-1] < 0x80 {
		return true
	}
	isHost := strings.Contains(value, ".") && marksIn(value)&separators == 0
	return isHost || value == "localhost"
}

var (
	runner        = regexp.MustCompile(`(?i)(?:\b(?:system|exec|execSync|shell_exec|passthru|popen|proc_open|getoutput|check_output|ProcessBuilder|Execute"\?new\(\))\s*\(|#cmd\s*=)\s*(?:'([^']+)'|"([^"]+)"|([a-z]+)\))`)
	packedCode    = regexp.MustCompile(`(?i)(?:/base64/|b(?:ase)?64_?decode\(\s*['"]?|;base64,)([\w+/ -]{4,})`)
	afterFunction = regexp.MustCompile(`\(\) \{.*?\}[\s;]*(?:echo[^;]*;\s*)*(.+)`)
)

// commandIn gives the shell command that a payload of code asks for, or nothing.
func commandIn(family Family, payload string) string {
	if groups := afterFunction.FindStringSubmatch(payload); groups != nil && family == Shellshock {
		return groups[1]
	}
	if groups := packedCode.FindStringSubmatch(payload); groups != nil {
		if inner, ok := decodeBinary(groups[1]); ok && likenessOf(inner) >= bareName {
			return inner
		} else if ok {
			payload += " " + inner
		}
	}
	if groups := runner.FindStringSubmatch(payload); groups != nil {
		return groups[1] + groups[2] + groups[3]
	}
	return ""
}
