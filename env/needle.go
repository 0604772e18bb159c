package env

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// commonFirst orders characters by how often logs hold them. Those not listed are rarest.
const commonFirst = " e0s1o2rt:nia.5-3dl/49p876cumfh\nzg[]w=b()\"vyk_xjq"

// maxCases is the most that one character has.
const maxCases = 4

// needle finds a literal regardless of case, without a lower-case copy of the host: it jumps
// between occurrences of the query's rarest character, which the processor finds 32 bytes at a
// time. The few cases that differ in length, such as k and the Kelvin sign, do not match.
type needle struct {
	query string
	// anchor is the position in the query of the rarest character's last byte, and endings holds
	// that byte in each of the character's cases.
	anchor  int
	endings []byte
}

func newNeedle(query string) *needle {
	n := &needle{query: strings.ToValidUTF8(query, "\uFFFD")}
	rarest, highest := rune(0), -1
	for i, char := range n.query {
		rarity := strings.IndexRune(commonFirst, unicode.ToLower(char))
		if rarity < 0 {
			rarity = len(commonFirst) + utf8.RuneLen(char)
		}
		if rarity > highest {
			rarest, highest, n.anchor = char, rarity, i+utf8.RuneLen(char)-1
		}
	}
	for char := rarest; n.endings == nil || char != rarest; char = unicode.SimpleFold(char) {
		if spelt := string(char); len(spelt) == utf8.RuneLen(rarest) {
			n.endings = append(n.endings, spelt[len(spelt)-1])
		}
	}
	return n
}

// each reports where every hit starts, in order. Hits do not overlap.
func (n *needle) each(text string, hit func(at int)) {
	next := [maxCases]int{-1, -1, -1, -1}
	for from := n.anchor; from < len(text); {
		nearest := len(text)
		for i, ending := range n.endings {
			if next[i] < from {
				next[i] = len(text)
				if distance := strings.IndexByte(text[from:], ending); distance >= 0 {
					next[i] = from + distance
				}
			}
			nearest = min(nearest, next[i])
		}
		start := nearest - n.anchor
		if start+len(n.query) > len(text) {
			return
		}
		from = nearest + 1
		if strings.EqualFold(text[start:start+len(n.query)], n.query) {
			hit(start)
			from += len(n.query) - 1
		}
	}
}
