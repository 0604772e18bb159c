package access

import (
	"bytes"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const fieldsDirective = "#Fields:"

// w3cColumns are those of the W3C's extended format, which IIS, CloudFront and Tomcat write.
type w3cColumns []string

func isW3C(head []byte) bool {
	for line := range bytes.Lines(bytes.TrimPrefix(head, []byte("\ufeff"))) {
		if bytes.HasPrefix(line, []byte(fieldsDirective)) {
			return bytes.Contains(line, []byte("cs-uri"))
		}
	}
	return false
}

// readDirective reports whether a line is one. A server that restarts may name other columns.
func (c *w3cColumns) readDirective(line string) bool {
	name, rest, _ := strings.Cut(line, ":")
	switch name {
	case "#Fields":
		*c = strings.Fields(strings.ToLower(rest))
		for i, column := range *c {
			if header, ok := strings.CutPrefix(column, "cs("); ok {
				(*c)[i] = "http_" + strings.TrimSuffix(header, ")")
			}
		}
		return true
	case "#Version", "#Software", "#Date", "#Start-Date", "#End-Date", "#Remark":
		return true
	}
	return false
}

// read takes times as UTC, as the format lays down. A row with too few or too many values is refused,
// since they could be in any column.
func (c w3cColumns) read(r *artifact.Record, line string) bool {
	fields := namedFields{r: r, zone: time.UTC}
	cut := cutW3CValue
	if strings.Contains(line, "\t") {
		cut = func(text string) (string, string, bool) { return strings.Cut(text, "\t") }
	}
	var date, clock string
	rest, more := strings.TrimRight(line, " "), true
	for _, column := range c {
		if !more {
			return false
		}
		var value string
		value, rest, more = cut(rest)
		switch {
		case column == "date":
			date = value
		case column == "time":
			clock = value
		case given(value) != "":
			fields.set(column, value)
		}
	}
	fields.set("time", date+" "+clock)
	r.Action = artifact.Request
	return !more && fields.finish()
}

// cutW3CValue takes a word, or a text in quotes, within which a quote is doubled.
func cutW3CValue(text string) (value, rest string, more bool) {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return strings.Cut(text, " ")
	}
	quote, inside := text[:1], false
	for i := range len(text) {
		if text[i] != quote[0] {
			continue
		}
		inside = !inside
		if !inside && (i+1 == len(text) || text[i+1] == ' ') {
			return strings.ReplaceAll(text[1:i], quote+quote, quote), text[min(i+2, len(text)):], i+1 < len(text)
		}
	}
	return strings.Cut(text, " ")
}
