package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/proving/harbor"
	"github.com/postmortem/postmortem/worldgen"
)

// harborOptions is the part of export that writes Harbor's tasks.
type harborOptions struct {
	folder, rules string
	program       harbor.Program
}

func (o *harborOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.folder, "harbor", "", "Write each world to this `DIR` as a task for Harbor, a framework that evaluates terminal agents.")
	flags.StringVar(&o.rules, "rules", "",
		"Have the Harbor tasks graded under these `RULES`: strict or balanced. (default: strict, or balanced for a breach task)")
	flags.StringVar(&o.program.Binary, "verifier-binary", "",
		"Copy this `FILE`, a Linux build of postmortem, into the Harbor tasks to grade them. (default: this program)")
	flags.StringVar(&o.program.Image, "verifier-image", "",
		"Have the Harbor tasks take their grader from /postmortem in this container `IMAGE`, instead of holding a copy.")
}

func (o *harborOptions) check(flags *pflag.FlagSet) error {
	if o.folder == "" {
		for _, name := range []string{"rules", "verifier-binary", "verifier-image"} {
			if flags.Changed(name) {
				return fmt.Errorf("--%s goes with --harbor", name)
			}
		}
		return nil
	}
	if info, err := os.Stat(o.folder); o.folder == "-" || err == nil && !info.IsDir() {
		return fmt.Errorf("--harbor takes a folder, and %s is not one", o.folder)
	}
	return cmp.Or(checkFolderOf(filepath.Clean(o.folder)), o.chooseProgram())
}

func (o *harborOptions) chooseProgram() (err error) {
	if o.program.Binary != "" && o.program.Image != "" {
		return errors.New("give --verifier-binary or --verifier-image, not both")
	}
	if o.program != (harbor.Program{}) {
		if _, err := os.Stat(o.program.Binary); o.program.Binary != "" && err != nil {
			return err
		}
		return o.program.Check()
	}
	if o.program.Binary, err = os.Executable(); err == nil {
		err = o.program.Check()
	}
	if err != nil {
		return fmt.Errorf("%w; give --verifier-binary or --verifier-image", err)
	}
	return nil
}

// write takes the first world, and the seed of the last.
func (o *harborOptions) write(cmd *cobra.Command, first worldgen.ID, lastSeed int64) error {
	rules, err := harbor.RulesFor(first.Task, o.rules)
	if err != nil {
		return badInput(err)
	}
	if !first.Task.Generated() {
		lastSeed = first.Seed // every seed gives the same world
	}
	if lastSeed-first.Seed >= harbor.MaxTasks {
		return badInput(fmt.Errorf("--harbor writes at most %d tasks at a time; narrow --seeds", harbor.MaxTasks))
	}
	export := harbor.Export{Folder: o.folder, Rules: rules, Program: o.program}
	for offset := range lastSeed - first.Seed + 1 {
		id := first
		id.Seed += offset
		export.Worlds = append(export.Worlds, id)
	}
	names, err := export.Write(cmd.Context())
	if err != nil {
		return err
	}

	cmd.PrintErrf("wrote %d task(s), graded under the %s rules by %s\n", len(names), rules, o.describeProgram())
	if first.Task.Generated() && first.Key == "" {
		cmd.PrintErrln("these worlds are public: anyone with postmortem can find their answers, unless you give --world-key")
	}
	for _, name := range names {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(o.folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func (o *harborOptions) describeProgram() string {
	if o.program.Image != "" {
		return "the image " + o.program.Image
	}
	return "a program for " + o.program.Platform()
}

// newHarborVerify is what an exported task's test script runs.
func newHarborVerify() *cobra.Command {
	var key, answer, logs string
	cmd := &cobra.Command{
		Use:    harbor.VerifyCommand + " --key FILE --answer FILE --logs DIR",
		Short:  "Grade the answer to a task that export --harbor wrote",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			result, err := harbor.Verify(key, answer, logs)
			if err != nil {
				return err
			}
			return printJSON(cmd.OutOrStdout(), result)
		}),
	}
	cmd.Flags().StringVar(&key, "key", "", "the task's tests/key.json.gz")
	cmd.Flags().StringVar(&answer, "answer", "", "the agent's answer `FILE`")
	cmd.Flags().StringVar(&logs, "logs", "", "write reward.txt and report.json in this `DIR`")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("key"), cmd.MarkFlagRequired("answer"), cmd.MarkFlagRequired("logs")))
	return cmd
}
