package intel

import (
	"net/netip"
	"slices"
	"strings"
)

// Mention is a listed value in a text.
type Mention struct {
	// Value is in lower case, and may be part of the text. An address is in its shortest form.
	Value, List string
	// Index is where it starts in the text.
	Index int
	// OnlyHost is set if the lists have only URLs on this host, and the text is none of them.
	OnlyHost bool
}

// HasHashes reports whether the lists have a hash of so many hexadecimal digits.
func (l *Local) HasHashes(digits int) bool { return slices.Contains(l.bad.hashLengths, digits) }

// Sweep finds the listed addresses, domains and hashes in a text. It is made for every field of every record,
// so it looks only around dots, colons and long runs of hexadecimal digits.
func (l *Local) Sweep(text string, found func(Mention)) {
	x := &l.bad
	if len(x.ranges) > 0 || x.hasDomains {
		x.sweepDotted(text, found)
	}
	if x.hasIPv6 {
		x.sweepIPv6(text, found)
	}
	if len(x.hashLengths) > 0 {
		x.sweepHashes(text, found)
	}
}

type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for _, member := range []byte(members) {
		set[member] = true
	}
	return set
}

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
	letters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	isDigit = setOf(digits)
	isHex   = setOf(hexDigits)
	inWord  = setOf(digits + letters)
	inName  = setOf(digits + letters + ".-_")
	inIPv6  = setOf(hexDigits + ":")
)

// runAround gives the longest run of a set's bytes that holds an index.
func runAround(text string, index int, set *byteSet) (start, end int) {
	start, end = index, index
	for start > 0 && set[text[start-1]] {
		start--
	}
	for end < len(text) && set[text[end]] {
		end++
	}
	return start, end
}

// followsPercent reports whether a run starts with the digits of an escape, as in %2Fexample.com.
func followsPercent(text string, start int) bool {
	return start > 0 && text[start-1] == '%' && start+2 < len(text) && isHex[text[start]] && isHex[text[start+1]]
}

func (x *index) sweepDotted(text string, found func(Mention)) {
	for from := 0; ; {
		dot := strings.IndexByte(text[from:], '.')
		if dot < 0 {
			return
		}
		start, end := runAround(text, from+dot, &inName)
		from = end
		if followsPercent(text, start) {
			start += 2
		}
		for start < end && !inWord[text[start]] {
			start++
		}
		for start < end && !inWord[text[end-1]] {
			end--
		}
		word := text[start:end]
		switch {
		case word == "":
		case isDigit[word[len(word)-1]]:
			x.checkIPv4(word, start, found)
		case x.hasDomains && len(word) <= maxDomainLength:
			x.checkDomain(strings.ToLower(word), text[end:], start, found)
		}
	}
}

func (x *index) checkIPv4(word string, index int, found func(Mention)) {
	if !isDigit[word[0]] || strings.Count(word, ".") != 3 {
		return
	}
	if address, err := netip.ParseAddr(word); err == nil {
		if lists := x.findAddress(address); len(lists) > 0 {
			found(Mention{Value: word, List: lists[0], Index: index})
		}
	}
}

func (x *index) checkDomain(word, after string, index int, found func(Mention)) {
	var byURL string
	for name := word; strings.Contains(name, "."); _, name, _ = strings.Cut(name, ".") {
		lists := x.names[name]
		if len(lists) == 0 {
			continue
		}
		if x.hasPath(name, after) {
			found(Mention{Value: word, List: lists[0], Index: index})
			return
		}
		byURL = lists[0]
	}
	if byURL != "" {
		found(Mention{Value: word, List: byURL, Index: index, OnlyHost: true})
	}
}

// maxPath bounds the part of a URL that is compared.
const maxPath = 500

// hasPath reports whether a name is listed whole, or with the path that follows it in a text or a folder of that.
func (x *index) hasPath(name, after string) bool {
	paths := x.paths[name]
	if paths == nil {
		return true
	}
	after = strings.ToLower(after[:min(len(after), maxPath)])
	if rest, hasPort := strings.CutPrefix(after, ":"); hasPort {
		after = strings.TrimLeft(rest, digits)
	}
	if end := strings.IndexAny(after, " \t\r\n\"'`;|&<>()?#"); end >= 0 {
		after = after[:end]
	}
	for ; strings.HasPrefix(after, "/"); after = after[:strings.LastIndexByte(after, '/')] {
		if paths[after] {
			return true
		}
	}
	return false
}

func (x *index) sweepIPv6(text string, found func(Mention)) {
	for from := 0; ; {
		colon := strings.IndexByte(text[from:], ':')
		if colon < 0 {
			return
		}
		start, end := runAround(text, from+colon, &inIPv6)
		from = end
		word := text[start:end]
		if !strings.HasSuffix(word, "::") {
			word = strings.TrimSuffix(word, ":")
		}
		if strings.Count(word, ":") != 7 && !strings.Contains(word, "::") {
			continue
		}
		if address, ok := parseAddress(word); ok {
			if lists := x.findAddress(address); len(lists) > 0 {
				found(Mention{Value: address.String(), List: lists[0], Index: start})
			}
		}
	}
}

func (x *index) sweepHashes(text string, found func(Mention)) {
	const shortest = 32
	for probe := shortest - 1; probe < len(text); probe += shortest {
		if !isHex[text[probe]] {
			continue
		}
		start, end := runAround(text, probe, &isHex)
		probe = end
		if !slices.Contains(x.hashLengths, end-start) {
			continue
		}
		digest := strings.ToLower(text[start:end])
		if lists := x.names[digest]; len(lists) > 0 {
			found(Mention{Value: digest, List: lists[0], Index: start})
		}
	}
}
