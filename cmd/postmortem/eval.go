package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

var policyHelp = "Have this `POLICY` play: openai (a model at OpenAI or a compatible server), anthropic (a model at Anthropic), " +
	"baseline (a scripted checklist), triage (the rules of postmortem analyze), " +
	"a script that follows one idea (" + strings.Join(policy.Routines, ", ") + ") " +
	"or a cheat that only guesses (" + strings.Join(policy.Cheats, ", ") + ")."

type evalOptions struct {
	target   target
	settings eval.Settings
	model    modelOptions
	output   evalOutput
	scored   scoredOptions
	atif     atifOutput

	out eval.Destination

	seeds    string
	parallel int
}

func newEval() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval",
		Short: "Have a model or a script play tasks, and print its scores",
		Long: "Have a model or a script play tasks, and print its scores. The player is called the policy.\n\n" +
			"--policy openai needs a key in OPENAI_API_KEY or HF_TOKEN.\n" +
			"--policy anthropic needs a key in ANTHROPIC_API_KEY, and --model.",
		Example: "  postmortem eval --task breach_easy,breach_medium,breach_hard --seeds 0-29\n" +
			"  postmortem eval --policy openai --task breach_hard --set hosts=8 --split test --seeds 0-49 --out run.jsonl",
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error { return o.evaluate(cmd) }),
	}
	o.target.addFlags(cmd)
	flags, s := cmd.Flags(), &o.settings
	flags.StringVar(&s.Policy, "policy", "baseline", policyHelp)
	flags.StringSliceVar(&s.Tasks, "task", nil,
		"Play the tasks with these `NAMES`, separated by commas, or all. NAME@VERSION pins a version. (default: version 1 of the classic and intrusion tasks, and any in --tasks)")
	flags.Int64Var(&s.FirstSeed, "seed", 42, "Play one world of each task, the one with this `SEED`.")
	flags.StringVar(&o.seeds, "seeds", "", "Play a world of each task for every seed in the range `FIRST-LAST`. For example, 0-99 plays 100 worlds.")
	flags.StringVar(&s.Split, "split", "train", splitHelp)
	flags.StringSliceVar(&s.Techniques, "techniques", nil, techniquesHelp)
	flags.StringSliceVar(&s.ExcludeTechniques, "exclude-techniques", nil, excludeTechniquesHelp)
	addSetFlag(flags, &s.Overrides)
	flags.BoolVar(&s.Shell, "shell", false, "Offer the Shell action, a read-only command line on the host. The breach tasks always offer it.")
	flags.StringVar(&s.Rules, "rules", "", "Grade under these `RULES`: classic, strict or balanced. (default: the task's own)")
	flags.StringVar(&s.Feedback, "feedback", "",
		"Choose the `KIND` of reward: dense (at each step) or terminal (only at the end). The policy is shown no reward either way. (default: the task's own)")
	flags.IntVar(&s.Repeats, "repeats", 1, "Play each world `N` times. Above 1, the results also give the shares of worlds with any success, and with N successes.")
	flags.IntVar(&s.MaxSteps, "max-steps", 0, "Stop an episode after `N` steps, and score it 0. (default: the task's budget)")
	flags.IntVar(&o.parallel, "parallel", 8, "Play `N` episodes at once.")
	flags.StringVar(&o.out.Path, "out", "", "Record every action, observation and score in this run `FILE` (JSON Lines), for view, compare and replay.")
	flags.BoolVar(&o.out.Resume, "resume", false,
		"Finish the run in --out, with the settings that it was started with. If the file does not exist, start the run.")
	flags.BoolVar(&o.out.Overwrite, "overwrite", false, "Replace the file that --out names, if it exists.")
	o.model.addFlags(flags, s)
	o.output.addFlags(flags)
	o.scored.addFlags(flags)
	o.atif.addFlags(flags)
	return cmd
}

