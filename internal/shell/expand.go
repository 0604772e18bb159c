package shell

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

// The library that expands words counts nothing, so its work is paid for by what goes into it.
const (
	// nodeCost is for each piece of syntax, and fieldCost for each word that comes out.
	nodeCost  = 100
	fieldCost = 300
	// bytesPerByte is the memory that one byte may take once it is split into fields.
	bytesPerByte = 16
	// patternCost is for one byte of text against one byte of a pattern.
	patternCost = 4
	maxBraces   = 1 << 30
)

// expansion feeds the library for one word, and meters what it takes.
type expansion struct {
	*runner
	// fetched counts the bytes of syntax, variables and output that have gone in.
	fetched int
	// matchesPatterns is set for such as ${a#b}, whose work is the product of two lengths.
	matchesPatterns bool
	// replaces is set for ${a/b/c}, whose result can be as long as that product.
	replaces bool
	// evaluatesText is set if a value may be parsed as arithmetic.
	evaluatesText bool
	// listed is the memory that its globs may hold.
	listed int
}

func (r *runner) expansion(root syntax.Node) *expand.Config {
	e := &expansion{runner: r}
	e.walk(root, func(node syntax.Node) {
		e.fetched += len(literalIn(node))
		if e.mayEvaluateText(node) {
			e.expectText(node)
		}
		if parameter, ok := node.(*syntax.ParamExp); ok {
			e.matchesPatterns = e.matchesPatterns || parameter.Exp != nil || parameter.Repl != nil
			e.replaces = e.replaces || parameter.Repl != nil
			e.refuseNestedReplacement(parameter.Repl)
		}
	})
	e.Spend(bytesPerByte * e.fetched)
	return &expand.Config{
		Env: e, CmdSubst: e.commandOutput, ProcSubst: e.processOutput, ReadDir2: e.list,
		GlobStar: e.options["globstar"], NullGlob: e.options["nullglob"], DotGlob: e.options["dotglob"], NoUnset: e.options["nounset"],
	}
}

func literalIn(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.Lit:
		return node.Value
	case *syntax.SglQuoted:
		return node.Value
	}
	return ""
}

// walk leaves out the commands within a node, whose words are expanded when they run.
func (r *runner) walk(root syntax.Node, visit func(syntax.Node)) {
	syntax.Walk(root, func(node syntax.Node) bool {
		r.Spend(nodeCost)
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		}
		visit(node)
		return true
	})
}

// refuseNestedReplacement is needed because each level would multiply the length, out of the meter's sight.
func (r *runner) refuseNestedReplacement(outer *syntax.Replace) {
	if outer == nil {
		return
	}
	for _, word := range []*syntax.Word{outer.Orig, outer.With} {
		if word == nil {
			continue
		}
		r.walk(word, func(node syntax.Node) {
			if inner, ok := node.(*syntax.ParamExp); ok && inner.Repl != nil {
				panic(statementError{errors.New("one ${a/b/c} within another is not supported; put the inner one in a variable")})
			}
		})
	}
}

func (e *expansion) fetch(value expand.Variable) {
	bytes := sizeOf(value)
	if e.matchesPatterns {
		// Every element of an array compiles the pattern anew, which the constant covers.
		e.Spend(patternCost * (bytes + 200) * (e.fetched + 10))
	}
	e.fetched += bytes
	e.Spend(nodeCost + bytesPerByte*bytes)
	e.Room(bytesPerByte * e.fetched)
	if !e.evaluatesText {
		return
	}
	refuseExpansionsIn(value)
	e.Room(stackPerByte * e.fetched)
	if e.replaces {
		e.Room(stackPerByte * e.fetched * e.fetched / 4)
	}
}

// Get is part of expand.WriteEnviron.
func (e *expansion) Get(name string) expand.Variable {
	// Unless it is given a home for ~user, the library asks the machine that it runs on.
	if user, isHome := strings.CutPrefix(name, "HOME "); isHome {
		home, _ := e.HomeOf(user)
		return textValue(cmp.Or(home, "~"+user))
	}
	variable := e.variable(name)
	if variable.Set {
		// In arithmetic, a value may be parsed anew.
		e.Spend(command.StepCost / 2)
		e.fetch(variable)
	}
	return variable
}

// Each is part of expand.WriteEnviron.
func (e *expansion) Each(visit func(string, expand.Variable) bool) {
	for _, name := range e.variableNames() {
		if e.fetch(textValue(name)); !visit(name, e.variables[name]) {
			return
		}
	}
}

// Set is part of expand.WriteEnviron.
func (e *expansion) Set(name string, variable expand.Variable) error {
	// What held a number when the word was looked over may hold none now.
	e.evaluatesText = e.evaluatesText || variable.Kind == expand.String && !isNumeric(variable)
	e.set(name, variable)
	return nil
}

