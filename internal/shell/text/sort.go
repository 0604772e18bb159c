package text

import (
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const sortFlags = "-k,--key= -t,--field-separator= -n,--numeric-sort -g,--general-numeric-sort -h,--human-numeric-sort " +
	"-M,--month-sort -V,--version-sort -r,--reverse -u,--unique -s,--stable -f,--ignore-case -b,--ignore-leading-blanks " +
	"-d,--dictionary-order -i,--ignore-nonprinting -z,--zero-terminated -c,--check -C -m,--merge -S,--buffer-size= --parallel= " +
	"-o,--output! -T,--temporary-directory! --compress-program!"

// sortEntry is a record, with what each key makes of it.
type sortEntry struct {
	command.Line
	keys []string
}

type sorter struct {
	*command.Call
	keys []sortKey
	// breaksTies compares whole records whose keys are equal.
	breaksTies, reverse bool
}

func sortLines(c *command.Call) error {
	if err := c.ParseFlags(sortFlags); err != nil {
		return err
	}
	keys, err := parseSortKeys(c)
	if err != nil {
		return err
	}
	s := sorter{Call: c, keys: keys, reverse: c.Has("-r")}
	s.breaksTies = len(keys) == 0 || !hasAny(c, "-s", "-u")
	var entries []*sortEntry
	for _, name := range operands(c) {
		reader, err := open(c, name)
		if err != nil {
			return fmt.Errorf("cannot read: %w", err)
		}
		for record := range records(c, reader) {
			entries = append(entries, s.entry(record))
		}
	}
	if hasAny(c, "-c", "-C") {
		s.check(entries)
		return nil
	}
	s.mergeSort(entries, make([]*sortEntry, len(entries)/2))
	unique := c.Has("-u")
	for i, entry := range entries {
		if !unique || i == 0 || s.compare(entries[i-1], entry) != 0 {
			c.Write(entry.Line)
		}
	}
	return nil
}

func (s *sorter) entry(record command.Line) *sortEntry {
	const headerBytes = 16
	// The order of lines by a part of a secret would give the secret away.
	if len(s.keys) > 0 {
		record = record.Masked()
	}
	entry := &sortEntry{Line: keep(s.Call, record)}
	s.Hold(headerBytes * len(s.keys))
	entry.keys = make([]string, len(s.keys))
	for i := range s.keys {
		s.Spend(command.LineCost + 2*len(record.Text))
		entry.keys[i] = s.keys[i].of(s.Call, entry.body())
	}
	return entry
}

func (e *sortEntry) body() string { return e.Text[:len(e.Text)-1] }

func (s *sorter) compare(a, b *sortEntry) int {
	const cost = 30
	for i := range s.keys {
		key, left, right := &s.keys[i], a.keys[i], b.keys[i]
		s.Spend(cost + key.cost(left, right))
		if order := key.compare(left, right); order != 0 {
			return reversedIf(key.reverse, order)
		}
	}
	if !s.breaksTies {
		return 0
	}
	s.Spend(cost + min(len(a.Text), len(b.Text))/16)
	return reversedIf(s.reverse, strings.Compare(a.body(), b.body()))
}

func reversedIf(reverse bool, order int) int {
	if reverse {
		return -order
	}
	return order
}

// mergeSort is stable. Unlike the standard library's sorts, it makes the same comparisons in every
// version of Go, so a replay counts the same work.
func (s *sorter) mergeSort(entries, spare []*sortEntry) {
	if len(entries) < 2 {
		return
	}
	middle := len(entries) / 2
	s.mergeSort(entries[:middle], spare)
	s.mergeSort(entries[middle:], spare)
	if s.compare(entries[middle-1], entries[middle]) <= 0 {
		return
	}
	spare = append(spare[:0], entries[:middle]...)
	left, right := spare, entries[middle:]
	for at := 0; len(left) > 0; at++ {
		if len(right) > 0 && s.compare(right[0], left[0]) < 0 {
			entries[at], right = right[0], right[1:]
		} else {
			entries[at], left = left[0], left[1:]
		}
	}
}

// check is sort -c.
func (s *sorter) check(entries []*sortEntry) {
	unique := s.Has("-u")
	for i := 1; i < len(entries); i++ {
		if order := s.compare(entries[i-1], entries[i]); order < 0 || order == 0 && !unique {
			continue
		}
		s.Status = 1
		if s.Has("-c") {
			s.Errorf("%s:%d: disorder: %s", operands(s.Call)[0], i+1, entries[i].Masked().Body())
		}
		return
	}
}
