package regex

import (
	"fmt"
	"regexp"
	"strings"
)

const shownGroup = "postmortem_shown"

// translate spells patterns as one expression of package regexp. If it matches context around what
// is to be shown, that lies in shownGroup.
func translate(options Options, patterns []string) (expression string, hasContext bool, err error) {
	alternatives, total := make([]string, len(patterns)), 0
	for i, pattern := range patterns {
		if total += len(pattern) + 1; total > maxBytes {
			return "", false, fmt.Errorf("the patterns are over the limit of %d KiB", maxBytes>>10)
		}
		pattern = strings.ToValidUTF8(pattern, "\uFFFD")
		switch options.Syntax {
		case Fixed:
			pattern = regexp.QuoteMeta(pattern)
		case Basic, Extended:
			pattern = fromPOSIX(pattern, options)
		}
		if options.WholeWord && !options.WholeLine && options.Syntax != Perl {
			pattern = asWord(pattern)
		}
		alternatives[i] = pattern
	}
	before, shown, after := "", strings.Join(alternatives, "|"), ""
	switch {
	case len(patterns) == 0:
		shown = `[^\x00-\x{10FFFF}]`
	case options.Syntax == Perl && len(patterns) == 1:
		before, shown, after = splitLookAround(shown)
	}
	switch {
	case options.WholeLine:
		shown = "^(?:" + shown + ")$"
	case options.WholeWord && options.Syntax == Perl:
		shown = asWord(shown)
	}
	expression, hasContext = shown, before+after != ""
	if hasContext {
		expression = "(?:" + before + ")(?P<" + shownGroup + ">" + shown + ")(?:" + after + ")"
	}
	if options.IgnoreCase {
		return "(?is)" + expression, hasContext, nil
	}
	return "(?s)" + expression, hasContext, nil
}

// nonWord matches a character of an expression that stands for itself and is no part of a word.
const nonWord = `(?:[-/:=@#%&,;<>~!"' ]|\\[^\w\s])`

var (
	startsOutsideWord = regexp.MustCompile(`^` + nonWord + `(?:$|[^?*{])`)
	endsOutsideWord   = regexp.MustCompile(nonWord + `$`)
)

// asWord asks for no word character on either side of a match. Next to a word character that is
// a boundary, and next to any other it is the lack of one.
func asWord(expression string) string {
	if alternatives := splitAlternatives(expression); len(alternatives) > 1 {
		for i, alternative := range alternatives {
			alternatives[i] = asWord(alternative)
		}
		return strings.Join(alternatives, "|")
	}
	left, right := `\b`, `\b`
	if startsOutsideWord.MatchString(expression) {
		left = `\B`
	}
	if endsOutsideWord.MatchString(expression) {
		right = `\B`
	}
	return left + "(?:" + expression + ")" + right
}

func splitAlternatives(expression string) (alternatives []string) {
	depth, start, at := 0, 0, 0
	for _, text := range perlToken.FindAllString(expression, -1) {
		switch {
		case text[0] == '(':
			depth++
		case text == ")":
			depth--
		case text == "|" && depth == 0:
			alternatives = append(alternatives, expression[start:at])
			start = at + 1
		}
		at += len(text)
	}
	return append(alternatives, expression[start:])
}

var token = regexp.MustCompile(`(?s)\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\x[[:xdigit:]]{2}|\\.|.`)

// interval is what may follow the { of a repetition.
var interval = regexp.MustCompile(`^(\d+,?\d*|,\d+)\\?\}`)

// fromPOSIX rewrites a basic or extended regular expression, with GNU's additions.
func fromPOSIX(pattern string, options Options) string {
	const operators = "(){}|+?"
	extended := options.Syntax == Extended
	tokens := token.FindAllString(pattern, -1)
	rest := pattern
	for i, text := range tokens {
		rest = rest[len(text):]
		opens := i == 0 || tokens[i-1] == "(" || tokens[i-1] == "|"
		closes := rest == "" || strings.HasPrefix(rest, `\)`) || strings.HasPrefix(rest, `\|`)
		escaped := len(text) == 2 && text[0] == '\\'
		switch {
		case len(text) > 1 && text[0] == '[':
			text = fromBracket(text, options.Escapes)
		case escaped && !extended && strings.Contains(operators, text[1:]):
			text = text[1:]
		case escaped:
			text = fromEscape(text, options.Escapes)
		case text == "*" && (opens || tokens[i-1] == "^"):
			text = `\*`
		case extended:
		case strings.Contains(operators, text), text == "^" && !opens, text == "$" && !closes:
			text = `\` + text
		}
		if text == "{" && strings.HasPrefix(interval.FindString(rest), ",") {
			text = "{0"
		}
		tokens[i] = text
	}
	return strings.Join(tokens, "")
}

func fromEscape(escape string, controls bool) string {
	switch letter := escape[1]; {
	case letter == '<' || letter == '>':
		return `\b`
	case letter == '`':
		return `\A`
	case letter == '\'':
		return `\z`
	case strings.IndexByte("wWsSbB123456789", letter) >= 0, controls && strings.IndexByte("ntrfva", letter) >= 0:
		return escape
	}
	return regexp.QuoteMeta(escape[1:])
}

var controlEscape = regexp.MustCompile(`\\\\([ntr]|x[[:xdigit:]]{2})`)

// fromBracket makes a backslash stand for itself, as POSIX has it.
func fromBracket(bracket string, controls bool) string {
	bracket = strings.ReplaceAll(bracket, `\`, `\\`)
	if controls {
		bracket = controlEscape.ReplaceAllString(bracket, `\$1`)
	}
	return bracket
}

var perlToken = regexp.MustCompile(`(?s)\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\\.|\(\?<?=|.`)

// splitLookAround takes out the look-around that can be matched as plain context: \K or a leading
// look-behind, and a trailing look-ahead.
func splitLookAround(pattern string) (before, shown, after string) {
	start, end := 0, len(pattern)
	depth, opened, at := 0, 0, 0
	for _, text := range perlToken.FindAllString(pattern, -1) {
		next := at + len(text)
		switch {
		case text == "|" && depth == 0:
			return "", pattern, ""
		case text == `\K` && depth == 0:
			before, start = before+pattern[start:at], next
		case text[0] == '(':
			if depth == 0 {
				opened = at
			}
			depth++
		case text == ")":
			depth--
			group := pattern[opened:at]
			if inner, behind := strings.CutPrefix(group, "(?<="); behind && depth == 0 && opened == 0 {
				before, start = "(?:"+inner+")", next
			}
			if inner, ahead := strings.CutPrefix(group, "(?="); ahead && depth == 0 && next == len(pattern) {
				after, end = inner, max(opened, start)
			}
		}
		at = next
	}
	return before, pattern[start:end], after
}
