package taint

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// transform works out a string function on constants, which is how a page hides a name or its code.
// On anything else it keeps the taint.
func (s *scanner) transform(name string, arguments []value) value {
	first, second, third := argument(arguments, 0), argument(arguments, 1), argument(arguments, 2)
	switch {
	case (name == "implode" || name == "join") && first.constant && second.items != nil && len(first.text) < maxName:
		return join(second.items, first.text)
	case name == "str_replace" && first.constant && second.constant && third.constant && first.text != "":
		if s.spend(len(third.text) * max(1, len(second.text))) {
			return constant(strings.ReplaceAll(third.text, first.text, second.text))
		}
	case name == "str_replace" || name == "str_ireplace":
		if third.taint() == "" {
			return concat(marked(unknown), second.part())
		}
		return third.part()
	case name == "reflectionfunction":
		return first
	case name == "pack" && first.text == "H*":
		return s.transform("hex2bin", []value{second})
	case name == "substr" && first.constant && second.constant:
		return substring(first.text, second, third)
	case name == "substr" || name == "trim" && !first.constant:
		return first.part()
	case first.constant && s.spend(len(first.text)):
		if text, known := s.decode(name, first.text); known {
			plain := constant(text)
			plain.disguised = first.disguised || slices.Contains(disguises, name)
			return plain
		}
	}
	return either(arguments...).part()
}

// disguises are the functions that a page has no plain reason to use on a name.
var disguises = slices.Concat(decoders, []string{"strrev", "chr", "decode"})

func substring(text string, start, length value) value {
	from, err := strconv.Atoi(start.text)
	if err != nil || from < 0 || from > len(text) {
		return value{}
	}
	text = text[from:]
	if n, err := strconv.Atoi(length.text); err == nil && n >= 0 {
		return constant(text[:min(n, len(text))])
	}
	// A length that is not known looks the same as none.
	return value{}
}

func (s *scanner) decode(name, text string) (plain string, known bool) {
	switch name {
	case "base64_decode", "b64decode", "decode", "decodeBuffer", "parseBase64Binary":
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
		return string(decoded), err == nil
	case "hex2bin", "unhexlify", "fromhex":
		decoded, err := hex.DecodeString(text)
		return string(decoded), err == nil
	case "urldecode", "rawurldecode", "unquote":
		decoded, err := url.PathUnescape(text)
		return decoded, err == nil
	case "chr":
		n, err := strconv.ParseUint(text, 0, 8)
		return string([]byte{byte(n)}), err == nil
	case "str_rot13":
		return mapBytes(text, rot13), true
	case "strrev":
		reversed := []byte(text)
		slices.Reverse(reversed)
		return string(reversed), true
	case "strtolower":
		return strings.ToLower(text), true
	case "strtoupper":
		return strings.ToUpper(text), true
	case "trim", "str", "String", "StringBuilder", "StringBuffer", "compile":
		return strings.TrimSpace(text), true
	case "gzinflate", "gzuncompress", "gzdecode", "decompress":
		return s.inflate(name, text)
	}
	return "", false
}

func (s *scanner) inflate(name, text string) (plain string, known bool) {
	// A decompressor takes this much to set up.
	const setup = 8 << 10
	if !s.spend(setup) {
		return "", false
	}
	var reader io.Reader
	var err error
	switch packed := strings.NewReader(text); name {
	case "gzinflate":
		reader = flate.NewReader(packed)
	case "gzdecode":
		reader, err = gzip.NewReader(packed)
	default:
		reader, err = zlib.NewReader(packed)
	}
	if err != nil {
		return "", false
	}
	var out bytes.Buffer
	_, err = out.ReadFrom(io.LimitReader(reader, int64(s.budget/2)))
	return out.String(), s.spend(out.Len()) && err == nil
}

func mapBytes(text string, change func(byte) byte) string {
	changed := []byte(text)
	for i, c := range changed {
		changed[i] = change(c)
	}
	return string(changed)
}

func rot13(c byte) byte {
	switch lower := c | 0x20; {
	case lower >= 'a' && lower <= 'm':
		return c + 13
	case lower >= 'n' && lower <= 'z':
		return c - 13
	}
	return c
}

func complement(v value) value {
	if !v.constant || len(v.text) > maxPattern {
		return v.part()
	}
	return disguised(mapBytes(v.text, func(c byte) byte { return ^c }))
}

func xor(a, b value) value {
	if !a.constant || !b.constant {
		return either(a, b).part()
	}
	mixed := make([]byte, min(len(a.text), len(b.text), maxPattern))
	for i := range mixed {
		mixed[i] = a.text[i] ^ b.text[i]
	}
	return disguised(string(mixed))
}

var placeholder = regexp.MustCompile(`%(\(\w+\))?[-\d.$]*[a-z]|\{\w*\}`)

// format fills in a layout in the manner of printf or of Python's format.
func format(layout value, arguments []value) value {
	if either(arguments...).taint() == "" && !layout.constant {
		return layout.part()
	}
	n := -1
	filled := placeholder.ReplaceAllStringFunc(layout.pattern(), func(field string) string {
		const mostFields = 16
		n++
		if isNumber := field[0] == '%' && !strings.HasSuffix(field, "s"); isNumber || n >= mostFields {
			return unknown
		}
		return argument(arguments, n).pattern()
	})
	return cut(filled)
}
