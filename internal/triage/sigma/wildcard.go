package sigma

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wildcard is a value of a rule, in pieces.
type wildcard []piece

// piece is plain text, or else a sign: '*', '?', or '-' for any dash.
type piece struct {
	text string
	sign byte
}

// parseWildcard takes a backslash for itself, unless a wildcard or another backslash follows.
func parseWildcard(value string) (w wildcard) {
	var text []byte
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\' && i+1 < len(value) && strings.IndexByte(`*?\`, value[i+1]) >= 0:
			i++
			text = append(text, value[i])
		case c == '*' || c == '?':
			w = append(w, piece{text: string(text)}, piece{sign: c})
			text = text[:0]
		default:
			text = append(text, c)
		}
	}
	return append(w, piece{text: string(text)})
}

func (w wildcard) plain() (text string, isPlain bool) { return w[0].text, len(w) == 1 }

var optionDash = regexp.MustCompile(`\B[-/]\b`)

func (w wildcard) withAnyDash() (out wildcard) {
	for _, p := range w {
		from := 0
		for _, dash := range optionDash.FindAllStringIndex(p.text, -1) {
			out = append(out, piece{text: p.text[from:dash[0]]}, piece{sign: '-'})
			from = dash[1]
		}
		out = append(out, piece{p.text[from:], p.sign})
	}
	return out
}

func (w wildcard) compile(slot int, m modifiers) (node, error) {
	if m.windash {
		w = w.withAnyDash()
	}
	if m.openStart {
		w = slices.Concat(wildcard{{sign: '*'}}, w)
	}
	if m.openEnd {
		w = append(w, piece{sign: '*'})
	}
	test := valueTest{slot: slot, cased: m.cased}
	onlyStars := true
	for i := range w {
		if !m.cased {
			w[i].text = fold(w[i].text)
		}
		if len(w[i].text) > len(test.literal) {
			test.literal = w[i].text
		}
		onlyStars = onlyStars && (w[i].sign == 0 || w[i].sign == '*')
	}
	if onlyStars {
		test.accepts = w.betweenStars().match
		return test, nil
	}
	expression, err := regexp.Compile(w.expression())
	if err != nil {
		return nil, fmt.Errorf("a value cannot be matched: %w", err)
	}
	test.accepts = expression.MatchString
	return test, nil
}

var signExpressions = map[byte]string{'*': ".*", '?': ".", '-': "[-/–—―]"}

func (w wildcard) expression() string {
	var out strings.Builder
	for _, p := range w {
		out.WriteString(regexp.QuoteMeta(p.text) + signExpressions[p.sign])
	}
	return "(?s)^" + out.String() + "$"
}

// starred is the texts before, between and after the stars of a value.
type starred []string

func (w wildcard) betweenStars() starred {
	texts := starred{""}
	for _, p := range w {
		if p.sign == '*' {
			texts = append(texts, "")
		} else {
			texts[len(texts)-1] += p.text
		}
	}
	return texts
}

func (s starred) match(value string) bool {
	if len(s) == 1 {
		return value == s[0]
	}
	rest, found := strings.CutPrefix(value, s[0])
	for _, text := range s[1 : len(s)-1] {
		if !found {
			return false
		}
		_, rest, found = strings.Cut(rest, text)
	}
	return found && strings.HasSuffix(rest, s[len(s)-1])
}

// fold gives lower case. It keeps bytes that are not UTF-8, and turns nothing else into ASCII, on which the prefilter relies.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	out := make([]byte, 0, len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if lower := unicode.ToLower(r); lower != r && utf8.RuneLen(lower) > 1 == (size > 1) {
			out = utf8.AppendRune(out, lower)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
