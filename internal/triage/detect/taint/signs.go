package taint

import (
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// Sign is a reason to distrust a page in which no request was followed all the way to what runs it.
type Sign int

// The signs, by rising weight.
const (
	NoSign Sign = iota
	// Obfuscated pages spell plain text in escapes, or are written in symbols alone.
	Obfuscated
	// Packed pages are mostly encoded text, and run something that they work out.
	Packed
	// OddInclude is the inclusion of an image, a log or a temporary file, or of a script under a disguised name.
	OddInclude
	// HiddenCall is a call, under a disguised name, of a function that runs commands or code.
	HiddenCall
	// UnknownCall is a small page that hands the request to a function whose name it works out.
	UnknownCall
	// UnknownCode is a small page that reads the request and runs code that could not be traced.
	UnknownCode
	// FetchedCode is a small page that downloads something, and runs code that could not be traced.
	FetchedCode
	// DecodedCode is UnknownCode in a page that also decodes or decrypts the request.
	DecodedCode
	// HiddenInclude is the inclusion, under a disguised name, of a file that is no script.
	HiddenInclude
)

// habits is what a page was seen to do, wherever its data went. Included files do not count.
type habits struct {
	readsRequest, decodesRequest, fetches bool
	// hasCallbacks is set if it includes or defines something that a computed name may well stand for.
	hasCallbacks bool
	// The first places where it runs code or a function that is not known.
	unknownCode, unknownCall, requestCall *Place
	// decodedCode is the first place where it runs text of its own that it has decoded.
	decodedCode *Place
}

func (s *scanner) sign(sign Sign, at Place) {
	if sign > s.result.Sign && at.Included == "" {
		s.result.Sign, s.result.SignPlace = sign, at
	}
}

func (s *scanner) inOwnText() bool { return s.outer == nil || s.outer.Included == "" }

func noteFirst(first **Place, at Place) {
	if *first == nil && at.Included == "" {
		*first = &at
	}
}

// fromRequest gives request data, and notes that the page reads it.
func (s *scanner) fromRequest() value {
	s.readsRequest = s.readsRequest || s.inOwnText()
	return marked(request)
}

var decoders = strings.Fields("base64_decode hex2bin str_rot13 gzinflate gzuncompress gzdecode convert_uudecode openssl_decrypt mcrypt_decrypt " +
	"decodeBuffer parseBase64Binary doFinal")

func (s *scanner) noteDecoding(of value) {
	s.decodesRequest = s.decodesRequest || s.inOwnText() && of.taint() != ""
}

// noteUntraced notes a sink that runs, whole, code that is not known to come from the request.
func (s *scanner) noteUntraced(k sink) {
	i := strings.IndexAny(k.pattern, unknown+derived+parameters)
	if k.does == runsCode && i >= 0 && strings.Trim(k.pattern[i:], allMarks+" ;") == "" && k.isWholeAt(i) {
		noteFirst(&s.unknownCode, k.Place)
	}
}

// weighHabits finds the signs that only the page as a whole shows.
func (s *scanner) weighHabits(tokens []token) {
	if s.Language == Python {
		return
	}
	if s.isSmall && s.readsRequest {
		s.weighSmallPage()
	}
	if s.isSmall && s.fetches && s.unknownCode != nil {
		s.sign(FetchedCode, *s.unknownCode)
	}
	for _, at := range []*Place{s.unknownCode, s.decodedCode, s.unknownCall} {
		if at != nil && isMostlyEncoded(tokens) {
			s.sign(Packed, *at)
		}
	}
	if s.unknownCall != nil && isWrittenInSymbols(tokens) {
		s.sign(Obfuscated, *s.unknownCall)
	}
	const manyDisguised = 8
	if first := slices.IndexFunc(tokens, isDisguised); first >= 0 && count(tokens, isDisguised) >= manyDisguised {
		s.sign(Obfuscated, s.placeOf(tokens[first]))
	}
}

func (s *scanner) weighSmallPage() {
	switch {
	case s.unknownCode != nil && s.decodesRequest:
		s.sign(DecodedCode, *s.unknownCode)
	case s.unknownCode != nil:
		s.sign(UnknownCode, *s.unknownCode)
	case s.requestCall != nil && !s.hasCallbacks:
		s.sign(UnknownCall, *s.requestCall)
	}
}

func isDisguised(t token) bool { return t.disguised }

func count(tokens []token, counts func(token) bool) (n int) {
	for _, t := range tokens {
		if counts(t) {
			n++
		}
	}
	return n
}

// codeSize leaves out comments, markup and white space, with which a page can be padded.
func codeSize(tokens []token) (size int) {
	for _, t := range tokens {
		size += len(t.text)
	}
	return size
}

func isMostlyEncoded(tokens []token) bool {
	const longWord = 200
	encoded := 0
	for _, t := range tokens {
		if t.kind == literal && len(t.text) >= longWord && strings.Count(t.text, " ") < len(t.text)/50 {
			encoded += len(t.text)
		}
	}
	return 2*encoded > codeSize(tokens)
}

// isWrittenInSymbols knows the pages that make their letters by counting, in variables such as $__.
func isWrittenInSymbols(tokens []token) bool {
	const many = 10
	isBlank := func(t token) bool { return t.kind == word && strings.Trim(t.text, "$_") == "" }
	blanks := count(tokens, isBlank)
	return blanks >= many && 2*blanks > count(tokens, func(t token) bool { return t.kind == word })
}

// Pages include HTML, SVG, styles and text for good reasons, but never these.
var neverCode = strings.Fields(".ico .png .jpg .jpeg .gif .bmp .webp .ttf .otf .woff .woff2 .mp3 .mp4 .pdf .zip .log .swp")

func (s *scanner) weighInclude(name value, at Place) {
	file := name.pattern()
	extension := strings.ToLower(path.Ext(file))
	isScript := LanguageOf(file) == PHP
	isKnown := !strings.ContainsAny(path.Base(file), allMarks)
	switch {
	case name.disguised && isKnown && !isScript:
		s.sign(HiddenInclude, at)
	case name.disguised && isKnown, slices.Contains(neverCode, extension), name.constant && !isScript && shell.InTemp(file):
		s.sign(OddInclude, at)
	default:
		return
	}
	if s.result.SignPlace == at && name.constant {
		s.result.SignFile = file
	}
}