func (e *expansion) commandOutput(w io.Writer, node *syntax.CmdSubst) (err error) {
	var output strings.Builder
	defer func() { e.Free(output.Len()) }()
	e.status = e.subshell(func(sub *runner) {
		sub.stdout = func(line command.Line) {
			masked := line.Masked().Text
			e.Reserve(len(masked))
			output.WriteString(masked)
		}
		if isFileRead(node.Stmts) {
			cat := *node.Stmts[0]
			cat.Cmd = &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: "cat"}}}}}
			sub.statement(&cat)
			return
		}
		sub.statements(node.Stmts)
	})
	e.substituted = true
	e.fetch(textValue(output.String()))
	_, err = io.WriteString(w, output.String())
	return err
}

// isFileRead picks out $(<file).
func isFileRead(list []*syntax.Stmt) bool {
	return len(list) == 1 && list[0].Cmd == nil && len(list[0].Redirs) == 1 && list[0].Redirs[0].Op == syntax.RdrIn
}

func (e *expansion) processOutput(node *syntax.ProcSubst) (string, error) {
	if node.Op != syntax.CmdIn {
		return "", errors.New(">(...) is not supported")
	}
	var output []command.Line
	e.subshell(func(sub *runner) {
		sub.stdout = func(line command.Line) {
			e.Reserve(command.LineBytes + len(line.Text))
			output = append(output, line)
		}
		sub.statements(node.Stmts)
	})
	return e.Substitute(output), nil
}

func (e *expansion) list(name string) ([]fs.DirEntry, error) {
	folder, err := e.Find(e.dir, cmp.Or(name, "."), true)
	switch {
	case err != nil:
		return nil, fs.ErrNotExist
	case !folder.Info().Mode.IsDir():
		return nil, command.ErrNotFolder
	}
	files, err := e.List(folder)
	if err != nil {
		e.fail("%s: could not read it all: %v", name, err)
	}
	entries := make([]fs.DirEntry, len(files))
	for i, file := range files {
		info := file.Info()
		entries[i] = entry{path.Base(info.Path), info.Mode}
	}
	// Each name is matched against a pattern that is compiled anew for the folder.
	e.Spend(8*command.StepCost + len(files)*command.StepCost)
	e.listed += len(files) * (command.LineBytes + len(name))
	e.Room(e.listed)
	return entries, nil
}

// entry is what a glob needs to know of a file.
type entry struct {
	name string
	mode fs.FileMode
}

func (e entry) Name() string             { return e.name }
func (e entry) IsDir() bool              { return e.mode.IsDir() }
func (e entry) Type() fs.FileMode        { return e.mode.Type() }
func (entry) Info() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

// fields expands words as the arguments of a command.
func (r *runner) fields(words ...*syntax.Word) []string {
	fields, bytes := make([]string, 0, len(words)), 0
	for _, word := range words {
		if plain := word.Lit(); plain != "" && !strings.ContainsAny(plain, `\*?[{~`) {
			r.Spend(nodeCost)
			fields = append(fields, plain)
			continue
		}
		braced := *word
		if syntax.SplitBraces(&braced) {
			r.Spend(countBraces(braced.Parts) * (fieldCost + nodeCost*int(word.End().Offset()-word.Pos().Offset())/4))
		}
		for field, err := range expand.FieldsSeq(r.expansion(word), word) {
			fields = append(fields, check(field, err))
			bytes += command.LineBytes + len(field)
			r.Spend(fieldCost)
			r.Room(bytes)
		}
	}
	return fields
}

// countBraces is at least how many words the braces among the parts make.
func countBraces(parts []syntax.WordPart) int {
	total := 1
	for _, part := range parts {
		braces, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		count := 0
		if braces.Sequence {
			count = countSequence(braces.Elems)
		} else {
			for _, element := range braces.Elems {
				count += countBraces(element.Parts)
			}
		}
		total = min(total*min(count, maxBraces), maxBraces)
	}
	return total
}

func countSequence(bounds []*syntax.Word) int {
	const letters = 128
	from, fromErr := strconv.ParseFloat(bounds[0].Lit(), 64)
	to, toErr := strconv.ParseFloat(bounds[1].Lit(), 64)
	if fromErr != nil || toErr != nil {
		return letters
	}
	return int(min(max(to-from, from-to), maxBraces)) + 1
}

// hold reserves memory for words, until the function that it gives is called.
func (r *runner) hold(words []string) (release func()) {
	bytes := sizeOf(expand.Variable{List: words})
	r.Reserve(bytes)
	return func() { r.Free(bytes) }
}

func (r *runner) literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return check(expand.Literal(r.expansion(word), word))
}

func (r *runner) arithmetic(expression syntax.ArithmExpr) int {
	if expression == nil {
		return 0
	}
	return check(expand.Arithm(r.expansion(&syntax.ArithmExp{X: expression}), expression))
}

func (r *runner) matchesGlob(subject string, pattern *syntax.Word) bool {
	glob := check(expand.Pattern(r.expansion(pattern), pattern))
	return regex.Glob(r.Meter, glob, false).Match(subject)
}
