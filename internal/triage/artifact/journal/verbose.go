package journal

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const indent = "    "

// The cursor that ends an entry's first line has its boot and, in hex, its time. The date before it is in a local zone.
var verboseCursor = regexp.MustCompile(`(?m)^\S.* \[s=[\da-f]+;i=[\da-f]+;b=([\da-f]+);m=[\da-f]+;t=([\da-f]+);x=[\da-f]+\]\r?$`)

// VerboseParser reads journalctl -o verbose.
var VerboseParser = &artifact.Parser{
	Name: "journal_verbose", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Matches: func(head []byte) bool {
		at := verboseCursor.FindIndex(head)
		return at != nil && strings.HasPrefix(string(head[at[1]:]), "\n"+indent)
	},
	Parse: parseVerbose,
}

type verboseReader struct {
	in      *artifact.Input
	entries *entries
	entry   exported
	// name and lines are those of the field that the next line may continue.
	name  string
	lines []string
}

func parseVerbose(in *artifact.Input) error {
	p := verboseReader{in: in, entries: newEntries(in)}
	defer p.entries.Close()
	err := in.Lines(func(line artifact.Line) bool {
		p.read(line)
		return true
	})
	p.finish()
	return err
}

func (p *verboseReader) read(line artifact.Line) {
	text, indented := strings.CutPrefix(line.Text, indent)
	if !indented {
		p.finish()
		if cursor := verboseCursor.FindStringSubmatch(line.Text); cursor != nil {
			p.entry.micros, _ = strconv.ParseUint(cursor[2], 16, 64)
			p.entry.boot, p.entry.offset, p.entry.end = cursor[1], line.Offset, line.End()
		} else if !isRemark(line.Text) {
			p.in.Skip(line.Offset, "a line that is no journal entry")
		}
		return
	}
	if p.entry.end == 0 || line.End()-p.entry.offset > maxExported {
		p.in.Skip(line.Offset, "a field outside any entry, or past its first 8 MiB")
		return
	}
	p.entry.end = line.End()
	if strings.HasPrefix(text, " ") {
		p.lines = append(p.lines, strings.TrimLeft(text, " "))
		return
	}
	p.finishField()
	p.name, text, _ = strings.Cut(text, "=")
	p.lines = append(p.lines, text)
	if p.name == "MESSAGE" && strings.HasPrefix(text, "[") && strings.HasSuffix(text, " blob data]") {
		p.in.Skip(line.Offset, "a message that journalctl left out; export with --all")
	}
}

func (p *verboseReader) finishField() {
	p.entry.add(p.name, strings.Join(p.lines, "\n"))
	p.name, p.lines = "", p.lines[:0]
}

func (p *verboseReader) finish() {
	if p.entry.end > 0 {
		p.finishField()
		p.entries.put(p.in, &p.entry)
	}
}
