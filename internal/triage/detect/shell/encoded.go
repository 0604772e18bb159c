package shell

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// maxUnpacked is how much of a compressed text is read.
const maxUnpacked = 8 << 10

var hidesHostileCode = &Behaviour{Does: "runs hostile code that was encoded", Stage: finding.Evasion, Technique: "T1027.010", Weight: Grave}

var (
	encodedText = regexp.MustCompile(`(?:\\+x[\da-fA-F]{2}|\\+0?[0-3][0-7]{2}){6,}|[A-Za-z0-9+/]{12,}={0,2}`)
	escapedByte = regexp.MustCompile(`\\+(?:x([\da-fA-F]{2})|0?([0-3][0-7]{2}))`)
	escapedText = regexp.MustCompile(`(?:\\x[\da-fA-F]{2}|\\0?[0-3][0-7]{2}){6}`)
	runsDecoded = regexp.MustCompile(`(?s)\b(exec|eval|system|assert)\b\s*\(?.*(b(16|32|64|85)decode|base64_decode|decode_base64|decode64|fromhex|unhexlify|hex2bin|gzinflate|atob\(|pack\(?\s*.H\*|(decode|from)\(.*["'](base64|hex)["'])`)
)

func decodes(c *call) bool {
	switch c.name {
	case "base64", "base32", "basenc":
		return c.flag("dD") || c.has("--decode")
	case "xxd":
		return c.flag("r")
	case "openssl":
		return c.has("-d")
	case "echo", "printf":
		return c.feedsInterpreter() && anyMatch(escapedText, c.args)
	}
	return false
}

func runsEncodedText(c *call) bool {
	return decodes(c) && c.feedsInterpreter() || runsDecoded.MatchString(c.code())
}

// parseEncoded reads what a command has encoded, both as a command and as a program in another language.
func (p *parser) parseEncoded(command string, calls []*call, depth int) []*call {
	runs := slices.ContainsFunc(calls, runsEncodedText)
	if !runs && !slices.ContainsFunc(calls, decodes) {
		return nil
	}
	var hidden []*call
	for _, plain := range decodedTexts(command) {
		hidden = append(hidden, p.parseInner(plain, depth)...)
		if slices.ContainsFunc(calls, usesScriptLanguage) {
			hidden = append(hidden, p.parseInner(quoted([]string{anyLanguage, "-c", plain}), depth)...)
		}
	}
	for _, c := range hidden {
		c.encoded = c.encoded || runs
	}
	return hidden
}

func usesScriptLanguage(c *call) bool { return isScriptLanguage(c.name) }

// Decoded returns the first text in a command that decodes to printable text. It knows base64, base32,
// hexadecimal and escaped bytes, and gzip, zlib or deflate inside any of them.
func Decoded(command string) string {
	if texts := decodedTexts(command); len(texts) > 0 {
		return texts[0]
	}
	return ""
}

func decodedTexts(command string) (texts []string) {
	for _, candidate := range encodedText.FindAllString(command, 16) {
		if plain := decoded(strings.TrimRight(candidate, "=")); plain != "" {
			texts = append(texts, plain)
		}
	}
	return texts
}

func decoded(candidate string) string {
	for _, decode := range decoders {
		raw, err := decode(candidate)
		if err != nil {
			continue
		}
		if isPrintable(raw) {
			return string(raw)
		}
		if plain := unpacked(raw); isPrintable(plain) {
			return string(plain)
		}
	}
	return ""
}

var decoders = []func(string) ([]byte, error){
	unescapeBytes, hex.DecodeString, base64.RawStdEncoding.DecodeString, base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString,
}

func unescapeBytes(text string) (raw []byte, err error) {
	if text[0] != '\\' {
		return nil, strconv.ErrSyntax
	}
	for _, groups := range escapedByte.FindAllStringSubmatch(text, maxUnpacked) {
		base := 16
		if groups[1] == "" {
			base = 8
		}
		value, err := strconv.ParseUint(groups[1]+groups[2], base, 8)
		if err != nil {
			return nil, err
		}
		raw = append(raw, byte(value))
	}
	return raw, nil
}

func isPrintable(text []byte) bool {
	return len(text) >= 6 && !slices.ContainsFunc(text, func(b byte) bool { return b > '~' || b < ' ' && b != '\t' && b != '\n' && b != '\r' })
}

func unpacked(raw []byte) []byte {
	const shortest = 16
	if len(raw) < shortest {
		return nil
	}
	var reader io.Reader
	var err error
	switch source := bytes.NewReader(raw); raw[0] {
	case 0x1f:
		reader, err = gzip.NewReader(source)
	case 0x78:
		reader, err = zlib.NewReader(source)
	default:
		// Bare deflate has no header, so only its clean end tells it from noise.
		plain, err := io.ReadAll(io.LimitReader(flate.NewReader(source), maxUnpacked))
		if err != nil || source.Len() > 0 {
			return nil
		}
		return plain
	}
	if err != nil {
		return nil
	}
	plain, _ := io.ReadAll(io.LimitReader(reader, maxUnpacked)) // a log may have cut it short, and the start is still worth having
	return plain
}
