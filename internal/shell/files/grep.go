package files

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const grepFlags = "-e,--regexp= -f,--file= -E,--extended-regexp -F,--fixed-strings -G,--basic-regexp -P,--perl-regexp " +
	"-i,-y,--ignore-case -v,--invert-match -w,--word-regexp -x,--line-regexp -c,--count -l,--files-with-matches -L,--files-without-match " +
	"-o,--only-matching -n,--line-number -b,--byte-offset -h,--no-filename -H,--with-filename -q,--quiet,--silent -s,--no-messages " +
	"-r,--recursive -R,--dereference-recursive --include= --exclude= --exclude-dir= -m,--max-count= " +
	"-A,--after-context= -B,--before-context= -C,--context= --no-group-separator -a,--text -I --binary-files= -U,--binary " +
	"-Z,--null -d,--directories= -D,--devices= --color,--colour? --line-buffered"

// grepper is one run of grep. Its options are read once, since asking the call for each line would be slow.
type grepper struct {
	*command.Call
	pattern                             *regex.Regex
	limit, before, after                int
	inverts, onlyMatches                bool
	showsName, showsNumber, showsOffset bool
	// summary is -q, -l, -L or -c, if lines are not to be printed.
	summary                           string
	binaryIsText, skipsBinary         bool
	included, excluded, excludedBelow []*regex.Regex

	matched, printed bool
}

var bareContext = regexp.MustCompile(`^-\d+$`)

func grep(c *command.Call) error {
	if len(c.Args) > 0 && bareContext.MatchString(c.Args[0]) {
		c.Args[0] = "-C" + c.Args[0][1:]
	}
	if err := c.ParseFlags(grepFlags); err != nil {
		return err
	}
	g, err := newGrepper(c)
	if err != nil {
		return err
	}
	if c.Has("-s") && !c.Guarded {
		c.Stderr = func(command.Line) {}
	}
	g.searchOperands()
	switch failed := c.Status != 0; {
	case g.matched && (g.summary == "-q" || !failed):
		c.Status = 0
	case failed:
		c.Status = 2
	default:
		c.Status = 1
	}
	return nil
}

func newGrepper(c *command.Call) (*grepper, error) {
	g := &grepper{
		Call: c, inverts: c.Has("-v"), onlyMatches: c.Has("-o"), showsNumber: c.Has("-n"), showsOffset: c.Has("-b"),
		skipsBinary: c.Has("-I") || c.Value("--binary-files") == "without-match",
		included:    globs(c, "--include"), excluded: globs(c, "--exclude"), excludedBelow: globs(c, "--exclude-dir"),
	}
	// A responder must see every matching line, also of a log in which a crash left zeros.
	g.binaryIsText = c.Has("-a") || c.Value("--binary-files") == "text" || c.Guarded && !g.skipsBinary
	for _, flag := range []string{"-c", "-L", "-l", "-q"} {
		if c.Has(flag) {
			g.summary = flag
		}
	}
	around, aroundErr := c.Number("-C", 0)
	var errs [4]error
	g.before, errs[0] = c.Number("-B", around)
	g.after, errs[1] = c.Number("-A", around)
	g.limit, errs[2] = c.Number("-m", math.MaxInt)
	g.pattern, errs[3] = compilePatterns(c)
	return g, errors.Join(aroundErr, errors.Join(errs[:]...))
}

func globs(c *command.Call, flag string) (compiled []*regex.Regex) {
	for _, glob := range c.Values(flag) {
		compiled = append(compiled, regex.Glob(c.Meter, strings.TrimSuffix(glob, "/"), false))
	}
	return compiled
}

func compilePatterns(c *command.Call) (*regex.Regex, error) {
	given := c.Values("-e")
	if !c.Has("-e") && !c.Has("-f") {
		if len(c.Args) == 0 {
			return nil, errors.New("give a pattern")
		}
		given, c.Args = c.Args[:1], c.Args[1:]
	}
	var patterns []string
	for _, lines := range given {
		patterns = append(patterns, strings.Split(lines, "\n")...)
	}
	for _, name := range c.Values("-f") {
		input, err := c.Open(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for line := range input.Lines() {
			c.Keep(line)
			patterns = append(patterns, line.Body())
		}
	}
	options := regex.Options{IgnoreCase: c.Has("-i"), WholeLine: c.Has("-x"), WholeWord: c.Has("-w")}
	switch {
	case c.Has("-F") || c.Name == "fgrep":
		options.Syntax = regex.Fixed
	case c.Has("-P"):
		options.Syntax = regex.Perl
	case c.Has("-E") || strings.HasSuffix(c.Name, "egrep"):
		options.Syntax = regex.Extended
	}
	return regex.Compile(c.Meter, options, patterns...)
}

func (g *grepper) searchOperands() {
	recurses := g.Has("-r") || g.Has("-R") || g.Value("-d") == "recurse"
	names := g.Args
	switch {
	case len(names) > 0:
	case recurses:
		names = []string{"."}
	default:
		names = []string{"-"}
	}
	tree := &walker{Call: g.Call, followsLinks: g.Has("-R")}
	tree.visit = func(e entry) bool {
		tree.stopped = g.matched && g.summary == "-q"
		return g.visit(e)
	}
	for _, name := range names {
		g.showsName = g.Has("-H") || len(names) > 1 && !g.Has("-h")
		if name == "-" || name == "/dev/stdin" {
			g.search("(standard input)", g.Stdin)
			continue
		}
		e, found := look(g.Call, name, true, "%s")
		switch isFolder := e.info.Mode.IsDir(); {
		case !found, isFolder && g.Value("-d") == "skip":
		case isFolder && !recurses:
			g.Errorf("%s: %v", name, command.ErrIsFolder)
			g.summarise(name, e.File, 0)
		default:
			g.showsName = g.showsName || isFolder && !g.Has("-h")
			if len(g.Args) == 0 {
				e.name = ""
			}
			tree.walk(e)
		}
	}
}

func matchesAny(globs []*regex.Regex, name string) bool {
	return slices.ContainsFunc(globs, func(glob *regex.Regex) bool { return glob.Match(path.Base(name)) })
}

func (g *grepper) visit(e entry) (descend bool) {
	if e.info.Mode.IsDir() {
		return e.name == "" || !matchesAny(g.excludedBelow, e.name)
	}
	unwanted := g.included != nil && !matchesAny(g.included, e.name) || matchesAny(g.excluded, e.name)
	if unwanted || e.depth > 0 && !e.info.Mode.IsRegular() {
		return false
	}
	decompresses := g.Name[0] == 'z'
	if e.depth == 0 {
		g.Opened(e.File)
	} else if e.info.Compressed && !decompresses && !g.inverts {
		// Text cannot be found in gzip's bytes, and making them would take longer than the whole search.
		g.summarise(e.name, e.File, 0)
		return false
	}
	input, err := g.Read(e.name, e.File, decompresses)
	if err != nil {
		g.Errorf("%s: %v", e.name, err)
		return false
	}
	g.search(e.name, input)
	input.Close()
	return false
}
