package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/dialect"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
)

type evalOptions struct {
	target                         target
	plan                           eval.Plan
	policy, seeds, rules, feedback string
	parallel                       int
	minScore                       float64
	asJSON                         bool
}

func newEval() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Play a policy through tasks and score it",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(); err != nil {
				return badInput(err)
			}
			return o.evaluate(cmd)
		}),
	}
	o.target.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&o.policy, "policy", "baseline", "who plays: baseline")
	flags.StringSliceVar(&o.plan.Tasks, "task", []string{"all"}, "`NAME`s or NAME@VERSION, separated by commas, or all")
	flags.Int64Var(&o.plan.FirstSeed, "seed", 42, "the one seed to play")
	flags.StringVar(&o.seeds, "seeds", "", "a range of seeds `A-B`, both included")
	flags.StringVar(&o.plan.Split, "split", "train", "train, validation or test")
	flags.StringVar(&o.rules, "rules", "", "classic or strict (default: the task's)")
	flags.StringVar(&o.feedback, "feedback", "", "dense or terminal (default: the task's)")
	flags.IntVar(&o.parallel, "parallel", 8, "episodes played at once")
	flags.Float64Var(&o.minScore, "min-score", 0, "exit 1 if a task's mean is below `X`")
	flags.BoolVar(&o.asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("seed", "seeds")
	return cmd
}

func (o *evalOptions) complete() error {
	var seedsErr, rulesErr, feedbackErr error
	o.plan.LastSeed = o.plan.FirstSeed
	if o.seeds != "" {
		o.plan.FirstSeed, o.plan.LastSeed, seedsErr = parseSeeds(o.seeds)
	}
	o.plan.Rules, rulesErr = dialect.Parse[pb.Rules]("rules", o.rules)
	o.plan.Feedback, feedbackErr = dialect.Parse[pb.Feedback]("feedback", o.feedback)
	switch {
	case o.policy != "baseline":
		return fmt.Errorf("unknown policy %q; use baseline", o.policy)
	case o.plan.FirstSeed < 0:
		return errors.New("--seed is negative; a seed is an integer from 0 to 2^63 - 1")
	case o.parallel < 1:
		return errors.New("--parallel must be at least 1")
	}
	return errors.Join(seedsErr, rulesErr, feedbackErr, checkMinScore(o.minScore))
}

func parseSeeds(text string) (first, last int64, err error) {
	low, high, isRange := strings.Cut(text, "-")
	if !isRange {
		high = low
	}
	first, lowErr := strconv.ParseInt(strings.TrimSpace(low), 10, 64)
	last, highErr := strconv.ParseInt(strings.TrimSpace(high), 10, 64)
	if lowErr != nil || highErr != nil || last < first {
		return 0, 0, fmt.Errorf("--seeds takes a rising range such as 0-99, not %q", text)
	}
	return first, last, nil
}

func (o *evalOptions) evaluate(cmd *cobra.Command) error {
	session, err := o.target.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer session.close()
	if o.plan.Tasks, err = eval.PinTasks(session.tasks, o.plan.Tasks, o.plan.Split); err == nil {
		err = o.plan.Validate()
	}
	if err != nil {
		return badInput(err)
	}

	var (
		outcomes []eval.Outcome
		failure  error
	)
	if err := eval.Run(cmd.Context(), session.Client, &o.plan, policy.Baseline, o.parallel, func(episode *eval.Episode) error {
		outcomes = append(outcomes, episode.Outcome())
		if failure == nil && episode.Err != nil {
			failure = fmt.Errorf("some episodes could not be played; the first was %s, seed %d: %w", episode.Task, episode.Seed, episode.Err)
		}
		return nil
	}); err != nil {
		return err
	}

	summaries := eval.Summarise(&o.plan, outcomes)
	if err := errors.Join(o.print(cmd, summaries), failure); err != nil {
		return err
	}
	for _, s := range summaries {
		if s.Mean < o.minScore {
			return gateFailed("the mean on %s is %v, below --min-score %v", s.Task, s.Mean, o.minScore)
		}
	}
	return nil
}

func (o *evalOptions) print(cmd *cobra.Command, summaries []eval.TaskSummary) error {
	if o.asJSON {
		return printJSON(cmd.OutOrStdout(), map[string]any{"policy": o.policy, "tasks": summaries})
	}
	var rows []table.Row
	for _, s := range summaries {
		interval := "-"
		if s.Episodes > 1 {
			interval = fmt.Sprintf("%.3f to %.3f", s.CI95[0], s.CI95[1])
		}
		rows = append(rows, table.Row{
			s.Task, s.Episodes, s.Errors, fmt.Sprintf("%.3f", s.Mean), interval, fmt.Sprintf("%.0f%%", 100*s.SuccessRate), fmt.Sprintf("%.1f", s.MeanSteps),
		})
	}
	return printTable(cmd.OutOrStdout(), table.Row{"task", "episodes", "errors", "mean", "95% interval", "success", "steps"}, rows)
}
