package agents

import (
	"context"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/tools"
)

const maxRemembered = 6

// Interview answers questions on a finished case, and leaves its result as it is.
type Interview struct {
	*sharedState
	result *finding.Result
	// known has the case's findings and then those made in answering, whose ids are their calls'.
	known   []finding.Finding
	earlier []object
}

// NewInterview starts with no questions asked.
func NewInterview(options Options, guard *tools.Guard, log *tools.Log, result *finding.Result) *Interview {
	return &Interview{sharedState: newSharedState(options, guard, log, result.SecretsShown), result: result, known: slices.Clone(result.Findings)}
}

// Usage is what all the questions so far have cost.
func (in *Interview) Usage() []finding.Usage { return in.usageByAgent() }

// Ask answers one question, in the light of the last few.
func (in *Interview) Ask(ctx context.Context, question string) (*finding.Reply, error) {
	reply := &finding.Reply{Question: finding.Text(question)}
	in.note("ask", object{"question": in.clean(question, maxPassageChars)})
	if err := in.answer(ctx, reply); err != nil {
		in.note("ask_failed", object{"reason": cause(err)})
		return nil, err
	}
	in.note("ask_answered", object{"passages": reply.Passages, "not_found": reply.NotFound})
	in.earlier = append(in.earlier, object{"question": reply.Question, "answer": reply.Passages})
	return reply, in.logBroken
}

func (in *Interview) answer(ctx context.Context, reply *finding.Reply) error {
	in.auditorFailures = nil
	v, text, err := in.explore(ctx, assistant, in.Prompts.join("ask", "passages", "evidence", "knowledge"), object{
		"question": reply.Question, "verdict": in.result.Verdict, "summary": in.result.Summary, "earlier_questions": in.earlier[max(0, len(in.earlier)-maxRemembered):],
		"findings": append(briefs(in.result.Findings, func(finding.Finding) bool { return true }), briefs(in.known[len(in.result.Findings):], matters)...),
	})
	if err != nil {
		return err
	}
	said, err := readJSON[struct {
		Passages []finding.Passage `json:"passages"`
		NotFound string            `json:"not_found"`
	}](text)
	if err != nil {
		return err
	} else if v.calls == 0 && len(said.Passages) == 0 && said.NotFound == "" {
		return errNoCalls
	}
	for _, made := range v.claims {
		ruled := in.audit(ctx, made)
		if ruled.unchecked != nil {
			return ruled.unchecked
		} else if ruled.kept == nil {
			reply.Withheld = append(reply.Withheld, finding.Dropped{Finding: made.Finding, Reason: ruled.reason})
			continue
		}
		ruled.kept.ID = made.callID
		in.known = append(in.known, *ruled.kept)
	}
	all := drafts(assistant, "to answer: "+reply.Question, said.Passages, &reply.Passages)
	if err := in.auditPassages(ctx, all, in.known); err != nil {
		return err
	}
	for _, d := range all {
		if d.reason != "" {
			reply.Withheld = append(reply.Withheld, finding.Dropped{Finding: finding.Finding{Title: shorten(d.Text, 200), Description: d.Text, Agent: assistant}, Reason: d.reason})
		}
	}
	for _, f := range in.known {
		if slices.ContainsFunc(reply.Passages, func(p finding.Passage) bool { return slices.Contains(p.Findings, f.ID) }) {
			reply.Findings = append(reply.Findings, f)
		}
	}
	reply.NotFound = in.clean(said.NotFound, maxNote)
	return nil
}
