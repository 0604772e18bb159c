package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/taskpack"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/worldgen"
)

func addTasksFlag(flags *pflag.FlagSet, folder *string) {
	flags.StringVar(folder, "tasks", "",
		"Also offer the tasks in this `DIR`, which postmortem task add made from real evidence. (default: $POSTMORTEM_TASKS)")
}

func loadTasks(folder string) ([]*worldgen.Task, error) {
	if folder == "" {
		return nil, nil
	}
	tasks, err := taskpack.Load(folder)
	if err != nil {
		return nil, badInput(fmt.Errorf("--tasks: %w", err))
	}
	return tasks, nil
}

func newTask() *cobra.Command {
	var (
		c               caseFlags
		recipe          taskpack.Recipe
		folder, keyFile string
		evidence        []string
	)
	add := &cobra.Command{
		Use:     "add --tasks DIR --name NAME --evidence PATH --truth FILE",
		Short:   "Pack real evidence and an answer key as a task",
		Long:    "Pack real evidence and an answer key as a task, and print the task's NAME@VERSION.\n\n" + evidenceHelp,
		Example: examples("postmortem task add --tasks tasks --name shop01 --evidence examples/case/shop01 --truth key.yaml"),
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if err := c.complete(cmd, evidence); err != nil {
				return err
			} else if err := triage.CheckOutside(evidence, folder); err != nil {
				return err
			}
			text, err := os.ReadFile(keyFile)
			if err != nil {
				return badInput(err)
			}
			if recipe.Key, err = taskpack.ReadKey(text); err != nil {
				return keyRefused(keyFile, err)
			}
			recipe.Case = c.Case
			pack, err := taskpack.Make(cmd.Context(), recipe)
			if _, disagrees := errors.AsType[taskpack.KeyError](err); disagrees {
				return keyRefused(keyFile, err)
			} else if err != nil {
				return err
			}
			task, isNew, err := pack.AddTo(folder)
			if err != nil {
				return badInput(err)
			} else if !isNew {
				cmd.PrintErrln("nothing has changed since this version:")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), task)
			return err
		}),
	}
	flags := add.Flags()
	flags.StringVar(&folder, "tasks", "", "Add the task to this `DIR`.")
	flags.StringVar(&recipe.Name, "name", "", "Give the task this `NAME`. If a task already has the name, this becomes its next version.")
	flags.StringArrayVar(&evidence, "evidence", nil, "Take the host's evidence from this `PATH`. May be repeated, for several pieces of one host.")
	flags.StringVar(&keyFile, "truth", "", "Read the answer key from this YAML `FILE`. postmortem analyze --draft-key writes a draft of one.")
	flags.StringArrayVar(&recipe.Exclude, "exclude", nil, "Leave out this `PATH` on the host, a file or a folder such as /usr/share. May be repeated.")
	c.addTimes(flags)
	for _, name := range []string{"tasks", "name", "evidence", "truth"} {
		_ = add.MarkFlagRequired(name)
	}
	return group("task", "Make a task of real evidence", add)
}

func keyRefused(name string, err error) error {
	lines := strings.Split(err.Error(), "\n")
	for i := range lines {
		lines[i] = finding.Visible(lines[i])
	}
	return badInput(fmt.Errorf("the answer key %s:\n  %s", name, strings.Join(lines, "\n  ")))
}
