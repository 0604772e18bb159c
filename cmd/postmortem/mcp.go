package main

import (
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage"
)

func newMCP() *cobra.Command {
	var c caseFlags
	cmd := &cobra.Command{
		Use:     "mcp (PATH... | --case FILE)",
		Short:   "Serve the read-only triage tools to an MCP client, on stdio",
		Long:    "Serve the read-only triage tools to an MCP client, on stdio. Every call is logged in the workspace's audit folder.\n\n" + evidenceHelp,
		Example: examples("postmortem mcp /mnt/disk --out out/web1"),
		RunE: run(func(cmd *cobra.Command, paths []string) error {
			if err := c.complete(cmd, paths); err != nil {
				return err
			}
			return triage.ServeMCP(cmd.Context(), c.Case, version(), cmd.InOrStdin(), cmd.OutOrStdout(), func(audit string) {
				cmd.PrintErrln("serving on stdio; the audit log is in", audit)
			})
		}),
	}
	c.addAll(cmd.Flags())
	return cmd
}
