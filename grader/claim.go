package grader

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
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
		c.text = strings.ToLower(rootDotAndPort.ReplaceAllString(refanged.Replace(c.text), ""))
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
	return path.Join("/", name)
}

var (
	refanged       = strings.NewReplacer("[.]", ".", "(.)", ".", "[:]", ":")
	rootDotAndPort = regexp.MustCompile(`\.?(:\d+)?$`)
)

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

// factIndex holds every claim that a truth accepts.
type factIndex []acceptedClaim

type acceptedClaim struct {
	claim
	fact int
}

func indexFacts(truth *worldgen.Truth) factIndex {
	index := make(factIndex, 0, countClaims(truth))
	var artifacts []string
	for i, fact := range truth.Facts {
		artifacts = artifacts[:0]
		for _, artifact := range fact.Artifacts {
			artifacts = append(artifacts, cleanPath(artifact))
		}
		for _, value := range fact.Values {
			accepted := newClaim("", fact.Type, value)
			for _, accepted.artifact = range artifacts {
				index = append(index, acceptedClaim{accepted, i})
			}
		}
	}
	return index
}

func countClaims(truth *worldgen.Truth) (count int) {
	for _, fact := range truth.Facts {
		count += len(fact.Values) * len(fact.Artifacts)
	}
	return count
}

func (index factIndex) find(c claim) (fact int, ok bool) {
	at := slices.IndexFunc(index, func(accepted acceptedClaim) bool { return accepted.near(c, timeTolerance) })
	if at < 0 || c.text == "" {
		return 0, false
	}
	return index[at].fact, true
}

// findValue is find, whichever file is cited.
func (index factIndex) findValue(c claim) (fact int, ok bool) {
	at := slices.IndexFunc(index, func(accepted acceptedClaim) bool {
		accepted.artifact = c.artifact
		return accepted.near(c, timeTolerance)
	})
	if at < 0 || c.text == "" {
		return 0, false
	}
	return index[at].fact, true
}
