package report

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// view is a result arranged for rendering, with its control characters spelled out.
type view struct {
	*finding.Result
	// Entries are the findings by falling severity. Notable are those of medium and above.
	Entries, Notable []*entry
	Groups           []group
	Steps            []*entry
	// Problems are the files that were not read in full, the worst first.
	Problems, Parsed []finding.Coverage
	Records          int

	byID map[string]*entry
}

// entry is a finding with its place in the report.
type entry struct {
	*finding.Finding
	// Anchor is unique, and safe in any link.
	Anchor string
	// Step counts from 1 in the chain, and Link ties it to the rest.
	Step int
	Link string
	// LinkRepeats is set if the step before has the same Link.
	LinkRepeats bool
}

// group is the findings of one severity.
type group struct {
	Severity finding.Severity
	Entries  []*entry
}

var (
	severities = []finding.Severity{finding.Critical, finding.High, finding.Medium, finding.Low, finding.Info}
	usualID    = regexp.MustCompile(`^F-\d+$`)
)

func newView(result *finding.Result) *view {
	v := &view{Result: visibleCopy(reflect.ValueOf(result), "").Interface().(*finding.Result), byID: map[string]*entry{}}
	for i := range v.Findings {
		f := &v.Findings[i]
		e := &entry{Finding: f, Anchor: f.ID}
		if !usualID.MatchString(f.ID) || v.byID[f.ID] != nil {
			e.Anchor = "finding-" + strconv.Itoa(i+1)
		}
		v.Entries, v.byID[f.ID] = append(v.Entries, e), cmp.Or(v.byID[f.ID], e)
	}
	slices.SortStableFunc(v.Entries, func(a, b *entry) int { return b.Severity.Rank() - a.Severity.Rank() })
	v.Notable = where(v.Entries, func(e *entry) bool { return e.Severity.AtLeast(finding.Medium) })
	for _, severity := range severities {
		v.Groups = append(v.Groups, group{severity, where(v.Entries, func(e *entry) bool { return e.Level() == severity })})
	}
	for _, step := range v.Chain {
		if e := v.byID[step.Finding]; e != nil && e.Step == 0 {
			e.LinkRepeats = len(v.Steps) > 0 && v.Steps[len(v.Steps)-1].Link == step.Link
			v.Steps = append(v.Steps, e)
			e.Step, e.Link = len(v.Steps), step.Link
		}
	}
	for _, file := range v.Coverage {
		if v.Records += file.Records; file.Status == finding.Parsed {
			v.Parsed = append(v.Parsed, file)
		} else {
			v.Problems = append(v.Problems, file)
		}
	}
	slices.SortStableFunc(v.Problems, func(a, b finding.Coverage) int {
		gapsFirst := min(len(b.Gaps), 1) - min(len(a.Gaps), 1)
		return cmp.Or(gapsFirst, slices.Index(problems, a.Status)-slices.Index(problems, b.Status))
	})
	return v
}

var problems = []finding.Status{finding.Unreadable, finding.PartlyRead, finding.Unsupported}

func where[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Level is its severity, and always a known one.
func (e *entry) Level() finding.Severity {
	if e.Severity.Rank() < 0 {
		return finding.Info
	}
	return e.Severity
}

// TechniqueName is empty for an unknown id.
func (e *entry) TechniqueName() string { return finding.Techniques[e.Technique].Name }

// QuotesAtLength reports whether its citations would bury the next finding, so that a reader has to ask for them.
func (e *entry) QuotesAtLength() bool {
	const aboutTenLines = 1200
	length := 0
	for _, c := range e.Citations {
		length += len(c.Before) + len(c.Quote) + len(c.After)
	}
	return length > aboutTenLines
}

// Folded reports whether a reader has to ask for the group.
func (g group) Folded() bool { return !g.Severity.AtLeast(finding.Medium) }

// Find leaves out the ids that name no finding.
func (v *view) Find(ids []string) (found []*entry) {
	for _, id := range ids {
		if e := v.byID[id]; e != nil {
			found = append(found, e)
		}
	}
	return found
}

// Dated lists the findings that have a time, in time order.
func (v *view) Dated() []*entry { return inTimeOrder(v.Entries) }

// Undated lists the rest.
func (v *view) Undated() []*entry {
	return where(v.Entries, func(e *entry) bool { return e.Time == nil })
}

func inTimeOrder(entries []*entry) []*entry {
	dated := where(entries, func(e *entry) bool { return e.Time != nil })
	slices.SortStableFunc(dated, func(a, b *entry) int { return a.Time.Compare(*b.Time) })
	return dated
}

type reply struct {
	Question string
	finding.Answer
	// Explained is a model's, and may be empty.
	Explained finding.Passage
}

// Replies are the twelve answers in order. Anything but a yes or a no is unknown.
func (v *view) Replies() (replies []reply) {
	for _, question := range finding.Questions {
		answer := v.Answers[question.Key]
		if answer.Answer != finding.Yes && answer.Answer != finding.No {
			answer.Answer = finding.Unknown
		}
		replies = append(replies, reply{question.Text, answer, v.Written().Answers[question.Key]})
	}
	return replies
}

// techniqueUse is a technique with the findings that name it, the most severe first.
type techniqueUse struct {
	finding.Technique
	Entries []*entry
}

// TechniquesUsed are sorted by id.
func (v *view) TechniquesUsed() (uses []techniqueUse) {
	byID := map[string][]*entry{}
	for _, e := range v.Entries {
		if e.TechniqueName() != "" {
			byID[e.Technique] = append(byID[e.Technique], e)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		uses = append(uses, techniqueUse{finding.Techniques[id], byID[id]})
	}
	return uses
}

// values lists the IOCs of one type, each once.
func values(entries []*entry, kind finding.IOCType) (found []string) {
	seen := map[string]bool{}
	for _, e := range entries {
		for _, ioc := range e.IOCs {
			if ioc.Type == kind && !seen[ioc.Value] {
				found, seen[ioc.Value] = append(found, ioc.Value), true
			}
		}
	}
	return found
}
