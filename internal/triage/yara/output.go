package yara

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Rule is one of the analyst's, with what its metadata says.
type Rule struct {
	Name string
	// Source is the name of its file.
	Source string
	// Meta has its keys in lower case. Of a key that repeats, it has all the values, joined by commas.
	Meta map[string]string
}

// Span is where one of a rule's strings matched.
type Span struct {
	Offset, Length int64
	// Name is that of the string, such as $a.
	Name string
}

const (
	maxSpans = 6
	maxLine  = 1 << 20
)

// hit is one rule's match in one piece.
type hit struct {
	rule  *Rule
	spans []Span
}

// output reads what the program prints for a folder of pieces, each named by its index.
type output struct {
	folder  string
	sources []string
	// rules are kept from one batch to the next, by the start of the line that names them.
	rules map[string]*Rule

	hits    map[int][]*hit
	scanned map[int]bool
	last    *hit
	line    []byte
}

func (o *output) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		text, isEnd := bytes.CutSuffix(part, []byte("\n"))
		o.line = append(o.line, text[:min(len(text), maxLine-len(o.line))]...)
		if isEnd {
			o.readLine(string(o.line))
			o.line = o.line[:0]
		}
	}
	return len(p), nil
}

// readLine passes over any line but a match or a span, such as one that a rule logs.
func (o *output) readLine(line string) {
	if strings.HasPrefix(line, "0x") {
		o.readSpan(line)
		return
	}
	o.last = nil
	at := strings.LastIndex(line, " "+o.folder+string(filepath.Separator))
	if at < 0 {
		return
	}
	piece, err := strconv.Atoi(line[at+len(o.folder)+2:])
	if err != nil {
		return
	}
	if strings.HasPrefix(line, markerNamespace+":") {
		o.scanned[piece] = true
	} else if rule := o.ruleOf(line[:at]); rule != nil {
		o.last = &hit{rule: rule}
		o.hits[piece] = append(o.hits[piece], o.last)
	}
}

// readSpan reads "0x1f:5:$a", and keeps the first span of each string.
func (o *output) readSpan(line string) {
	if o.last == nil || len(o.last.spans) == maxSpans {
		return
	}
	parts := strings.SplitN(line, ":", 4)
	if len(parts) < 3 {
		return
	}
	name, _, _ := strings.Cut(parts[2], " ")
	offset, badOffset := strconv.ParseInt(parts[0], 0, 64)
	length, badLength := strconv.ParseInt(parts[1], 10, 64)
	isRepeat := slices.ContainsFunc(o.last.spans, func(span Span) bool { return span.Name == name })
	if badOffset == nil && badLength == nil && length > 0 && !isRepeat {
		o.last.spans = append(o.last.spans, Span{offset, length, strings.Clone(name)})
	}
}

var (
	ruleHeader = regexp.MustCompile(`^file(\d+):(\w+)(?: \[(.*)\])?$`)
	// YARA-X does not escape the quotes in a value, so one ends only before the next key.
	metaEntry = regexp.MustCompile(`^(\w+) ?=(?:"(.*?)"|([^",]*))(?:,(\w+ ?=.*))?$`)
)

func (o *output) ruleOf(header string) *Rule {
	if rule := o.rules[header]; rule != nil {
		return rule
	}
	groups := ruleHeader.FindStringSubmatch(header)
	if groups == nil {
		return nil
	}
	source, err := strconv.Atoi(groups[1])
	if err != nil || source >= len(o.sources) {
		return nil
	}
	o.rules[header] = &Rule{Name: groups[2], Source: filepath.Base(o.sources[source]), Meta: readMeta(groups[3])}
	return o.rules[header]
}

func readMeta(text string) map[string]string {
	meta := map[string]string{}
	for groups := metaEntry.FindStringSubmatch(text); groups != nil; groups = metaEntry.FindStringSubmatch(groups[4]) {
		key, value := strings.ToLower(groups[1]), unescape(groups[2])+groups[3]
		if meta[key] != "" {
			value = meta[key] + ", " + value
		}
		meta[key] = value
	}
	return meta
}

// unescape undoes the escapes of C. A value with none of its own stays as it is.
func unescape(text string) string {
	if plain, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `\'`, "'") + `"`); err == nil {
		return plain
	}
	return text
}
