package awk

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

type builtin struct {
	// takes has a letter for each argument: value, pattern, array, or target of a change.
	// A capital is optional, and * stands for any more.
	takes string
	call  func(builtinCall) value
}

var builtins = map[string]builtin{
	"length": {"V", length}, "substr": {"vvV", substr}, "index": {"vv", index}, "sprintf": {"v*", sprintf},
	"split": {"vaP", split}, "match": {"vpA", match}, "gensub": {"pvvV", gensub}, "strtonum": {"v", strtonum},
	"sub":     {"pvT", func(c builtinCall) value { return substitute(c, 1) }},
	"gsub":    {"pvT", func(c builtinCall) value { return substitute(c, -1) }},
	"tolower": {"v", func(c builtinCall) value { return str(c.m.changeCase(c.text(0), 'A', 'Z')) }},
	"toupper": {"v", func(c builtinCall) value { return str(c.m.changeCase(c.text(0), 'a', 'z')) }},
	"asort":   {"aAV", func(c builtinCall) value { return sortArray(c, false) }},
	"asorti":  {"aAV", func(c builtinCall) value { return sortArray(c, true) }},
	"int":     maths(math.Trunc), "sqrt": maths(math.Sqrt), "exp": maths(math.Exp),
	"log": maths(math.Log), "sin": maths(math.Sin), "cos": maths(math.Cos),
	"atan2":   {"vv", func(c builtinCall) value { return number(math.Atan2(c.number(0), c.number(1))) }},
	"and":     bitwise(func(a, b int) int { return a & b }),
	"or":      bitwise(func(a, b int) int { return a | b }),
	"xor":     bitwise(func(a, b int) int { return a ^ b }),
	"lshift":  bitwise(func(a, b int) int { return a << max(b, 0) }),
	"rshift":  bitwise(func(a, b int) int { return a >> max(b, 0) }),
	"rand":    {"", func(c builtinCall) value { return number(c.m.random.Float64()) }},
	"systime": {"", func(c builtinCall) value { return number(c.m.now()) }},
	"fflush":  {"V", func(builtinCall) value { return number(0) }},
	"srand":   {"V", srand}, "strftime": {"VVV", strftime}, "mktime": {"vV", mktime}, "close": {"v", closeFile},
}

// builtinCall evaluates an argument each time that it is asked for.
type builtinCall struct {
	m    *machine
	args []argument
}

func (c builtinCall) has(i int) bool       { return i < len(c.args) }
func (c builtinCall) text(i int) string    { return c.m.text(c.args[i].value()) }
func (c builtinCall) number(i int) float64 { return c.m.number(c.args[i].value()) }
func (c builtinCall) whole(i int) int      { return c.m.whole(c.args[i].value()) }

func (c builtinCall) textOrRecord(i int) string {
	if c.has(i) {
		return c.text(i)
	}
	return c.m.field(0).text
}

func (c builtinCall) array(i int) *array {
	if c.args[i].variable == nil {
		fail("argument %d must be the name of an array", i+1)
	}
	return c.m.arrayIn(c.args[i].variable())
}

func maths(f func(float64) float64) builtin {
	return builtin{"v", func(c builtinCall) value { return number(f(c.number(0))) }}
}

func bitwise(f func(a, b int) int) builtin {
	return builtin{"vv", func(c builtinCall) value { return integer(f(c.whole(0), c.whole(1))) }}
}

func length(c builtinCall) value {
	if c.has(0) && c.args[0].variable != nil && c.args[0].variable().array != nil {
		return integer(len(c.array(0).elements))
	}
	return integer(len(c.textOrRecord(0)))
}

func substr(c builtinCall) value {
	text := c.text(0)
	text = text[min(max(c.whole(1), 1)-1, len(text)):]
	if c.has(2) {
		text = text[:min(max(c.whole(2), 0), len(text))]
	}
	return str(text)
}

func index(c builtinCall) value {
	text, part := c.m.folded(c.text(0)), c.m.folded(c.text(1))
	c.m.Spend(len(text) * (1 + len(part)/32))
	return integer(strings.Index(text, part) + 1)
}

func sprintf(c builtinCall) value {
	c.m.allocate(len(c.args) * valueBytes)
	values := make([]value, len(c.args))
	for i, arg := range c.args {
		values[i] = arg.value()
	}
	return str(c.m.sprintf(c.m.text(values[0]), values[1:]))
}

func split(c builtinCall) value {
	m, text, separator := c.m, c.text(0), c.m.text(c.m.fieldSeparator.value)
	cut := m.split
	if c.has(2) {
		separator = c.text(2)
		if c.args[2].isPattern && separator != "" && text != "" {
			cut = m.splitAtPattern
		}
	}
	parts := c.array(1)
	m.clear(parts)
	cut(text, separator, func(part string) { m.store(m.element(parts, strconv.Itoa(parts.added+1)), input(part)) })
	return integer(parts.added)
}

