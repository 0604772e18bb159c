package timeline

import (
	"bytes"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// kind is the type that OpenSearch gives a field when it first meets it. It then drops every line on which
// the field has another. Kinds are bits; of those that share a name, the lowest keeps it.
type kind uint8

const (
	// object is what the part of a name before a dot becomes.
	object kind = 1 << iota
	text
	date
	decimal
	integer
	boolean
)

// suffixes go on the name of a value whose kind does not keep that name.
var suffixes = map[kind]string{text: "_as_text", date: "_as_date", decimal: "_as_decimal", integer: "_as_integer", boolean: "_as_boolean"}

// fixedKinds holds the parsers' own fields, so that timelines that are imported side by side agree on them.
var fixedKinds = map[string]kind{
	"id": object, "ts": decimal, "duration": decimal, "atime": date, "ctime": date, "btime": date,
	"uid": integer, "gid": integer, "euid": integer, "auid": integer, "ses": integer, "ppid": integer,
	"serial": integer, "size": integer, "end": integer, "packets": integer,
	"deleted": boolean, "succeeded": boolean, "continued": boolean, "torn": boolean,
}

func kindOf(value []byte) kind {
	switch value[0] {
	case '"':
		if inner := value[1 : len(value)-1]; startsLikeDate(inner) && isDate(string(inner)) {
			return date
		}
		return text
	case 't', 'f':
		return boolean
	}
	if bytes.IndexByte(value, '.') >= 0 {
		return decimal
	}
	return integer
}

var (
	fullDate = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[-+](0\d|1[0-7]):[0-5]\d)$`)
	anyDate  = regexp.MustCompile(`^\d{4}(-\d\d(-\d\d)?(T\S*)?|/\d\d/\d\d( \d\d:\d\d:\d\d)?)$`)
)

func startsLikeDate[T string | []byte](s T) bool {
	return len(s) >= len("2006-01") && s[0]-'0' <= 9 && (s[4] == '-' || s[4] == '/')
}

func isDate(s string) bool {
	if !startsLikeDate(s) || !fullDate.MatchString(s) {
		return false
	}
	_, err := time.Parse(time.RFC3339Nano, s)
	return err == nil
}

// passesForDate reports whether OpenSearch may take a text for a date.
func passesForDate(s string) bool { return startsLikeDate(s) && anyDate.MatchString(s) }

// appendMember writes a key and a value, both JSON, for a name that belongs to the given kind.
func appendMember(out, key, value []byte, owner kind) []byte {
	has := kindOf(value)
	switch {
	case has == owner:
	case has == integer && owner == decimal:
		return append(append(append(append(out, key...), ':'), value...), ".0"...)
	case has == text && owner == integer && spellsInteger(value[1:len(value)-1]):
		value = value[1 : len(value)-1]
	default:
		out = append(append(out, key[:len(key)-1]...), suffixes[has]...)
		key = key[len(key)-1:]
	}
	return append(append(append(out, key...), ':'), value...)
}

func spellsInteger(digits []byte) bool {
	n, err := strconv.ParseInt(string(digits), 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == string(digits)
}

// schema learns the kinds of the fields that the evidence names. Which of them keeps a name is settled only
// when all are known, so it does not depend on the order of reading.
type schema struct {
	mu    sync.Mutex
	kinds map[string]kind
}

func (s *schema) note(name string, k kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kinds == nil {
		s.kinds = map[string]kind{}
	}
	s.kinds[name] |= k
	for i := range len(name) {
		if name[i] == '.' {
			s.kinds[name[:i]] |= object
		}
	}
}

// conflicts holds the kind that keeps each contested name, by its key in JSON.
type conflicts map[string]kind

func (s *schema) conflicts() conflicts {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := conflicts{}
	for name, kinds := range s.kinds {
		if lowest := kinds & -kinds; lowest != kinds {
			found[string(appendString(nil, name))] = lowest
		}
	}
	return found
}

// mayTouch spares most lines from being decoded.
func (c conflicts) mayTouch(line []byte) bool {
	const few = 16
	if len(c) > few {
		return true
	}
	for key := range c {
		if bytes.Contains(line, []byte(key)) {
			return true
		}
	}
	return false
}

// settle appends a line of JSON with its contested fields renamed.
func (c conflicts) settle(out, line []byte) []byte {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(line))
	copied := 0
	for {
		// A name is a string at an even place in an object.
		within, place := tokens.StackIndex(tokens.StackDepth())
		if within != '{' || place%2 != 0 || tokens.PeekKind() != '"' {
			if _, err := tokens.ReadToken(); err != nil {
				return append(out, line[copied:]...)
			}
			continue
		}
		key, _ := tokens.ReadValue() // the encoder wrote it
		if owner, contested := c[string(key)]; contested {
			keyEnd := int(tokens.InputOffset())
			keyStart := keyEnd - len(key)
			value, _ := tokens.ReadValue()
			out = appendMember(append(out, line[copied:keyStart]...), line[keyStart:keyEnd], value, owner)
			copied = int(tokens.InputOffset())
		}
	}
}
