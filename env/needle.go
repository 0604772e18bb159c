package env

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// commonFirst orders bytes by how often logs hold them. Bytes that are not listed are rarest.
const commonFirst = " e0s1o2rt:nia.5-3dl/49p876cumfh\nzg[]w=b()\"vyk_xjq"

// needle finds a literal regardless of case, without a lower-case copy of the host: it jumps
// between occurrences of the query's rarest byte, which the processor finds 32 at a time.
type needle struct {
	query string
	// anchor is the position in the query of its rarest byte, whose cases are lower and upper.
	anchor       int
	lower, upper byte
	// unicode serves queries beyond ASCII, where two cases may differ in length.
	unicode *regexp.Regexp
}

func newNeedle(query string) *needle {
	if strings.ContainsFunc(query, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return &needle{unicode: regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(query, "\uFFFD")))}
	}
	n := &needle{query: strings.ToLower(query)}
	rarest := -1
	for i := range len(n.query) {
		rarity := strings.IndexByte(commonFirst, n.query[i])
		if rarity < 0 {
			rarity = len(commonFirst)
		}
		if rarity > rarest {
			rarest, n.anchor = rarity, i
		}
	}
	n.lower, n.upper = n.query[n.anchor], n.query[n.anchor]
	if 'a' <= n.lower && n.lower <= 'z' {
		n.upper -= 'a' - 'A'
	}
	return n
}

// each reports where every hit starts, in order. Hits do not overlap.
func (n *needle) each(text string, hit func(at int)) {
	if n.unicode != nil {
		for _, span := range n.unicode.FindAllStringIndex(text, -1) {
			hit(span[0])
		}
		return
	}
	next := func(b byte, from int) int {
		if from < len(text) {
			if distance := strings.IndexByte(text[from:], b); distance >= 0 {
				return from + distance
			}
		}
		return len(text)
	}
	nextLower, nextUpper := -1, -1
	if n.lower == n.upper {
		nextUpper = len(text)
	}
	for from := n.anchor; from < len(text); {
		if nextLower < from {
			nextLower = next(n.lower, from)
		}
		if nextUpper < from {
			nextUpper = next(n.upper, from)
		}
		start := min(nextLower, nextUpper) - n.anchor
		if start+len(n.query) > len(text) {
			return
		}
		from = start + n.anchor + 1
		if n.matches(text[start : start+len(n.query)]) {
			hit(start)
			from += len(n.query) - 1
		}
	}
}

func (n *needle) matches(candidate string) bool {
	for i := range len(n.query) {
		b := candidate[i]
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b != n.query[i] {
			return false
		}
	}
	return true
}
