package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/needle"
	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	maxClues = 4096
	// A class of up to maxClass characters, and a product of up to maxProduct texts, is spelled out.
	maxClass   = 4
	maxProduct = 64
	// maxClueBytes bounds the comparison at each place where a clue nearly fits.
	maxClueBytes = 48
)

// clues are texts of which every match holds one. Looking for them first is a hundred times faster
// than running the expression.
type clues struct {
	all []clue
	// exact means that to hold one is to match.
	exact bool
}

type clue struct {
	text string
	// needle is set if case does not matter, or if it is faster than a plain search.
	needle *needle.Needle
}

func (c clue) index(meter *command.Meter, text string, from int) int {
	at := -1
	if c.needle != nil {
		at = c.needle.Index(text, from)
	} else if found := strings.Index(text[from:], c.text); found >= 0 {
		at = from + found
	}
	scanned := len(text) - from
	if at >= 0 {
		scanned = at - from
	}
	meter.Spend(20 + scanned/2)
	return at
}

func (c *clues) within(meter *command.Meter, text string) bool {
	return slices.ContainsFunc(c.all, func(one clue) bool { return one.index(meter, text, 0) >= 0 })
}

// Candidates gives a function that finds, from a position of the text on, one in the next line that
// may match, or -1. Positions must not go back.
func (r *Regex) Candidates(text string) func(from int) int {
	if r.clues == nil {
		return func(from int) int { return from }
	}
	const unsought, absent = -2, -1
	next := slices.Repeat([]int{unsought}, len(r.clues.all))
	return func(from int) int {
		r.meter.Spend(len(next))
		first := absent
		for i, one := range r.clues.all {
			if next[i] != absent && next[i] < from {
				next[i] = one.index(r.meter, text, from)
			}
			if next[i] != absent && (first == absent || next[i] < first) {
				first = next[i]
			}
		}
		return first
	}
}

// literals describes an expression by texts of which each match holds one.
type literals struct {
	texts []string
	// whole means that a match is one of them and no more.
	whole bool
	folds bool
}

func (l literals) shortest() int {
	if l.texts == nil {
		return 0
	}
	return len(slices.MinFunc(l.texts, func(a, b string) int { return len(a) - len(b) }))
}

func findClues(expression *syntax.Regexp) *clues {
	found := literalsOf(expression)
	if found.shortest() == 0 || len(found.texts) > maxClues {
		return nil
	}
	// Where only a part ignores case, the clues fit more than the expression does.
	result := &clues{exact: found.whole && (!found.folds || foldsThroughout(expression))}
	for _, text := range found.texts {
		one := clue{text: text}
		if len(text) > maxClueBytes {
			one.text, result.exact = text[:maxClueBytes], false
		}
		if found.folds {
			one.needle = needle.New(one.text)
		} else if startsCommonly(one.text) {
			one.needle = needle.NewExact(one.text)
		}
		result.all = append(result.all, one)
	}
	return result
}

// startsCommonly is true of a text whose first byte is everywhere in logs, which slows a plain search.
func startsCommonly(text string) bool { return len(text) > 1 && !unicode.IsUpper(rune(text[0])) }

func foldsThroughout(expression *syntax.Regexp) bool {
	isText := expression.Op == syntax.OpLiteral || expression.Op == syntax.OpCharClass
	if isText && expression.Flags&syntax.FoldCase == 0 {
		return false
	}
	return !slices.ContainsFunc(expression.Sub, func(part *syntax.Regexp) bool { return !foldsThroughout(part) })
}

func literalsOf(expression *syntax.Regexp) literals {
	switch expression.Op {
	case syntax.OpEmptyMatch:
		return literals{texts: []string{""}, whole: true}
	case syntax.OpLiteral:
		if text := string(expression.Rune); utf8.RuneCountInString(text) == len(text) {
			return literals{[]string{text}, true, expression.Flags&syntax.FoldCase != 0}
		}
	case syntax.OpCharClass:
		return literalsOfClass(expression.Rune)
	case syntax.OpCapture:
		return literalsOf(expression.Sub[0])
	case syntax.OpPlus, syntax.OpRepeat:
		if expression.Op == syntax.OpPlus || expression.Min > 0 {
			inner := literalsOf(expression.Sub[0])
			inner.whole = false
			return inner
		}
	case syntax.OpAlternate:
		return literalsOfAny(expression.Sub)
	case syntax.OpConcat:
		return literalsOfAll(expression.Sub)
	}
	return literals{}
}

func literalsOfClass(ranges []rune) literals {
	found := literals{whole: true}
	for pair := range slices.Chunk(ranges, 2) {
		for char := pair[0]; char <= pair[1]; char++ {
			if char >= utf8.RuneSelf || len(found.texts) == maxClass {
				return literals{}
			}
			found.texts = append(found.texts, string(char))
		}
	}
	return found
}

func literalsOfAny(alternatives []*syntax.Regexp) literals {
	found := literals{whole: true}
	for _, alternative := range alternatives {
		one := literalsOf(alternative)
		if one.texts == nil {
			return literals{}
		}
		found = literals{append(found.texts, one.texts...), found.whole && one.whole, found.folds || one.folds}
	}
	return found
}

// literalsOfAll joins neighbours that are whole, and keeps the run whose shortest text is longest.
func literalsOfAll(parts []*syntax.Regexp) literals {
	var best literals
	empty := literals{texts: []string{""}, whole: true}
	run, unbroken := empty, true
	consider := func(candidate literals) {
		// The later wins a tie, since the end of an address or a path is rarer than its start.
		if candidate.shortest() >= max(best.shortest(), 1) {
			best = candidate
		}
	}
	for _, part := range parts {
		one := literalsOf(part)
		if one.whole && (len(run.texts) == 1 || len(run.texts)*len(one.texts) <= maxProduct) {
			run = product(run, one)
			continue
		}
		consider(run)
		consider(one)
		run, unbroken = empty, false
	}
	if unbroken {
		return run
	}
	consider(run)
	best.whole = false
	return best
}

func product(left, right literals) literals {
	joined := literals{whole: true, folds: left.folds || right.folds}
	for _, start := range left.texts {
		for _, end := range right.texts {
			joined.texts = append(joined.texts, start+end)
		}
	}
	return joined
}
