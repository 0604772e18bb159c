package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	terminalWidth = 100
	summaryLines  = 6
	topFindings   = 8
)

var (
	verdictColours  = map[finding.Verdict]string{finding.Compromised: "1;31", finding.Suspicious: "1;33", finding.NoEvidence: "1;32", finding.Insufficient: "1"}
	severityColours = map[finding.Severity]string{finding.Critical: "1;31", finding.High: "31", finding.Medium: "33"}
)

// Summary writes the result on one screen of a terminal, the verdict first.
func Summary(w io.Writer, result *finding.Result, colour bool) error {
	v := newView(result)
	paint := func(code, text string) string {
		if !colour || code == "" {
			return text
		}
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	lines := []string{paint(verdictColours[v.Verdict], clip(strings.ToUpper(verdictName(v.Verdict)), 30)) + "  case " + clip(v.CaseID, 60)}
	lines = append(lines, wrap(v.Summary, summaryLines)...)
	if v.Partial != "" {
		lines = append(lines, wrap("Partial result: "+v.Partial, 2)...)
	}
	lines = append(lines, v.fleetLines()...)
	if len(v.Notable) > 0 {
		lines = append(lines, "")
	}
	for _, e := range v.Notable[:min(len(v.Notable), topFindings)] {
		title := e.Title
		if len(v.Hosts) > 1 {
			title = clip(e.Host, 20) + ": " + title
		}
		lines = append(lines, "  "+paint(severityColours[e.Severity], fmt.Sprintf("%-8s", e.Severity))+
			clip(fmt.Sprintf("  %s  %-19s  %s", e.Anchor, when(e.Time), title), terminalWidth-10))
	}
	if more := len(v.Notable) - topFindings; more > 0 {
		lines = append(lines, "  and "+number(more)+" more of medium severity or above")
	}
	lines = append(lines, v.knownLines()...)
	lines = append(lines, "", v.tally())
	if len(v.Recommendations) > 0 {
		lines = append(lines, wrap(v.todo(), 2)...)
	}
	lines = append(lines, v.Reading())
	if len(v.Problems) > 0 {
		worst := v.Problems[0]
		others := ""
		if more := len(v.Problems) - 1; more > 0 {
			others = ", and " + number(more) + " more"
		}
		lines = append(lines, clip(fmt.Sprintf("  %s: %s %s", worst.Status, worst.Path, bracketed(worst.Detail)), terminalWidth-len(others))+others)
		lines = append(lines, "  "+v.Gaps())
	}
	if v.Models != nil {
		lines = append(lines, wrap(v.Cost(), 2)...)
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func (v *view) tally() string {
	var counts []string
	for _, g := range v.Groups {
		if len(g.Entries) > 0 {
			counts = append(counts, number(len(g.Entries))+" "+string(g.Severity))
		}
	}
	text := strings.TrimSpace(count(len(v.Entries), "finding") + " " + bracketed(strings.Join(counts, ", ")))
	if review := where(v.Entries, func(e *entry) bool { return e.RequiresHumanReview }); len(review) > 0 {
		text += ", " + number(len(review)) + " to review"
	}
	if len(v.Dropped) > 0 {
		text += ", " + number(len(v.Dropped)) + " dropped or trimmed"
	}
	return text + ", " + count(len(v.Indicators), "indicator") + "."
}

func bracketed(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return strings.TrimRight(text, " ")
}

// cutShort ends a text that did not fit, so that nobody takes it for the whole.
const cutShort = " [the report has the rest]"

func wrap(text string, maxLines int) (lines []string) {
	for words := strings.Fields(text); len(words) > 0; {
		n, width := 1, len(words[0])
		for ; n < len(words) && (width+1+len(words[n]) <= terminalWidth || len(lines) == maxLines-1); n++ {
			width += 1 + len(words[n])
		}
		line := strings.Join(words[:n], " ")
		if utf8.RuneCountInString(line) > terminalWidth {
			line = clip(line, terminalWidth-len(cutShort)) + cutShort
		}
		lines, words = append(lines, line), words[n:]
	}
	return lines
}
