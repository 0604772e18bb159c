package stamp

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/artifact/month"
)

// cutDate reads a date and the character that parts it from the time. The text is at least as long as the shortest stamp.
func (s *Stamp) cutDate(text string) (rest string, ok bool) {
	if text[4] == '-' && text[7] == '-' && (text[10] == 'T' || text[10] == ' ') {
		s.year, s.month, s.day = number(text[:4]), time.Month(twoDigits(text[5], text[6])), twoDigits(text[8], text[9])
		return text[11:], true
	}
	if rest, ok = s.cutMonthAndDay(text); !ok {
		s.Custom = s.Custom || isDigit(text[0])
		return s.cutNumbered(text)
	}
	if len(rest) > 4 && rest[4] == ' ' {
		s.year = number(rest[:4])
		rest = rest[5:]
	}
	return rest, true
}

// cutMonthAndDay reads "Mar  4 ", in any language.
func (s *Stamp) cutMonthAndDay(text string) (rest string, ok bool) {
	if s.month, rest, ok = month.Cut(text); !ok {
		return "", false
	}
	for rest != "" && rest[0] == ' ' {
		rest = rest[1:]
	}
	s.day, rest = cutNumber(rest)
	return strings.CutPrefix(rest, " ")
}

// cutNumbered reads 2024/03/04, "2024 Mar  4", 04/Mar/2024, 04.03.2024, 03/04/24 and their like.
func (s *Stamp) cutNumbered(text string) (rest string, ok bool) {
	first, rest := cutNumber(text)
	if first < 0 || !strings.ContainsAny(rest[:1], "/-. ") {
		return "", false
	}
	divider := rest[:1]
	rest = rest[1:]
	if first > 1000 && divider == " " {
		s.year = first
		return s.cutMonthAndDay(rest)
	}
	name, rest, named := month.Cut(rest)
	second := int(name)
	if !named {
		second, rest = cutNumber(rest)
	}
	if rest, ok = strings.CutPrefix(rest, divider); !ok || divider == " " && !named {
		return "", false
	}
	third, rest := cutNumber(rest)
	if third < 0 || rest == "" || !strings.ContainsAny(rest[:1], " :T_-") {
		return "", false
	}
	switch {
	case first > 1000:
		s.year, s.month, s.day = first, time.Month(second), third
	case named || divider == ".":
		s.year, s.month, s.day = fullYear(third), time.Month(second), first
	default:
		s.year, s.month, s.day = fullYear(third), time.Month(first), second
		s.unordered = true
	}
	return rest[1:], true
}

func fullYear(year int) int {
	if year < 100 {
		return 2000 + year
	}
	return year
}

// mayBeWeekday goes by shape, since only the date after it is used. A word in capitals is more likely a level.
func mayBeWeekday(word string) bool {
	const longest = 5
	word = strings.TrimRight(word, ".,")
	if word == "" || len(word) > longest*utf8.UTFMax || utf8.RuneCountInString(word) > longest {
		return false
	}
	for _, r := range word {
		if !unicode.IsLetter(r) && !unicode.IsMark(r) && r != utf8.RuneError {
			return false
		}
	}
	return len(word) == 1 || !isCapitals(word)
}

func isCapitals(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' })
}
