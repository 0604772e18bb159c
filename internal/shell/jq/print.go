package jq

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// keyOrder makes up for gojq's objects having no order. An object is printed in the order of an
// input's, or a filter's, that has the same keys. Any other is sorted.
type keyOrder struct {
	sorted             bool
	ofInputs, ofFilter map[string][]string
}

func newKeyOrder(c *command.Call) *keyOrder {
	return &keyOrder{sorted: c.Has("-S"), ofInputs: map[string][]string{}, ofFilter: map[string][]string{}}
}

func keySet(keys []string) string {
	var set strings.Builder
	for _, key := range slices.Sorted(slices.Values(keys)) {
		set.WriteString(key + "\xff")
	}
	return set.String()
}

func (o *keyOrder) noteLiteral(object *gojq.Object) {
	var keys []string
	for _, pair := range object.KeyVals {
		key := strings.TrimPrefix(pair.Key, "$")
		if pair.KeyString != nil {
			key = pair.KeyString.Str
		}
		keys = append(keys, key)
	}
	o.ofFilter[keySet(keys)] = keys
}

func (o *keyOrder) forgetInputs() { o.ofInputs = map[string][]string{} }

func (o *keyOrder) keys(object map[string]any) []string {
	keys := slices.Sorted(maps.Keys(object))
	if o.sorted {
		return keys
	}
	set := keySet(keys)
	for _, known := range [][]string{o.ofFilter[set], o.ofInputs[set]} {
		if len(known) == len(keys) {
			return known
		}
	}
	return keys
}

func (o *keyOrder) keysUnsorted(value any) any {
	keys := []any{}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range o.keys(value) {
			keys = append(keys, key)
		}
	case []any:
		for i := range value {
			keys = append(keys, i)
		}
	default:
		return errors.New(gojq.TypeOf(value) + " has no keys")
	}
	return keys
}

type printer struct {
	call  *command.Call
	order *keyOrder
	// indent is empty for a value on one line.
	indent, end string
	raw         bool
	text        strings.Builder
}

func newPrinter(c *command.Call, order *keyOrder) (*printer, error) {
	const widest = 7
	width, err := c.Number("--indent", 2)
	p := &printer{call: c, order: order, indent: strings.Repeat(" ", min(width, widest)), end: "\n", raw: c.Has("-r") || c.Has("-j")}
	switch {
	case c.Has("-c"):
		p.indent = ""
	case c.Has("--tab"):
		p.indent = "\t"
	}
	if c.Has("-j") {
		p.end = ""
	}
	return p, err
}

func (p *printer) print(value any, origin command.Origin) {
	p.text.Reset()
	if text, isText := value.(string); isText && p.raw {
		p.add(text)
	} else {
		p.encode(value, 0)
	}
	p.add(p.end)
	p.call.Write(command.Line{Text: p.text.String(), Origin: origin})
}

func (p *printer) add(text string) {
	p.call.Room(p.text.Len() + len(text))
	p.call.Spend(command.LineCost + len(text))
	p.text.WriteString(text)
}

func (p *printer) encode(value any, depth int) {
	switch value := value.(type) {
	case []any:
		p.list("[", "]", len(value), depth, func(i int) { p.encode(value[i], depth+1) })
	case map[string]any:
		keys := p.order.keys(value)
		p.list("{", "}", len(keys), depth, func(i int) {
			p.encode(keys[i], depth)
			p.add(":")
			if p.indent != "" {
				p.add(" ")
			}
			p.encode(value[keys[i]], depth+1)
		})
	default:
		// It fails only for a type that gojq never makes.
		encoded, _ := gojq.Marshal(value)
		p.add(string(encoded))
	}
}

func (p *printer) list(opening, closing string, count, depth int, item func(int)) {
	p.add(opening)
	for i := range count {
		if i > 0 {
			p.add(",")
		}
		p.newLine(depth + 1)
		item(i)
	}
	if count > 0 {
		p.newLine(depth)
	}
	p.add(closing)
}

func (p *printer) newLine(depth int) {
	if p.indent != "" {
		p.add("\n" + strings.Repeat(p.indent, depth))
	}
}
