package command

import (
	"io"
	"io/fs"
	"strings"
)

// stream is a file that the shell itself provides: /dev/null, or the output of a <(...).
type stream struct {
	name  string
	lines []Line
}

func (s *stream) Info() Info                { return Info{Path: s.name, Mode: fs.ModeNamedPipe | 0o600} }
func (*stream) Size() int64                 { return 0 }
func (*stream) List() ([]File, error)       { return nil, ErrNotFolder }
func (s *stream) Text(bool) (Source, error) { return WholeLines(TextSource(s.lines...)), nil }

func (s *stream) Stored() (io.ReadCloser, error) {
	parts := make([]io.Reader, len(s.lines))
	for i, line := range s.lines {
		parts[i] = strings.NewReader(line.Text)
	}
	return io.NopCloser(io.MultiReader(parts...)), nil
}

// maxJoined is the length past which a line without an end goes on in pieces.
const maxJoined = 1 << 20

// WholeLines makes a proper Source of one that gives text as programs wrote it.
func WholeLines(writes Source) Source { return &joiner{Source: writes} }

type joiner struct {
	Source
	// rest is what followed the last newline of a write.
	rest Line
	err  error
}

func (j *joiner) Next() (Line, error) {
	var joined strings.Builder
	var origin Origin
	for joined.Len() < maxJoined {
		write := j.rest
		j.rest = Line{}
		if write.Text == "" && j.err == nil {
			write, j.err = j.Source.Next()
		}
		if write.Text == "" && j.err != nil {
			break
		}
		end := strings.LastIndexByte(write.Text, '\n') + 1
		if end > 0 && joined.Len() == 0 {
			j.rest = Line{write.Text[end:], write.Origin}
			return Line{write.Text[:end], write.Origin}, nil
		}
		// Only one origin is kept, and the others' secrets must not lose theirs.
		write = write.Masked()
		if origin == nil {
			origin = write.Origin
		}
		if end = strings.IndexByte(write.Text, '\n') + 1; end > 0 {
			joined.WriteString(write.Text[:end])
			j.rest = Line{write.Text[end:], write.Origin}
			break
		}
		joined.WriteString(write.Text)
	}
	if joined.Len() == 0 {
		return Line{}, j.err
	}
	return Line{joined.String(), origin}, nil
}
