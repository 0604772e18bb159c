package text

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// interval is the positions from start up to end, counted from 0.
type interval struct{ start, end int }

func cut(c *command.Call) error {
	err := c.ParseFlags("-f,--fields= -d,--delimiter= -c,--characters,-b,--bytes= -s,--only-delimited --complement --output-delimiter= -n")
	if err != nil {
		return err
	}
	byFields := c.Has("-f")
	switch {
	case len(c.Values("-f"))+len(c.Values("-c")) != 1:
		return errors.New("give one list of fields (-f) or of characters (-c)")
	case !byFields && hasAny(c, "-d", "-s"):
		return errors.New("-d and -s need -f")
	case len(c.Value("-d")) > 1:
		return errors.New("the delimiter must be a single character")
	}
	chosen, err := parseList(c, c.Value("-f")+c.Value("-c"))
	if err != nil {
		return err
	}
	if c.Has("--complement") {
		chosen = complement(chosen)
	}
	delimiter := ""
	if byFields {
		delimiter = delimiterOf(c, "-d", "\t")
	}
	joint := delimiterOf(c, "--output-delimiter", delimiter)
	dropsUndelimited := c.Has("-s")
	var parts []string
	for line := range allLines(c) {
		body := line.Body()
		switch {
		case !byFields:
			parts = appendBytes(parts[:0], body, chosen)
		case strings.Contains(body, delimiter):
			parts = appendFields(c, parts[:0], body, delimiter, chosen)
		case dropsUndelimited:
			continue
		default:
			parts = append(parts[:0], body)
		}
		c.Fit(len(body) + len(parts)*(8+len(joint)))
		c.Write(line.With(strings.Join(parts, joint)))
	}
	return nil
}

// delimiterOf gives an option's value, where an empty one means NUL.
func delimiterOf(c *command.Call, flag, otherwise string) string {
	switch {
	case !c.Has(flag):
		return otherwise
	case c.Value(flag) == "":
		return "\x00"
	}
	return c.Value(flag)
}

func appendBytes(parts []string, body string, chosen []interval) []string {
	for _, positions := range chosen {
		if positions.start >= len(body) {
			break
		}
		parts = append(parts, body[positions.start:min(positions.end, len(body))])
	}
	return parts
}

func appendFields(c *command.Call, parts []string, body, delimiter string, chosen []interval) []string {
	const fieldCost, headerBytes = 10, 16
	for index, more := 0, true; more && len(chosen) > 0; index++ {
		c.Spend(fieldCost)
		var field string
		field, body, more = strings.Cut(body, delimiter)
		if index >= chosen[0].start {
			c.Room(headerBytes * len(parts))
			parts = append(parts, field)
		}
		if index+1 == chosen[0].end {
			chosen = chosen[1:]
		}
	}
	return parts
}

// parseList reads a list such as 1,3-5,7- into intervals that are in order and do not overlap.
func parseList(c *command.Call, list string) ([]interval, error) {
	c.Fit(command.LineBytes * len(list))
	var given []interval
	for item := range strings.SplitSeq(strings.ReplaceAll(list, " ", ","), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, last := parsePosition(from, 1), parsePosition(to, math.MaxInt)
		if from+to == "" || first < 1 || last < first {
			return nil, fmt.Errorf("invalid list '%s'; positions count from 1, as in 1,3-5,7-", list)
		}
		given = append(given, interval{first - 1, last})
	}
	slices.SortFunc(given, func(a, b interval) int { return a.start - b.start })
	merged := given[:1]
	for _, next := range given[1:] {
		if last := &merged[len(merged)-1]; next.start < last.end {
			last.end = max(last.end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged, nil
}

// parsePosition gives 0 for what is no number.
func parsePosition(digits string, ifEmpty int) int {
	if digits == "" {
		return ifEmpty
	}
	position, _ := strconv.Atoi(digits)
	return position
}

func complement(chosen []interval) (others []interval) {
	start := 0
	for _, next := range append(chosen, interval{math.MaxInt, math.MaxInt}) {
		if start < next.start {
			others = append(others, interval{start, next.start})
		}
		start = next.end
	}
	return others
}
