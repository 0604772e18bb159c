package shell

import (
	"regexp"
	"slices"
	"strings"
)

// maxTokens bounds the words and operators that are parsed at once, and so the size and depth of the tree.
const maxTokens = 8 << 10

func isLong(command string) bool {
	if len(command) <= maxTokens {
		return false
	}
	tokens, afterSpace := 0, true
	for i := range len(command) {
		c := command[i]
		isSpace := c == ' ' || c == '\t'
		if afterSpace && !isSpace || strings.IndexByte("|&;<>(){}[]`$\"'!=+-*?,~^%\n", c) >= 0 {
			tokens++
		}
		afterSpace = isSpace
	}
	return tokens > maxTokens
}

// parseInPieces reads all of a long command, a stage of a pipeline at a time.
func (p *parser) parseInPieces(command string) []*call {
	p.inPieces = true
	pieces := pieces{parser: p, seen: map[piece]readers{}}
	pieces.read(command, 0, true)
	slices.Reverse(pieces.calls)
	return pieces.calls
}

// piece is a stage, with what reads its output.
type piece struct {
	text string
	into readers
}

// pieces gathers calls from the last to the first, which is the order in which their readers become known.
type pieces struct {
	*parser
	calls []*call
	// seen has the programs of each piece that need not be read again.
	seen map[piece]readers
}

var (
	opensCompound  = regexp.MustCompile(`^(?:[(\s]|(?:[{!]|if|then|else|elif|while|until|do|for|case)\s)+`)
	closesCompound = regexp.MustCompile(`^(?:[})]|done|fi|esac)(?:\s|$)`)
)

// read does not match the ends of compound commands. It takes one that is in a pipeline to reach as far as it could.
func (p *pieces) read(command string, after readers, heedQuotes bool) (all readers) {
	into, end := after, len(command)
	for _, at := range slices.Backward(append([]int{-1}, separatorsIn(command, heedQuotes)...)) {
		text := strings.TrimSpace(command[at+1 : end])
		opening := opensCompound.FindString(text)
		if closesCompound.MatchString(text) || isUnopened(text) {
			after |= into
		}
		text = text[len(opening):]
		if isUnopened(text) {
			text = strings.TrimSuffix(text, ")")
		}
		own := p.readStage(piece{text, into}, heedQuotes)
		all |= own
		switch {
		case at < 0 || !isPipe(command, at):
			into = after
		case opening != "":
			into |= all
		default:
			into |= own
		}
		end = at
	}
	return all
}

// isUnopened reports whether a stage ends a subshell that began before it.
func isUnopened(stage string) bool {
	return strings.HasSuffix(stage, ")") && strings.Count(stage, ")") > strings.Count(stage, "(")
}

func (p *pieces) readStage(stage piece, heedQuotes bool) readers {
	if own, known := p.seen[stage]; known {
		return own
	}
	var calls []*call
	var own readers
	if !isLong(stage.text) {
		calls = p.parseWhole(stage.text, stage.into)
	} else {
		calls = []*call{roughCall(stage)}
		if heedQuotes {
			own = p.read(stage.text, stage.into|readerCalled(calls[0].name), false)
		}
	}
	own |= readersOf(calls...)
	for _, c := range slices.Backward(calls) {
		p.calls = append(p.calls, c)
	}
	// It matters whether a download comes before what runs it, so each one is kept.
	if !slices.ContainsFunc(calls, downloads) {
		p.seen[stage] = own
	}
	return own
}

var spacedRedirects = strings.NewReplacer(">>", " >> ", ">", " > ", "<", " < ")

// roughCall is for one program with more arguments than can be parsed.
func roughCall(stage piece) *call {
	c := newCall(roughWords(stage.text), stage.into)
	words := roughWords(spacedRedirects.Replace(stage.text))
	for i := 1; i < len(words); i++ {
		switch target := words[i]; words[i-1] {
		case "<":
			c.reads = append(c.reads, target)
		case ">":
			c.writes, c.truncates = append(c.writes, target), append(c.truncates, target)
		case ">>":
			c.writes = append(c.writes, target)
		}
	}
	return c
}

// separatorsIn finds where stages end. Without quotes, it also ends them where a substitution starts or ends.
func separatorsIn(command string, heedQuotes bool) (places []int) {
	var quote byte
	documentsEnd := heedQuotes
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case heedQuotes && (c == '\'' || c == '"'):
			quote = c
		case documentsEnd && c == '<' && hereDocument.MatchString(command[i:min(i+maxOpening, len(command))]):
			length := documentLength(command[i:])
			i += max(length-1, 0)
			documentsEnd = length > 0 // so that only one search goes to the end in vain
		case c == '|' || c == ';' || c == '\n' || c == '&' && !isInOperator(command, i):
			places = append(places, i)
		case !heedQuotes && (c == '(' || c == ')' || c == '`'):
			places = append(places, i)
		}
	}
	return places
}

// maxOpening bounds the word that opens a here-document.
const maxOpening = 64

var hereDocument = regexp.MustCompile(`^<<-?\s*['"]?(\w+)`)

// documentLength measures a here-document from its "<<" to its last word. It is 0 if there is no end.
func documentLength(text string) int {
	end := "\n" + hereDocument.FindStringSubmatch(text[:min(maxOpening, len(text))])[1]
	if at := strings.Index(text, end+"\n"); at >= 0 {
		return at + len(end)
	}
	if strings.HasSuffix(text, end) {
		return len(text)
	}
	return 0
}

// isInOperator reports whether an ampersand belongs to a redirect, as in "2>&1" and "&>".
func isInOperator(command string, at int) bool {
	return at > 0 && (command[at-1] == '>' || command[at-1] == '<') || strings.HasPrefix(command[at:], "&>")
}

// isPipe reports whether the separator at a place is "|", or half of "|&".
func isPipe(command string, at int) bool {
	afterBar := at > 0 && command[at-1] == '|'
	if command[at] == '&' {
		return afterBar
	}
	return command[at] == '|' && !afterBar && !strings.HasPrefix(command[at:], "||")
}
