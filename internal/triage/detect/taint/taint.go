// Package taint follows request data through a page to what runs code. It reads
// tokens and not a full grammar, so a broken page still gives a result. It never runs anything.
package taint

import (
	"path"
	"slices"
	"strings"
)

// The limits. Within them, time and memory are linear in a page's size.
const (
	// MaxSize is how much of a page is read.
	MaxSize = 2 << 20
	// maxNesting bounds brackets and chained assignments.
	maxNesting = 400
	// extraSource is how much is read of included files and decoded text, beyond eight times the page's size.
	extraSource = 64 << 10
	maxCommands = 32
)

// Language is that of a page.
type Language int

// The languages.
const (
	None Language = iota
	PHP
	JSP
	Python
	Perl
	ASP
)

// LanguageOf goes by a file's name. It takes a CGI program for Python, until its first line says Perl.
func LanguageOf(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".php", ".phtml", ".pht", ".phar", ".php3", ".php4", ".php5", ".php7", ".php8", ".inc":
		return PHP
	case ".jsp", ".jspx", ".jspf":
		return JSP
	case ".py", ".wsgi", ".cgi":
		return Python
	case ".pl":
		return Perl
	case ".asp", ".aspx", ".ashx", ".asmx":
		return ASP
	}
	if strings.Contains(path.Base(name), ".php.") {
		return PHP
	}
	return None
}

// Kind is what a page lets a stranger do, by rising danger.
type Kind int

// The kinds.
const (
	Clean Kind = iota
	// Injectable pages put a request's value, unescaped, into a command or code of their own.
	Injectable
	// WebShell pages take the whole command or code from the request.
	WebShell
	// ReverseShell pages open a socket and give it a shell.
	ReverseShell
)

// Place is where something is in the page. Within an included file or decoded text, it is where the page brings that in.
type Place struct {
	Offset int
	// Included is the file that it is really in, if it is in another.
	Included string
}

// Command is one that a page gives to a shell. What is not known of it is written as $x.
type Command struct {
	Place
	Text string
}

// Result is the worst that a page does.
type Result struct {
	Kind Kind
	// Sink is the function that runs the code, and Place where it is called.
	Sink string
	Place
	Commands []Command
	// Hosts are those that its sockets connect to.
	Hosts []string
	// Sign is the weightiest reason to distrust it otherwise, and SignFile the file that it includes, if that is the reason.
	Sign      Sign
	SignPlace Place
	SignFile  string
	// TooDeep is set if some of it was nested too deeply to follow.
	TooDeep bool
}

// Page is a file to scan.
type Page struct {
	Language   Language
	Path, Text string
	// Read gives the text of a file that the page includes, if it is no larger than a size. It may be nil.
	Read func(name string, most int) string
}

// A page with none of its language's clues can neither read a request nor start a program.
var clues = map[Language][]string{
	PHP: {
		"_get", "_post", "_request", "_cookie", "$_server", "${", "$$", "$globals", "php://", "getenv", "getallheaders", "apache_request_headers", "filter_input", "$http_raw_post_data",
		"eval", "exec", "system", "passthru", "popen", "proc_open", "assert", "create_function", "fsockopen", "base64_decode", "str_rot13", "/dev/tcp",
	},
	JSP:    {"request", "exec", "processbuilder", "forname", "loadclass", "getparameter"},
	Python: {"system", "popen", "subprocess", "exec", "execl", "execv", "execve", "execvp", "eval", "spawn", "getoutput", "getstatusoutput", "render_template_string", "pickle"},
}

// These may stand within a word: escaped letters, and the ends of names that no page should include.
var disguiseClues = []string{`\x6`, `\x7`, `\14`, `\15`, `\16`, "@include", "@require", "gzinflate", "gzuncompress", ".ico", ".png", ".jpg", ".gif", ".log", "/tmp/", "/dev/shm/"}

func (p Page) mayMatter() bool {
	// What hides its code in another file, or spells its names in pieces, is short.
	if p.Language == PHP && len(p.Text) <= smallPage {
		return true
	}
	lower := strings.ToLower(p.Text)
	if p.Language == PHP && slices.ContainsFunc(disguiseClues, func(clue string) bool { return strings.Contains(lower, clue) }) {
		return true
	}
	return slices.ContainsFunc(clues[p.Language], func(clue string) bool { return containsName(lower, clue) })
}

