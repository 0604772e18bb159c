package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// Matching lists the finished site's files that a path or a pattern of a Proof names.
func (s *Site) Matching(pattern string) []*sim.File {
	prefix, isPattern := strings.CutSuffix(pattern, "*")
	first, _ := slices.BinarySearchFunc(s.Files, prefix, func(f *sim.File, name string) int { return strings.Compare(f.Path, name) })
	last := first
	for last < len(s.Files) && (s.Files[last].Path == prefix || isPattern && strings.HasPrefix(s.Files[last].Path, prefix)) {
		last++
	}
	return s.Files[first:last]
}

// Holder gives the path of a file in which a proof has survived, or "".
func (s *Site) Holder(g Proof) string {
	if _, isKnown := s.holders[g]; !isKnown {
		s.holders[g] = s.findHolder(g)
	}
	return s.holders[g]
}

func (s *Site) findHolder(g Proof) string {
	for _, f := range s.Matching(g.Files) {
		if g.survivesIn(f.Text) {
			return f.Path
		}
	}
	return ""
}

// survivesIn needs no line for a proof without text, which proves something by what is missing.
func (g Proof) survivesIn(text string) bool {
	for g.Text != "" {
		at := strings.Index(text, g.Text)
		if at < 0 {
			return false
		}
		line, rest, _ := strings.Cut(text[strings.LastIndexByte(text[:at], '\n')+1:], "\n")
		if strings.Contains(line, g.Query) {
			break
		}
		text = rest
	}
	return true
}

// IsFair reports whether the site can be solved: it has an alert, and after all losses each visit
// that must be judged has its proofs, in two files or more.
func (s *Site) IsFair(compromised bool) bool {
	hostile := s.Hostile()
	if s.Alert.Visit == nil || compromised != (hostile != nil) {
		return false
	}
	if v := s.Alert.Visit; !v.Hostile && !s.proves(append(slices.Clone(v.Proofs), v.Authority)) {
		return false
	}
	return !slices.ContainsFunc(hostile, func(v *Visit) bool { return !s.proves(v.Proofs) })
}

func (s *Site) proves(proofs []Proof) bool {
	holders := map[string]bool{}
	for _, g := range proofs {
		holders[s.Holder(g)] = true
	}
	return !holders[""] && len(holders) >= 2
}
