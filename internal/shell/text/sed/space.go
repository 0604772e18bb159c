package sed

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// space is the pattern space or the hold space.
type space struct {
	text string
	// origins has one entry for each line that was put in.
	origins []command.Origin
	// unended means that the input had no newline after it.
	unended bool
	// grown holds text while it is only appended to, so that gathering a file is linear.
	grown *strings.Builder
}

func (s *space) setText(text string) { s.text, s.grown = text, nil }

func (s *space) bytes() int { return len(s.text) + 16*len(s.origins) }

func (s *space) copyOf(meter *command.Meter, other *space) {
	meter.Fit(16 * len(other.origins))
	s.setText(other.text)
	s.origins, s.unended = append(s.origins[:0], other.origins...), other.unended
}

func (s *space) add(meter *command.Meter, separator string, other *space) {
	meter.Fit(other.bytes())
	if s.grown == nil {
		meter.Fit(len(s.text))
		s.grown = &strings.Builder{}
		s.grown.WriteString(s.text)
	}
	s.grown.WriteString(separator)
	s.grown.WriteString(other.text)
	s.text, s.origins = s.grown.String(), append(s.origins, other.origins...)
	s.unended = other.unended
}

// origin is that of the first line that has one.
func (s *space) origin() command.Origin {
	for _, origin := range s.origins {
		if origin != nil {
			return origin
		}
	}
	return nil
}