func (o *evalOptions) evaluate(cmd *cobra.Command) (err error) {
	runner := &eval.Runner{Settings: &o.settings, Parallel: o.parallel}
	progress := &progress{w: cmd.ErrOrStderr()}
	if err := o.scored.check(cmd.Flags()); err != nil {
		return badInput(err)
	}
	if o.out.Path != "" {
		if err := checkFolderOf(o.out.Path); err != nil {
			return badInput(fmt.Errorf("--out: %w", err))
		}
		unlock, err := eval.LockRunFile(o.out.Path)
		if err != nil {
			return badInput(err)
		}
		defer unlock()
	}
	if err := o.complete(cmd.Flags()); err != nil {
		return badInput(err)
	}
	if runner.Model, err = o.model.connect(cmd.Flags(), &o.settings, progress); err != nil {
		return badInput(err)
	}
	session, err := o.target.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer session.close()
	if err := o.pin(cmd.Context(), session); err != nil {
		return badInput(err)
	}
	if err := o.atif.prepare(); err != nil {
		return badInput(err)
	}

	if runner.Model == nil {
		public := openGrader("")
		defer public.close(cmd.Context())
		runner.Script = policy.Scripted(o.settings.Policy, eval.OtherTruths(public.Client, public.token))
	}

	earlier := 0
	if o.out.Path != "" {
		if runner.File, err = o.out.Open(&o.settings); err != nil {
			return badInput(err)
		}
		defer func() { err = cmp.Or(runner.File.Close(), err) }()
		earlier = len(runner.File.Earlier)
	}
	runner.Client, runner.Finished = session.Client, func(episode *eval.Episode) error {
		defer progress.advance(episode)
		if o.output.log != "" {
			progress.hide()
		}
		return errors.Join(o.output.logSteps(cmd, &o.settings, episode), o.atif.write(&o.settings, episode))
	}
	if o.scored.wanted() {
		return o.playScored(cmd, session, runner, progress)
	}
	progress.start(earlier, o.settings.Size())
	outcomes, stopped := runner.Run(cmd.Context())
	progress.hide()

	if errors.Is(stopped, context.Canceled) {
		stopped = errors.New("interrupted")
	}
	err = o.output.conclude(cmd, &o.settings, outcomes, stopped)
	if _, coded := errors.AsType[*exitError](err); err != nil && !coded && o.out.Path != "" {
		return fmt.Errorf("%w; add --resume to play what is missing", err)
	}
	return err
}

// complete checks the flags, and takes those that were not given from the run being resumed.
func (o *evalOptions) complete(flags *pflag.FlagSet) (err error) {
	s := &o.settings
	if s.LastSeed = s.FirstSeed; o.seeds != "" {
		if s.FirstSeed, s.LastSeed, err = parseSeeds(o.seeds); err != nil {
			return err
		}
	}
	switch {
	case flags.Changed("seed") && flags.Changed("seeds"):
		return errors.New("give --seed or --seeds, not both")
	case flags.Changed("techniques") && len(s.Techniques) == 0:
		return errors.New("--techniques names none; give names or ATT&CK ids, such as cron_job,T1548")
	case flags.Changed("exclude-techniques") && len(s.ExcludeTechniques) == 0:
		return errors.New("--exclude-techniques names none; give names or ATT&CK ids, such as cron_job,T1548")
	case o.parallel < 1:
		return errors.New("--parallel must be at least 1")
	}
	if err := o.out.Prepare(s, flags.Changed); err != nil {
		return err
	}
	if s.Policy == eval.TriagePolicy {
		if rules, _ := dialect.Parse[pb.Rules]("rules", s.Rules); rules == pb.Rules_RULES_CLASSIC {
			return errors.New("--policy triage is graded under the strict rules or the balanced ones; give --rules strict or --rules balanced")
		}
		if o.scored.wanted() {
			return errors.New("--policy triage reads whole hosts, which a scored run does not hand out; give --task instead of --suite or --run")
		}
	}
	return cmp.Or(s.Validate(), o.output.check(o.out.Path))
}

// pin fixes what only the server knows.
func (o *evalOptions) pin(ctx context.Context, session *session) error {
	s := &o.settings
	s.WorldKeyID = session.worldKeyID
	if err := s.SelectTasks(session.tasks); err != nil {
		return err
	}
	if err := s.CheckPlayable(ctx, session.Client); err != nil {
		return err
	}
	return s.Validate()
}

func parseSeeds(text string) (first, last int64, err error) {
	low, high, _ := strings.Cut(text, "-") // a lone number is refused: it could be a seed or a count
	first, lowErr := strconv.ParseInt(strings.TrimSpace(low), 10, 64)
	last, highErr := strconv.ParseInt(strings.TrimSpace(high), 10, 64)
	if lowErr != nil || highErr != nil || last < first {
		return 0, 0, fmt.Errorf("--seeds takes a rising range such as 0-99, not %q; for one seed, use --seed", text)
	}
	return first, last, nil
}
