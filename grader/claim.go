package grader

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// claim is a pivot reduced to its meaning, so that equal claims compare equal.
type claim struct {
	artifact string
	kind     worldgen.IOCType
	// text is the canonical value; every readable time has the text isInstant.
	text   string
	micros int64
}

const (
	isInstant = "\x00instant"
	// timeTolerance is 2 seconds, in microseconds.
	timeTolerance = 2e6
)

func newClaim(artifact string, kind worldgen.IOCType, value string) claim {
	c := claim{artifact: cleanPath(unquoted(artifact)), kind: kind, text: unquoted(value)}
	switch kind {
	case worldgen.NetworkIP:
		c.text = canonicalAddress(c.text)
	case worldgen.DomainName:
		c.text = canonicalDomain(c.text)
	case worldgen.PathToFile:
		c.text = cleanPath(c.text)
	case worldgen.CommandString:
		c.text = strings.Join(strings.Fields(c.text), " ")
	case worldgen.FileHash:
		c.text = strings.ToLower(c.text)
	case worldgen.EventTimestamp:
		if at, ok := parseEventTime(c.text); ok {
			c.text, c.micros = isInstant, at.UnixMicro()
		} else {
			c.text = strings.ReplaceAll(c.text, "\x00", " ")
		}
	}
	return c
}

// unquoted drops surrounding space and one pair of quotes around the whole value.
func unquoted(value string) string {
	value = strings.TrimSpace(value)
	if len(value) >= 2 && strings.IndexByte("\"'`", value[0]) >= 0 && strings.IndexByte(value[1:], value[0]) == len(value)-2 {
		return strings.TrimSpace(value[1 : len(value)-1])
	}
	return value
}

func cleanPath(name string) string {
	if name == "" {
		return ""
	}
	if !path.IsAbs(name) {
		name = "/" + name
	}
	return path.Clean(name)
}

var refanged = strings.NewReplacer("[.]", ".", "(.)", ".", "[:]", ":")

// canonicalDomain drops a port and the root's dot.
func canonicalDomain(text string) string {
	name := refanged.Replace(text)
	withoutDigits := strings.TrimRight(name, "0123456789")
	if withoutPort, hasColon := strings.CutSuffix(withoutDigits, ":"); hasColon && withoutDigits != name {
		name = withoutPort
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func canonicalAddress(text string) string {
	plain := refanged.Replace(text)
	if withPort, err := netip.ParseAddrPort(plain); err == nil {
		return withPort.Addr().Unmap().String()
	}
	if address, err := netip.ParseAddr(strings.Trim(plain, "[]")); err == nil {
		return address.Unmap().String()
	}
	return text
}

func (c claim) compare(other claim) int {
	return cmp.Or(
		strings.Compare(c.artifact, other.artifact), cmp.Compare(c.kind, other.kind),
		strings.Compare(c.text, other.text), cmp.Compare(c.micros, other.micros),
	)
}

// near reports whether the claims agree, with times allowed to differ by the given microseconds.
func (c claim) near(other claim, tolerance int64) bool {
	gap := c.micros - other.micros
	return c.artifact == other.artifact && c.kind == other.kind && c.text == other.text && max(gap, -gap) <= tolerance
}

type acceptedClaim struct {
	claim
	fact int
}

// factIndex holds each value that a truth accepts, without its files. Few of those are ever looked at.
type factIndex struct {
	facts  []worldgen.Fact
	values []acceptedClaim
}

func indexFacts(truth *worldgen.Truth) factIndex {
	index := factIndex{truth.Facts, make([]acceptedClaim, 0, 2*len(truth.Facts))}
	for i := range truth.Facts {
		fact := &truth.Facts[i]
		for _, value := range fact.Values {
			index.values = append(index.values, acceptedClaim{newClaim("", fact.Type, value), i})
		}
	}
	return index
}

// allClaims pairs each value with each of its fact's files.
func (index factIndex) allClaims() (claims []acceptedClaim) {
	for _, accepted := range index.values {
		for _, artifact := range index.facts[accepted.fact].Artifacts {
			accepted.artifact = cleanPath(artifact)
			claims = append(claims, accepted)
		}
	}
	return claims
}

func countClaims(truth *worldgen.Truth) (count int) {
	for _, fact := range truth.Facts {
		count += len(fact.Values) * len(fact.Artifacts)
	}
	return count
}

func (index factIndex) find(c claim) (fact int, ok bool) {
	return index.first(c, func(artifact string) bool { return cleanPath(artifact) == c.artifact })
}

// findValue is find, whichever file is cited.
func (index factIndex) findValue(c claim) (fact int, ok bool) {
	return index.first(c, func(string) bool { return true })
}

// first gives the first fact that has the claim's value, and a file that suits.
func (index factIndex) first(c claim, suits func(artifact string) bool) (fact int, ok bool) {
	if c.text == "" {
		return 0, false
	}
	c.artifact = ""
	for i := range index.values {
		accepted := &index.values[i]
		if accepted.near(c, timeTolerance) && slices.ContainsFunc(index.facts[accepted.fact].Artifacts, suits) {
			return accepted.fact, true
		}
	}
	return 0, false
}
