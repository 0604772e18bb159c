package command

import "strings"

// Line is text on its way through a pipeline. What a Reader gives is one line, with its newline if
// it has one. What a Writer or a Source is given may be several, or part of one.
type Line struct {
	Text string
	// Origin is what the text was made from, or nil. A program passes it on to what it makes of the
	// line, so that the output can be cited.
	Origin Origin
}

// Origin is a Source's own record of where a line lies, or an About.
type Origin interface {
	// Mask hides the secrets of the original line, if it still stands whole in text.
	Mask(text string) string
}

// Narrower is an Origin that can cite a part of itself.
type Narrower interface {
	// Narrow is given the line's present text, and where in it the part lies.
	Narrow(text string, start, end int) Origin
}

// About is the origin of a line that names or describes a file.
type About struct {
	File File
	// Digest is set if the line gives a checksum of the file.
	Digest string
	// Decoder names the program, such as "last", that put one of the file's records into the words Decoded.
	Decoder, Decoded string
}

// Mask changes nothing, since such a line quotes no content.
func (About) Mask(text string) string { return text }

// Body is the text without its newline.
func (l Line) Body() string { return strings.TrimSuffix(l.Text, "\n") }

// With gives a line of the same origin and another body, to which it adds a newline.
func (l Line) With(body string) Line { return Line{body + "\n", l.Origin} }

// Masked hides the line's secrets, which cannot be recognised once it has been cut or changed.
func (l Line) Masked() Line {
	if l.Origin != nil {
		l.Text = l.Origin.Mask(l.Text)
	}
	return l
}

// Writer takes output. It panics once nobody reads any more, so callers check nothing.
type Writer func(Line)
