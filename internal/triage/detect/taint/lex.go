package taint

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	word
	literal
	number
	symbol
)

type token struct {
	text   string
	offset int32
	// closer is the index of the bracket that closes this one. For a newline in Python it is the next line's indent.
	closer int32
	kind   tokenKind
	// disguised is set for plain text whose letters are written as escapes.
	disguised bool
}

func (t token) is(text string) bool { return t.text == text && t.kind != literal }

// lexer turns a page into tokens. A string with variables in it becomes a concatenation in brackets.
type lexer struct {
	language Language
	text     string
	at       int
	tokens   []token
	open     []int
	// inString is set within an expression in a string, where strings are taken as they stand.
	inString bool
}

func lex(language Language, text string, inMarkup bool) []token {
	l := &lexer{language: language, text: text, tokens: make([]token, 0, len(text)/8)}
	if inMarkup {
		l.skipMarkup()
	}
	l.code()
	for len(l.open) > 0 {
		l.emit(symbol, ")")
	}
	return l.tokens
}

func (l *lexer) emit(kind tokenKind, text string) {
	if kind == symbol {
		switch text {
		case "(", "[", "{":
			l.open = append(l.open, len(l.tokens))
		case ")", "]", "}":
			if last := len(l.open) - 1; last >= 0 {
				l.tokens[l.open[last]].closer = int32(len(l.tokens))
				l.open = l.open[:last]
			}
		}
	}
	l.tokens = append(l.tokens, token{text: text, offset: int32(min(l.at, max(len(l.text)-1, 0))), kind: kind})
}

func (l *lexer) skipPast(closer string) {
	if i := strings.Index(l.text[l.at:], closer); i >= 0 {
		l.at += i + len(closer)
	} else {
		l.at = len(l.text)
	}
}

var jspCodeTags = []string{"<jsp:scriptlet>", "<jsp:declaration>", "<jsp:expression>"}

// skipMarkup goes on to where code starts.
func (l *lexer) skipMarkup() {
	if l.language == PHP {
		for l.skipPast("<?"); strings.HasPrefix(l.text[l.at:], "xml"); {
			l.skipPast("<?")
		}
		if rest := l.text[l.at:]; len(rest) >= len("php") && strings.EqualFold(rest[:len("php")], "php") {
			l.at += len("php")
		}
		return
	}
	for l.skipPast("<"); l.at < len(l.text); l.skipPast("<") {
		rest := l.text[l.at-1:]
		switch {
		case strings.HasPrefix(rest, "<%--"):
			l.skipPast("--%>")
		case strings.HasPrefix(rest, "<%") && !strings.HasPrefix(rest, "<%@"):
			l.at++
			return
		}
		for _, tag := range jspCodeTags {
			if strings.HasPrefix(rest, tag) {
				l.skipPast(">")
				return
			}
		}
	}
}

func (l *lexer) endsCode(rest string) bool {
	if l.language == PHP {
		return strings.HasPrefix(rest, "?>")
	}
	return l.language == JSP && (strings.HasPrefix(rest, "%>") || strings.HasPrefix(rest, "</jsp:"))
}

func (l *lexer) code() {
	for l.at < len(l.text) {
		rest := l.text[l.at:]
		switch c := rest[0]; {
		case c == '\n' && l.language == Python && len(l.open) == 0:
			l.newline()
		case c <= ' ':
			l.at++
		case c == '\\' && l.language == Python:
			l.skipPast("\n")
		case c >= '0' && c <= '9':
			l.take(number, wordLength(rest))
		case isWordByte(c) || c == '$' && len(rest) > 1 && isWordByte(rest[1]):
			l.word(rest)
		case c == '"' || c == '\'' || c == '`' && l.language == PHP:
			l.quoted("")
		case l.endsCode(rest):
			l.emit(symbol, ";")
			l.at += len("?>")
			l.skipMarkup()
		case c == '#' && l.language != JSP, strings.HasPrefix(rest, "//") && l.language != Python:
			l.skipLineComment()
		case strings.HasPrefix(rest, "/*") && l.language != Python:
			l.at += len("/*")
			l.skipPast("*/")
		case strings.HasPrefix(rest, "<<<") && l.language == PHP:
			l.heredoc()
		case strings.HasPrefix(rest, "<![CDATA["):
			l.at += len("<![CDATA[")
		case strings.HasPrefix(rest, "]]>") && l.language == JSP:
			l.at += len("]]>")
		default:
			l.take(symbol, symbolLength(rest))
		}
	}
}

