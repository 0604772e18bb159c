package text

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// conversion is one % of a format in the manner of C.
type conversion struct {
	flags string
	// precision is negative if none is given.
	width, precision int
	verb             byte
}

// parseConversion reads what follows a %. It asks star for each * that stands for a number.
func parseConversion(text string, star func() int64) (spec conversion, rest string) {
	const largest = 1 << 40
	number := func() int {
		if after, isStar := strings.CutPrefix(text, "*"); isStar {
			text = after
			return int(max(-largest, min(star(), largest)))
		}
		length := span(text, isDigit)
		value, _ := strconv.Atoi(text[:length])
		text = text[length:]
		return min(value, largest)
	}
	rest = strings.TrimLeft(text, "-+ #0'")
	spec.flags, text = text[:len(text)-len(rest)], rest
	spec.width, spec.precision = number(), -1
	if spec.width < 0 {
		spec.flags += "-"
		spec.width = -spec.width
	}
	if after, hasPoint := strings.CutPrefix(text, "."); hasPoint {
		text = after
		spec.precision = number()
	}
	text = strings.TrimLeft(text, "hjlLtz")
	if text == "" {
		return spec, ""
	}
	spec.verb = text[0]
	return spec, text[1:]
}

func (c conversion) has(flag string) bool { return strings.Contains(c.flags, flag) }

// pad fills the width. Zeros go between the prefix and the body.
func (c conversion) pad(prefix, body string, takesZeros bool) string {
	missing := max(0, c.width-len(prefix)-len(body))
	switch {
	case c.has("-"):
		return prefix + body + strings.Repeat(" ", missing)
	case c.has("0") && takesZeros:
		return prefix + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + prefix + body
}

func (c conversion) text(text string) string {
	if c.precision >= 0 {
		text = text[:min(c.precision, len(text))]
	}
	return c.pad("", text, false)
}

func (c conversion) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case c.has("+"):
		return "+"
	case c.has(" "):
		return " "
	}
	return ""
}

func (c conversion) integer(value int64) string {
	var prefix, digits string
	switch c.verb {
	case 'u':
		digits = strconv.FormatUint(uint64(value), 10)
	case 'o':
		prefix, digits = "0", strconv.FormatUint(uint64(value), 8)
	case 'x', 'X':
		prefix, digits = "0x", strconv.FormatUint(uint64(value), 16)
	default:
		digits = strings.TrimPrefix(strconv.FormatInt(value, 10), "-")
	}
	if c.verb == 'd' || c.verb == 'i' {
		prefix = c.sign(value < 0)
	} else if !c.has("#") || value == 0 {
		prefix = ""
	}
	digits = strings.Repeat("0", max(0, c.precision-len(digits))) + digits
	return c.cased(c.pad(prefix, digits, c.precision < 0))
}

func (c conversion) float(meter *command.Meter, value *big.Float) string {
	precision := c.precision
	if precision < 0 {
		precision = 6
	}
	meter.Spend(command.StepCost + 10*precision + 50*max(value.MantExp(nil), -value.MantExp(nil)))
	digits := "inf"
	if !value.IsInf() {
		digits = strings.TrimPrefix(value.Text(c.verb|0x20, precision), "-")
	}
	return c.cased(c.pad(c.sign(value.Signbit()), digits, !value.IsInf()))
}

func (c conversion) cased(text string) string {
	if isUpper(c.verb) {
		return upper(text)
	}
	return text
}

// parseLongDouble is parseFloat with the 64 bits of precision that bash and seq have on x86, which
// decide how a number such as 2.675 is rounded. Its range is that of a float64.
func parseLongDouble(text string) (value *big.Float, length int) {
	const bits, longest = 64, 400
	rough, length := parseFloat(text[:min(longest, len(text))])
	if math.IsNaN(rough) {
		return new(big.Float), 0
	}
	if rough != 0 && !math.IsInf(rough, 0) {
		if value, _, err := big.ParseFloat(text[:length], 0, bits, big.ToNearestEven); err == nil {
			return value, length
		}
	}
	return big.NewFloat(rough).SetPrec(bits), length
}
