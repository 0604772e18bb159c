package injection

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// marks is a set of punctuation. One pass over a text finds its marks, and spares it nearly every search.
type marks uint32

const punctuation = "%+\\ ;|&`$'\"<>(){}[:/.=#@*\n"

var markOf = func() (table [256]marks) {
	for i := range len(punctuation) {
		table[punctuation[i]] = 1 << i
	}
	table['\t'], table['\r'] = table[' '], table['\n']
	return table
}()

func marksIn(text string) (found marks) {
	for i := range len(text) {
		found |= markOf[text[i]]
	}
	return found
}

var (
	escapes = marksIn(`%+\`)
	// sharp marks are not in plain words, numbers and paths.
	sharp = marksIn("%+\\ ;|`$'\"<({\n")
)

// maxEscapings is how many times a text is unescaped.
const maxEscapings = 3

// unescape undoes percent, plus, \x and \u escapes. Like a server, it leaves a broken one as it is.
func unescape(text string) string {
	for round := 0; round < maxEscapings && marksIn(text)&escapes != 0; round++ {
		// A plus that was itself escaped is a plus.
		plain := unescapeOnce(text, round == 0)
		if len(plain) == len(text) {
			return plain
		}
		text = plain
	}
	return text
}

func unescapeOnce(text string, plusIsSpace bool) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '+' && plusIsSpace {
			c = ' '
		}
		if c != '%' && c != '\\' {
			plain.WriteByte(c)
			continue
		}
		value, length := escapeAt(text[i:])
		if length == len(`\u0000`) {
			plain.WriteRune(value)
		} else {
			plain.WriteByte(byte(value))
		}
		i += length - 1
	}
	return plain.String()
}

// escapeAt reads the escape that a text starts with, or else its first byte.
func escapeAt(text string) (value rune, length int) {
	number := func(from, to int) (rune, bool) {
		if len(text) < to || !isHex(text[from:to]) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[from:to], 16, 16)
		return rune(n), err == nil
	}
	if first, ok := number(1, 3); ok && text[0] == '%' {
		// Overlong UTF-8, which old servers took for ASCII.
		if second, ok := number(4, 6); ok && first&^1 == 0xc0 && text[3] == '%' {
			return first&1<<6 | second&0x3f, 6
		}
		return first, 3
	}
	if n, ok := number(2, 6); ok && text[1] == 'u' {
		return n, 6
	}
	if n, ok := number(2, 4); ok && text[:2] == `\x` {
		return n, 4
	}
	return rune(text[0]), 1
}

func isHex(text string) bool {
	for i := range len(text) {
		if c := text[i]; !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'f') {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// The shortest texts that are decoded, and how much of one is tried first.
const shortestHex, shortestBase64, sample = 8, 4, 16

func mayBeEncoded(text string) bool {
	head := text[:min(len(text), sample)]
	return len(text) >= shortestBase64 && startsAsBase64Text(head) || len(text) >= shortestHex && isHex(strings.TrimPrefix(head, "0x"))
}

// decodeBinary reads hex, base64 or base64url, if what it holds is text. Tokens and hashes hold none.
func decodeBinary(text string) (string, bool) {
	if len(text) < shortestBase64 {
		return "", false
	}
	var head [sample]byte
	if digits := strings.TrimPrefix(text, "0x"); len(digits) >= shortestHex && isHex(digits) {
		if n, _ := hex.Decode(head[:], []byte(digits[:min(len(digits), sample)])); !isASCII(head[:n]) {
			return "", false
		}
		plain, err := hex.DecodeString(digits)
		return string(plain), err == nil && isText(plain)
	}
	text = strings.TrimRight(text, "=")
	if !startsAsBase64Text(text[:min(len(text), sample)]) {
		return "", false
	}
	plain, err := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(text))
	return string(plain), err == nil && isText(plain)
}

// A plus that was not escaped has become a space.
var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", " ", "+")

var sextets = func() (table [256]int8) {
	for i := range table {
		c := toStandardBase64.Replace(string(rune(i)))
		table[i] = int8(strings.Index("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", c))
	}
	return table
}()

// startsAsBase64Text turns most values away at their first letters, with nothing allocated.
func startsAsBase64Text(text string) bool {
	bits, held := 0, 0
	for i := range len(text) {
		if sextets[text[i]] < 0 {
			return false
		}
		bits = bits<<6&0xffff | int(sextets[text[i]])
		held += 6
		if held >= 8 {
			held -= 8
			if !isPrintable(byte(bits >> held)) {
				return false
			}
		}
	}
	return text != ""
}

func isPrintable(c byte) bool { return ' ' <= c && c <= '~' || c == '\n' || c == '\t' || c == '\r' }

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return !isPrintable(c) })
}

// isText allows zeros, which PHP puts in serialised objects.
func isText(text []byte) bool {
	return utf8.Valid(text) && !slices.ContainsFunc(text, func(c byte) bool { return c != 0 && c < ' ' && !isPrintable(c) })
}

// jsonStrings lists the strings in a JSON value. A list of strings is also given as one line, as it may be a program's arguments.
func jsonStrings(text string) []string {
	if text == "" || text[0] != '[' && text[0] != '{' || !strings.Contains(text, `"`) {
		return nil
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return nil
	}
	return appendStrings(nil, value)
}

func appendStrings(list []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(list, value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			list = appendStrings(list, value[key])
		}
	case []any:
		var words []string
		for _, item := range value {
			if word, isWord := item.(string); isWord {
				words = append(words, word)
			}
		}
		if len(words) > 1 {
			list = append(list, strings.Join(words, " "))
		}
		for _, item := range value {
			list = appendStrings(list, item)
		}
	}
	return list
}

var fieldSeparators = strings.NewReplacer("${IFS}", " ", "${IFS%??}", " ", "$IFS$9", " ", "$IFS$1", " ", "$IFS$()", " ", "$IFS", " ", "$@", "")

// maxLookups is how deep Log4j's lookups are resolved.
const maxLookups = 32

// resolveLookups works out the Log4j lookups that only spell a word, as ${lower:J} and ${x:-j} do.
// One whose value is the server's own, such as ${hostName}, becomes a star.
func resolveLookups(text string) string {
	var out []byte
	var open []int
	for i := range len(text) {
		switch {
		case strings.HasPrefix(text[i:], "${") && len(open) < maxLookups:
			open = append(open, len(out))
		case text[i] == '}' && len(open) > 0:
			start := open[len(open)-1]
			open = open[:len(open)-1]
			out = append(out[:start], lookUp(string(out[start+len("${"):]))...)
			continue
		}
		out = append(out, text[i])
	}
	return string(out)
}

func lookUp(lookup string) string {
	kind, argument, _ := strings.Cut(lookup, ":")
	switch strings.ToLower(kind) {
	case "jndi":
		return "${jndi:" + argument + "}"
	case "lower", "upper":
		return argument
	case "date":
		return strings.Trim(argument, "'")
	case "base64":
		plain, _ := base64.StdEncoding.DecodeString(argument)
		return string(plain)
	}
	if _, fallback, has := strings.Cut(lookup, ":-"); has {
		return fallback
	}
	if strings.Contains(lookup, "${jndi:") {
		return lookup
	}
	return "*"
}