// containsName passes over a name within a longer word, as exec is in execute.
func containsName(text, name string) bool {
	for from := 0; ; {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return false
		}
		start := from + i
		from = start + len(name)
		startsWord := start == 0 || !isLetter(text[start-1]) || name[0] == '$' || name[0] == '/'
		endsWord := from == len(text) || !isLetter(text[from]) || !isLetter(name[len(name)-1])
		if startsWord && endsWord {
			return true
		}
	}
}

func isLetter(c byte) bool { return c >= 'a' && c <= 'z' }

// Scan follows a page.
func Scan(page Page) Result {
	page.Text = page.Text[:min(len(page.Text), MaxSize)]
	if page.Language == Python && isPerl(page.Text) {
		page.Language = Perl
	}
	if d := dialects[page.Language]; d != nil {
		return d.scan(page.Text)
	}
	var escaped *Place
	if page.Language == JSP {
		page.Text, escaped = unescapeJava(page.Text)
	}
	if escaped == nil && !page.mayMatter() {
		return Result{}
	}
	s := &scanner{Page: page, functions: map[string]*function{}, fields: scope{}, written: map[string]bool{}}
	tokens := lex(page.Language, page.Text, page.Language != Python)
	s.isSmall = len(page.Text) <= smallPage || codeSize(tokens) <= smallPage/2
	if s.outer = escaped; escaped != nil {
		s.sign(Obfuscated, *escaped)
	}
	// The second pass knows the functions, fields and session data that are set after their use.
	for pass := 0; pass == 0 || pass == 1 && len(s.functions)+len(s.fields) > 0; pass++ {
		s.unknownCode, s.unknownCall, s.requestCall = nil, nil, nil
		s.globals = scope{}
		s.variables = s.globals
		s.budget = extraSource + 8*len(page.Text)
		s.run(tokens)
	}
	s.weighHabits(tokens)
	if s.connects && s.bareShell != nil && s.handsSocketOver() {
		s.result.Kind, s.result.Sink, s.result.Place = ReverseShell, s.bareShell.name, s.bareShell.Place
	}
	return s.result
}

// handsSocketOver passes over the Python tools that use a socket, and elsewhere start a shell for their user.
func (s *scanner) handsSocketOver() bool {
	return s.Language != Python || strings.Contains(s.Text, "dup2") || strings.Contains(s.Text, "fileno") || strings.Contains(s.Text, "stdin=")
}

type scope map[string]value

// scanner is the state of one page's reading.
type scanner struct {
	Page
	habits
	result  Result
	isSmall bool

	tokens []token
	// at is the next token, and end the one that closes the brackets that it is in.
	at, end int
	depth   int
	// conditional counts the blocks around the next token that may not run.
	conditional int
	// outer is set while included or decoded text is read.
	outer *Place
	// budget is how many more bytes may be included or decoded.
	budget int

	variables, globals, fields scope
	functions                  map[string]*function
	// inside is the function whose body is being read, or nil.
	inside *function
	// routed is set between a route's decorator and its function.
	routed bool
	// usesShell is set once the call that is being read has been given shell=True.
	usesShell bool
	// written has the paths to which request data was written.
	written map[string]bool

	// lastClass is the class that was declared last.
	lastClass string
	// reflects is set once a JSP page has looked up a way to run things, and namesClass once the request has named a class.
	reflects, namesClass bool

	connects  bool
	bareShell *sink
}

func (s *scanner) run(tokens []token) {
	before, at, end := s.tokens, s.at, s.end
	s.tokens, s.at, s.end = tokens, 0, len(tokens)
	s.sequence()
	s.tokens, s.at, s.end = before, at, end
}

// runNested reads included or decoded text as a part of the page.
func (s *scanner) runNested(text string, inMarkup bool, from Place) {
	if !s.spend(len(text)) {
		return
	}
	before := s.outer
	s.outer = &from
	s.run(lex(s.Language, text, inMarkup))
	s.outer = before
}

func (s *scanner) spend(bytes int) bool {
	if bytes > s.budget {
		return false
	}
	s.budget -= bytes
	return true
}

func (s *scanner) placeOf(t token) Place {
	if s.outer != nil {
		return *s.outer
	}
	return Place{Offset: int(t.offset)}
}
