package sigma

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

// modifiers are what follows a field's name.
type modifiers struct {
	all, negated, cased, windash bool
	// openStart and openEnd let other text come before and after the value.
	openStart, openEnd bool
	// comparison is re, cidr, exists, fieldref, lt, lte, gt or gte. It is empty for text.
	comparison string
	flags      string
	encodings  []string
}

func parseKey(key string) (name string, m modifiers, err error) {
	words := strings.Split(key, "|")
	for _, word := range words[1:] {
		if err := m.add(word); err != nil {
			return "", m, err
		}
	}
	shapesText := m.windash || len(m.encodings) > 0
	takesEnds := m.comparison == "" || m.comparison == "fieldref" || m.comparison == "re"
	if m.comparison != "" && shapesText || m.isOpen() && !takesEnds {
		return "", m, fmt.Errorf("the modifiers of %s do not go together", key)
	}
	if words[0] == "" && m.comparison != "" && m.comparison != "re" {
		return "", m, fmt.Errorf("the modifier %s needs a field", m.comparison)
	}
	if words[0] == "" && !m.isOpen() {
		m.openStart, m.openEnd = true, true
	}
	return words[0], m, nil
}

func (m *modifiers) isOpen() bool { return m.openStart || m.openEnd }

func (m *modifiers) add(word string) error {
	switch word {
	case "all":
		m.all = true
	case "neq":
		m.negated = true
	case "cased":
		m.cased = true
	case "windash":
		m.windash = true
	case "contains":
		m.openStart, m.openEnd = true, true
	case "startswith":
		m.openEnd = true
	case "endswith":
		m.openStart = true
	case "base64", "base64offset", "utf16", "utf16le", "utf16be", "wide":
		const most = 3
		if m.encodings = append(m.encodings, word); len(m.encodings) > most {
			return fmt.Errorf("a value has over %d encodings", most)
		}
	case "re", "cidr", "exists", "fieldref", "lt", "lte", "gt", "gte":
		if m.comparison != "" {
			return fmt.Errorf("the modifiers %s and %s do not go together", m.comparison, word)
		}
		m.comparison = word
	case "i", "m", "s", "ignorecase", "multiline", "dotall":
		if m.comparison != "re" {
			return fmt.Errorf("the modifier %s must follow re", word)
		}
		m.flags += strings.Replace(word[:1], "d", "s", 1)
	case "expand":
		return errors.New("the modifier expand is not supported, since nothing gives its placeholders a value")
	default:
		return fmt.Errorf("the modifier %q is not supported", word)
	}
	return nil
}

// test compiles one value of a field.
func (c *compiler) test(slot int, m modifiers, value *yaml.Node) (node, error) {
	if isNull(value) {
		if slot == wholeText || m.comparison != "" || m.isOpen() {
			return nil, fmt.Errorf("the value at line %d is missing", value.Line)
		}
		return not{present(slot)}, nil
	}
	switch text := value.Value; m.comparison {
	case "":
		return textTest(slot, m, text)
	case "re":
		return regexpTest(slot, m.flags, text)
	case "cidr":
		return networkTest(slot, text)
	case "exists":
		var wanted bool
		if err := value.Decode(&wanted); err != nil {
			return nil, fmt.Errorf("exists takes true or false, not %q", text)
		} else if !wanted {
			return not{present(slot)}, nil
		}
		return present(slot), nil
	case "fieldref":
		other, err := c.slot(text, "")
		return sameAs{slot, other, m}, err
	default:
		return numberTest(slot, m.comparison, text)
	}
}

func textTest(slot int, m modifiers, text string) (node, error) {
	variants := []wildcard{parseWildcard(text)}
	if len(m.encodings) > 0 {
		plain, isPlain := variants[0].plain()
		if !isPlain {
			return nil, fmt.Errorf("%q has wildcards, and cannot be encoded", text)
		}
		variants = nil
		for _, encoded := range encodeAll(plain, m.encodings) {
			variants = append(variants, wildcard{{text: encoded}})
		}
	}
	var either anyOf
	for _, variant := range variants {
		test, err := variant.compile(slot, m)
		if err != nil {
			return nil, err
		}
		either = append(either, test)
	}
	if len(either) == 1 {
		return either[0], nil
	}
	return either, nil
}

func encodeAll(text string, encodings []string) []string {
	variants := []string{text}
	for _, encoding := range encodings {
		var next []string
		for _, variant := range variants {
			next = append(next, encode(variant, encoding)...)
		}
		variants = next
	}
	return variants
}

func encode(text, encoding string) []string {
	switch encoding {
	case "base64":
		return []string{base64.StdEncoding.EncodeToString([]byte(text))}
	case "base64offset":
		return base64Offsets(text)
	case "utf16be":
		return []string{toUTF16(text, binary.BigEndian)}
	case "utf16":
		return []string{toUTF16("\ufeff"+text, binary.LittleEndian)}
	}
	return []string{toUTF16(text, binary.LittleEndian)}
}

// base64Offsets gives, for each place in a group of three bytes, the digits that depend on the text alone.
func base64Offsets(text string) (variants []string) {
	const bitsPerDigit = 6
	for shift := range 3 {
		digits := base64.StdEncoding.EncodeToString(append(make([]byte, shift), text...))
		from, to := (8*shift+bitsPerDigit-1)/bitsPerDigit, 8*(shift+len(text))/bitsPerDigit
		variants = append(variants, digits[min(from, to):to])
	}
	return slices.Compact(variants)
}

func toUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func regexpTest(slot int, flags, text string) (node, error) {
	if flags != "" {
		text = "(?" + flags + ")" + text
	}
	expression, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("a regular expression is not supported: %w", err)
	}
	prefix, _ := expression.LiteralPrefix()
	return valueTest{slot: slot, cased: true, literal: prefix, accepts: expression.MatchString}, nil
}

func networkTest(slot int, text string) (node, error) {
	network, err := netip.ParsePrefix(text)
	if single, notSingle := netip.ParseAddr(text); notSingle == nil {
		network, err = single.Prefix(single.BitLen())
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a network", text)
	}
	return valueTest{slot: slot, cased: true, accepts: func(value string) bool {
		address, err := netip.ParseAddr(value)
		return err == nil && (network.Contains(address.WithZone("")) || network.Contains(address.Unmap()))
	}}, nil
}

func numberTest(slot int, comparison, text string) (node, error) {
	limit, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("%s takes a number, not %q", comparison, text)
	}
	below, orEqual := strings.HasPrefix(comparison, "lt"), strings.HasSuffix(comparison, "e")
	return valueTest{slot: slot, cased: true, accepts: func(value string) bool {
		switch number, err := strconv.ParseFloat(value, 64); {
		case err != nil:
			return false
		case number == limit:
			return orEqual
		case below:
			return number < limit
		default:
			return number > limit
		}
	}}, nil
}
