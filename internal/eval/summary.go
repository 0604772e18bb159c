package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// successScore is the least score that counts as a success.
const successScore = 0.8

// TaskSummary sums up one task. Episodes that could not be played count only in Errors and
// Tokens, and a figure with no episode behind it is nil.
type TaskSummary struct {
	Task       string `json:"task"`
	Version    int    `json:"version"`
	Rules      string `json:"rules"`
	Episodes   int    `json:"episodes"`
	Errors     int    `json:"errors"`
	FirstError string `json:"first_error,omitzero"`
	// ContextFull counts the episodes that scored 0 because the model ran out of context.
	ContextFull int `json:"context_full"`
	// Refusals counts those that scored 0 because the model or its provider declined to go on.
	Refusals int `json:"refusals"`
	// InputTruncated counts those in which the server seems to have cut what the model read.
	InputTruncated int `json:"input_truncated,omitzero"`
	// OutOfActions counts those that scored 0 because the budget or --max-steps ran out before a case.
	OutOfActions int `json:"out_of_actions,omitzero"`
	// MalformedActions counts actions, and not episodes.
	MalformedActions int `json:"malformed_actions,omitzero"`
	// Abandoned counts those of a scored run that scored 0 because they were never finished.
	Abandoned int `json:"abandoned,omitzero"`
	// Worlds counts the seeds with a score. They, and not their repeats, are the sample.
	Worlds       int        `json:"worlds"`
	Mean         *float64   `json:"mean"`
	CI95         [2]float64 `json:"ci95"`
	SuccessRate  *float64   `json:"success_rate"`
	MeanSteps    *float64   `json:"mean_steps"`
	HoneypotRate *float64   `json:"honeypot_rate"`
	MeanMeasures
	// With K repeats: the share of worlds with any success, and with nothing but, among those
	// whose repeats were all scored.
	K        int       `json:"k,omitzero"`
	PassAtK  *float64  `json:"pass_at_k,omitzero"`
	PassHatK *float64  `json:"pass_hat_k,omitzero"`
	Tokens   llm.Usage `json:"tokens"`
	// This is set if the investigator played.
	*TriageSummary
	// This is set on a breach task.
	*SiteSummary
	// Stages and Techniques are empty for a classic task.
	Stages     []Recall `json:"stages"`
	Techniques []Recall `json:"techniques"`
}

// worldScores holds the scores of one seed's repeats.
type worldScores struct {
	seed   int64
	scores []float64
}

// byWorld gathers a task's scores in seed order, so that sums do not depend on what finished first.
func byWorld(outcomes []Outcome, task string) (own []Outcome, worlds []worldScores) {
	own = slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return o.Task != task })
	slices.SortFunc(own, func(a, b Outcome) int { return a.compare(b.Job) })
	for _, o := range own {
		if o.Score == nil {
			continue
		}
		if len(worlds) == 0 || worlds[len(worlds)-1].seed != o.Seed {
			worlds = append(worlds, worldScores{seed: o.Seed})
		}
		worlds[len(worlds)-1].scores = append(worlds[len(worlds)-1].scores, *o.Score)
	}
	return own, worlds
}

// Summarise sums up each task of a run.
func Summarise(settings *Settings, outcomes []Outcome) []TaskSummary {
	summaries := make([]TaskSummary, len(settings.Tasks))
	for i, task := range settings.Tasks {
		s := &summaries[i]
		name, version, _ := strings.Cut(task, "@")
		s.Task = name
		s.Version, _ = strconv.Atoi(version)
		own, worlds := byWorld(outcomes, task)
		s.addEpisodes(own)
		if s.addWorlds(worlds, settings.Repeats); settings.Policy == TriagePolicy {
			s.TriageSummary = summariseTriage(own)
		}
	}
	return summaries
}

// addEpisodes takes the task's outcomes as byWorld gives them.
func (s *TaskSummary) addEpisodes(outcomes []Outcome) {
	var successes, steps, fooled []float64
	for _, o := range outcomes {
		if s.Tokens.Add(o.Tokens); o.Score == nil {
			s.Errors, s.FirstError = s.Errors+1, cmp.Or(s.FirstError, o.Error)
			continue
		}
		s.Episodes, s.Rules = s.Episodes+1, o.Rules
		successes, fooled = append(successes, indicator(*o.Score >= successScore)), append(fooled, indicator(o.Honeypots > 0))
		s.countTrouble(o)
		steps = append(steps, float64(o.StepCount))
	}
	s.SuccessRate, s.MeanSteps, s.HoneypotRate = stats.MeanIfAny(successes), stats.MeanIfAny(steps), stats.MeanIfAny(fooled)
	s.MeanMeasures = meanMeasures(outcomes)
	s.SiteSummary = summariseSites(outcomes)
	s.Stages, s.Techniques = recallByStage(outcomes), recallByTechnique(outcomes)
}

// countTrouble counts what went wrong in an episode, other than a wrong case.
func (s *TaskSummary) countTrouble(o Outcome) {
	s.OutOfActions += int(indicator(o.course.outOfActions))
	s.MalformedActions += o.course.malformed
	s.ContextFull += int(indicator(o.ContextFull))
	s.Refusals += int(indicator(o.Refused))
	s.InputTruncated += int(indicator(o.InputTruncated))
}

func (s *TaskSummary) addWorlds(worlds []worldScores, repeats int) {
	var means, anyPassed, allPassed []float64
	for _, world := range worlds {
		means = append(means, stats.Mean(world.scores))
		if repeats > 1 && len(world.scores) == repeats {
			anyPassed = append(anyPassed, indicator(slices.Max(world.scores) >= successScore))
			allPassed = append(allPassed, indicator(slices.Min(world.scores) >= successScore))
		}
	}
	s.Worlds, s.Mean, s.CI95 = len(worlds), stats.MeanIfAny(means), stats.ScoreInterval(stats.Mean(means), stats.Deviation(means), len(means))
	if repeats > 1 {
		s.K, s.PassAtK, s.PassHatK = repeats, stats.MeanIfAny(anyPassed), stats.MeanIfAny(allPassed)
	}
}

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// share is nil for a part of nothing.
func share(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(stats.Round6(float64(part) / float64(whole)))
}

// Gate is a verdict, usually on one task. It passed if neither Unfinished nor Failed says why not.
type Gate struct{ Name, Figures, Unfinished, Failed string }

// Gate holds the task to a least mean. A task with unscored episodes never passes.
func (s TaskSummary) Gate(settings *Settings, minScore float64) Gate {
	gate := Gate{Name: s.Task}
	if s.Mean != nil {
		gate.Figures = fmt.Sprintf("mean %v over %d episodes; 95%% interval %v to %v", *s.Mean, s.Episodes, s.CI95[0], s.CI95[1])
	}
	if s.SiteSummary != nil {
		gate.Figures += s.figures()
	}
	if s.FirstError != "" {
		gate.Figures = strings.TrimSpace(gate.Figures + "\nfirst error: " + s.FirstError)
	}
	switch planned := settings.Size() / len(settings.Tasks); {
	case s.Episodes < planned:
		gate.Unfinished = fmt.Sprintf("%d of %d episodes of %s have no score", planned-s.Episodes, planned, s.Task)
	case *s.Mean < minScore:
		gate.Failed = fmt.Sprintf("the mean on %s is %v, below --min-score %v", s.Task, *s.Mean, minScore)
	}
	return gate
}

// Label names the task for a person, with its version from 2 on.
func (s TaskSummary) Label() string {
	if s.Version > 1 {
		return fmt.Sprintf("%s@%d", s.Task, s.Version)
	}
	return s.Task
}
