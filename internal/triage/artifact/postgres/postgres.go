// Package postgres reads PostgreSQL's text log, with the line prefix that upstream or Debian sets.
package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access/scan"
)

// Parser gives an Action only to the programs that COPY ran.
var Parser = &artifact.Parser{
	Name: "postgresql", Topic: artifact.System, TimeIs: "Logged",
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool { return read(artifact.Line{Text: line}, time.UTC) != nil })
	},
	Parse: parse,
}

// entry is a line, with the indented ones that continue it.
type entry struct {
	artifact.Record
	level string
	text  []string
}

const (
	// lookAhead is how many entries may lie between a statement and its error.
	lookAhead = 32
	// An entry that is longer than this is cut, and the rest is skipped.
	maxEntry = artifact.MaxLine
)

func parse(in *artifact.Input) error {
	var held []*entry
	var previous *entry
	emitFirst := func() bool {
		first := held[0]
		held = held[1:]
		first.finish(previous, held)
		previous = first
		return in.Emit(&first.Record)
	}
	err := in.Lines(func(line artifact.Line) bool {
		if n := len(held); n > 0 && line.Text[0] == '\t' && line.End()-held[n-1].Offset <= maxEntry {
			last := held[n-1]
			last.text = append(last.text, line.Text[1:])
			last.Length = line.End() - last.Offset
			return true
		}
		e := read(line, in.Clock.Zone)
		if e == nil && len(held) > 0 && isProgramsOutput(line.Text) {
			e = outputAfter(held[len(held)-1], line)
		}
		if e == nil {
			in.Skip(line.Offset, "a line without PostgreSQL's usual prefix")
			return true
		}
		held = append(held, e)
		return len(held) <= lookAhead || emitFirst()
	})
	for more := true; more && len(held) > 0; {
		more = emitFirst()
	}
	return err
}

var anyLevel = regexp.MustCompile(`[A-Z]{3}\d?:  `)

// isProgramsOutput is false of the server's own line under a prefix that is not known.
func isProgramsOutput(text string) bool { return text[0] != '\t' && !anyLevel.MatchString(text) }

// outputAfter is for the errors of the programs that the server starts, which go to its log as they are.
func outputAfter(last *entry, line artifact.Line) *entry {
	e := &entry{level: "stderr", text: []string{line.Text}}
	e.Offset, e.Length = line.Offset, line.Length()
	e.Time, e.TimeIs = last.Time, "Time of the line before"
	return e
}

// read takes: 2024-03-05 13:00:00.123 UTC [41] ana@shop LOG:  text
func read(line artifact.Line, zone *time.Location) *entry {
	stamp, rest, _ := strings.Cut(line.Text, " [")
	pid, rest, _ := strings.Cut(rest, "] ")
	head, text, found := strings.Cut(rest, ":  ")
	pid, _, _ = strings.Cut(pid, "-") // Debian once had the line's number here
	at, dated := readTime(stamp, zone)
	if !found || !dated || scan.Number(pid) <= 0 {
		return nil
	}
	e := &entry{level: head[strings.LastIndexByte(head, ' ')+1:], text: []string{text}}
	if e.level == "" || e.level != strings.ToUpper(e.level) {
		return nil
	}
	e.Offset, e.Length = line.Offset, line.Length()
	e.Time, e.Program, e.PID = at, "postgres", int(scan.Number(pid))
	// A role is no account of the host, so it is not the record's User.
	if role, database, inSession := strings.Cut(strings.TrimSuffix(head, " "+e.level), "@"); inSession {
		e.Extra = []artifact.Field{{Name: "role", Value: role}, {Name: "database", Value: database}}
	}
	return e
}

// readTime takes a zone's name for the host's own zone, unless it is UTC or a number.
func readTime(stamp string, zone *time.Location) (at time.Time, ok bool) {
	end := strings.LastIndexByte(stamp, ' ')
	name := stamp[end+1:]
	if hours, err := strconv.Atoi(name); err == nil && len(name) == len("+03") {
		zone = time.FixedZone("", hours*3600)
	} else if name == "UTC" || name == "GMT" {
		zone = time.UTC
	}
	at, rest, ok := scan.CutTime(stamp, zone)
	return at, ok && (rest == " "+name || rest == "" && len(name) == len("+0530"))
}

func (e *entry) finish(previous *entry, later []*entry) {
	text := strings.Join(e.text, "\n")
	e.Message = e.level + ": " + text
	command := e.programRun(text, previous, later)
	if command == "" {
		return
	}
	e.Action, e.Command, e.As = artifact.Executed, command, "postgres"
	e.Process = &artifact.Process{Account: "postgres", Session: artifact.NoSession}
}
