package volume

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// maxSectionDepth is twice what lvm2 writes.
const maxSectionDepth = 10

var (
	errSyntax = errors.New("its text cannot be understood")
	// lvmName keeps names fit to be part of a path.
	lvmName = regexp.MustCompile(`^[0-9A-Za-z+_.-]{1,128}$`)
)

// section is a part of LVM's metadata: `name { key = 1  list = ["a", 2]  inner { } }`.
type section struct {
	name     string
	values   map[string][]string
	sections []*section
}

// text returns a key's only value, or "".
func (s *section) text(key string) string {
	if len(s.values[key]) != 1 {
		return ""
	}
	return s.values[key][0]
}

// count returns a key's value times a unit, or -1.
func (s *section) count(key string, unit int64) int64 { return parseCount(s.text(key), unit) }

func parseCount(text string, unit int64) int64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return -1
	}
	return device.Scale(n, unit)
}

// within returns the sections inside the named one.
func (s *section) within(name string) []*section {
	for _, inner := range s.sections {
		if inner.name == name {
			return inner.sections
		}
	}
	return nil
}

func parseMetadata(text string) (*section, error) {
	tokens := &tokenizer{text}
	return tokens.section("", 0)
}

type tokenizer struct{ rest string }

// next returns a word, a string with its quotes, or a punctuation mark. It returns "" at the end.
func (t *tokenizer) next() string {
	const space = " \t\r\n"
	t.rest = strings.TrimLeft(t.rest, space)
	for strings.HasPrefix(t.rest, "#") {
		_, t.rest, _ = strings.Cut(t.rest, "\n")
		t.rest = strings.TrimLeft(t.rest, space)
	}
	end := strings.IndexAny(t.rest, space+`{}[]=,#"`)
	switch {
	case end < 0:
		end = len(t.rest)
	case t.rest[0] == '"':
		end = stringEnd(t.rest)
	case end == 0:
		end = 1
	}
	token := t.rest[:end]
	t.rest = t.rest[end:]
	return token
}

func stringEnd(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func (t *tokenizer) section(name string, depth int) (*section, error) {
	if depth > maxSectionDepth {
		return nil, fmt.Errorf("%w: it is nested more than %d deep", disk.ErrLimit, maxSectionDepth)
	}
	closing := "}"
	if depth == 0 {
		closing = ""
	}
	s := &section{name: name, values: map[string][]string{}}
	for key := t.next(); key != closing; key = t.next() {
		if !lvmName.MatchString(key) {
			return nil, errSyntax
		}
		switch t.next() {
		case "=":
			s.values[key] = t.values()
		case "{":
			inner, err := t.section(key, depth+1)
			if err != nil {
				return nil, err
			}
			s.sections = append(s.sections, inner)
		default:
			return nil, errSyntax
		}
	}
	return s, nil
}

// values reads one value or a list.
func (t *tokenizer) values() []string {
	token := t.next()
	if token != "[" {
		return []string{strings.Trim(token, `"`)}
	}
	var list []string
	for token = t.next(); token != "]" && token != ""; token = t.next() {
		if token != "," {
			list = append(list, strings.Trim(token, `"`))
		}
	}
	return list
}