func match(c builtinCall) value {
	m, text := c.m, c.text(0)
	var found []int
	start, size := 0, -1
	if matches := m.pattern(c.text(1)).FindAll(text, 1); len(matches) > 0 {
		found = matches[0]
		start, size = found[0]+1, found[1]-found[0]
	}
	m.store(m.global("RSTART"), integer(start))
	m.store(m.global("RLENGTH"), integer(size))
	if !c.has(2) {
		return integer(start)
	}
	groups := c.array(2)
	m.clear(groups)
	for group := range len(found) / 2 {
		if found[2*group] < 0 {
			continue
		}
		key, content := strconv.Itoa(group), groupOf(text, found, group)
		prefix := key + m.text(m.subscriptSeparator.value)
		m.store(m.element(groups, key), input(content))
		m.store(m.element(groups, prefix+"start"), integer(found[2*group]+1))
		m.store(m.element(groups, prefix+"length"), integer(len(content)))
	}
	return integer(start)
}

func substitute(c builtinCall, limit int) value {
	m, pattern, replacement := c.m, c.text(0), c.text(1)
	var target place
	if c.has(2) {
		target = c.args[2].place()
	}
	text := m.text(m.get(target))
	matches := m.pattern(pattern).FindAll(text, limit)
	if len(matches) > 0 {
		m.set(target, str(m.replace(text, matches, replacement, false)))
	}
	return integer(len(matches))
}

func gensub(c builtinCall) value {
	m, pattern, replacement, which, text := c.m, c.text(0), c.text(1), c.text(2), c.textOrRecord(3)
	limit := max(m.whole(str(which)), 1)
	if strings.HasPrefix(which, "g") || strings.HasPrefix(which, "G") {
		limit = -1
	}
	matches := m.pattern(pattern).FindAll(text, limit)
	if limit > 0 {
		matches = matches[min(limit-1, len(matches)):]
	}
	return str(m.replace(text, matches, replacement, true))
}

func strtonum(c builtinCall) value {
	v := c.args[0].value()
	c.m.Spend(100 + 4*len(v.text))
	if whole, err := strconv.ParseUint(v.text, 0, 64); err == nil {
		return number(float64(whole))
	}
	return number(c.m.number(v))
}

func sortArray(c builtinCall, byKey bool) value {
	m, order := c.m, "@val_type_asc"
	if byKey {
		order = "@ind_str_asc"
	}
	if c.has(2) {
		order = c.text(2)
	}
	target := c.array(0)
	elements := m.ordered(target, order)
	if c.has(1) {
		target = c.array(1)
	}
	return m.fill(target, len(elements), func(i int) value {
		if byKey {
			return str(elements[i].key)
		}
		return elements[i].value
	})
}

func (m *machine) reseed(seed float64) {
	m.seed = seed
	m.random = rand.New(rand.NewPCG(math.Float64bits(seed), 0)) //nolint:gosec // it must repeat
}

func srand(c builtinCall) value {
	previous, seed := c.m.seed, c.m.now()
	if c.has(0) {
		seed = c.number(0)
	}
	c.m.reseed(seed)
	return number(previous)
}

func (m *machine) now() float64 {
	m.Spend(100)
	return float64(max(m.FS.Now().Unix(), 0))
}

func strftime(c builtinCall) value {
	// timefmt pads a directive to no more than this.
	const widest = 1024
	format, seconds := "%a %b %e %H:%M:%S %Z %Y", int64(c.m.now())
	if c.has(0) {
		format = c.text(0)
	}
	if c.has(1) {
		seconds = int64(c.whole(1))
	}
	zone := time.UTC
	if c.has(2) && c.m.truth(c.args[2].value()) {
		zone = time.FixedZone("GMT", 0)
	}
	c.m.Spend(200 + 4*len(format))
	c.m.allocate(len(format) + 2*widest*strings.Count(format, "%"))
	return str(timefmt.Format(time.Unix(seconds, 0).In(zone), format))
}

func mktime(c builtinCall) value {
	var parts []int
	text := c.text(0)
	c.m.Spend(300 + 10*len(text))
	for field := range strings.FieldsSeq(text) {
		part, err := strconv.ParseInt(field[:skipDigits(field, skipSign(field, 0))], 10, 32)
		if err != nil {
			break
		}
		parts = append(parts, int(part))
		if len(parts) == 6 {
			return number(float64(time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], 0, time.UTC).Unix()))
		}
	}
	return number(-1)
}

func closeFile(c builtinCall) value {
	name := c.text(0)
	c.m.Spend(len(name))
	file := c.m.opened[name]
	if file == nil {
		return number(-1)
	}
	c.m.closeSource(file)
	delete(c.m.opened, name)
	return number(0)
}
