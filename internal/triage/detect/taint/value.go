package taint

import "strings"

// value is what is known of an expression. The zero value is wholly unknown.
type value struct {
	// text is a constant, or else a pattern: text with marks for the parts that are not known.
	text     string
	constant bool
	// disguised is set for text that the page spells in escapes or decodes.
	disguised bool
	// callable is set for a closure, and for an object that can be called.
	callable *function
	// items is set for a list, whose text is theirs joined by spaces.
	items []value
}

// The marks in a pattern.
const (
	unknown = "\x01"
	// request is request data. derived went through a function that is not known, and checked was tested against a list or a form.
	request = "\x02"
	derived = "\x03"
	checked = "\x04"
	// socket is a connection, or what was read from it.
	socket = "\x05"
	// A function's first parameters have the marks from here on.
	firstParameter = 0x10
	maxParameters  = 8

	parameters = "\x10\x11\x12\x13\x14\x15\x16\x17"
	tainted    = request + derived + checked + socket + parameters
	allMarks   = unknown + tainted
)

// maxPattern is the length at which a concatenation is cut. Its taint is kept.
const maxPattern = 1024

// maxJoined is the longest constant that is put together from pieces.
const maxJoined = 4 * maxPattern

func constant(text string) value { return value{text: text, constant: true} }

func disguised(text string) value { return value{text: text, constant: true, disguised: true} }

func marked(mark string) value { return value{text: mark} }

// pattern is the value with any bytes of its own that look like marks taken out.
func (v value) pattern() string {
	switch {
	case !v.constant && v.text == "":
		return unknown
	case !v.constant:
		return v.text
	case len(v.text) > maxPattern:
		return constant(v.text[:maxPattern]).pattern() + unknown
	case strings.ContainsAny(v.text, allMarks):
		return unknown
	}
	return v.text
}

// taint is the value's mark of outside data, or nothing.
func (v value) taint() string {
	if v.constant {
		return ""
	}
	if strings.Contains(v.text, request) {
		return request
	}
	if i := strings.IndexAny(v.text, tainted); i >= 0 {
		return v.text[i : i+1]
	}
	return ""
}

func concat(a, b value) (both value) {
	if a.constant && b.constant && len(a.text)+len(b.text) <= maxJoined {
		both = constant(a.text + b.text)
	} else {
		both = cut(a.pattern() + b.pattern())
	}
	both.disguised = a.disguised || b.disguised
	return both
}

func cut(pattern string) value {
	if len(pattern) > maxPattern {
		pattern = pattern[:maxPattern] + unknown + value{text: pattern[maxPattern:]}.taint()
	}
	return value{text: pattern}
}

func join(items []value, separator string) value {
	joined := constant("")
	for i, item := range items {
		if i > 0 {
			joined = concat(joined, constant(separator))
		}
		joined = concat(joined, item)
	}
	return joined
}

func list(items []value) value {
	const most = 32
	v := join(items, " ")
	v.items = append([]value{}, items[:min(len(items), most)]...)
	return v
}

// either is the more dangerous of the values that an expression may have.
func either(values ...value) (worst value) {
	for i, v := range values {
		if i == 0 || v.danger() > worst.danger() {
			worst = v
		}
	}
	return worst
}

func (v value) danger() int {
	switch v.taint() {
	case request:
		return 3
	case "":
		if v.text == "" {
			return 0
		}
		return 1
	}
	return 2
}

// remarked replaces each of some marks.
func (v value) remarked(marks, with string) value {
	if v.constant {
		return v
	}
	text := v.text
	for i := range len(marks) {
		text = strings.ReplaceAll(text, marks[i:i+1], with)
	}
	return value{text: text}
}

func (v value) afterCheck() value {
	return v.remarked(request+derived, checked).remarked(parameters, unknown)
}

// part is a piece of the value, or the value changed in a way that keeps what a request put in it.
func (v value) part() value {
	if v.taint() == "" {
		return value{}
	}
	if strings.IndexAny(v.text, tainted) == 0 || v.items != nil {
		return marked(v.taint())
	}
	return value{text: v.text}
}

// fill puts a call's arguments in the place of its function's parameters.
func fill(pattern string, arguments []value) value {
	if !strings.ContainsAny(pattern, allMarks) {
		return constant(pattern)
	}
	if len(pattern) == 1 && pattern[0] >= firstParameter {
		return argument(arguments, int(pattern[0]-firstParameter))
	}
	var filled strings.Builder
	for i := 0; i < len(pattern) && filled.Len() <= 2*maxPattern; i++ {
		if n := int(pattern[i]) - firstParameter; n >= 0 && n < maxParameters {
			filled.WriteString(argument(arguments, n).pattern())
		} else {
			filled.WriteByte(pattern[i])
		}
	}
	return cut(filled.String())
}

func argument(arguments []value, n int) value {
	if n < len(arguments) {
		return arguments[n]
	}
	return value{}
}
