package text

import (
	"strconv"
	"strings"
)

// The escapes of C, and the bytes that they stand for.
const (
	controlLetters = "abfnrtv"
	controlBytes   = "\a\b\f\n\r\t\v"
)

// escapeStyle tells apart bash's three ways of reading a backslash.
type escapeStyle int

const (
	// inEcho starts an octal number with \0, and ends all output at \c.
	inEcho escapeStyle = iota
	// inArgument is for printf's %b, which also takes \101.
	inArgument
	// inFormat has \101 and \", and no \c.
	inFormat
)

// unescape replaces the escapes in text, and reports whether a \c ended it.
func unescape(text string, style escapeStyle) (plain string, stopped bool) {
	var output strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		output.WriteString(before)
		if !found || style != inFormat && strings.HasPrefix(after, "c") {
			return output.String(), found
		}
		value, length := escapeValue(after, style)
		output.WriteString(value)
		text = after[length:]
	}
}

// escapeValue reads what follows a backslash. One that starts no escape stands for itself.
func escapeValue(text string, style escapeStyle) (value string, length int) {
	if text == "" {
		return `\`, 0
	}
	switch letter := text[0]; {
	case strings.IndexByte(controlLetters, letter) >= 0:
		return string(controlBytes[strings.IndexByte(controlLetters, letter)]), 1
	case letter == 'e', letter == 'E':
		return "\x1b", 1
	case letter == '\\', style == inFormat && strings.IndexByte(`"'?`, letter) >= 0:
		return text[:1], 1
	case letter == '0' && style != inFormat:
		number, digits := leadingDigits(text, 8, 4)
		return string([]byte{byte(number)}), digits
	case isOctal(letter) && style != inEcho:
		number, digits := leadingDigits(text, 8, 3)
		return string([]byte{byte(number)}), digits
	case letter == 'x':
		if number, digits := leadingDigits(text[1:], 16, 2); digits > 0 {
			return string([]byte{byte(number)}), 1 + digits
		}
	case letter == 'u':
		if number, digits := leadingDigits(text[1:], 16, 4); digits > 0 && number < 0x80 {
			return string([]byte{byte(number)}), 1 + digits
		}
	}
	return `\`, 0
}

// leadingDigits reads up to so many octal or hexadecimal digits.
func leadingDigits(text string, base, most int) (value uint64, length int) {
	class := isHex
	if base == 8 {
		class = isOctal
	}
	length = span(text[:min(most, len(text))], class)
	value, _ = strconv.ParseUint(text[:length], base, 64)
	return value, length
}
