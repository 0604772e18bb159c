package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/llm"
)

// scoredOptions make eval play a run that the server scores.
type scoredOptions struct{ suite, run, runName string }

func (o *scoredOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.suite, "suite", "", "start a scored run of the suite with this `NAME` on --server")
	flags.StringVar(&o.runName, "run-name", "", "with --suite: workers that give the same `NAME` share one run")
	flags.StringVar(&o.run, "run", "", "join, or take up again, the scored run with this `ID` on --server")
}

func (o *scoredOptions) wanted() bool { return o.suite != "" || o.run != "" || o.runName != "" }

func (o *scoredOptions) check(flags *pflag.FlagSet) error {
	suites := []string{"task", "seed", "seeds", "split", "techniques", "exclude-techniques", "set", "shell", "rules", "feedback", "repeats"}
	switch {
	case !o.wanted():
		return nil
	case (o.suite == "") == (o.run == "") || o.runName != "" && o.suite == "":
		return errors.New("give --suite, with or without --run-name, or else --run")
	case !flags.Changed("server"):
		return errors.New("a scored run needs --server")
	case slices.ContainsFunc(suites, flags.Changed):
		return fmt.Errorf("the suite decides --%s", suites[slices.IndexFunc(suites, flags.Changed)])
	case flags.Changed("by-technique"):
		return errors.New("a scored run tells only its means, so it has no --by-technique")
	case slices.ContainsFunc([]string{"out", "resume", "overwrite"}, flags.Changed):
		return errors.New("the server keeps a scored run; take it up again with --run, and write it out with `postmortem run download`")
	}
	return nil
}

func (o *evalOptions) playScored(cmd *cobra.Command, session *session, runner *eval.Runner, progress *progress) (err error) {
	ctx, player, run := cmd.Context(), cmp.Or(o.settings.Model, o.settings.Policy), (*pb.Run)(nil)
	if runner.Model != nil {
		// A wrong key would otherwise use up an attempt, and be recorded as a score of 0.
		if err := testConnection(ctx, runner.Model, o.settings.Mode); err != nil {
			return fmt.Errorf("the model does not answer, so no episode was taken: %w", err)
		}
	}
	if o.scored.run != "" {
		run, err = runner.Client.Run(ctx, o.scored.run)
	} else if run, err = runner.Client.StartRun(ctx, o.scored.suite, player, o.scored.runName); status.Code(err) == codes.Aborted {
		return badInput(fmt.Errorf("the tenant already has a run named %q, of another suite or policy", o.scored.runName))
	}
	if err != nil {
		return err
	}
	if run.Policy != player {
		return badInput(fmt.Errorf("the run is %q's, and these flags play %q; give its --policy and --model again", run.Policy, player))
	}
	cmd.PrintErrf("run %s of the suite %s\n", run.Id, run.Suite.Name)

	o.atif.suite = session.scored(run).Settings()
	progress.start(int(run.Taken-run.Live), int(run.Size))
	played, err := runner.Drain(ctx, run)
	progress.hide()
	if err != nil {
		return fmt.Errorf("%s; episodes that were cut off score 0, and the same flags with --run %s, in place of --suite, play any that are left", causeOf(err), run.Id)
	}
	if run, err = awaitResult(cmd, runner.Client, run.Id); err != nil {
		return err
	}
	return o.output.concludeRun(cmd, session.scored(run), played)
}

// testConnection offers a tool if the run will, since some models refuse only requests that have one.
func testConnection(ctx context.Context, model llm.Model, mode string) error {
	conversation := &llm.Conversation{System: "This is a connection test.", Opening: "Reply with OK."}
	if mode == "tools" {
		conversation.Tools = []llm.Tool{{Name: "ok", Description: "Say OK."}}
	}
	reply, err := model.Complete(ctx, conversation)
	if err != nil || reply.Stop == llm.StopMalformedCall {
		return err
	}
	return reply.Err()
}
