package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/eval"
)

const maxDifferencesShown = 20

func newReplay() *cobra.Command {
	var (
		target target
		output evalOutput
	)
	cmd := &cobra.Command{
		Use:   "replay RUN",
		Short: "Play a run file's actions again, and exit 1 if anything differs",
		Long: "Play a run file's actions again, and exit 1 if anything differs.\n\n" +
			"RUN is a file that postmortem eval --out wrote.\n" +
			"With --server, it may also be a scored run's id or downloaded file. The server then grades that run again.",
		Example: examples(
			"postmortem replay run.jsonl",
			"postmortem replay run.jsonl --min-score 0.7 --junit results.xml",
		),
		Args: cobra.ExactArgs(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			if _, err := os.Stat(args[0]); err != nil && strings.HasPrefix(args[0], "run-") {
				return replayScored(cmd, &target, &output, args[0], nil)
			}
			recorded, err := eval.ReadRun(args[0])
			if err := cmp.Or(err, output.check(args[0])); err != nil {
				return badInput(err)
			}
			if recorded.Run != "" {
				return replayScored(cmd, &target, &output, recorded.Run, recorded)
			}
			session, err := target.connect(cmd.Context())
			if err != nil {
				return err
			}
			defer session.close()
			if session.worldKeyID != recorded.WorldKeyID {
				return badInput(errors.New("the run was played with another world key; give that --world-key, or the --server that has it"))
			}

			differences, err := eval.Replay(cmd.Context(), session.Client, recorded)
			if err != nil {
				return err
			}
			printDifferences(cmd, differences)
			var failed string
			switch held, planned := len(recorded.Outcomes), recorded.Size(); {
			case len(differences) > 0:
				failed = fmt.Sprintf("%d of %d episodes differ", len(differences), held)
			case held < planned:
				failed = fmt.Sprintf("the file holds only %d of the run's %d episodes; those replay exactly", held, planned)
			}
			if failed != "" {
				return cmp.Or(output.writeJUnit(&recorded.Settings, []eval.Gate{{Name: "replay", Failed: failed}}), gateFailed("%s", failed))
			}
			cmd.PrintErrf("all %d episodes replay exactly\n", len(recorded.Outcomes))
			return output.conclude(cmd, &recorded.Settings, recorded.Outcomes, nil)
		}),
	}
	target.addFlags(cmd)
	output.addGateFlags(cmd.Flags())
	return cmd
}

func printDifferences(cmd *cobra.Command, differences []string) {
	for _, difference := range differences[:min(len(differences), maxDifferencesShown)] {
		cmd.PrintErrln(difference)
	}
}

// replayScored has the server replay a run whose worlds only it can make, and holds a downloaded
// copy, if there is one, to the server's scores.
func replayScored(cmd *cobra.Command, target *target, output *evalOutput, id string, file *eval.Run) error {
	if target.address == "" {
		return badInput(errors.New("this is a scored run, whose worlds are secret; give the --server that has it"))
	}
	session, err := target.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer session.close()
	complete, err := completeRun(cmd.Context(), session, id)
	if err != nil {
		return err
	}
	differences, err := eval.Regrade(cmd.Context(), session.Client, complete.Run)
	if err == nil && file != nil {
		var more []string
		more, err = eval.DifferencesFromServer(cmd.Context(), session.Client, complete, file)
		differences, complete.Downloaded = append(differences, more...), file.Outcomes
	}
	if err != nil {
		return err
	}
	if printDifferences(cmd, differences); differences != nil {
		failed := fmt.Sprintf("the run has %d differences", len(differences))
		return cmp.Or(output.writeJUnit(complete.Settings(), []eval.Gate{{Name: "replay", Failed: failed}}), gateFailed("%s", failed))
	}
	cmd.PrintErrf("all %d episodes that were played replay to their scores\n", complete.Taken)
	return output.concludeRun(cmd, complete, nil)
}
