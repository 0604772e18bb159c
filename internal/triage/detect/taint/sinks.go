package taint

import (
	"regexp"
	"slices"
	"strings"
)

// sink is a call that runs something, and the pattern of what it runs.
type sink struct {
	Place
	name    string
	does    effect
	pattern string
}

var (
	// commandStart matches what may stand before a command that is wholly the request's.
	commandStart = regexp.MustCompile(`(?i)(^|[;&|\n(])[\s'"({]*((sudo|nohup|exec|timeout \S+)\s+)*(\S*(sh|cmd|cmd\.exe|\x01)\s+[-/]l?c\s+['"]?)?$`)
	codeStart    = regexp.MustCompile(`^(\s|\?>|<\?php|return\b|echo\b|[;@(])*$`)
	bareShell    = regexp.MustCompile(`(^|;\s*)(/\S*/)?((ba|da|z|k)?sh|cmd(\.exe)?)(\s+-i)?\s*(\d?[<>]&.*)?$`)
)

// smallPage is the size up to which a page that runs what a function made of a request can hardly be doing anything else.
const smallPage = 4 << 10

// maxSinks is how many sinks of one function are followed to its callers.
const maxSinks = 4

func (s *scanner) reach(k sink) {
	if strings.ContainsAny(k.pattern, parameters) && s.inside != nil && len(s.inside.sinks) < maxSinks {
		s.inside.sinks = append(s.inside.sinks, k)
	}
	if k.does == runsCommand {
		s.noteCommand(k)
	}
	s.noteUntraced(k)
	if kind := s.kindOf(k); kind > s.result.Kind {
		s.result.Kind, s.result.Sink, s.result.Place = kind, k.name, k.Place
	}
}

func (s *scanner) kindOf(k sink) Kind {
	worst := Clean
	// One that is whole may follow one that is not, as in "cd $folder; $command".
	const mostTried = 4
	for from, tried := 0, 0; tried < mostTried; tried++ {
		i := strings.IndexAny(k.pattern[from:], request+derived+checked+socket)
		if i < 0 {
			break
		}
		from += i + 1
		worst = max(worst, s.kindOfMark(k.pattern[from-1:from], k.isWholeAt(from-1)))
	}
	return worst
}

func (k sink) isWholeAt(i int) bool {
	const reach = 60
	switch k.does {
	case runsCommand:
		return commandStart.MatchString(k.pattern[max(0, i-reach):i])
	case runsCode:
		return codeStart.MatchString(k.pattern[:i])
	}
	return false
}

func (s *scanner) kindOfMark(mark string, isWhole bool) Kind {
	switch {
	case isWhole && mark == socket:
		return ReverseShell
	case isWhole && (mark == request || mark == derived && s.isSmall):
		return WebShell
	case isWhole || mark == request:
		return Injectable
	}
	return Clean
}

func (s *scanner) noteCommand(k sink) {
	if s.bareShell == nil && strings.Contains(k.pattern, "sh") && bareShell.MatchString(k.pattern) {
		s.bareShell = &k
	}
	if len(s.result.Commands) == maxCommands || strings.Trim(k.pattern, allMarks+" ") == "" {
		return
	}
	text := value{text: k.pattern}.remarked(allMarks, "$x").text
	if !slices.ContainsFunc(s.result.Commands, func(known Command) bool { return known.Text == text }) {
		s.result.Commands = append(s.result.Commands, Command{k.Place, text})
	}
}

// runProgram takes the arguments in a list for harmless, unless the list is a shell's or the request names the program.
func (s *scanner) runProgram(name string, site callSite, at Place) {
	command := argument(site.arguments, 0)
	if s.Language == JSP && name != "exec" && len(site.arguments) > 1 {
		command = list(site.arguments)
	}
	isShells := argument(command.items, 1).text == "-c" || argument(command.items, 1).text == "/c"
	if len(command.items) > 1 && !site.usesShell && !isShells {
		command = concat(command.items[0], concat(constant(" "), join(command.items[1:], " ").remarked(tainted, unknown)))
	}
	s.reach(sink{at, name, runsCommand, command.pattern()})
}

func (s *scanner) runCode(name string, arguments []value, at Place) {
	code := argument(arguments, 0)
	if name == "create_function" || name == "defineClass" {
		code = either(argument(arguments, 1), code)
	}
	if code.constant && s.Language != JSP {
		if code.disguised {
			noteFirst(&s.decodedCode, at)
		}
		s.runNested(code.text, false, at)
		return
	}
	// An assertion about a value is no way to run it, unless the value is the request's own.
	if name != "assert" || code.text == request {
		s.reach(sink{at, name, runsCode, code.pattern()})
	}
}
