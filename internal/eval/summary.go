package eval

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mathext"
)

// SuccessScore is the least score that counts as a success.
const SuccessScore = 0.8

// Outcome is what a summary needs of an episode.
type Outcome struct {
	Job
	Score  float64
	Steps  int
	Failed bool
}

// Outcome drops the trajectory.
func (e *Episode) Outcome() Outcome {
	return Outcome{Job: e.Job, Score: e.Report().GetScore(), Steps: len(e.Steps), Failed: e.Err != nil}
}

// TaskSummary sums up one task. Episodes that could not be played count only in Errors.
type TaskSummary struct {
	Task        string     `json:"task"`
	Version     int        `json:"version"`
	Episodes    int        `json:"episodes"`
	Errors      int        `json:"errors"`
	Mean        float64    `json:"mean"`
	CI95        [2]float64 `json:"ci95"`
	SuccessRate float64    `json:"success_rate"`
	MeanSteps   float64    `json:"mean_steps"`
}

// Summarise sums up each task of a plan. The order of the outcomes does not matter.
func Summarise(plan *Plan, outcomes []Outcome) []TaskSummary {
	slices.SortFunc(outcomes, func(a, b Outcome) int { return cmp.Compare(a.Seed, b.Seed) })
	summaries := make([]TaskSummary, len(plan.Tasks))
	for i, task := range plan.Tasks {
		s := &summaries[i]
		name, version, _ := strings.Cut(task, "@")
		s.Task = name
		s.Version, _ = strconv.Atoi(version)
		var scores, successes, steps []float64
		for _, o := range outcomes {
			switch {
			case o.Task != task:
			case o.Failed:
				s.Errors++
			default:
				scores, steps = append(scores, o.Score), append(steps, float64(o.Steps))
				successes = append(successes, indicator(o.Score >= SuccessScore))
			}
		}
		s.Episodes, s.Mean, s.CI95 = len(scores), mean(scores), interval(scores, 0, 1)
		s.SuccessRate, s.MeanSteps = mean(successes), mean(steps)
	}
	return summaries
}

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func round6(value float64) float64 { return math.Round(value*1e6)/1e6 + 0 }

func mean(values []float64) float64 {
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return round6(sum / float64(max(len(values), 1)))
}

// interval is Student's 95% interval for the mean, cut to the values' range. Fewer than two
// values say nothing about spread, and give the whole range.
func interval(values []float64, lowest, highest float64) [2]float64 {
	if len(values) < 2 {
		return [2]float64{lowest, highest}
	}
	centre, squares, freedom := mean(values), 0.0, float64(len(values)-1)
	for _, value := range values {
		squares += (value - centre) * (value - centre)
	}
	t := math.Sqrt(freedom * (1/mathext.InvRegIncBeta(freedom/2, 0.5, 0.05) - 1))
	margin := t * math.Sqrt(squares/freedom/float64(len(values)))
	return [2]float64{round6(max(centre-margin, lowest)), round6(min(centre+margin, highest))}
}
