package message

import "strings"

func word(text string) string {
	first, _ := cutWord(text)
	return first
}

func cutWord(text string) (first, rest string) {
	if i := strings.IndexByte(text, ' '); i >= 0 { //nolint:modernize // strings.Cut is slower, and every line comes here
		return text[:i], text[i+1:]
	}
	return text, ""
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// number is -1 for anything but the few digits of a port or a pid.
func number(digits string) (n int) {
	if digits == "" || len(digits) > 9 {
		return -1
	}
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return -1
		}
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
