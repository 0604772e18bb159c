package policy

import (
	"context"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// shell turns views back into data for scripted policies. After an error it does nothing and
// finds nothing, so a script reads as straight-line code and checks err at its end.
type shell struct {
	ctx      context.Context
	terminal Terminal
	err      error
}

var (
	readView   = regexp.MustCompile(`(?s)^READ [^\n]*\[offset=(\d+), \+\d+ chars\]\n─+\n(.*)\n─+\n\[EOF in (\d+) chars\]$`)
	listedFile = regexp.MustCompile(`(?m)^  (/.*)  hits=\d+  relevance=`)
	listedLine = regexp.MustCompile(`(?m)^  offset=(\d+)(?:: (.*))?`)
	shellNotes = regexp.MustCompile(`(?:(?m:^)\[[^\n]*\]\n?)+$`)
	moreListed = regexp.MustCompile(`continue at offset=(\d+)\]$`)
)

func (s *shell) do(action *pb.ForensicAction) (view string) {
	// The last action is kept for the case.
	if s.err == nil && s.terminal.Left() > 1 {
		view, s.err = s.terminal.Do(s.ctx, action)
	}
	return view
}

func (s *shell) submit(verdict pb.Verdict, pivots []*pb.ForensicPivot, remedies ...*pb.Remedy) error {
	const most = 256
	pivots, remedies = pivots[:min(len(pivots), most)], remedies[:min(len(remedies), most)]
	if s.err == nil {
		_, s.err = s.terminal.Do(s.ctx, client.SubmitCaseWithRemedies(verdict, pivots, remedies...))
	}
	return s.err
}

// run gives all that a command prints, and runs it again for as long as its view is cut.
func (s *shell) run(command string) string {
	var whole strings.Builder
	for lines := 0; ; {
		view := s.do(client.Shell("{ " + command + "\n} 2>/dev/null | tail -n +" + strconv.Itoa(lines+1)))
		shown := view[:strings.LastIndexByte(shellNotes.ReplaceAllString(view, ""), '\n')+1]
		whole.WriteString(shown)
		if shown == "" || !strings.Contains(view[len(shown):], "[cut: ") {
			return whole.String()
		}
		lines += strings.Count(shown, "\n")
	}
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // the patterns match digits only
	return n
}

// window reads once, and gives the offset to go on from, or 0 at the end of the file.
func (s *shell) window(file string, offset int64) (text string, next int64) {
	parts := readView.FindStringSubmatch(s.do(client.Read(file, offset)))
	if parts == nil {
		return "", 0
	}
	if number(parts[3]) == 0 {
		return parts[2], 0
	}
	return parts[2], number(parts[1]) + int64(len(parts[2]))
}

func (s *shell) cat(file string) string {
	whole, next := s.window(file, 0)
	for next > 0 {
		var text string
		text, next = s.window(file, next)
		whole += text
	}
	return whole
}

// ls gives the paths of a folder's regular files.
func (s *shell) ls(folder string) (files []string) {
	for entry := range strings.Lines(s.cat(folder)) {
		if name := strings.TrimSuffix(entry, "\n"); !strings.HasSuffix(name, "/") && !strings.Contains(name, " -> ") {
			files = append(files, path.Join(folder, name))
		}
	}
	return files
}

// stat gives the fields of an Inspect view by name.
func (s *shell) stat(file string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(s.do(client.Inspect(file))) {
		if name, value, ok := strings.Cut(line, ": "); ok {
			fields[name] = strings.TrimSpace(value)
		}
	}
	return fields
}

// filesWith gives the first page of a folder's files that hold the text, best first.
func (s *shell) filesWith(folder, text string) (files []string) {
	for _, match := range listedFile.FindAllStringSubmatch(s.do(client.SearchIn(folder, text, 0)), -1) {
		files = append(files, match[1])
	}
	return files
}

// linesWith gives the first page of offsets of a file's lines that hold the text.
func (s *shell) linesWith(file, text string) (offsets []int64) {
	for _, match := range listedLine.FindAllStringSubmatch(s.do(client.SearchIn(file, text, 0)), -1) {
		offsets = append(offsets, number(match[1]))
	}
	return offsets
}

// grep gives a file's lines that hold the text, from at most so many pages.
func (s *shell) grep(file, text string, pages int) (lines []string) {
	for skip := int64(0); pages > 0; pages-- {
		view := s.do(client.SearchIn(file, text, skip))
		for _, match := range listedLine.FindAllStringSubmatch(view, -1) {
			lines = append(lines, match[2])
		}
		more := moreListed.FindStringSubmatch(view)
		if more == nil {
			break
		}
		skip = number(more[1])
	}
	return lines
}
