package text

import (
	"cmp"
	"encoding/binary"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The keys made here are strings whose order as bytes is the order that is asked for.

// numberKey is for -n and -h. It keeps every digit, so numbers of any length are told apart.
func numberKey(text string, withUnit bool) string {
	const belowZero, zero, aboveZero = 0, "\x01", 2
	text, negative := strings.CutPrefix(text, "-")
	length := span(text, isDigit)
	whole, rest, fraction := strings.TrimLeft(text[:length], "0"), text[length:], ""
	if after, hasPoint := strings.CutPrefix(rest, "."); hasPoint {
		length = span(after, isDigit)
		fraction, rest = strings.TrimRight(after[:length], "0"), after[length:]
	}
	if whole == "" && fraction == "" {
		return zero
	}
	unit := 0
	if withUnit && rest != "" {
		unit = 1 + strings.IndexByte("KMGTPEZY", rest[0])
		if rest[0] == 'k' {
			unit = 1
		}
	}
	key := append(make([]byte, 0, 32), aboveZero, byte(unit))
	key = binary.BigEndian.AppendUint32(key, uint32(len(whole)))
	key = append(key, whole...)
	key = append(key, fraction...)
	if negative {
		// The last byte puts -1 after -1.5.
		key = append(key, 0)
		for i := range key {
			key[i] = ^key[i]
		}
		key[0] = belowZero
	}
	return string(key)
}

var leadingFloat = regexp.MustCompile(`^(?i)[-+]?(?:0x[0-9a-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)`)

// parseFloat reads the number that text starts with, as C's strtod does, and gives its length.
func parseFloat(text string) (value float64, length int) {
	number := leadingFloat.FindString(text)
	length = len(number)
	if strings.ContainsAny(number, "xX") {
		number += "p0"
	}
	value, _ = strconv.ParseFloat(number, 64)
	return value, length
}

// floatKey is for -g: what is no number comes first, then NaN.
func floatKey(text string) string {
	value, length := parseFloat(text[span(text, isSpace):])
	switch {
	case length == 0:
		return ""
	case math.IsNaN(value):
		return "\x00"
	case value < 0:
		return string(binary.BigEndian.AppendUint64(nil, ^math.Float64bits(value)))
	}
	return string(binary.BigEndian.AppendUint64(nil, math.Float64bits(value)|1<<63))
}

var months = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")

func monthKey(text string) string {
	return string([]byte{byte(1 + slices.Index(months, upper(text[:min(3, len(text))])))})
}

// compareVersions is for -V. Names with a leading dot come first, and extensions count last.
func compareVersions(a, b string) int {
	if order := cmp.Compare(dotRank(a), dotRank(b)); order != 0 {
		return order
	}
	if order := compareRuns(withoutExtensions(a), withoutExtensions(b)); order != 0 {
		return order
	}
	return compareRuns(a, b)
}

func dotRank(name string) int {
	switch {
	case name == "", name == ".", name == "..":
		return len(name)
	case name[0] == '.':
		return 3
	}
	return 4
}

// withoutExtensions drops endings such as .tar.gz, but not .1.
func withoutExtensions(name string) string {
	for {
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 || !isExtension(name[dot+1:]) {
			return name
		}
		name = name[:dot]
	}
}

func isExtension(text string) bool {
	length := span(text, func(b byte) bool { return isAlnum(b) || b == '~' })
	return length > 0 && length == len(text) && !isDigit(text[0])
}

// compareRuns compares text and numbers by turns.
func compareRuns(a, b string) int {
	for a != "" || b != "" {
		for versionRank(a) != 0 || versionRank(b) != 0 {
			if order := cmp.Compare(versionRank(a), versionRank(b)); order != 0 {
				return order
			}
			a, b = a[1:], b[1:]
		}
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		left, right := span(a, isDigit), span(b, isDigit)
		if order := cmp.Or(cmp.Compare(left, right), strings.Compare(a[:left], b[:right])); order != 0 {
			return order
		}
		a, b = a[left:], b[right:]
	}
	return 0
}

// versionRank orders the first byte of text: a tilde, then the end of a run, letters, and all else.
func versionRank(text string) int {
	switch {
	case text == "" || isDigit(text[0]):
		return 0
	case text[0] == '~':
		return -1
	case isLetter(text[0]):
		return int(text[0])
	}
	return int(text[0]) + 256
}
