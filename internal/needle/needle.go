// Package needle finds text regardless of case, at nearly the speed of a plain search.
package needle

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// commonFirst orders characters by how often logs hold them. Those not listed are rarest.
const commonFirst = " e0s1o2rt:nia.5-3dl/49p876cumfh\nzg[]w=b()\"vyk_xjq"

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// Needle finds a literal regardless of case, without a lower-case copy of the host. It tests the
// query's two rarest characters at eight positions at once, and compares in full only where both
// fit. The few cases that differ in length, such as k and the Kelvin sign, do not match.
type Needle struct {
	query         string
	first, second probe
	heedsCase     bool
}

// probe tests the last byte of one character, in any of its cases.
type probe struct {
	at, rarity int
	// Both repeat one byte eight times. ignored has the bits in which the cases differ.
	ignored, want uint64
}

func newProbe(char rune, start int) probe {
	spelt := string(char)
	last, ignored := spelt[len(spelt)-1], byte(0)
	for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
		if otherSpelt := string(other); len(otherSpelt) == len(spelt) {
			ignored |= last ^ otherSpelt[len(spelt)-1]
		}
	}
	rarity := strings.IndexRune(commonFirst, unicode.ToLower(char))
	if rarity < 0 {
		rarity = len(commonFirst) + utf8.RuneLen(char)
	}
	return probe{start + len(spelt) - 1, rarity, lowBits * uint64(ignored), lowBits * uint64(last|ignored)}
}

// New prepares a search for the query.
func New(query string) *Needle {
	n := &Needle{query: strings.ToValidUTF8(query, "\uFFFD")}
	for i, char := range n.query {
		switch p := newProbe(char, i); {
		case i == 0:
			n.first, n.second = p, p
		case p.rarity > n.first.rarity:
			n.first, n.second = p, n.first
		case p.rarity > n.second.rarity || n.second == n.first:
			n.second = p
		}
	}
	return n
}

// NewExact prepares a search in which case matters.
func NewExact(query string) *Needle {
	n := New(query)
	n.heedsCase = true
	return n
}

// Each reports where every hit starts, in order. Hits do not overlap.
func (n *Needle) Each(text string, hit func(at int)) {
	for at := n.Index(text, 0); at >= 0; at = n.Index(text, at+len(n.query)) {
		hit(at)
	}
}

// Index gives where the first hit from some position on starts, or -1.
func (n *Needle) Index(text string, from int) int {
	for at := n.candidate(text, from); at+len(n.query) <= len(text); at = n.candidate(text, at+1) {
		if n.matches(text[at : at+len(n.query)]) {
			return at
		}
	}
	return -1
}

func (n *Needle) matches(text string) bool {
	if n.heedsCase {
		return text == n.query
	}
	return strings.EqualFold(text, n.query)
}

// candidate gives the first position from some on at which both probes fit, or that is too near
// the end to be probed.
func (n *Needle) candidate(text string, from int) int {
	if from+len(n.query) > len(text) {
		return from
	}
	bytes := unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // only read, and a copy would cost more than the search
	a, b := bytes[from+n.first.at:], bytes[from+n.second.at:]
	fits := func(a, b []byte) uint64 {
		// A byte of this is zero where both fit.
		misfits := (binary.LittleEndian.Uint64(a) | n.first.ignored ^ n.first.want) | (binary.LittleEndian.Uint64(b) | n.second.ignored ^ n.second.want)
		return (misfits - lowBits) &^ misfits & highBits
	}
	for ; len(a) >= 32 && len(b) >= 32; a, b, from = a[32:], b[32:], from+32 {
		if fits(a, b)|fits(a[8:], b[8:])|fits(a[16:], b[16:])|fits(a[24:], b[24:]) != 0 {
			break
		}
	}
	for ; len(a) >= 8 && len(b) >= 8; a, b, from = a[8:], b[8:], from+8 {
		if found := fits(a, b); found != 0 {
			return from + bits.TrailingZeros64(found)/8
		}
	}
	return from
}
