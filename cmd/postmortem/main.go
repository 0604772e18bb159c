// Command postmortem serves, plays and grades forensic investigations of generated Linux hosts, and triages real ones.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Exit codes. Scripts depend on them.
const (
	exitGateFailed = 1
	exitBadInput   = 2
	exitUnfinished = 3
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, unless it is the first one again, as `timeout` sends it.
	context.AfterFunc(ctx, func() { time.AfterFunc(500*time.Millisecond, stop) })
	if cmd, err := newRoot().ExecuteContextC(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "postmortem:", explain(err, cmd.Flags()))
		code := exitBadInput // cobra's own errors are all about usage
		if exit, ok := errors.AsType[*exitError](err); ok {
			code = exit.code
		}
		os.Exit(code)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "postmortem",
		Short: "Triage of compromised Linux hosts, and a proving ground for agents that investigate them",
		Long: "Triage of compromised Linux hosts, and a proving ground for agents that investigate them.\n\n" +
			"Exit codes: 0 done, 1 a check failed, 2 bad usage or input, 3 could not finish.",
		Example: examples(
			"postmortem eval --task breach_easy --seeds 0-9",
			"postmortem analyze /mnt/disk",
			"postmortem serve",
		),
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newServe(), newTasks(), newTask(), newEval(), newCompare(), newReplay(), newView(), newExport(), newGrade(), newSuite(), newRun(), newToken(), newTenant(), newHealth(), newBench(), newHarborVerify())
	root.AddCommand(newAnalyze(), newAsk(), newTimeline(), newVerify(), newMCP(), newGuardTest(), newCaseChild())
	wrapHelp(root)
	explainUsageErrors(root)
	return root
}

// group makes a command that only holds others. Its example is that of the first.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: commands[0].Example, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}

// packagedVersion is set by the linker when the binary is built for a wheel or an archive.
var packagedVersion string

func version() string {
	if packagedVersion != "" {
		return packagedVersion
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

type exitError struct {
	code int
	error
}

func (e *exitError) Unwrap() error { return e.error }

func badInput(err error) error { return &exitError{exitBadInput, err} }

func gateFailed(format string, args ...any) error {
	return &exitError{exitGateFailed, fmt.Errorf(format, args...)}
}

// run gives a command's errors their exit codes. Those that have none mean "could not finish".
func run(do func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := do(cmd, args)
		if _, coded := errors.AsType[*exitError](err); coded || err == nil {
			return err
		}
		if _, ok := errors.AsType[triage.InputError](err); ok {
			return badInput(errors.New(finding.Visible(explain(err, cmd.Flags()))))
		}
		switch status.Code(err) {
		case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition, codes.Aborted, codes.PermissionDenied, codes.Unauthenticated:
			return badInput(err)
		}
		return &exitError{exitUnfinished, err}
	}
}
