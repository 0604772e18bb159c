package config

import (
	"cmp"
	"html"
	"slices"
	"strings"
)

// Embedded is what may be a command, in a settings file of any format.
type Embedded struct {
	Command
	// Key is the text before it on its line, after the key of the block that it is in. It is in lower case.
	Key string
}

const (
	// MaxEmbedded is how much of one such command is kept.
	MaxEmbedded = 8 << 10
	maxKey      = 160
	// maxQuoting bounds how deep quotes are opened, and maxItems the arguments that a list gives.
	maxQuoting, maxItems = 3, 64
	// maxBarePaths bounds the paths of a line that are each taken for the start of a command.
	maxBarePaths = 4
)

// EmbeddedIn finds the commands in key=value lines, YAML, JSON, XML and the like, without knowing the format.
// One starts at a path, or at the name of a program for which isProgram is true. It ends with its line, or its quotes.
func EmbeddedIn(text string, isProgram func(name string) bool) []Embedded {
	f := finder{isProgram: isProgram}
	var block string
	var blockIndent int
	var list argumentList
	for _, line := range split(withoutBlockComments(text), true, isAnyComment) {
		indent := indentOf(text, line)
		item, isItem := listItem(line.Text)
		if indent <= blockIndent && !isItem {
			block = ""
		}
		if isItem {
			list.add(line, item)
		} else {
			f.takeList(&list, block)
		}
		f.line = line
		if !f.takeArguments() {
			f.scan(line.Text, block, 0)
		}
		if opensBlock(line.Text) {
			block, blockIndent = line.Text[:min(len(line.Text), maxKey)]+" ", indent
			list.key = block
		}
	}
	f.takeList(&list, block)
	return f.found
}

type finder struct {
	isProgram func(name string) bool
	line      Line
	found     []Embedded
}

func (f *finder) add(key, run string) {
	if run = strings.TrimSpace(run[:min(len(run), MaxEmbedded)]); run != "" {
		f.found = append(f.found, Embedded{Command{f.line, run}, strings.ToLower(lastOf(key))})
	}
}

func lastOf(key string) string { return key[max(0, len(key)-maxKey):] }

// scan goes along a text until a named program takes the rest of it.
func (f *finder) scan(text, outerKey string, depth int) {
	paths, keyStart := 0, 0
	key := func(end int) string { return lastOf(outerKey) + lastOf(text[keyStart:end]) }
	for i := 0; i < len(text); {
		inner, length := enclosed(text, i)
		switch {
		case length > 0 && depth < maxQuoting:
			before := len(f.found)
			f.scan(inner, key(i), depth+1)
			if len(f.found) > before || strings.HasPrefix(text[i+length:], ",") {
				keyStart = i + length // the next value has a key of its own
			}
			i += length
		case isWordByte(text[i]):
			word := wordAt(text[i:])
			rest := text[i+len(word):]
			if f.startsCommand(word, rest) {
				f.add(key(i), text[i:])
				return
			}
			if isAbsolute(word) && paths < maxBarePaths && !isURLOrTag(text[:i], word) {
				f.add(key(i), text[i:])
				paths++
			}
			i += len(word)
		case strings.HasPrefix(text[i:], `\"`):
			i += 2 // it opens no string
		default:
			i++
		}
	}
}

// startsCommand tells "curl -s" from a key or a user of that name, as in "curl = yes".
func (f *finder) startsCommand(word, rest string) bool {
	arguments := strings.TrimLeft(rest, " \t")
	return len(arguments) < len(rest) && arguments != "" && arguments[0] != '=' && arguments[0] != ':' && f.isProgram(word[strings.LastIndexByte(word, '/')+1:])
}

func isURLOrTag(before, word string) bool {
	return strings.HasSuffix(before, "<") || strings.HasSuffix(before, ":") && strings.HasPrefix(word, "//")
}

func isAbsolute(word string) bool {
	return len(word) > 1 && (word[0] == '/' || strings.HasPrefix(word, "~/") || strings.HasPrefix(word, "$HOME/"))
}

func isWordByte(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || b >= 0x80 || strings.IndexByte("/._-~$", b) >= 0
}

func wordAt(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	return text[:end]
}

var unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\/`, `/`, `\n`, "\n", `\u0026`, "&", `\u003e`, ">", `\u003c`, "<")

// enclosed reads the quoted string, list of strings or XML text that starts at an index. Its length is 0 if none does.
func enclosed(text string, at int) (inner string, length int) {
	switch rest := text[at:]; rest[0] {
	case '"', '\'':
		inner, length = quotedAt(rest)
		if text[0] == '<' {
			inner = html.UnescapeString(inner)
		}
	case '[':
		inner, length = listAt(rest)
	case '>':
		if end := strings.IndexByte(rest[1:min(len(rest), MaxEmbedded)], '<'); text[0] == '<' && end > 0 && strings.HasPrefix(rest[1+end:], "</") {
			inner, length = html.UnescapeString(rest[1:1+end]), 1+end
		}
	}
	return inner, length
}

func quotedAt(text string) (inner string, length int) {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && text[0] == '"':
			i++
		case text[i] == text[0] && text[0] == '"':
			return unescaper.Replace(text[1:i]), i + 1
		case text[i] == text[0]:
			return text[1:i], i + 1
		}
	}
	return "", 0
}

// listAt makes a command of ["sh", "-c", "..."]. A list with no option in it is left to be read item by item.
func listAt(text string) (command string, length int) {
	var items []string
	rest := text[1:]
	for len(items) < maxItems {
		rest = strings.TrimLeft(rest, " ,")
		if rest == "" || rest[0] != '"' && rest[0] != '\'' {
			break
		}
		item, n := quotedAt(rest)
		if n == 0 {
			break
		}
		items, rest = append(items, item), rest[n:]
	}
	if !strings.HasPrefix(rest, "]") || !hasOption(items) {
		return "", 0
	}
	return joinArguments(items), len(text) - len(rest) + 1
}

func hasOption(items []string) bool {
	return len(items) > 1 && slices.ContainsFunc(items[1:], func(item string) bool { return strings.HasPrefix(item, "-") })
}

func joinArguments(items []string) string {
	words := slices.Clone(items)
	for i, word := range words {
		if strings.ContainsAny(word, " \t\n'\"") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// argumentList gathers a list that has an item on each line.
type argumentList struct {
	key   string
	span  Line
	items []string
}

func (l *argumentList) add(line Line, item string) {
	if len(l.items) == 0 {
		l.span = line
	}
	if len(l.items) < maxItems {
		l.items = append(l.items, item)
		l.span.Length = line.Offset + line.Length - l.span.Offset
	}
}

func listItem(line string) (item string, isItem bool) {
	item, isItem = strings.CutPrefix(line, "- ")
	if item = strings.TrimSpace(item); item != "" && (item[0] == '"' || item[0] == '\'') {
		if inner, length := quotedAt(item); length > 0 && length >= len(strings.TrimSuffix(item, ",")) {
			return inner, true
		}
	}
	return item, isItem
}

func (f *finder) takeList(list *argumentList, block string) {
	if hasOption(list.items) && !strings.Contains(list.items[0], " ") {
		f.line = list.span
		f.scan(joinArguments(list.items), cmp.Or(list.key, block), 1)
	}
	list.items = nil
}

// takeArguments joins "server_args = -i" to the program that the line before names, as xinetd and others split them.
func (f *finder) takeArguments() bool {
	key, arguments, found := strings.Cut(f.line.Text, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	if !found || len(f.found) == 0 || !strings.HasSuffix(key, "args") && !strings.HasSuffix(key, "arguments") {
		return false
	}
	const nearby = 400
	last := &f.found[len(f.found)-1]
	if strings.Contains(last.Run, " ") || f.line.Offset-last.Offset > nearby {
		return false
	}
	last.Run += " " + strings.TrimSpace(arguments[:min(len(arguments), MaxEmbedded)])
	last.Length = f.line.Offset + f.line.Length - last.Offset
	return true
}

func opensBlock(line string) bool {
	for _, end := range []string{":", ": |", ": >", ": |-", ": >-", "["} {
		if strings.HasSuffix(line, end) {
			return true
		}
	}
	return false
}

func indentOf(text string, line Line) int {
	before := text[:line.Offset]
	return len(before) - len(strings.TrimRight(before, " \t"))
}

// isAnyComment knows those of shells, INI, C, Lua and Vim.
func isAnyComment(line string) bool {
	isVims := line[0] == '"' && (strings.HasPrefix(line, `" `) || strings.Count(line, `"`) == 1)
	return line[0] == '#' || line[0] == ';' || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "-- ") || isVims
}

// withoutBlockComments blanks XML's comments and the marks of its raw text, and keeps every offset.
func withoutBlockComments(text string) string {
	if !strings.Contains(text, "<!") || !strings.HasPrefix(strings.TrimLeft(text, "\ufeff \t\r\n"), "<") {
		return text
	}
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "<!--")
		comment, after, closed := strings.Cut(rest, "-->")
		if !opened || !closed {
			return rawTextMarks.Replace(out.String() + text)
		}
		out.WriteString(before + strings.Repeat(" ", len("<!---->")+len(comment)))
		text = after
	}
}

var rawTextMarks = strings.NewReplacer("<![CDATA[", "         ", "]]>", "   ")
