package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	maxNote            = 600
	maxAuditorFailures = 3
)

// auditResult is what became of a claim.
type auditResult struct {
	claim
	// kept is nil if it was dropped, and otherwise what is left of it.
	kept *finding.Finding
	// reason is empty if it stands as it was made.
	reason string
	// unchecked is why the auditor did not judge it.
	unchecked error
}

type auditorAnswer struct {
	Verdict     looseString `json:"verdict"`
	Note        looseString `json:"note"`
	Title       looseString `json:"title"`
	Description looseString `json:"description"`
	Stage       looseString `json:"stage"`
	Severity    looseString `json:"severity"`
	Confidence  looseString `json:"confidence"`
	Risk        looseString `json:"hallucination_risk"`
}

func (o auditorAnswer) complete() bool {
	return slices.Contains([]string{"confirm", "trim", "drop"}, o.Verdict.lower())
}

// askAuditor spares each claim the wait for a service that keeps failing.
func askAuditor[Answer any](ctx context.Context, c *sharedState, prompt string, question object) (answer Answer, err error) {
	c.mu.Lock()
	failures := c.auditorFailures
	c.mu.Unlock()
	if len(failures) >= maxAuditorFailures {
		return answer, failures[0]
	}
	answer, err = consult[Answer](ctx, c, auditor, c.Prompts.join(prompt), question)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A refusal is of one claim, and shows that the service is up.
	if err == nil || errors.Is(err, llm.ErrRefused) {
		c.auditorFailures = nil
	} else {
		c.auditorFailures = append(c.auditorFailures, err)
	}
	return answer, err
}

// remark is the auditor's note, unless it brings in a value of its own.
func (c *sharedState) remark(note looseString, support string) string {
	if len(finding.Invented(string(note), support)) > 0 {
		return ""
	}
	return c.clean(string(note), maxNote)
}

// audit takes a claim through both stages: what code found when it was recorded, and then a model's judgement.
func (c *sharedState) audit(ctx context.Context, made claim) auditResult {
	r := auditResult{claim: made, reason: made.Rejected}
	if made.Rejected == "" {
		c.judge(ctx, &r)
	}
	entry := object{"tool_call_id": made.callID, "agent": made.Agent, "title": made.Title, "reason": r.reason}
	kind := "auditor_dropped_finding"
	if r.kept != nil {
		kind, entry["title"], entry["severity"], entry["confidence"] = "auditor_confirmed_finding", r.kept.Title, r.kept.Severity, r.kept.Confidence
	}
	if r.unchecked != nil {
		kind, entry["reason"] = "auditor_unreachable", cause(r.unchecked)
	}
	c.note(kind, entry)
	c.tell(auditor, made.Agent, "finding_update", object{"outcome": kind, "tool_call_id": made.callID, "reason": entry["reason"]})
	return r
}

func (c *sharedState) judge(ctx context.Context, r *auditResult) {
	f := r.Finding
	c.tell(f.Agent, auditor, "audit_request", object{"tool_call_id": r.callID, "title": f.Title})
	claimed := object{"title": f.Title, "description": f.Description, "severity": f.Severity, "confidence": f.Confidence, "stage": f.Stage, "indicators": f.IOCs, "is_about_malware": f.Malware}
	said, err := askAuditor[auditorAnswer](ctx, c, "auditor", object{"claim": claimed, "quotations": r.quotations()})
	note := c.remark(said.Note, r.Support()+f.Title+"\n"+f.Description)
	var trims []string
	if len(r.Removed) > 0 {
		trims = append(trims, "Its quotations do not hold "+strings.Join(r.Removed, ", ")+".")
	}
	switch r.unchecked = err; {
	case err != nil:
		f.Confidence, f.HallucinationRisk, f.AuditNote = finding.Unverified, "high", "The quotations are real, but the auditor did not judge the claim: "+cause(err)+"."
	case said.Verdict.lower() == "drop":
		r.reason = cmp.Or(note, "The auditor found that the quotations do not support it.")
		return
	case said.Verdict.lower() == "trim":
		f.Title, f.Description = c.clean(string(said.Title), 200), c.clean(string(said.Description), 2000)
		if f.Title == "" || f.Description == "" || len(finding.Invented(f.Title+"\n"+f.Description, r.Support())) > 0 {
			r.reason = strings.TrimSpace("The auditor found that it says too much, and gave no wording that holds. " + note)
			return
		}
		trimLabels(&f, finding.Stage(said.Stage.lower()))
		trims = append(trims, cmp.Or(note, "The auditor cut what the quotations do not show."))
		fallthrough
	default:
		f.AuditNote = note
		lower(&f, said)
	}
	audited := f.Severity
	// A doubtful claim can ask for a person's attention, and cannot call a host compromised.
	if f.Confidence.Rank() < finding.Inferred.Rank() && f.Severity.AtLeast(finding.High) {
		f.Severity = finding.Medium
	}
	f.SeverityReason = finding.RatedBecause(f.Severity, severityGrounds(r.Severity, audited, f))
	f.RequiresHumanReview = f.Confidence != finding.Shown || len(trims) > 0 || f.HallucinationRisk != "none" && f.HallucinationRisk != "low"
	r.kept, r.reason = &f, strings.Join(trims, " ")
}

// severityGrounds takes the severity that the specialist claimed, and the one that the auditor left.
func severityGrounds(claimed, audited finding.Severity, kept finding.Finding) string {
	said := "a model, the " + kept.Agent + " specialist, rated it " + string(claimed)
	switch {
	case kept.Severity != audited:
		return said + ", but a model's claim of low or unverified confidence is at most medium"
	case kept.Confidence == finding.Unverified:
		return said + ", which the auditor did not check"
	case audited != claimed:
		return said + ", and the auditor lowered that"
	}
	return said + ", and the auditor let that stand"
}

func (c claim) quotations() (list []object) {
	for i, cited := range c.Citations {
		quotation := object{"path": cited.Path, "text": cited.Quote}
		if c.Readings[i] != "" {
			quotation["parsers_reading"] = c.Readings[i]
		}
		if i < len(c.times) && c.times[i] != nil {
			quotation["time"] = c.times[i]
		}
		list = append(list, quotation)
	}
	return list
}

// trimLabels keeps what was cut from a claim's words from living on in its stage and indicators.
func trimLabels(f *finding.Finding, stage finding.Stage) {
	f.IOCs = slices.DeleteFunc(slices.Clone(f.IOCs), func(ioc finding.IOC) bool { return !finding.Mentions(f.Title+"\n"+f.Description, ioc.Value) })
	if f.Malware = false; !slices.Contains(finding.Stages, stage) {
		capConfidence(f, finding.Weak)
	} else if stage != f.Stage {
		f.Stage, f.Technique = stage, ""
	}
}

// lower applies an opinion, in which severity and confidence can only fall.
func lower(f *finding.Finding, said auditorAnswer) {
	if severity := finding.Severity(said.Severity.lower()); severity.Rank() >= 0 && !severity.AtLeast(f.Severity) {
		f.Severity = severity
	}
	if f.HallucinationRisk = said.Risk.lower(); !slices.Contains([]string{"none", "low", "high"}, f.HallucinationRisk) {
		f.HallucinationRisk = "moderate"
	}
	if f.HallucinationRisk == "high" {
		capConfidence(f, finding.Weak)
	}
	capConfidence(f, finding.Confidence(strings.ToUpper(said.Confidence.lower())))
}

func capConfidence(f *finding.Finding, most finding.Confidence) {
	if most.Rank() >= 0 && most.Rank() < f.Confidence.Rank() {
		f.Confidence = most
	}
}
