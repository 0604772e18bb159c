package files

import (
	"math"
	"strconv"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func du(c *command.Call) error {
	if err := c.ParseFlags("-s,--summarize -h,--human-readable -a,--all -c,--total -b,--bytes -k -m -x -d,--max-depth="); err != nil {
		return err
	}
	maxDepth, err := c.Number("-d", math.MaxInt)
	if err != nil {
		return err
	}
	if c.Has("-s") {
		maxDepth = 0
	}
	// totals holds the sum of all operands, then one for each level that the walk is in.
	totals := []int64{0}
	tree := &walker{Call: c}
	tree.visit = func(e entry) bool {
		if c.Has("-b") {
			totals = append(totals, e.Size())
		} else {
			totals = append(totals, diskBytes(e))
		}
		return true
	}
	tree.leave = func(e entry) {
		last := len(totals) - 1
		if e.depth == 0 || e.depth <= maxDepth && (e.info.Mode.IsDir() || c.Has("-a")) {
			c.Print(spellUsage(c, totals[last]) + "\t" + e.name + "\n")
		}
		totals[last-1] += totals[last]
		totals = totals[:last]
	}
	for _, name := range orHere(c.Args) {
		if start, found := look(c, name, false, "cannot access '%s'"); found {
			tree.walk(start)
		}
	}
	if c.Has("-c") {
		c.Print(spellUsage(c, totals[0]) + "\ttotal\n")
	}
	return nil
}

func spellUsage(c *command.Call, bytes int64) string {
	unit := int64(1 << 10)
	switch {
	case c.Has("-h"):
		return humanSize(bytes)
	case c.Has("-b"):
		unit = 1
	case c.Has("-m"):
		unit = 1 << 20
	}
	return strconv.FormatInt(roundUp(bytes, unit), 10)
}
