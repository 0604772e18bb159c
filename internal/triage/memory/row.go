package memory

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Row maps a plugin's columns to a string, bool, int64, uint64 (a kernel address) or nil (unreadable).
// Every row also has "depth", which is 0 unless it is the child of an earlier one.
type Row map[string]any

// String renders the row on one line, with its columns sorted. It is what a citation quotes.
func (r Row) String() string {
	var cells []string
	for _, column := range slices.Sorted(maps.Keys(r)) {
		if text := r.Text(column); text != "" {
			cells = append(cells, column+"="+oneLine.Replace(text))
		}
	}
	return strings.Join(cells, " | ")
}

var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`)

// Text is a column in words, or empty if it has no value.
func (r Row) Text(column string) string {
	switch value := r[column].(type) {
	case nil:
		return ""
	case uint64:
		return fmt.Sprintf("%#x", value)
	default:
		return fmt.Sprint(value)
	}
}

// Number is a column that holds a number, in text or not, and otherwise 0. A kernel address is negative.
func (r Row) Number(column string) int64 {
	if address, ok := r[column].(uint64); ok {
		return int64(address)
	}
	n, _ := strconv.ParseInt(r.Text(column), 10, 64)
	return n
}

// Time is a column that holds a time, and otherwise zero.
func (r Row) Time(column string) time.Time {
	at, _ := time.Parse(time.RFC3339, r.Text(column))
	return at.UTC()
}

// decodeRows goes by tokens, since a kernel address does not fit in a float.
func decodeRows(output io.Reader) ([]Row, error) {
	return appendRows(nil, jsontext.NewDecoder(output, jsontext.AllowInvalidUTF8(true)), 0)
}

func appendRows(rows []Row, in *jsontext.Decoder, depth int64) ([]Row, error) {
	if err := expect(in, '['); err != nil {
		return nil, err
	}
	for in.PeekKind() == '{' {
		_, _ = in.ReadToken()
		row := Row{"depth": depth}
		rows = append(rows, row)
		for in.PeekKind() == '"' {
			name, err := in.ReadToken()
			if err != nil {
				return nil, err
			}
			if column := name.String(); column == "__children" {
				rows, err = appendRows(rows, in, depth+1)
			} else {
				row[column], err = readCell(in)
			}
			if err != nil {
				return nil, err
			}
		}
		if err := expect(in, '}'); err != nil {
			return nil, err
		}
	}
	return rows, expect(in, ']')
}

func expect(in *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := in.ReadToken()
	if err == nil && token.Kind() != kind {
		err = fmt.Errorf("%s where %s should be", token.Kind(), kind)
	}
	return err
}

func readCell(in *jsontext.Decoder) (any, error) {
	value, err := in.ReadValue()
	if err != nil {
		return nil, err
	}
	switch value.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return value.Kind() == 't', nil
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // it replaces what is not Unicode, and says so
		return string(text), nil
	}
	if n, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return n, nil
	}
	if n, err := strconv.ParseUint(string(value), 10, 64); err == nil {
		return n, nil
	}
	return string(value), nil
}
