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
	flags.StringVar(&o.suite, "suite", "", "Start a scored run of the suite with this `NAME`. Needs --server.")
	flags.StringVar(&o.runName, "run-name", "", "Give the run that --suite starts this `NAME`. Workers that give the same name share one run.")
	flags.StringVar(&o.run, "run", "", "Join or continue the scored run with this `ID`. Needs --server.")
}

func (o *scoredOptions) wanted() bool { return o.suite != "" || o.run != "" || o.runName != "" }

func (o *scoredOptions) check(flags *pflag.FlagSet) error {
	suites := []string{"task", "seed", "seeds", "split", "techniques", "exclude-techniques", "set", "shell", "rules", "feedback", "repeats"}
	switch {
	case !o.wanted():
		return nil
	case (o.suite == "") == (o.run == "") || o.runName != "" && o.suite == "":
		return errors.New("give --suite NAME to start a scored run, or --run ID to join one, but not both; --run-name goes only with --suite")
	case !flags.Changed("server"):
		return errors.New("a scored run needs --server, the gRPC address of the server that has the suite")
	case slices.ContainsFunc(suites, flags.Changed):
		return fmt.Errorf("the suite decides --%s, so leave that flag out", suites[slices.IndexFunc(suites, flags.Changed)])
	case flags.Changed("by-technique"):
		return errors.New("a scored run reports only its mean scores, so leave out --by-technique")
	case slices.ContainsFunc([]string{"out", "resume", "overwrite"}, flags.Changed):
		return errors.New("the server keeps a scored run, so leave out --out, --resume and --overwrite; continue it with --run ID, and save it with `postmortem run download`")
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
		return badInput(fmt.Errorf("the tenant already has a run named %q, of another suite or policy; choose another --run-name", o.scored.runName))
	}
	if err != nil {
		return err
	}
	if run.Policy != player {
		return badInput(fmt.Errorf("the run was started by the policy or model %q, not %q; give the same --policy and --model again", run.Policy, player))
	}
	cmd.PrintErrf("run %s of the suite %s\n", run.Id, run.Suite.Name)

	o.atif.suite = session.scored(run).Settings()
	progress.start(int(run.Taken-run.Live), int(run.Size))
	played, err := runner.Drain(ctx, run)
	progress.hide()
	if err != nil {
		return fmt.Errorf("%s; episodes that were cut off score 0. To play any that are left, run the same command with --run %s in place of --suite", eval.Explain(err), run.Id)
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
