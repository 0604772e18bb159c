package dialect

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// decodeSettings reads an object such as {"hosts": 3}, or a string for ParseSettings, as a URL has it.
func decodeSettings(value jsontext.Value) (map[string]int32, error) {
	switch value.Kind() {
	case 0, 'n':
		return map[string]int32{}, nil
	case '"':
		var text string
		if err := decode(value, &text); err != nil {
			return nil, err
		}
		return ParseSettings(text)
	}
	var given map[string]jsontext.Value
	if decode(value, &given) != nil {
		return nil, errors.New(`settings must be an object, such as {"hosts": 3}`)
	}
	settings := map[string]int32{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name].Kind() == 'n' {
			continue
		}
		if err := addSetting(settings, name, string(given[name])); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// ParseSettings reads text such as "hosts=3,days=10". The server checks the names and the limits.
func ParseSettings(text string) (map[string]int32, error) {
	settings := map[string]int32{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		name, digits, found := strings.Cut(item, "=")
		if !found {
			return nil, fmt.Errorf("the setting %.80q has no value; write NAME=NUMBER, as in hosts=3", item)
		}
		if err := addSetting(settings, name, digits); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func addSetting(settings map[string]int32, name, digits string) error {
	if _, repeated := settings[name]; repeated {
		return fmt.Errorf("the setting %.80q is given twice", name)
	}
	var value integer
	if digits == "null" || value.UnmarshalJSON([]byte(digits)) != nil {
		return fmt.Errorf("the setting %.80q must be a whole number", name)
	}
	if value < math.MinInt32 || value > math.MaxInt32 {
		return fmt.Errorf("the setting %.80q is out of range", name)
	}
	settings[name] = int32(value)
	return nil
}
