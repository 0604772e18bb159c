package text

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func yes(c *command.Call) error {
	line := "y\n"
	if len(c.Args) > 0 {
		line = strings.Join(c.Args, " ") + "\n"
	}
	for {
		c.Print(line)
	}
}

func seq(c *command.Call) error {
	// A negative number is no option.
	if at := slices.IndexFunc(c.Args, isNegative); at == 0 || at > 0 && c.Args[at-1] == "-w" {
		c.Args = slices.Insert(c.Args, at, "--")
	}
	if err := c.ParseLeadingFlags("-s,--separator= -w,--equal-width -f,--format="); err != nil {
		return err
	}
	words := c.Args
	switch len(words) {
	case 1:
		words = []string{"1", "1", words[0]}
	case 2:
		words = []string{words[0], "1", words[1]}
	case 3:
	default:
		return errors.New("give LAST, FIRST LAST or FIRST STEP LAST")
	}
	var numbers [3]*big.Float
	for i, word := range words {
		var length int
		if numbers[i], length = parseLongDouble(word); length == 0 || length < len(word) {
			return fmt.Errorf("invalid floating point argument: '%s'", word)
		}
	}
	first, step, last := numbers[0], numbers[1], numbers[2]
	if step.Sign() == 0 || step.IsInf() || first.IsInf() {
		return errors.New("the first number and the step must be finite, and the step must not be zero")
	}
	spell, err := seqFormat(c, words, first, last)
	if err != nil {
		return err
	}
	separator := "\n"
	if c.Has("-s") {
		separator = c.Value("-s")
	}
	// Sums of fractions are inexact, so the last number may be passed by a hair.
	steps, _ := new(big.Float).Quo(new(big.Float).Sub(last, first), step).Float64()
	count := int64(max(0, min(math.Floor(steps+1e-9)+1, 1<<62)))
	value := new(big.Float).SetPrec(first.Prec())
	for i := range count {
		c.Spend(3 * command.LineCost)
		value.SetInt64(i).Mul(value, step).Add(value, first)
		if i == count-1 {
			separator = "\n"
		}
		c.Print(spell(value) + separator)
	}
	return nil
}

func isNegative(word string) bool {
	return len(word) > 1 && word[0] == '-' && (isDigit(word[1]) || word[1] == '.')
}

// decimals counts the digits that a number has after its point.
func decimals(word string) int {
	const most = 400
	mantissa, exponent, _ := strings.Cut(strings.ToLower(word), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.ParseInt(exponent, 10, 16)
	return min(max(0, len(fraction)-int(shift)), most)
}

func seqFormat(c *command.Call, words []string, first, last *big.Float) (func(*big.Float) string, error) {
	spec := conversion{flags: "0", precision: max(decimals(words[0]), decimals(words[1])), verb: 'f'}
	if c.Has("-w") {
		spec.width = max(len(spec.float(c.Meter, first)), len(spec.float(c.Meter, last)))
		if spec.precision == 0 && decimals(words[2]) == 0 {
			spec.width = max(spec.width, len(words[0]), len(words[2]))
		}
	}
	var before, after string
	if c.Has("-f") {
		before, after, _ = strings.Cut(c.Value("-f"), "%")
		spec, after = parseConversion(after, func() int64 { return 0 })
		if strings.IndexByte("eEfFgG", spec.verb) < 0 {
			return nil, errors.New("the format needs one of %e, %f and %g")
		}
	}
	whole := conversion{flags: spec.flags, width: spec.width, precision: -1, verb: 'd'}
	return func(value *big.Float) string {
		c.Fit(spec.width + max(0, spec.precision))
		if number, accuracy := value.Int64(); accuracy == big.Exact && spec.verb == 'f' && spec.precision == 0 {
			return before + whole.integer(number) + after
		}
		return before + spec.float(c.Meter, value) + after
	}, nil
}
