// Package month reads the name of a month in the language of the host that wrote it.
package month

import (
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	// maxName is longer than any name, in bytes.
	maxName = 24
	// ambiguous marks a name that languages disagree on: "lip" is July in Polish and June in Croatian.
	ambiguous    time.Month = -1
	noBreakSpace            = "\u00a0"
)

// Cut reads the month whose full or abbreviated name text starts with, in any case. The space that pads a
// month's number, and a dot or no-break spaces after a name, go with it. Ordinary spaces after it stay in rest.
// A name that means different months in different languages is not read.
func Cut(text string) (m time.Month, rest string, ok bool) {
	if len(text) > 3 && endsEnglishName(text[3]) {
		if m = english(text[:3]); m != 0 {
			return m, text[3:], true
		}
	}
	// Any more padding would make a record of the indented second line of a message.
	if m, rest = cutNumbered(strings.TrimPrefix(text, " ")); m == 0 {
		m, rest = cutNamed(text)
	}
	if m < time.January {
		return 0, text, false
	}
	return m, strings.TrimLeft(strings.TrimPrefix(rest, "."), noBreakSpace), true
}

func endsEnglishName(next byte) bool { return next == ' ' || next == '/' || next == '-' }

func english(name string) time.Month {
	const names = "JanFebMarAprMayJunJulAugSepOctNovDec"
	for i := 0; i < len(names); i += 3 {
		if names[i] == name[0] && names[i+1] == name[1] && names[i+2] == name[2] {
			return time.Month(i/3 + 1)
		}
	}
	return 0
}

// cutNumbered reads the Chinese, Japanese and Korean style: a number, and the sign for a month.
func cutNumbered(text string) (m time.Month, rest string) {
	digits := 0
	for digits < min(len(text), 2) && '0' <= text[digits] && text[digits] <= '9' {
		digits++
	}
	for _, sign := range []string{"月", "월"} {
		if after, found := strings.CutPrefix(text[digits:], sign); found {
			if number, err := strconv.Atoi(text[:digits]); err == nil && number <= 12 {
				return time.Month(number), after
			}
		}
	}
	return 0, text
}

// oldEncodings are those of the locales that came before UTF-8.
var oldEncodings = []*charmap.Charmap{
	charmap.ISO8859_1, charmap.ISO8859_2, charmap.ISO8859_9, charmap.KOI8R, charmap.Windows1251, charmap.ISO8859_5,
}

func cutNamed(text string) (m time.Month, rest string) {
	word := firstWord(text)
	rest = text[len(word):]
	if word == "" || len(word) > maxName {
		return 0, rest
	}
	if utf8.ValidString(word) {
		return byName()[fold(word)], rest
	}
	for _, encoding := range oldEncodings {
		decoded, _ := encoding.NewDecoder().String(word) // every byte decodes to something
		if m = byName()[fold(decoded)]; m != 0 {
			break
		}
	}
	return m, rest
}

// firstWord takes a byte that is not UTF-8 for a letter in an older encoding.
func firstWord(text string) string {
	for i, r := range text {
		if i > maxName || !unicode.IsLetter(r) && r != utf8.RuneError {
			return text[:i]
		}
	}
	return text
}

// fold lowers a name. Turkish has a dotless i, whose capital is the ordinary I.
func fold(name string) string { return strings.ReplaceAll(strings.ToLower(name), "ı", "i") }

var byName = sync.OnceValue(func() map[string]time.Month {
	months := map[string]time.Month{}
	for _, year := range languages {
		for i, spellings := range strings.Split(year, ",") {
			for name := range strings.FieldsSeq(fold(spellings)) {
				m := time.Month(i + 1)
				if earlier, seen := months[name]; seen && earlier != m {
					m = ambiguous
				}
				months[name] = m
			}
		}
	}
	return months
})