func (l *lexer) take(kind tokenKind, length int) {
	l.emit(kind, l.text[l.at:l.at+length])
	l.at += length
}

func (l *lexer) newline() {
	l.take(symbol, 1)
	rest := l.text[l.at:]
	l.tokens[len(l.tokens)-1].closer = int32(len(rest) - len(strings.TrimLeft(rest, " \t")))
}

func (l *lexer) skipLineComment() {
	for l.at < len(l.text) && l.text[l.at] != '\n' && l.text[l.at] != '\r' && !l.endsCode(l.text[l.at:]) {
		l.at++
	}
}

func (l *lexer) word(rest string) {
	length := wordLength(rest)
	isPrefix := l.language == Python && length <= 2 && length < len(rest) && (rest[length] == '"' || rest[length] == '\'')
	if isPrefix && strings.Trim(rest[:length], "rbfuRBFU") == "" {
		l.at += length
		l.quoted(strings.ToLower(rest[:length]))
		return
	}
	l.take(word, length)
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

func wordLength(text string) int {
	length := 1
	for length < len(text) && isWordByte(text[length]) {
		length++
	}
	return length
}

func symbolLength(text string) int {
	if len(text) >= 3 && (text[:3] == "===" || text[:3] == "!==" || text[:3] == "?->" || text[:3] == "...") {
		return 3
	}
	switch text[:min(len(text), 2)] {
	case "==", "!=", "<=", ">=", "->", "=>", "::", ".=", "+=", "??", "&&", "||", "++", "--", ":=":
		return 2
	}
	return 1
}

// maxEmbedded is the longest expression that is read within a string.
const maxEmbedded = 200

// embeddedEnd finds the brace that ends an expression in a string, or gives -1.
func embeddedEnd(text string) int {
	text = text[:min(len(text), maxEmbedded)]
	if end := strings.IndexAny(text, "}\n"); end >= 0 && text[end] == '}' {
		return end
	}
	return -1
}

func (l *lexer) quoted(prefix string) {
	quote := l.text[l.at : l.at+1]
	if triple := strings.Repeat(quote, 3); l.language != PHP && strings.HasPrefix(l.text[l.at:], triple) {
		quote = triple
	}
	hasVariables := !l.inString && (l.language == PHP && quote != "'" || strings.Contains(prefix, "f"))
	endsWithLine := l.language != PHP && len(quote) == 1
	start := l.at + len(quote)
	end := start
	for end < len(l.text) && !strings.HasPrefix(l.text[end:], quote) && (l.text[end] != '\n' || !endsWithLine) {
		if l.text[end] == '\\' {
			end++
		} else if hasVariables && strings.HasPrefix(l.text[end:], "{$") {
			end += max(embeddedEnd(l.text[end:]), 0)
		}
		end++
	}
	end = min(end, len(l.text))
	switch {
	case quote == "`":
		l.emit(word, "shell_exec")
		l.interpolate(start, end)
	case hasVariables:
		l.interpolate(start, end)
	case l.language == PHP && quote == "'":
		l.emit(literal, singleQuoted.Replace(l.text[start:end]))
	default:
		l.emit(literal, unescape(l.text[start:end]))
	}
	l.at = min(end+len(quote), len(l.text))
}

var singleQuoted = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

func (l *lexer) heredoc() {
	const longestLabel = 64
	l.at += len("<<<")
	head := l.text[l.at:min(len(l.text), l.at+longestLabel)]
	line, _, ends := strings.Cut(head, "\n")
	label := strings.Trim(line, " \t\r'\"")
	if !ends || label == "" || wordLength(label) != len(label) || l.inString {
		return
	}
	l.skipPast("\n")
	start, end := l.at, l.at
	for body := range strings.Lines(l.text[start:]) {
		if body = strings.TrimLeft(body, " \t"); strings.HasPrefix(body, label) && wordLength(body) == len(label) {
			break
		}
		l.skipPast("\n")
		end = l.at
	}
	if strings.Contains(line, "'") {
		l.emit(literal, l.text[start:end])
	} else {
		l.interpolate(start, end)
	}
	l.at = end
	l.skipPast(label)
}

func (l *lexer) interpolate(start, end int) {
	join := "."
	if l.language == Python {
		join = "+"
	}
	l.emit(symbol, "(")
	for i := start; i < end; i++ {
		if l.text[i] == '\\' {
			i++
			continue
		}
		expression, length := l.embeddedAt(l.text[i:end])
		if length == 0 {
			continue
		}
		l.emitEscaped(l.text[start:i])
		l.emit(symbol, join)
		l.embed(expression)
		l.emit(symbol, join)
		start = i + length
		i = start - 1
	}
	l.emitEscaped(l.text[start:end])
	l.emit(symbol, ")")
}

// embeddedAt reads the expression that a part of a string starts with. Its length is 0 if there is none.
func (l *lexer) embeddedAt(text string) (expression string, length int) {
	switch {
	case text[0] == '{' && (l.language == Python || strings.HasPrefix(text, "{$")):
		if end := embeddedEnd(text); end > 0 {
			return text[1:end], end + 1
		}
	case l.language != PHP || text[0] != '$' || len(text) == 1:
	case text[1] == '{':
		if end := embeddedEnd(text); end > 0 {
			return "$" + text[2:end], end + 1
		}
	case isWordByte(text[1]):
		length = wordLength(text)
		rest := text[length:min(len(text), length+maxEmbedded)]
		if end := strings.IndexByte(rest, ']'); end > 0 && rest[0] == '[' {
			length += end + 1
		} else if strings.HasPrefix(rest, "->") && len(rest) > 2 && isWordByte(rest[2]) {
			length += 2 + wordLength(rest[2:])
		}
		return text[:length], length
	}
	return "", 0
}

func (l *lexer) embed(expression string) {
	inner := &lexer{language: l.language, text: expression, inString: true}
	inner.code()
	l.emit(symbol, "(")
	outside := len(l.open)
	for _, t := range inner.tokens {
		if closes := t.is(")") || t.is("]") || t.is("}"); !closes || len(l.open) > outside {
			l.emit(t.kind, t.text)
		}
	}
	for len(l.open) >= outside {
		l.emit(symbol, ")")
	}
}

func (l *lexer) emitEscaped(text string) {
	plain := unescape(text)
	l.emit(literal, plain)
	l.tokens[len(l.tokens)-1].disguised = len(plain) < len(text) && hidesLetters(text, plain)
}

var escapedLowerCase = regexp.MustCompile(`\\(x6[1-9a-fA-F]|x7[0-9aA]|1[4-6][0-7]|17[0-2])`)

// hidesLetters passes over binary data, in which some bytes are letters by chance.
func hidesLetters(text, plain string) bool {
	const shortest, fewest = 4, 2
	isBinary := strings.ContainsFunc(plain, func(r rune) bool { return r < ' ' || r > '~' })
	return len(plain) >= shortest && !isBinary && len(escapedLowerCase.FindAllStringIndex(text, fewest)) == fewest
}

func unescape(text string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	var plain []byte
	for text != "" {
		if len(text) > 1 && text[0] == '\\' && strings.IndexByte(`$'"`, text[1]) >= 0 {
			plain, text = append(plain, text[1]), text[2:]
		} else if c, _, rest, err := strconv.UnquoteChar(text, 0); text[0] == '\\' && err == nil && c < 256 {
			plain, text = append(plain, byte(c)), rest
		} else {
			plain, text = append(plain, text[0]), text[1:]
		}
	}
	return string(plain)
}
