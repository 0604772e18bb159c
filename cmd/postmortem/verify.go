package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const notChecked = "Of the workspace, only findings.json, manifest.json and audit/ are checked. These are not:\n" +
	"report.html, vault/, iocs.csv, stix.json, navigator.json, timeline.jsonl, timeline.csv,\n" +
	"deleted.bodyfile, Corrections/ and any other file."

func newVerify() *cobra.Command {
	var moved []string
	cmd := &cobra.Command{
		Use:   "verify WORKSPACE",
		Short: "Check that a report still matches its evidence",
		Long: "Check that a report still matches its evidence: the files' hashes, every citation, and the audit log's chain of hashes.\n\n" +
			notChecked + "\n\n" +
			"WORKSPACE is the folder that postmortem analyze wrote. The exit code is 1 if a check fails.",
		Example: examples(
			"postmortem verify out/web1",
			"postmortem verify out/web1 --evidence /archive/web1.qcow2",
		),
		Args: cobra.ExactArgs(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			checked, err := triage.Verify(cmd.Context(), args[0], moved)
			if err != nil {
				return err
			}
			for _, problem := range checked.Problems {
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), "FAIL", finding.Visible(problem))
			}
			if len(checked.Problems) > 0 {
				return gateFailed("the workspace does not verify; each FAIL line names a problem. If the evidence has moved, give --evidence")
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "OK: files %d, citations %d, audit entries %d\n%s\n", checked.Files, checked.Citations, checked.AuditEntries, notChecked)
			return err
		}),
	}
	cmd.Flags().StringArrayVar(&moved, "evidence", nil, "Read the evidence from this `PATH`, if it has moved since the analysis. May be repeated.")
	return cmd
}
