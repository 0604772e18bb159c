package intel

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"go4.org/netipx"
)

const quad = `\d{1,3}(?:\.\d{1,3}){3}`

var (
	spacedRange = regexp.MustCompile(`(` + quad + `|:[\da-f]*)\s*(?:-|\.\.|\sto\s)\s*(` + quad + `|[\da-f]{1,4}:[\da-f]*:)`)
	spacedMask  = regexp.MustCompile(`(` + quad + `)(?:\s*/\s*|[\s,;]+(?:(?:net)?mask[\s=:]+)?)((?:255|0)\.\d+\.\d+\.\d+)\b`)
	spacedBits  = regexp.MustCompile(`(` + quad + `)\s*/\s*(\d\d?)\b`)
	// wildcard has one to three octets, and then stars.
	wildcard = regexp.MustCompile(`^(\d+(?:\.\d+){0,2})(?:\.(?:\*|x{1,3})){1,3}$`)
)

// joinRanges makes one word of a range that is written as several.
func joinRanges(text string) string {
	if !strings.ContainsAny(text, " \t,;") && !strings.Contains(text, "..") {
		return text
	}
	text = spacedRange.ReplaceAllString(text, "$1-$2")
	text = spacedMask.ReplaceAllString(text, "$1/$2")
	return spacedBits.ReplaceAllString(text, "$1/$2")
}

// parseListed is parseAddress for lists, which pad octets with zeros so that they sort. They are decimal.
func parseListed(text string) (netip.Addr, bool) {
	octets := strings.Split(text, ".")
	if len(octets) != 4 {
		return parseAddress(text)
	}
	for i, octet := range octets {
		if number, err := strconv.ParseUint(octet, 10, 8); err == nil && len(octet) <= 3 {
			octets[i] = strconv.Itoa(int(number))
		}
	}
	return parseAddress(strings.Join(octets, "."))
}

// parseRange reports whether a word has the form of a range. One that is not valid has no prefixes.
func parseRange(word string) (prefixes []netip.Prefix, isRange bool) {
	if groups := wildcard.FindStringSubmatch(word); groups != nil && strings.Count(word, ".") <= 3 {
		octets := strings.Count(groups[1], ".") + 1
		first, _ := parseListed(groups[1] + strings.Repeat(".0", 4-octets))
		return prefixOf(first, 8*octets), true
	}
	at := strings.IndexAny(word, "/-")
	if at < 0 {
		return nil, false
	}
	first, ok := parseListed(word[:at])
	rest := word[at+1:]
	switch {
	case !ok:
		return nil, false
	case word[at] == '-' && !isDomain(word):
		return between(first, lastOf(word[:at], rest)), true
	case rest == "" || strings.Trim(rest, ".0123456789") != "":
		return nil, false // a URL without its scheme
	}
	length := prefixLength(rest)
	if first.Is4() && strings.Contains(word[:at], ":") {
		length -= 96
	}
	return prefixOf(first, length), true
}

// between refuses ends that differ in their first octet: those are more likely two addresses than a range.
func between(first, last netip.Addr) []netip.Prefix {
	if widest, _ := first.Prefix(8); !widest.Contains(last) {
		return nil
	}
	return netipx.IPRangeFrom(first, last).Prefixes()
}

// lastOf reads the end of a range, which may be only its last octet.
func lastOf(first, last string) netip.Addr {
	if !strings.ContainsAny(last, ".:") {
		last = first[:strings.LastIndexByte(first, '.')+1] + last
	}
	address, _ := parseListed(last)
	return address
}

// prefixLength reads a number of bits, a netmask, or a router's inverse mask. It is -1 for anything else.
func prefixLength(text string) int {
	if length, err := strconv.Atoi(text); err == nil {
		return length
	}
	address, ok := parseListed(text)
	if !ok {
		return -1
	}
	mask := binary.BigEndian.Uint32(address.AsSlice())
	if mask>>31 == 0 {
		mask = ^mask
	}
	if length := bits.OnesCount32(mask); length == bits.LeadingZeros32(^mask) {
		return length
	}
	return -1
}

func prefixOf(address netip.Addr, length int) []netip.Prefix {
	if prefix := netip.PrefixFrom(address, length); prefix.IsValid() {
		return []netip.Prefix{prefix.Masked()}
	}
	return nil
}
