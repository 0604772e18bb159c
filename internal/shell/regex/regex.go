// Package regex runs the regular expressions of grep, sed and the like on package regexp, whose
// time is linear, and counts the work.
package regex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Limits on one expression. A list of a few thousand fixed strings fits.
const (
	maxBytes = 64 << 10
	maxSize  = 100_000
	// compileCost is the work of compiling one instruction.
	compileCost = 600
)

// Syntax is a dialect.
type Syntax uint8

// The dialects, as grep's -G, -E, -F and -P.
const (
	Basic Syntax = iota
	Extended
	Fixed
	Perl
)

// Options say how patterns are read.
type Options struct {
	Syntax     Syntax
	IgnoreCase bool
	// WholeLine and WholeWord are grep's -x and -w.
	WholeLine, WholeWord bool
	// Escapes reads \n and \t as sed and awk do, within brackets too.
	Escapes bool
}

// Regex is a compiled expression. It belongs to one command line.
type Regex struct {
	meter *command.Meter
	// compiled is often not needed, when clues or the DFA decide.
	compiled func() *regexp.Regexp
	// shown is the group that stands for the whole match, where context was matched around it.
	shown int
	// byteCost is the work of running it over one byte, which grows with its size.
	byteCost int
	overruns bool
	clues    *clues
	// A DFA pays only after a few searches, which are counted.
	parsed   *syntax.Regexp
	searches int
	dfa      *dfa
}

// Compile makes one expression that matches where any of the patterns does.
func Compile(meter *command.Meter, options Options, patterns ...string) (*Regex, error) {
	expression, hasContext, err := translate(options, patterns)
	if err != nil {
		return nil, err
	}
	parsed, size, err := Parse(meter, expression)
	if err != nil {
		return nil, explain(err)
	}
	if size > maxSize {
		return nil, errors.New("the regular expression is too big")
	}
	meter.Spend(compileCost * size)
	compiled := sync.OnceValue(func() *regexp.Regexp {
		compiled := regexp.MustCompile(expression) // only parsing can fail
		if options.Syntax != Perl {
			compiled.Longest()
		}
		return compiled
	})
	r := &Regex{meter: meter, compiled: compiled, byteCost: 12 + 2*size, overruns: mayOverrun(parsed, false), clues: findClues(parsed), parsed: parsed}
	if hasContext {
		r.shown = compiled().SubexpIndex(shownGroup)
	}
	return r, nil
}

// Parse pays for reading an expression of package regexp, and gives about how many instructions it compiles to.
func Parse(meter *command.Meter, expression string) (parsed *syntax.Regexp, size int, err error) {
	// Ignoring case, the parser goes through every character of a range.
	const wideRangeCost, unicodeClassCost = 15_000_000, 100_000
	meter.Spend(compileCost*len(expression) + unicodeClassCost*strings.Count(strings.ToLower(expression), `\p`))
	if ignoresCase.MatchString(expression) && strings.Contains(expression, "[") {
		meter.Spend(wideRangeCost * len(wideRange.FindAllStringIndex(expression, -1)))
	}
	if parsed, err = syntax.Parse(expression, syntax.Perl); err != nil {
		return nil, 0, err
	}
	return parsed, sizeOf(parsed), nil
}

var (
	ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRange   = regexp.MustCompile(`-(\\?[^\x00-\x{7ff}]|\\x\{)`)
)

func explain(err error) error {
	problem, _ := errors.AsType[*syntax.Error](err)
	switch {
	case problem == nil:
		return err
	case problem.Code == syntax.ErrInvalidEscape && strings.ContainsAny(problem.Expr, "123456789"):
		return errors.New("back-references in a pattern are not supported")
	case problem.Code == syntax.ErrInvalidPerlOp || problem.Code == syntax.ErrInvalidNamedCapture:
		return errors.New(`of look-around, only \K, a leading (?<=...) and a trailing (?=...) are supported`)
	}
	return fmt.Errorf("bad regular expression: %s", problem.Code)
}

// sizeOf is about how many instructions an expression compiles to.
func sizeOf(expression *syntax.Regexp) int {
	size := 1
	if expression.Op == syntax.OpLiteral {
		size = len(expression.Rune)
	}
	for _, part := range expression.Sub {
		size += sizeOf(part)
	}
	if expression.Op == syntax.OpRepeat {
		size *= max(expression.Min, expression.Max, 1)
	}
	return size
}

// mayOverrun reports whether a search can read far past the end of its match, as in a|a.*b.
func mayOverrun(expression *syntax.Regexp, optional bool) bool {
	unbounded := expression.Op == syntax.OpStar || expression.Op == syntax.OpPlus || expression.Op == syntax.OpRepeat && expression.Max < 0
	if unbounded && optional {
		return true
	}
	optional = optional || expression.Op != syntax.OpConcat && expression.Op != syntax.OpCapture
	return slices.ContainsFunc(expression.Sub, func(part *syntax.Regexp) bool { return mayOverrun(part, optional) })
}

// Groups counts the parenthesised groups.
func (r *Regex) Groups() int { return r.compiled().NumSubexp() }

// Match reports whether the text holds a match.
func (r *Regex) Match(text string) bool {
	if r.clues != nil {
		if !r.clues.within(r.meter, text) {
			return false
		}
		if r.clues.exact {
			return true
		}
	}
	if matches, decided := r.matchQuickly(text); decided {
		return matches
	}
	r.meter.Spend(command.LineCost + r.byteCost*len(text))
	return r.compiled().MatchString(text)
}

func (r *Regex) matchQuickly(text string) (matches, decided bool) {
	const fewSearches = 8
	if r.searches++; r.searches == fewSearches {
		r.meter.Spend(compileCost * sizeOf(r.parsed))
		r.dfa = newDFA(r.meter, r.parsed)
	}
	if r.dfa == nil {
		return false, false
	}
	return r.dfa.match(text)
}

// FindAll gives up to limit matches, or all for -1. Each is pairs of offsets: the whole, then its groups.
func (r *Regex) FindAll(text string, limit int) [][]int {
	if r.clues != nil && !r.clues.within(r.meter, text) {
		return nil
	}
	if matches, decided := r.matchQuickly(text); decided && !matches {
		return nil
	}
	if limit < 0 {
		limit = len(text) + 1
	}
	// The search for each match may run to the end of the text, so many matches can cost far more than
	// one. They are sought in growing batches, each paid for first.
	const fewMatches, longText = 32, 4096
	first, passes := fewMatches, func(batch int) int { return 1 + batch/(4*fewMatches) }
	if r.overruns && len(text) > longText {
		first, passes = 2, func(batch int) int { return batch }
	}
	for batch := min(limit, first); ; batch = min(limit, 8*batch) {
		r.meter.Spend(command.LineCost + r.byteCost*len(text)*passes(batch))
		r.meter.Fit(batch * 16 * (1 + r.Groups()))
		matches := r.compiled().FindAllStringSubmatchIndex(text, batch)
		if len(matches) == batch && batch < limit {
			continue
		}
		r.meter.Spend(len(matches) * 4 * command.LineCost)
		for _, match := range matches {
			match[0], match[1] = match[2*r.shown], match[2*r.shown+1]
		}
		return matches
	}
}
