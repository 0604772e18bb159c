package report

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Written is what models wrote, and is empty if none took part.
func (v *view) Written() *finding.Models {
	if v.Models == nil {
		return &finding.Models{}
	}
	return v.Models
}

// passage is a model's prose, with the findings that it names.
type passage struct {
	Text    string
	Entries []*entry
}

// Passages leaves out the empty.
func (v *view) Passages(written []finding.Passage) (list []passage) {
	for _, p := range where(written, func(p finding.Passage) bool { return p.Text != "" }) {
		list = append(list, passage{p.Text, v.Find(p.Findings)})
	}
	return list
}

// Passage is Passages for one.
func (v *view) Passage(written finding.Passage) []passage {
	return v.Passages([]finding.Passage{written})
}

// Cost sums up in a line what models were used.
func (v *view) Cost() string {
	return fmt.Sprintf("Model %s, audited by %s: %s, %s", v.Models.Model, v.Models.AuditorModel, count(v.Models.Iterations, "iteration"), Usage(v.Models.Usage))
}

// Usage puts the total into words.
func Usage(usage []finding.Usage) string {
	total := (&finding.Models{Usage: usage}).Total()
	return fmt.Sprintf("%s, %s tokens in and %s out.", count(total.Replies, "request"), number(int(total.Input)), number(int(total.Output)))
}

// LearningLog renders a run's lessons, to be added to the end of the log.
func LearningLog(lessons []finding.Lesson, at time.Time) []byte {
	text := fmt.Appendf(nil, "\n## %s UTC\n\n", when(&at))
	for _, lesson := range lessons {
		text = fmt.Appendf(text, "- Iteration %d, %s, %s: %s\n", lesson.Iteration, lesson.Agent, lesson.Kind, prose(finding.Visible(lesson.Text)))
	}
	return text
}

// Reply writes the answer to a question for a terminal, with its quotations.
func Reply(w io.Writer, reply *finding.Reply) error {
	reply = visibleCopy(reflect.ValueOf(reply), "").Interface().(*finding.Reply)
	const unlimited = 1000
	var lines []string
	for _, passage := range reply.Passages {
		lines = append(append(lines, wrap(passage.Text+" ["+strings.Join(passage.Findings, ", ")+"]", unlimited)...), "")
	}
	if len(reply.Passages) == 0 {
		lines = append(lines, "No answer was found that the evidence supports.", "")
	}
	if reply.NotFound != "" {
		lines = append(append(lines, wrap("Not found, in the model's own unchecked words: "+reply.NotFound, unlimited)...), "")
	}
	for _, f := range reply.Findings {
		lines = append(lines, f.ID+"  "+f.Title)
		for _, c := range f.Citations {
			source := fmt.Sprintf("  %s @%d", located(c.Host, c.Path), c.Offset)
			if c.Line > 0 {
				source += fmt.Sprintf(" (line %d)", c.Line)
			}
			lines = append(lines, source, "    "+strings.ReplaceAll(clip(c.Quote, 4*terminalWidth), "\n", "\n    "))
		}
	}
	for _, dropped := range reply.Withheld {
		lines = append(lines, wrap("Withheld: “"+dropped.Finding.Title+"”. "+dropped.Reason, unlimited)...)
	}
	_, err := io.WriteString(w, strings.TrimSpace(strings.Join(lines, "\n"))+"\n")
	return err
}
