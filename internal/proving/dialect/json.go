// Package dialect translates between the API's messages and the JSON dialect: snake_case keys,
// plain numbers, and names such as "SubmitCase" and "NETWORK_IP".
//
// Its error messages reach observations, so they are its own and never a library's, whose
// wording may change.
package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var (
	reading = jsontext.AllowDuplicateNames(true)
	anyText = jsontext.AllowInvalidUTF8(true)
	// Structs and maps have no duplicate names, so looking for them is wasted.
	writing = json.JoinOptions(json.Deterministic(true), anyText, jsontext.AllowDuplicateNames(true))
)

// Marshal writes a value the same way every time. Text that is not Unicode becomes U+FFFD.
func Marshal(value any) ([]byte, error) { return json.Marshal(value, writing) }

// TextReader reads a file that an editor or a shell may have saved with a byte order mark, or as UTF-16.
func TextReader(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder()))
}

// DecodeEnvelope reads JSON that carries an action as a jsontext.Value. Text in it that is not
// Unicode is let through, so that the episode can charge for it.
func DecodeEnvelope(text []byte, into any) error { return decode(text, into, anyText) }

// decode reads JSON, ignoring unknown keys and taking null for absent.
func decode(text []byte, into any, options ...json.Options) error {
	err := json.Unmarshal(text, into, append([]json.Options{reading}, options...)...)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fmt.Errorf("%s is given twice", fieldName(syntax.JSONPointer))
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("not valid JSON: it ends too early")
		case jsontext.Value(text).IsValid(reading, anyText):
			return fmt.Errorf("the text at byte %d is not valid Unicode: a lone surrogate, or bytes that are not UTF-8", syntax.ByteOffset)
		}
		return fmt.Errorf("not valid JSON at byte %d, on line %d", syntax.ByteOffset, line)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if errors.Is(err, json.ErrUnknownName) {
			return fmt.Errorf("unknown key %s", fieldName(semantic.JSONPointer))
		}
		return fmt.Errorf("%s must be %s", fieldName(semantic.JSONPointer), describe(semantic.GoType))
	}
	return err
}

// fieldName spells /pivots/0/ioc as pivots[0].ioc.
func fieldName(pointer jsontext.Pointer) string {
	name := strings.ReplaceAll(listIndex.ReplaceAllString(string(pointer), "[$1]"), "/", ".")
	return fmt.Sprintf("%.120s", cmp.Or(strings.TrimPrefix(name, "."), "the JSON"))
}

var listIndex = regexp.MustCompile(`/(\d+)\b`)

func describe(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return describe(goType.Elem())
	case reflect.String:
		return "a string"
	case reflect.Int64:
		return "a whole number below 2^63"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Array:
		return "a pair"
	default:
		return "an object"
	}
}

// integer also reads "7" and 7.0, as programs in loosely typed languages send them.
type integer int64

func (n *integer) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	digits := strings.TrimSpace(strings.Trim(string(text), `"`))
	value, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		// Above 2^53 a float no longer says which integer was meant.
		float, floatErr := strconv.ParseFloat(digits, 64)
		if floatErr != nil || float != math.Trunc(float) || math.Abs(float) >= 1<<53 {
			return err
		}
		value = int64(float)
	}
	*n = integer(value)
	return nil
}

// boolean also reads "true" and "1", as a URL has them.
type boolean bool

func (b *boolean) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	value, err := strconv.ParseBool(strings.Trim(string(text), `"`))
	*b = boolean(value)
	return err
}

// decimal is written with a point even when whole, so Python always reads it as a float.
type decimal float64

func (d decimal) MarshalJSON() ([]byte, error) {
	text := strconv.AppendFloat(make([]byte, 0, 12), float64(d), 'f', -1, 64)
	if float64(d) == math.Trunc(float64(d)) {
		text = append(text, ".0"...)
	}
	return text, nil
}

type enum interface {
	~int32
	protoreflect.Enum
}

// Name spells an enum value as the dialect does: "NETWORK_IP", "strict", "dense" or "clean".
// The unspecified value is "".
func Name[E enum](value E) string {
	if value == 0 {
		return ""
	}
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return strconv.Itoa(int(value))
	}
	name := strings.TrimPrefix(string(known.Name()), enumPrefix(values))
	if value.Descriptor().Name() == "IOCType" {
		return name
	}
	return strings.ToLower(name)
}

func enumPrefix(values protoreflect.EnumValueDescriptors) string {
	return strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
}

// Names lists an enum's values, without the unspecified one.
func Names[E enum]() []string {
	names := make([]string, E(0).Descriptor().Values().Len()-1)
	for i := range names {
		names[i] = Name(E(i + 1))
	}
	return names
}

// Parse reads what Name writes, or the value's name in the typed API, in any letter case.
func Parse[E enum](field, name string) (E, error) {
	if name == "" {
		return 0, nil
	}
	values := E(0).Descriptor().Values()
	prefix := enumPrefix(values)
	full := prefix + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(name)), prefix)
	if value := values.ByName(protoreflect.Name(full)); value != nil {
		return E(value.Number()), nil
	}
	return 0, fmt.Errorf("unknown %s %.80q; use one of %s", field, name, strings.Join(Names[E](), ", "))
}
