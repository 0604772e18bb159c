package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxPassages     = 12
	maxPassageChars = 1500
)

// draft is a passage on its way through the auditor.
type draft struct {
	finding.Passage
	author string
	// purpose tells the auditor what it is for.
	purpose string
	// keep is given it if it holds; otherwise reason says why not.
	keep   func(finding.Passage)
	reason string
}

func drafts(author, purpose string, passages []finding.Passage, into *[]finding.Passage) (list []*draft) {
	for _, passage := range first(passages, maxPassages) {
		list = append(list, &draft{Passage: passage, author: author, purpose: purpose, keep: func(p finding.Passage) { *into = append(*into, p) }})
	}
	return list
}

// write has the persona builder and the reporter put the confirmed findings into prose.
func (in *investigation) write(ctx context.Context) {
	if !slices.ContainsFunc(in.Findings, func(f finding.Finding) bool {
		return f.Severity.AtLeast(finding.Medium) && f.Confidence != finding.Unverified
	}) {
		return
	}
	answers := object{}
	for _, question := range finding.Questions {
		answers[question.Key] = object{"question": question.Text, "answer": in.Answers[question.Key].Answer}
	}
	facts := object{"analysts_context": in.Context, "verdict": in.Verdict, "findings": briefs(in.Findings, matters), "chain": first(in.Chain, maxBriefs), "answers": answers}
	var all []*draft
	if in.Verdict == finding.Compromised {
		said, err := consult[struct {
			Profile   []finding.Passage `json:"profile"`
			Narrative []finding.Passage `json:"narrative"`
		}](ctx, in.sharedState, persona, in.Prompts.join("persona", "passages"), facts)
		if err != nil {
			in.fail(ctx, "the persona builder", "did not finish", err)
		}
		all = slices.Concat(drafts(persona, "a profile of the attacker", said.Profile, &in.models.Profile), drafts(persona, "the story of the intrusion", said.Narrative, &in.models.Narrative))
	}
	said, err := consult[struct {
		Answers         map[string]finding.Passage `json:"answers"`
		Recommendations []finding.Passage          `json:"recommendations"`
	}](ctx, in.sharedState, reporter, in.Prompts.join("reporter", "passages"), facts)
	if err != nil {
		in.fail(ctx, "the reporter", "did not finish", err)
	}
	all, in.models.Answers = append(all, drafts(reporter, "a recommendation", said.Recommendations, &in.models.Recommendations)...), map[string]finding.Passage{}
	for _, question := range finding.Questions {
		if passage, answered := said.Answers[question.Key]; answered {
			purpose := fmt.Sprintf("to explain why the answer to “%s” is %s", question.Text, in.Answers[question.Key].Answer)
			all = append(all, &draft{Passage: passage, author: reporter, purpose: purpose, keep: func(p finding.Passage) { in.models.Answers[question.Key] = p }})
		}
	}
	if err := in.auditPassages(ctx, all, in.Findings); err != nil {
		in.fail(ctx, "the auditor", "did not judge the models' prose", err)
		in.troubles = append(in.troubles, "The models' prose was left out.")
	}
	for _, d := range all {
		if d.reason != "" {
			in.Dropped = append(in.Dropped, finding.Dropped{Finding: finding.Finding{Title: shorten(d.Text, 200), Description: d.Text, Agent: d.author}, Reason: d.reason})
			in.learn(d.author, "dropped", "“%s”: %s", shorten(d.Text, 200), d.reason)
		}
	}
}

type reviews struct {
	Reviews []passageReview `json:"reviews"`
}

type passageReview struct {
	Number    int         `json:"number"`
	Supported bool        `json:"supported"`
	Note      looseString `json:"note"`
}

func (r reviews) complete() bool { return len(r.Reviews) > 0 }

// auditPassages keeps those that say no more than the confirmed findings that they name.
func (c *sharedState) auditPassages(ctx context.Context, all []*draft, findings []finding.Finding) error {
	var asked []object
	named := map[string]object{}
	for number, d := range all {
		if d.Text = c.clean(d.Text, maxPassageChars); d.Text == "" {
			continue
		}
		if d.reason = checkPassage(&d.Passage, findings, named); d.reason == "" {
			asked = append(asked, object{"number": number, "purpose": d.purpose, "text": d.Text, "findings": d.Findings})
		}
	}
	if len(asked) == 0 {
		return nil
	}
	c.auditorFailures = nil
	said, err := askAuditor[reviews](ctx, c, "auditor-passages", object{"passages": asked, "findings": named})
	if err != nil {
		return err
	}
	for number, d := range all {
		switch i := slices.IndexFunc(said.Reviews, func(v passageReview) bool { return v.Number == number }); {
		case d.Text == "" || d.reason != "":
		case i < 0:
			d.reason = "The auditor did not confirm it."
		case said.Reviews[i].Supported:
			d.keep(d.Passage)
		default:
			d.reason = cmp.Or(c.remark(said.Reviews[i].Note, d.Text), "The auditor found that its findings do not support it.")
		}
		if d.reason != "" {
			c.note("auditor_dropped_passage", object{"agent": d.author, "text": d.Text, "reason": d.reason})
		}
	}
	return nil
}

// checkPassage is the auditor's first stage for prose. It adds the findings that the passage names to named.
func checkPassage(p *finding.Passage, findings []finding.Finding, named map[string]object) (reason string) {
	slices.Sort(p.Findings)
	if p.Findings = slices.Compact(p.Findings); len(p.Findings) == 0 {
		return "It names no finding."
	}
	var support strings.Builder
	for _, id := range p.Findings {
		i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.ID == id && f.Confidence != finding.Unverified })
		if i < 0 {
			return fmt.Sprintf("It names %q, which is not a confirmed finding.", shorten(finding.Text(id), 40))
		}
		named[id] = brief(findings[i])
		fmt.Fprintln(&support, findings[i].Title, findings[i].Description, findings[i].IOCs, findings[i].Support())
	}
	if invented := finding.Invented(p.Text, support.String()); len(invented) > 0 {
		return "It names " + strings.Join(invented, ", ") + ", which its findings do not."
	}
	return ""
}
