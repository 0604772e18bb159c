package eval

import "github.com/postmortem/postmortem/internal/proving/stats"

// Recall is a tally over a task's episodes.
type Recall struct {
	stats.Tally
	Share float64 `json:"recall"`
}

// Compare orders as the tallies do.
func (r Recall) Compare(other Recall) int { return r.Tally.Compare(other.Tally) }

// recall sums the outcomes' tallies, each as group rewrites it.
func recall(outcomes []Outcome, group func(stats.Tally) (_ stats.Tally, counted bool)) (recalls []Recall) {
	var tallies []stats.Tally
	for _, outcome := range outcomes {
		for _, t := range outcome.Found {
			if t, counted := group(t); counted {
				tallies = stats.AddTally(tallies, t)
			}
		}
	}
	for _, t := range tallies {
		recalls = append(recalls, Recall{t, stats.Round6(float64(t.Found) / float64(max(t.Nodes, 1)))})
	}
	return recalls
}

func recallByStage(outcomes []Outcome) []Recall {
	return recall(outcomes, func(t stats.Tally) (stats.Tally, bool) {
		return stats.Tally{Stage: t.Stage, Nodes: t.Nodes, Found: t.Found}, true
	})
}

func recallByTechnique(outcomes []Outcome) []Recall {
	return recall(outcomes, func(t stats.Tally) (stats.Tally, bool) { return t, t.Technique != "" })
}
