package text

import (
	"slices"
	"strings"
)

// The classes of bytes in the C locale.

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLower(b byte) bool  { return 'a' <= b && b <= 'z' }
func isUpper(b byte) bool  { return 'A' <= b && b <= 'Z' }
func isLetter(b byte) bool { return isLower(b) || isUpper(b) }
func isAlnum(b byte) bool  { return isLetter(b) || isDigit(b) }
func isBlank(b byte) bool  { return b == ' ' || b == '\t' }
func isSpace(b byte) bool  { return b == ' ' || '\t' <= b && b <= '\r' }
func isPrint(b byte) bool  { return ' ' <= b && b <= '~' }
func isGraph(b byte) bool  { return ' ' < b && b <= '~' }
func isOctal(b byte) bool  { return '0' <= b && b <= '7' }
func isHex(b byte) bool    { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' }

// span counts the bytes of a class that the text starts with.
func span(text string, class func(byte) bool) int {
	length := 0
	for length < len(text) && class(text[length]) {
		length++
	}
	return length
}

// skipField gives the place after the next blanks and the word that follows them.
func skipField(text string, at int) int {
	at += span(text[at:], isBlank)
	for at < len(text) && !isBlank(text[at]) {
		at++
	}
	return at
}

// upper differs from strings.ToUpper in leaving all but ASCII alone.
func upper(text string) string {
	changed := []byte(text)
	for i, b := range changed {
		if isLower(b) {
			changed[i] -= 'a' - 'A'
		}
	}
	return string(changed)
}

// only drops the bytes that are not of a class.
func only(text string, class func(byte) bool) string {
	return string(slices.DeleteFunc([]byte(text), func(b byte) bool { return !class(b) }))
}

// padLeft right-aligns text in a column.
func padLeft(text string, width int) string {
	return strings.Repeat(" ", max(0, width-len(text))) + text
}
