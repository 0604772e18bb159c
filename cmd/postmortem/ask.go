package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/agents"
	"github.com/postmortem/postmortem/internal/triage/report"
)

func newAsk() *cobra.Command {
	var (
		c      caseFlags
		models modelFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "ask WORKSPACE [QUESTION]",
		Short: "Ask a model about a finished case",
		Long: "Ask a model about a finished case. Its answers must cite the evidence.\n\n" +
			"WORKSPACE is the folder that postmortem analyze wrote.\n" +
			"Without a QUESTION, each line of input is a question, until you type exit or quit or the input ends.",
		Example: examples("postmortem ask out/web1 \"How did the intruder get in?\" --auth api"),
		Args:    cobra.MinimumNArgs(1),
		RunE: run(func(cmd *cobra.Command, args []string) (err error) {
			if c.Models, err = models.options(func(line string) { cmd.PrintErrln(line) }); err != nil {
				return badInput(err)
			} else if c.Models == nil {
				return badInput(errors.New("ask needs a model; give --auth api, openai or subscription"))
			}
			c.Workspace, c.Watch = args[0], narrate(cmd.ErrOrStderr())
			return triage.Ask(cmd.Context(), c.Case, func(interview *agents.Interview) error {
				defer func() { cmd.PrintErrln("\n" + report.Usage(interview.Usage())) }()
				answer := func(question string) error {
					reply, err := interview.Ask(cmd.Context(), question)
					if err != nil {
						return errors.New("no answer: " + err.Error())
					} else if asJSON {
						return printJSON(cmd.OutOrStdout(), reply)
					}
					return report.Reply(cmd.OutOrStdout(), reply)
				}
				if question := strings.TrimSpace(strings.Join(args[1:], " ")); question != "" {
					return answer(question)
				}
				return eachQuestion(cmd, answer)
			})
		}),
	}
	models.addForPerson(cmd.Flags())
	c.addIntel(cmd.Flags())
	cmd.Flags().StringArrayVar(&c.Evidence, "evidence", nil, "Read the evidence from this `PATH`, if it has moved since the analysis. May be repeated.")
	cmd.Flags().BoolVar(&asJSON, "json", false, "Print each answer as JSON.")
	return cmd
}

// eachQuestion goes on after one that fails, and says at the end that some did.
func eachQuestion(cmd *cobra.Command, answer func(string) error) (failure error) {
	lines := linesOf(cmd.Context(), cmd.InOrStdin())
	for {
		if isTerminal(cmd.ErrOrStderr()) {
			cmd.PrintErr("\n> ")
		}
		select {
		case <-cmd.Context().Done():
			return failure
		case question, more := <-lines:
			if !more || question == "exit" || question == "quit" {
				return failure
			} else if question == "" {
				continue
			}
			if err := answer(question); err != nil {
				cmd.PrintErrln(err)
				failure = errors.New("not every question was answered")
			}
		}
	}
}

// linesOf reads aside, since a read from a terminal cannot be interrupted.
func linesOf(ctx context.Context, input io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			select {
			case lines <- strings.TrimSpace(scanner.Text()):
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
