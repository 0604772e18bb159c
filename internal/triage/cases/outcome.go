package cases

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// outcomeFile is put in place together with the report. The server saves case.json later, and may die first.
const outcomeFile = "outcome.json"

// Outcome is what the queue keeps of a job that wrote a report.
type Outcome struct {
	Verdict string `json:"verdict"`
	// VerdictWithout is the verdict without the dismissals, if there were any.
	VerdictWithout string `json:"verdict_without_dismissals"`
	Findings       int    `json:"findings_count"`
	HighConfidence int    `json:"high_confidence_count"`
	// Partial says why the report is, if it is.
	Partial string `json:"partial"`
	// Unmatched has the fingerprints of the dismissals that fitted no finding.
	Unmatched []string `json:"unmatched_dismissals"`
	// EvidenceChanged is set if the evidence differs from the previous report's.
	EvidenceChanged bool `json:"evidence_changed"`
	// InObsidian is known only after the report is in place.
	InObsidian bool `json:"-"`
}

func outcomeOf(result *finding.Result) *Outcome {
	outcome := &Outcome{Verdict: string(result.Verdict), Findings: len(result.Findings), Partial: result.Partial}
	outcome.EvidenceChanged = result.EvidenceChanges != ""
	for _, f := range result.Findings {
		if f.Confidence == finding.Shown {
			outcome.HighConfidence++
		}
	}
	if result.Known != nil {
		outcome.VerdictWithout = string(result.Known.VerdictWithout)
		for _, entry := range result.Known.Entries {
			if !entry.Matched {
				outcome.Unmatched = append(outcome.Unmatched, entry.Value)
			}
		}
	}
	return outcome
}

// storedOutcome is the content of outcomeFile.
type storedOutcome struct {
	Attempt int `json:"attempt"`
	// Decisions counts those that the analysis had.
	Decisions int `json:"decisions"`
	Outcome
}

func (job Job) encodeOutcome(result *finding.Result) (name string, content []byte, err error) {
	content, err = json.Marshal(storedOutcome{job.Attempt, len(job.Decisions), *outcomeOf(result)}, jsontext.WithIndent("  "))
	return outcomeFile, content, err
}

// setReport records that the latest analysis wrote the report.
func (r *record) setReport(outcome *Outcome, decisions int) {
	r.Verdict, r.VerdictWithout = outcome.Verdict, outcome.VerdictWithout
	r.Findings, r.HighConfidence = outcome.Findings, outcome.HighConfidence
	r.EvidenceChanged = outcome.EvidenceChanged
	r.ReportAttempt, r.InObsidian = r.Attempts, outcome.InObsidian
	r.ReportSettings, r.ReportDecisions, r.Unmatched = r.settingsInEffect(), decisions, outcome.Unmatched
}

// adoptReport makes the record describe a report that the latest analysis has put in place without saying so.
// It gives nil if there is none.
func (r *record) adoptReport() *Outcome {
	// The order matters: a file that is seen during a commit may yet be taken back.
	text, err := os.ReadFile(filepath.Join(r.workspace, outcomeFile))
	if err != nil || triage.IsCommitting(r.workspace) {
		return nil
	}
	var stored storedOutcome
	if json.Unmarshal(text, &stored) != nil || !stored.isOfLatest(r) {
		return nil
	}
	r.setReport(&stored.Outcome, stored.Decisions)
	return &stored.Outcome
}

func (s storedOutcome) isOfLatest(r *record) bool {
	return s.Attempt == r.Attempts && s.Decisions >= 0 && s.Decisions <= len(r.Decisions)
}

// settle says how an analysis ended that no process is working on, whatever its server had time to save.
func (r *record) settle() {
	if r.isActive() {
		r.Phase, r.Problem = interrupted, cutOff
	}
	if r.ReportAttempt == r.Attempts {
		return
	}
	triage.DiscardUnfinished(r.workspace)
	switch outcome := r.adoptReport(); {
	case outcome == nil:
	case outcome.Partial == "":
		r.Phase, r.Problem = done, ""
	default:
		r.Phase, r.Problem = partial, outcome.Partial
	}
}
