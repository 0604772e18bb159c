package report

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// multiline names the fields whose line breaks and tabs are kept.
var multiline = []string{"Summary", "Context", "Description", "Quote", "Before", "After"}

// visibleCopy spells out the control characters of every string in one place, so that neither a
// template nor a field added later can miss them.
func visibleCopy(value reflect.Value, field string) reflect.Value {
	out := reflect.New(value.Type()).Elem()
	out.Set(value)
	switch kind := value.Kind(); {
	case value.IsZero() || value.Type() == reflect.TypeFor[time.Time]():
	case kind == reflect.String && slices.Contains(multiline, field):
		out.SetString(visibleLines(value.String()))
	case kind == reflect.String:
		out.SetString(finding.Visible(value.String()))
	case kind == reflect.Pointer:
		out.Set(visibleCopy(value.Elem(), field).Addr())
	case kind == reflect.Struct:
		for i := range value.NumField() {
			out.Field(i).Set(visibleCopy(value.Field(i), value.Type().Field(i).Name))
		}
	case kind == reflect.Slice:
		out.Set(reflect.MakeSlice(value.Type(), value.Len(), value.Len()))
		for i := range value.Len() {
			out.Index(i).Set(visibleCopy(value.Index(i), field))
		}
	case kind == reflect.Map:
		out.Set(reflect.MakeMap(value.Type()))
		for key, item := range value.Seq2() {
			out.SetMapIndex(key, visibleCopy(item, field))
		}
	}
	return out
}

func visibleLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		cells := strings.Split(strings.TrimSuffix(line, "\r"), "\t")
		for j := range cells {
			cells[j] = finding.Visible(cells[j])
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}
