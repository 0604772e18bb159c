package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Protobuf's errors name a line and a column, and their wording is unstable by design. So the functions
// here take a request that it refused, and find the part at fault by offering it one part at a time.

// explainMessage says what is wrong with a refused message. Its path in the request is empty for the request itself.
func explainMessage(text json.RawMessage, message protoreflect.MessageDescriptor, path string) error {
	whole := cmp.Or(path, "the request")
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil || members == nil {
		return fmt.Errorf("%s must be an object", whole)
	}
	chosen := map[protoreflect.OneofDescriptor]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		field := cmp.Or(message.Fields().ByTextName(name), message.Fields().ByJSONName(name))
		if field == nil {
			return fmt.Errorf("%s has no field %.100q", whole, name)
		}
		if !accepts(field, members[name]) {
			return explainField(members[name], field, strings.TrimPrefix(path+"."+field.TextName(), "."))
		}
		if oneof := field.ContainingOneof(); oneof != nil {
			if other, isTaken := chosen[oneof]; isTaken {
				return fmt.Errorf("%s may have %s or %s, but not both", whole, other, name)
			}
			chosen[oneof] = name
		}
	}
	return fmt.Errorf("%s gives a field twice", whole)
}

func accepts(field protoreflect.FieldDescriptor, value []byte) bool {
	alone := fmt.Appendf(nil, "{%q:%s}", field.TextName(), value)
	return protojson.Unmarshal(alone, dynamicpb.NewMessage(field.ContainingMessage())) == nil
}

func explainField(text json.RawMessage, field protoreflect.FieldDescriptor, path string) error {
	switch {
	case field.IsList():
		var items []json.RawMessage
		_ = json.Unmarshal(text, &items) // what is no list has no items
		for i, item := range items {
			if !accepts(field, fmt.Appendf(nil, "[%s]", item)) {
				return explainValue(item, field, fmt.Sprintf("%s[%d]", path, i))
			}
		}
		return fmt.Errorf("%s must be a list", path)
	case field.IsMap():
		var entries map[string]json.RawMessage
		_ = json.Unmarshal(text, &entries) // what is no object has no entries
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !accepts(field, fmt.Appendf(nil, `{"key":%s}`, entries[key])) {
				return explainValue(entries[key], field.MapValue(), fmt.Sprintf("%s.%.100s", path, key))
			}
		}
		return fmt.Errorf("%s must be an object that gives each name once", path)
	}
	return explainValue(text, field, path)
}

func explainValue(text json.RawMessage, field protoreflect.FieldDescriptor, path string) error {
	if message := field.Message(); message != nil {
		return explainMessage(text, message, path)
	}
	return fmt.Errorf("%s must be %s", path, expectedOf(field, text))
}

func expectedOf(field protoreflect.FieldDescriptor, given json.RawMessage) string {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return "true or false"
	case protoreflect.StringKind:
		if bytes.HasPrefix(given, []byte(`"`)) {
			return "valid Unicode text"
		}
		return "text"
	case protoreflect.BytesKind:
		return "text in base64"
	case protoreflect.EnumKind:
		return "one of " + strings.Join(namesOf(field.Enum()), ", ")
	case protoreflect.Int32Kind:
		return fmt.Sprintf("a whole number, at most %d", math.MaxInt32)
	case protoreflect.Int64Kind:
		return fmt.Sprintf("a whole number, at most %d", int64(math.MaxInt64))
	case protoreflect.Uint32Kind:
		return fmt.Sprintf("a whole number from 0 to %d", uint32(math.MaxUint32))
	case protoreflect.Uint64Kind:
		return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64))
	default:
		return "a number"
	}
}

func namesOf(enum protoreflect.EnumDescriptor) (names []string) {
	for i := range enum.Values().Len() {
		names = append(names, string(enum.Values().Get(i).Name()))
	}
	return names
}

// parameterError is grpc-gateway's error for a part of the path or the query that is not of its field's type.
var parameterError = regexp.MustCompile(`^(?:type mismatch, parameter: |parsing (?:field|list) ")(\w+)\W+(?:error: )?strconv\.Parse(Bool)?`)

func rewordParameterError(message string) string {
	switch found := parameterError.FindStringSubmatch(message); {
	case found == nil:
		return message
	case found[2] != "":
		return found[1] + " must be true or false"
	default:
		return found[1] + " must be a whole number that is not too large"
	}
}
