package shell

import (
	"regexp"
	"slices"
	"strings"
)

// starter describes a program that runs the rest of its arguments, after some operands of its own.
type starter struct {
	// valued are its options that take the next word.
	valued   []string
	operands int
}

var containerOptions = strings.Fields("-v -e -p -u -w -h -l -m -c -n --volume --env --env-file --publish --user --workdir --name --network --net --mount --pid --ipc " +
	"--cap-add --cap-drop --security-opt --device --restart --label --hostname --memory --platform --entrypoint --namespace")

var starters = map[string]starter{
	"chroot":  {operands: 1},
	"nsenter": {valued: strings.Fields("-t -S -G --target")},
	"unshare": {},
	"flock":   {valued: strings.Fields("-w -E --timeout"), operands: 1},
	"taskset": {operands: 1},
	"chrt":    {operands: 1},
	"setpriv": {valued: strings.Fields("--reuid --regid --groups")},
	"runuser": {valued: strings.Fields("-u -g -G")},
	"pkexec":  {valued: strings.Fields("-u --user")},
	"strace":  {valued: strings.Fields("-o -e -p -s -u")},
	"sshpass": {valued: strings.Fields("-p -f -d -P")},
	"screen":  {valued: strings.Fields("-S -dmS -c")},
}

// commandOptions are, for each program, the options whose value it gives to a shell.
var commandOptions = map[string]*regexp.Regexp{
	"split":   regexp.MustCompile(`^--filter(?:=|$)`),
	"tar":     regexp.MustCompile(`^(?:--checkpoint-action=exec=|--(?:to-command|use-compress-program)(?:=|$)|-I$)`),
	"script":  regexp.MustCompile(`^(?:-[a-z]*c$|--command(?:=|$))`),
	"flock":   regexp.MustCompile(`^(?:-c|--command)$`),
	"su":      regexp.MustCompile(`^--(?:session-)?command(?:=|$)`),
	"zip":     regexp.MustCompile(`^(?:-TT$|--unzip-command(?:=|$))`),
	"rsync":   regexp.MustCompile(`^(?:-e$|--rsh=)`),
	"tcpdump": regexp.MustCompile(`^-z$`),
	"ssh":     regexp.MustCompile(`(?i)^(?:-o)?(?:Proxy|Local)Command[= ]`),
	"vim":     regexp.MustCompile(`^\+?:?!`),
	"vi":      regexp.MustCompile(`^\+?:?!`),
}

// shellCall finds the string that a program in another language hands to a shell.
var shellCall = regexp.MustCompile(`\b(?:system|popen|shell_exec|passthru|exec|execSync|getoutput|execute|subprocess\.\w+)\s*\(\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')`)

// started lists the commands that a program other than a shell is told to run.
func (c *call) started() (commands []string) {
	if option := commandOptions[c.name]; option != nil {
		commands = c.valuesOf(option)
	}
	if s, known := starters[c.name]; known && len(commands) == 0 {
		return []string{quoted(s.rest(c.args))}
	}
	switch {
	case c.is("socat") || c.is(netcats...):
		return []string{c.served()}
	case c.is("find"):
		return c.findActions()
	case c.is("docker", "podman", "nerdctl", "kubectl"):
		return []string{quoted(c.containerCommand())}
	case c.is("watch"):
		return []string{strings.Join(starter{valued: []string{"-n"}}.rest(c.args), " ")}
	case c.is("tmux") && c.has("new", "new-session", "new-window"):
		return c.args[len(c.args)-1:]
	}
	for _, groups := range shellCall.FindAllStringSubmatch(c.code(), maxPaths) {
		commands = append(commands, strings.ReplaceAll(groups[1], `\"`, `"`)+groups[2])
	}
	return commands
}

func (c *call) valuesOf(option *regexp.Regexp) (values []string) {
	for i, arg := range c.args {
		switch at := option.FindStringIndex(arg); {
		case at == nil:
		case at[1] < len(arg):
			values = append(values, arg[at[1]:])
		case i+1 < len(c.args):
			values = append(values, c.args[i+1])
		}
	}
	return values
}

func (s starter) rest(args []string) []string {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(s.valued, args[i]):
			i++
		case strings.HasPrefix(args[i], "-"):
		case s.operands > 0:
			s.operands--
		default:
			return args[i:]
		}
	}
	return nil
}

func (c *call) findActions() (commands []string) {
	start := -1
	for i, arg := range slices.Concat(c.args, []string{";"}) {
		switch {
		case start < 0 && (arg == "-exec" || arg == "-execdir"):
			start = i + 1
		case start >= 0 && (arg == ";" || arg == "+"):
			commands = append(commands, quoted(c.args[start:i]))
			start = -1
		}
	}
	return commands
}

func (c *call) containerCommand() []string {
	verb := slices.IndexFunc(c.args, func(arg string) bool { return arg == "run" || arg == "exec" })
	if verb < 0 {
		return nil
	}
	command := starter{valued: containerOptions, operands: 1}.rest(c.args[verb+1:])
	// The arguments of another entry point start with an option, which rest has passed over.
	if at := slices.Index(c.args, "--entrypoint"); at >= 0 && at+1 < len(c.args) && c.has("-c") {
		return slices.Concat([]string{c.args[at+1]}, c.args[slices.Index(c.args, "-c"):])
	}
	return command
}

// quoted makes a command of arguments that were already split.
func quoted(words []string) string {
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = word
		if strings.ContainsAny(word, " \t\n'\"\\|&;<>()$`#{}") {
			list[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(list, " ")
}

// codeOption gives an interpreter its program, in the next word or joined to it.
var codeOption = regexp.MustCompile(`^(-[a-zA-Z]{0,3}[ceEr]|--eval$)`)

var scriptFile = regexp.MustCompile(`^[^-=][^=]*\.(py|pl|rb|php|js|lua)$`)

// code is the program in another language that a call runs, where the command itself holds it.
func (c *call) code() string {
	switch {
	case c.is("awk", "gawk", "mawk"):
		return strings.Join(c.args, " ")
	case isScriptLanguage(c.name):
		if at := slices.IndexFunc(c.args, codeOption.MatchString); at >= 0 && !anyMatch(scriptFile, c.args[:at]) {
			return strings.Join(c.args[at:], " ")
		}
		return c.input
	case c.feeds(anyLanguage):
		return c.printed()
	}
	return ""
}
