package files

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// binaryProbe is how far into a block a zero byte makes a file binary.
const binaryProbe = 32 << 10

// numberedLine is a line with its number and offset.
type numberedLine struct {
	command.Line
	number, offset int
}

// scan is grep's progress through one input.
type scan struct {
	*grepper
	name string
	// next holds the number and offset of the line after those that were seen.
	next numberedLine
	// waiting holds the lines that may be shown before a match.
	waiting                    []numberedLine
	count, trailing, lastShown int
	binary, done               bool
}

func (g *grepper) search(name string, input *command.Reader) {
	s := &scan{grepper: g, name: name, next: numberedLine{number: 1}, lastShown: -1, done: g.limit == 0}
	for block := range input.Blocks() {
		if !g.binaryIsText && strings.IndexByte(block.Text[:min(len(block.Text), binaryProbe)], 0) >= 0 {
			s.binary = true
		}
		if s.binary && g.skipsBinary {
			break
		}
		if s.searchBlock(block); s.done {
			break
		}
	}
	s.forgetWaiting(0)
	if s.count > 0 && input.File != nil {
		g.Opened(input.File)
	}
	g.matched = g.matched || s.count > 0
	g.summarise(name, input.File, s.count)
}

func (g *grepper) summarise(name string, file command.File, count int) {
	switch {
	case g.summary == "-c" && g.showsName:
		g.Print(name + g.afterName(":") + strconv.Itoa(count) + "\n")
	case g.summary == "-c":
		g.Print(strconv.Itoa(count) + "\n")
	case g.summary == "-l" && count > 0, g.summary == "-L" && count == 0:
		line := command.Line{Text: name + g.afterName("\n")}
		if file != nil {
			line.Origin = command.About{File: file}
		}
		g.Write(line)
	}
}

func (g *grepper) afterName(usual string) string {
	if g.Has("-Z") {
		return "\x00"
	}
	return usual
}

func (s *scan) searchBlock(block command.Line) {
	text := block.Text
	candidate := s.pattern.Candidates(text)
	for at := 0; at < len(text) && !s.done; {
		if canSkip := !s.inverts && s.before == 0 && s.trailing == 0; canSkip {
			found := candidate(at)
			if found < 0 {
				s.skip(text[at:])
				return
			}
			skipped := text[at : at+strings.LastIndexByte(text[at:found], '\n')+1]
			s.skip(skipped)
			at += len(skipped)
		}
		line := s.next
		line.Line = command.Line{Text: text[at:], Origin: block.Origin}
		if end := strings.IndexByte(line.Text, '\n'); end >= 0 {
			line.Text = line.Text[:end+1]
		}
		at += len(line.Text)
		s.next.number++
		s.next.offset += len(line.Text)
		s.Spend(command.LineCost)
		s.take(line)
	}
}

func (s *scan) skip(lines string) {
	s.next.offset += len(lines)
	if s.showsNumber || s.after > 0 {
		s.next.number += strings.Count(lines, "\n")
	}
}

func (s *scan) take(line numberedLine) {
	switch {
	case s.count < s.limit && s.pattern.Match(line.Body()) != s.inverts:
		s.count++
		s.selected(line)
	case s.trailing > 0:
		s.trailing--
		s.show(line, "-")
	case s.before > 0:
		s.Keep(line.Line)
		s.waiting = append(s.waiting, line)
		s.forgetWaiting(s.before)
	}
	s.done = s.done || s.count == s.limit && s.trailing == 0
}

func (s *scan) forgetWaiting(keep int) {
	for len(s.waiting) > keep {
		s.Drop(s.waiting[0].Line)
		s.waiting = s.waiting[1:]
	}
}

func (s *scan) selected(line numberedLine) {
	switch {
	case s.summary != "":
		s.done = s.summary != "-c"
	case s.binary:
		s.Stderr(command.Line{Text: "grep: " + s.name + ": binary file matches\n"})
		s.done = true
	case s.onlyMatches:
		s.showMatches(line)
	default:
		for _, earlier := range s.waiting {
			s.show(earlier, "-")
		}
		s.forgetWaiting(0)
		s.show(line, ":")
		s.trailing = s.after
	}
}

func (s *scan) prefix(line numberedLine, mark string) (prefix string) {
	if s.showsName {
		prefix = s.name + s.afterName(mark)
	}
	if s.showsNumber {
		prefix += strconv.Itoa(line.number) + mark
	}
	if s.showsOffset {
		prefix += strconv.Itoa(line.offset) + mark
	}
	return prefix
}

func (s *scan) show(line numberedLine, mark string) {
	startsGroup := s.before+s.after > 0 && s.printed && line.number != s.lastShown+1
	if startsGroup && !s.Has("--no-group-separator") {
		s.Print("--\n")
	}
	s.printed, s.lastShown = true, line.number
	if prefix := s.prefix(line, mark); prefix != "" || !strings.HasSuffix(line.Text, "\n") {
		line.Text = prefix + line.Body() + "\n"
	}
	s.Write(line.Line)
}

func (s *scan) showMatches(line numberedLine) {
	if s.inverts {
		return
	}
	masked := line.Masked()
	body, start := masked.Body(), line.offset
	matches := s.pattern.FindAll(body, -1)
	if liesInSecret := matches == nil; liesInSecret {
		matches = [][]int{{0, len(body)}}
	}
	for _, match := range matches {
		if match[0] < match[1] {
			line.offset = start + match[0]
			s.Write(masked.With(s.prefix(line, ":") + body[match[0]:match[1]]))
		}
	}
}
