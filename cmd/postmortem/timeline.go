package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/report/timeline"
)

func newTimeline() *cobra.Command {
	var (
		c     caseFlags
		given string
	)
	cmd := &cobra.Command{
		Use:     "timeline PATH...",
		Short:   "Print all the evidence's records in time order",
		Long:    "Print all the evidence's records in time order, in a form that Timesketch imports.\n\n" + evidenceHelp,
		Example: examples("postmortem timeline /mnt/disk --format csv --out timeline.csv"),
		RunE: run(func(cmd *cobra.Command, paths []string) error {
			format := timeline.Format(strings.ToLower(given))
			if format != timeline.JSONL && format != timeline.CSV {
				return badInput(fmt.Errorf("unknown format %q; use jsonl or csv", given))
			}
			if err := c.complete(cmd, paths); err != nil {
				return err
			}
			c.Progress = phaseBar(cmd.ErrOrStderr())
			notes, err := triage.Timeline(cmd.Context(), c.Case, format, cmd.OutOrStdout())
			c.Progress("", 0, 0)
			for _, note := range notes {
				cmd.PrintErrln(finding.Visible(note))
			}
			return err
		}),
	}
	c.addTimes(cmd.Flags())
	cmd.Flags().StringVar(&given, "format", string(timeline.JSONL), "Write the timeline in this `FORMAT`: jsonl or csv.")
	cmd.Flags().StringVar(&c.Workspace, "out", "", "Write the timeline to this `FILE`. (default: stdout)")
	return cmd
}
