package main

import (
	"cmp"
	"errors"
	"fmt"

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
		Args:  cobra.ExactArgs(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			recorded, err := eval.ReadRun(args[0])
			if err := cmp.Or(err, output.check(args[0])); err != nil {
				return badInput(err)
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
			for _, difference := range differences[:min(len(differences), maxDifferencesShown)] {
				cmd.PrintErrln(difference)
			}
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
