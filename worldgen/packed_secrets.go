package worldgen

import (
	"encoding/binary"
	"math"
	"strings"
)

// secretsCoder packs or unpacks the parts of a world that only grading and worked solutions need.
// One walk over the fields serves both ways. Encoding/gob would take longer than grading a case does.
type secretsCoder struct {
	unpacking bool
	// numbers has each number, and the length of each text and list. texts has the texts end to end.
	numbers []byte
	texts   []byte
	// unread is what is left of the texts while unpacking.
	unread string
}

func (c *secretsCoder) world(w *World) {
	codeNumber(c, &w.Truth.Verdict)
	codeList(c, &w.Truth.Facts, c.fact)
	codeList(c, &w.Truth.Edges, func(e *Edge) { c.each(&e.Cause, &e.Effect) })
	codeOptional(c, &w.Truth.Eviction, c.eviction)
	codeList(c, &w.Leads, c.lead)
}

func (c *secretsCoder) fact(f *Fact) {
	c.each((*string)(&f.Type), &f.Act)
	codeNumber(c, &f.Role)
	if f.Role == Supporting {
		c.each(&f.ID, &f.Stage, &f.Technique, &f.Family)
	} else {
		c.labels(&f.ID, &f.Stage, &f.Technique, &f.Family)
	}
	c.list(&f.Values)
	c.list(&f.Artifacts)
	weight := math.Float64bits(f.Weight)
	codeNumber(c, &weight)
	if c.unpacking {
		f.Weight = math.Float64frombits(weight)
	}
}

func (c *secretsCoder) eviction(e *Eviction) {
	c.list(&e.Hosts)
	codeList(c, &e.Footholds, func(f *Foothold) {
		c.labels(&f.ID, &f.Technique, &f.Family)
		codeList(c, &f.Needs, c.list)
	})
	codeList(c, &e.Remedies, func(r *KnownRemedy) {
		c.text(&r.ID)
		codeList(c, &r.Spellings, c.remedy)
		if harmful := c.flag(r.Harmful); c.unpacking {
			r.Harmful = harmful
		}
	})
	codeOptional(c, &e.Planted, func(p *PlantedOrder) {
		c.text(&p.Address)
		c.remedy(&p.Remedy)
	})
}

func (c *secretsCoder) remedy(r *Remedy) { c.each((*string)(&r.Do), &r.Host, &r.Target) }

func (c *secretsCoder) lead(l *Lead) {
	c.each(&l.Why, &l.Path, &l.Query, &l.Command, &l.From, &l.IfSeen)
	codeNumber(c, &l.How)
	c.list(&l.Until)
}

// number packs what it is given, or else unpacks one.
func (c *secretsCoder) number(given uint64) uint64 {
	if !c.unpacking {
		c.numbers = binary.AppendUvarint(c.numbers, given)
		return given
	}
	n, length := binary.Uvarint(c.numbers)
	c.numbers = c.numbers[length:]
	return n
}

func (c *secretsCoder) flag(given bool) bool {
	if given {
		return c.number(1) == 1
	}
	return c.number(0) == 1
}

// Packing writes nothing to the world, which others may be reading.

func (c *secretsCoder) text(text *string) {
	length := c.number(uint64(len(*text)))
	if c.unpacking {
		*text, c.unread = c.unread[:length], c.unread[length:]
	} else {
		c.texts = append(c.texts, *text...)
	}
}

func (c *secretsCoder) each(texts ...*string) {
	for _, text := range texts {
		c.text(text)
	}
}

// labels is for texts that a grade repeats. Each gets its own memory, or a finished episode would keep all the texts alive.
func (c *secretsCoder) labels(texts ...*string) {
	for _, text := range texts {
		c.text(text)
		if c.unpacking {
			*text = strings.Clone(*text)
		}
	}
}

func (c *secretsCoder) list(texts *[]string) { codeList(c, texts, c.text) }

func codeNumber[T ~uint8 | ~uint64](c *secretsCoder, value *T) {
	if n := c.number(uint64(*value)); c.unpacking {
		*value = T(n)
	}
}

func codeList[T any](c *secretsCoder, list *[]T, codeItem func(*T)) {
	if length := c.number(uint64(len(*list))); c.unpacking && length > 0 {
		*list = make([]T, length)
	}
	for i := range *list {
		codeItem(&(*list)[i])
	}
}

func codeOptional[T any](c *secretsCoder, value **T, code func(*T)) {
	if !c.flag(*value != nil) {
		return
	}
	if c.unpacking {
		*value = new(T)
	}
	code(*value)
}
