package detect

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// MaxQuote is the most bytes of text that one citation holds.
const MaxQuote = 4000

const (
	contextBytes = 600
	contextLines = 2
)

// cite reads what each mark points at, going through each file once.
func (w wording) cite(all []*judged, callID string) map[*judged][]finding.Citation {
	citations := map[*judged][]finding.Citation{}
	toRead := map[*evidence.File][]*finding.Citation{}
	for _, j := range all {
		citations[j] = make([]finding.Citation, len(j.Marks))
		for i, mark := range j.Marks {
			c := &citations[j][i]
			*c = finding.Citation{Host: w.host(mark.File.Host), Path: finding.Text(mark.File.Path), Offset: mark.Offset, Length: mark.Length, ToolCallID: callID}
			if mark.Rendering == nil {
				c.Length, toRead[mark.File] = min(c.Length, MaxQuote), append(toRead[mark.File], c)
			} else {
				c.RenderedBy, c.Quote = mark.By, w.text(mark.Text)
			}
			if c.RenderedBy != facts.MetadataParser || mark.File.Size <= 1<<30 {
				c.SHA256, _ = mark.File.SHA256() // a link or an uncollected file has none
			}
		}
	}
	for file, list := range toRead {
		w.quote(file, list)
	}
	return citations
}

// quote fills in citations of text, and numbers their lines. Those that cannot be read stay empty.
func (w wording) quote(file *evidence.File, citations []*finding.Citation) {
	content, err := file.Content()
	if err != nil {
		return
	}
	defer content.Close()
	slices.SortStableFunc(citations, func(a, b *finding.Citation) int { return cmp.Compare(a.Offset, b.Offset) })
	const window = MaxQuote + 2*contextBytes
	direct, seekable := content.(io.ReaderAt)
	stream, position := bufio.NewReaderSize(content, 8*window), int64(0)
	head, _ := stream.Peek(window)
	hasBareSecrets := bytes.Contains(head, []byte("\tpassword\t")) // a column of Zeek's
	lines := newLineCounter(head)
	for _, c := range citations {
		start := max(0, c.Offset-contextBytes)
		if seekable {
			lines.pass(io.NewSectionReader(direct, position, start-position))
			position = start
			stream.Reset(io.NewSectionReader(direct, start, window))
		} else {
			skipped, _ := io.CopyN(lines, stream, start-position)
			position += skipped
		}
		around, _ := stream.Peek(window)
		from := c.Offset - start
		if c.Length < 0 || from < 0 || from+c.Length > int64(len(around)) {
			continue
		}
		before, after := string(around[:from]), string(around[from+c.Length:min(int64(len(around)), from+c.Length+contextBytes)])
		c.Quote = w.text(string(around[from : from+c.Length]))
		c.Line = lines.lineOf(around[:from], around[from:from+c.Length])
		// Only whole lines are shown, since the mask cannot know a secret by its second half.
		if !hasBareSecrets && !strings.Contains(string(around), "\x00") && !strings.Contains(string(around), "PRIVATE KEY") {
			c.Before, c.After = w.text(linesBefore(before, start == 0)), w.text(linesAfter(after, len(after) < contextBytes))
		}
	}
}

func linesBefore(text string, fromStart bool) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
	if lines = lines[:len(lines)-1]; !fromStart && len(lines) > 0 {
		lines = lines[1:]
	}
	return strings.Join(lines[max(0, len(lines)-contextLines):], "\n")
}

func linesAfter(text string, toEnd bool) string {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r", ""), "\n"), "\n")[1:]
	if !toEnd && len(lines) > 0 {
		lines = lines[:len(lines)-1]
	}
	return strings.Join(lines[:min(len(lines), contextLines)], "\n")
}
