package docker

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// chunk is one entry of a container's log. A partial one is continued by the next of its stream.
type chunk struct {
	time                                time.Time
	text, stream, attributes, container string
	// marked is set if the format says so outright.
	partial, marked bool
}

func mostly(head []byte, read func(line string) (chunk, bool)) bool {
	return artifact.Mostly(head, func(line string) bool {
		_, ok := read(line)
		return ok
	})
}

// Docker leaves out the ending of a part, but also that of a prompt or of a program's last words. A short
// text with no ending is taken for a part only if the rest came within a second.
const partsWithin, longPart = time.Second, 8 << 10

// containerLine is what a container wrote up to a newline. It spans all its entries.
type containerLine struct {
	chunk
	parts       []string
	offset, end int64
}

type reader struct {
	out       *message.Stream
	container string
	// open has the unfinished lines of stdout and stderr, oldest first.
	open []containerLine
}

func parse(in *artifact.Input, read func(line string) (chunk, bool)) error {
	p := reader{out: message.NewStream(in), container: containerOf(in.File)}
	defer p.out.Close()
	err := in.Lines(func(line artifact.Line) bool {
		if c, ok := read(line.Text); ok {
			p.add(c, line)
		} else {
			in.Skip(line.Offset, "a line that is not a whole log entry")
		}
		return true
	})
	for len(p.open) > 0 {
		p.finish(0)
	}
	return err
}

// containerOf gives Docker's short id, or the name of the folder that Kubernetes keeps a container's files in.
func containerOf(file *evidence.File) string {
	const shortID = 12
	if id, _, byDocker := strings.Cut(file.Name(), "-json.log"); byDocker && id != "" {
		return id[:min(len(id), shortID)]
	}
	if strings.Contains(file.Path, "log/pods/") {
		return path.Base(path.Dir(file.Path))
	}
	name, _, _ := strings.Cut(file.Name(), ".log")
	return cmp.Or(name, file.Name())
}

func (p *reader) add(c chunk, line artifact.Line) {
	for len(p.open) > 0 && (len(p.open) > 2 || !p.open[0].mayGoOn(c, line)) {
		p.finish(0)
	}
	for i := range p.open {
		if open := &p.open[i]; open.stream == c.stream {
			open.parts = append(open.parts, c.text)
			open.end = line.End()
			if !c.partial {
				p.finish(i)
			}
			return
		}
	}
	if c.partial {
		p.open = append(p.open, containerLine{c, []string{c.text}, line.Offset, line.End()})
	} else {
		p.put(&containerLine{chunk: c, offset: line.Offset, end: line.End()})
	}
}

func (l *containerLine) mayGoOn(next chunk, line artifact.Line) bool {
	isPart := l.marked || len(l.text) >= longPart || next.time.Sub(l.time).Abs() < partsWithin
	return isPart && line.Offset-l.offset < artifact.MaxLine
}

func (p *reader) finish(i int) {
	line := p.open[i]
	p.open = append(p.open[:i], p.open[i+1:]...)
	line.text = strings.Join(line.parts, "")
	p.put(&line)
}

func (p *reader) put(line *containerLine) {
	e := p.out.Next()
	e.Offset, e.Length, e.Time = line.offset, line.end-line.offset, line.time
	e.Message = strings.TrimRight(line.text, "\r\n")
	e.Container = cmp.Or(line.container, p.container)
	if line.stream != "" {
		e.Fields = append(e.Fields, artifact.Field{Name: "stream", Value: line.stream})
	}
	if line.attributes != "" {
		e.Fields = append(e.Fields, artifact.Field{Name: "attrs", Value: line.attributes})
	}
	p.out.Put(e)
}
