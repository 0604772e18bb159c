package eval

import (
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// Measures are what an episode's balanced score is made of.
type Measures struct {
	Recall       float64 `json:"recall"`
	Precision    float64 `json:"precision"`
	RightVerdict bool    `json:"right_verdict"`
}

// measures gives nil under other rules. An episode that submitted no case counts 0 in each, as it does in the score.
func (e *Episode) measures() *Measures {
	if e.Start.GetRules() != pb.Rules_RULES_BALANCED {
		return nil
	}
	report := e.Report()
	if report == nil || e.Steps[len(e.Steps)-1].Result.GetTruncated() {
		return new(Measures)
	}
	return &Measures{report.GetRecall(), report.GetPrecision(), report.GetRightVerdict()}
}

// MeanMeasures averages a task's Measures. Each is nil unless the rules are the balanced ones.
type MeanMeasures struct {
	MeanRecall       *float64 `json:"mean_recall,omitzero"`
	MeanPrecision    *float64 `json:"mean_precision,omitzero"`
	RightVerdictRate *float64 `json:"right_verdict_rate,omitzero"`
}

func meanMeasures(outcomes []Outcome) MeanMeasures {
	var recalls, precisions, verdicts []float64
	for _, o := range outcomes {
		if m := o.Measures; m != nil {
			recalls = append(recalls, m.Recall)
			precisions = append(precisions, m.Precision)
			verdicts = append(verdicts, indicator(m.RightVerdict))
		}
	}
	return MeanMeasures{stats.MeanIfAny(recalls), stats.MeanIfAny(precisions), stats.MeanIfAny(verdicts)}
}
