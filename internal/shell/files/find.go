package files

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const maxFindWords = 4096

var (
	writingActions = []string{"-delete", "-ok", "-okdir", "-execdir", "-fls", "-fprint", "-fprint0", "-fprintf"}
	leadingOptions = []string{"-L", "-H", "-P"}
)

type predicate func(entry) bool

func always(entry) bool { return true }

// finder reads find's expression, and then walks with it.
type finder struct {
	walker
	rest []string
	err  error
	zone *time.Location

	minDepth, maxDepth int
	regexSyntax        regex.Syntax
	hasAction, pruned  bool
	// batches run what -exec ... + has gathered.
	batches []func()
}

func find(c *command.Call) error {
	for _, word := range c.Args {
		if slices.Contains(writingActions, word) || word == "-exec" && c.Guarded {
			return command.Refuse("%s writes, deletes or starts a program", word)
		}
	}
	if len(c.Args) > maxFindWords {
		return fmt.Errorf("over %d arguments", maxFindWords)
	}
	f := &finder{walker: walker{Call: c}, rest: c.Args, zone: dates.Zone(c), maxDepth: math.MaxInt, regexSyntax: regex.Basic}
	followsOperands := false
	for f.at(leadingOptions...) {
		option := f.next()
		f.followsLinks, followsOperands = option == "-L", option != "-P"
	}
	var starts []string
	for len(f.rest) > 0 && !strings.HasPrefix(f.rest[0], "-") && !f.at("(", "!") {
		starts = append(starts, f.next())
	}
	wanted := f.either()
	if len(f.rest) > 0 {
		f.fail(fmt.Errorf("%s is out of place", f.rest[0]))
	}
	if f.err != nil {
		c.Status = 1
		return f.err
	}
	f.visit = func(e entry) bool {
		f.pruned = false
		if e.depth >= f.minDepth && wanted(e) && !f.hasAction {
			c.Write(e.saying(e.name + "\n"))
		}
		return e.depth < f.maxDepth && !f.pruned
	}
	for _, name := range orHere(starts) {
		if start, found := look(c, name, followsOperands, "'%s'"); found && !f.stopped {
			f.walk(start)
		}
	}
	for _, run := range f.batches {
		run()
	}
	return nil
}

func (f *finder) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *finder) at(words ...string) bool {
	return len(f.rest) > 0 && slices.Contains(words, f.rest[0])
}

func (f *finder) next() (word string) {
	if len(f.rest) == 0 {
		f.fail(errors.New("the expression ends too soon"))
		return ""
	}
	word, f.rest = f.rest[0], f.rest[1:]
	return word
}

func (f *finder) either() predicate {
	left := f.all()
	if !f.at("-o", "-or") {
		return left
	}
	f.next()
	right := f.either()
	return func(e entry) bool { return left(e) || right(e) }
}

func (f *finder) all() predicate {
	var tests []predicate
	for len(f.rest) > 0 && !f.at("-o", "-or", ")") {
		tests = append(tests, f.one())
	}
	return func(e entry) bool {
		f.Spend(command.LineCost * (1 + len(tests)))
		return !slices.ContainsFunc(tests, func(passes predicate) bool { return !passes(e) })
	}
}

func (f *finder) one() predicate {
	switch name := f.next(); name {
	case "!", "-not":
		inner := f.one()
		return func(e entry) bool {
			f.Spend(command.LineCost)
			return !inner(e)
		}
	case "(":
		inner := f.either()
		f.next()
		return inner
	case "-a", "-and", "-xdev", "-mount", "-true", "-readable", "-noleaf", "-ignore_readdir_race":
	case "-follow":
		f.followsLinks = true
	case "-mindepth":
		f.minDepth = f.integer(f.next())
	case "-maxdepth":
		f.maxDepth = f.integer(f.next())
	case "-regextype":
		if dialect := f.next(); strings.Contains(dialect, "extended") || strings.Contains(dialect, "egrep") || strings.Contains(dialect, "awk") {
			f.regexSyntax = regex.Extended
		}
	case "-prune":
		return action(func(entry) { f.pruned = true })
	case "-quit":
		return action(func(entry) { f.stopped = true })
	case "-print", "-print0", "-printf", "-ls", "-exec":
		f.hasAction = true
		return f.action(name)
	default:
		return f.test(name)
	}
	return always
}

func (f *finder) integer(text string) int {
	number, err := strconv.ParseUint(text, 10, 40)
	if err != nil {
		f.fail(fmt.Errorf("%.80q is not a whole number", text))
	}
	return int(number)
}
