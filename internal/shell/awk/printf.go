package awk

import (
	"math"
	"strconv"
	"strings"
)

// directive is one % of a format. A precision that is not given is negative.
type directive struct {
	flags            string
	width, precision int
	verb             byte
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (m *machine) sprintf(format string, args []value) string {
	m.Spend(60 + 2*len(format))
	take := func() value {
		if len(args) == 0 {
			fail("not enough arguments to satisfy format string")
		}
		first := args[0]
		args = args[1:]
		return first
	}
	out := builder{m: m}
	for {
		plain, after, found := strings.Cut(format, "%")
		out.add(plain)
		if !found {
			return out.String()
		}
		var d directive
		d, format = m.readDirective(after, take)
		switch {
		case d.verb == '%':
			out.add("%")
		case strings.IndexByte("csdiouxXeEfFgG", d.verb) < 0:
			out.add("%" + after[:len(after)-len(format)])
		default:
			out.add(m.formatted(d, take()))
		}
	}
}

func (m *machine) readDirective(format string, take func() value) (d directive, rest string) {
	m.Spend(100)
	rest = strings.TrimLeft(format, "-+ #0'")
	d.flags, d.precision = format[:len(format)-len(rest)], -1
	count := func() int {
		if after, starred := strings.CutPrefix(rest, "*"); starred {
			rest = after
			return m.whole(take())
		}
		digits := rest[:skipDigits(rest, 0)]
		rest = rest[len(digits):]
		return m.whole(str(digits))
	}
	d.width = count()
	if d.width < 0 {
		d.flags, d.width = d.flags+"-", -d.width
	}
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = count()
	}
	rest = strings.TrimLeft(rest, "lhL")
	if rest != "" {
		d.verb, rest = rest[0], rest[1:]
	}
	return d, rest
}

func (m *machine) formatted(d directive, v value) string {
	m.allocate(2 * d.width)
	var sign, body string
	switch d.verb {
	case 's':
		body = m.text(v)
		if d.precision >= 0 {
			body = body[:min(d.precision, len(body))]
		}
	case 'c':
		body = v.text[:min(1, len(v.text))]
		if _, isNumber := m.numeric(v); isNumber {
			body = string([]byte{byte(m.whole(v))}) // the low byte is meant
		}
	default:
		sign, body = m.formatNumber(d, m.number(v))
	}
	missing := max(d.width-len(sign)-len(body), 0)
	switch {
	case d.has("-"):
		return sign + body + strings.Repeat(" ", missing)
	case d.has("0") && d.verb != 's' && d.verb != 'c':
		return sign + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + sign + body
}

func (m *machine) formatNumber(d directive, n float64) (sign, digits string) {
	m.allocate(4 * max(d.precision, 0))
	m.Spend(4 * max(d.precision, 0))
	isWhole := strings.IndexByte("diouxX", d.verb) >= 0
	if isWhole {
		n = math.Trunc(n)
	}
	switch {
	case n < 0:
		sign = "-"
	case d.has("+") || math.IsInf(n, 0):
		sign = "+"
	case d.has(" "):
		sign = " "
	}
	switch {
	case math.IsNaN(n):
		return "-", "nan"
	case math.IsInf(n, 0):
		return sign, "inf"
	case isWhole && math.Abs(n) < 1<<63:
		return formatWhole(d, sign, int64(n))
	case isWhole:
		d.verb, d.precision = 'f', 0
	case d.verb == 'F':
		d.verb = 'f'
	}
	if d.precision < 0 {
		d.precision = 6
	}
	if n != 0 {
		m.Spend(costOfDigits(n))
	}
	return sign, strconv.FormatFloat(math.Abs(n), d.verb, d.precision, 64)
}

func formatWhole(d directive, sign string, n int64) (prefix, digits string) {
	base, marker := 10, ""
	switch d.verb {
	case 'o':
		base, marker = 8, "0"
	case 'x', 'X':
		base, marker = 16, "0"+string(d.verb)
	}
	if d.verb == 'd' || d.verb == 'i' {
		prefix, n = sign, max(n, -n)
	} else if d.has("#") && n != 0 {
		prefix = marker
	}
	digits = strconv.FormatUint(uint64(n), base) // a negative number wraps, as in C
	if d.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return prefix, strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
}
