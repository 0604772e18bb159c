package artifact

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
)

// MaxLine is the length past which a line is skipped.
const MaxLine = 1 << 20

const byteOrderMark = "\ufeff"

// Line is a line of text, without its ending.
type Line struct {
	Text   string
	Offset int64
	// Dropped counts the bytes of colour codes that the file has and the Text has not.
	Dropped int
}

// Length is that of its bytes in the file.
func (l Line) Length() int64 { return int64(len(l.Text) + l.Dropped) }

// End is the offset after its last byte.
func (l Line) End() int64 { return l.Offset + l.Length() }

// Lines calls each for every line of the file that is not blank, until it returns false. It takes
// CRLF, CR alone, a byte order mark and a missing last newline. The run of NULs that a crash leaves ends a line.
func (in *Input) Lines(each func(Line) bool) error {
	content, err := in.File.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	stream := lineBuffers.Get().(*bufio.Reader)
	defer lineBuffers.Put(stream)
	stream.Reset(content)
	defer stream.Reset(nil)
	head, err := stream.Peek(HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		// Peek reports an error only once.
		stream.Reset(io.MultiReader(bytes.NewReader(bytes.Clone(head)), failed{err}))
		head, _ = stream.Peek(len(head))
	}
	lines := splitter{in: in, each: each, ending: endingOf(head)}
	if in.ByLines = true; in.part.To > 0 {
		if err := lines.skipTo(in.part, content, stream); err != nil {
			return err
		}
	}
	for want := usualWindow; !in.Stopped(); {
		window, err := stream.Peek(want)
		used, more := lines.split(window, err != nil)
		in.Bytes = max(in.Bytes, lines.offset+int64(used))
		switch {
		case !more || err == io.EOF:
			return nil
		case err != nil:
			return err
		case used > 0:
			want = usualWindow
		case want < stream.Size():
			want = stream.Size()
		default:
			lines.skipOverlong()
			in.monitor.lookInUnread(string(window), lines.offset)
			used = len(window)
		}
		_, _ = stream.Discard(used)
		lines.offset += int64(used)
	}
	return nil
}

const (
	usualWindow = 64 << 10
	// Neighbouring lines share one allocation. It is small, since keeping a line keeps all of it.
	blockSize = 2 << 10
)

var lineBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, MaxLine+len("\r\n")) }}

type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// endingOf takes CR for the end of a line only where it is the rule, since elsewhere a client may have sent it.
func endingOf(head []byte) byte {
	if bytes.Contains(head, []byte("\r")) && !bytes.Contains(bytes.TrimSuffix(head, []byte("\n")), []byte("\n")) {
		return '\r'
	}
	return '\n'
}

type splitter struct {
	in     *Input
	each   func(Line) bool
	ending byte
	// offset is that of the window, and overlong is set while it starts within a skipped line.
	offset   int64
	overlong bool
}

// skipTo narrows a stream to a part of its content, after handing over the file's header of # lines.
func (s *splitter) skipTo(part Part, content io.Reader, stream *bufio.Reader) (err error) {
	head, _ := stream.Peek(int(min(HeadSize, part.From)))
	for line := range bytes.Lines(head) {
		if line[0] != '#' || line[len(line)-1] != '\n' {
			break
		}
		s.split(line, true)
	}
	if direct, ok := content.(io.ReaderAt); ok {
		stream.Reset(io.NewSectionReader(direct, part.From, part.To-part.From))
	} else if _, err = io.CopyN(io.Discard, stream, part.From); err == nil {
		ahead, _ := stream.Peek(stream.Buffered())
		stream.Reset(io.LimitReader(io.MultiReader(bytes.NewReader(bytes.Clone(ahead)), content), part.To-part.From))
	}
	s.offset = part.From
	return err
}

func (s *splitter) skipOverlong() {
	if !s.overlong {
		s.in.Skip(s.offset, "a line of over 1 MiB")
	}
	s.overlong = true
}

// split hands over the lines that end within a window, and returns how many bytes they took.
func (s *splitter) split(window []byte, last bool) (used int, more bool) {
	for used < len(window) {
		text, _, broken := bytes.Cut(window[used:], []byte{0})
		for block := ""; len(text) > 0; {
			length := bytes.IndexByte(text, s.ending) + 1
			if length == 0 && !broken && !last {
				return used, true
			} else if length == 0 {
				length = len(text)
			}
			for length < len(text) && text[length] == s.ending {
				length++
			}
			if len(block) < length {
				block = string(text[:min(len(text), max(length, blockSize))])
			}
			line := trimLine(Line{Text: block[:length], Offset: s.offset + int64(used)})
			if s.overlong {
				s.in.monitor.lookInUnread(line.Text, line.Offset)
			} else if !s.handOver(line) {
				return used, false
			}
			text, block = text[length:], block[length:]
			used += length
			s.overlong = false
		}
		if zeros := leadingZeros(window[used:]); zeros > 0 {
			s.in.noteZeros(s.offset+int64(used), int64(zeros))
			used += zeros
			s.overlong = false
		}
	}
	return used, true
}

func leadingZeros(data []byte) int { return len(data) - len(bytes.TrimLeft(data, "\x00")) }

func (s *splitter) handOver(line Line) (more bool) {
	if hasControls(line.Text) {
		line = line.withoutColours()
		s.in.monitorControls(line)
	}
	if line.Text == "" {
		return true
	}
	watch, skipped := &s.in.monitor, s.in.Skipped
	watch.line = line
	more = s.each(line)
	watch.begun = watch.begun || s.in.Skipped == skipped
	return more
}

// hasControls reports whether any byte is below a space. Every line comes here, so it takes sixteen at a time.
func hasControls(text string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	if len(text) < 16 {
		return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' })
	}
	controlsIn := func(sixteen string) uint64 {
		low, high := binary.LittleEndian.Uint64([]byte(sixteen[:8])), binary.LittleEndian.Uint64([]byte(sixteen[8:16]))
		return (low-' '*ones)&^low | (high-' '*ones)&^high
	}
	found := controlsIn(text[len(text)-16:])
	for ; len(text) >= 16; text = text[16:] {
		found |= controlsIn(text)
	}
	return found&highBits != 0
}

func trimLine(line Line) Line {
	if strings.HasPrefix(line.Text, byteOrderMark) {
		line = Line{Text: line.Text[len(byteOrderMark):], Offset: line.Offset + int64(len(byteOrderMark))}
	}
	end := len(line.Text)
	for end > 0 && (line.Text[end-1] == '\n' || line.Text[end-1] == '\r') {
		end--
	}
	if line.Text = line.Text[:end]; end > 0 && line.Text[0] <= ' ' && strings.TrimSpace(line.Text) == "" {
		line.Text = ""
	}
	return line
}

// Mostly reports whether at least half of the first lines of a head pass a test, so that a title or a
// torn line does not hide a format.
func Mostly(head []byte, test func(line string) bool) bool {
	ending := rune(endingOf(head))
	lines := strings.FieldsFunc(string(head), func(r rune) bool { return r == ending || r == 0 })
	passed, tried := 0, 0
	for _, text := range lines[:min(len(lines), 40)] {
		text = trimLine(Line{Text: WithoutColours(text)}).Text
		if text == "" || text[0] == '\t' {
			continue
		}
		tried++
		if test(text) {
			passed++
		}
	}
	return passed > 0 && passed*2 >= tried
}
