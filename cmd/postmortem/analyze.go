package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/taskpack"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/report"
)

type analyzeFlags struct {
	caseFlags
	models                        modelFlags
	draftKey                      string
	asJSON, offline, intelNetwork bool
}

func newAnalyze() *cobra.Command {
	var a analyzeFlags
	cmd := &cobra.Command{
		Use:     "analyze (PATH... | --case FILE)",
		Aliases: []string{"analyse"},
		Short:   "Triage real Linux evidence, and write a report that cites it",
		Long: "Triage real Linux evidence, and write a report that cites it.\n\n" + evidenceHelp +
			"\nWithout --auth, only built-in rules investigate and no model is used.\n" +
			"The exit code is 0 whatever the verdict, 1 if the evidence changed during the run, and 3 if the report is partial.",
		Example: examples(
			"postmortem analyze /mnt/disk --out out/web1",
			"postmortem analyze web1.qcow2 --sigma sigma/rules/linux --tz Europe/Berlin",
			"postmortem analyze /mnt/disk --auth api --context \"The shop was defaced on 9 March\"",
		),
		RunE: run(func(cmd *cobra.Command, paths []string) error {
			if err := a.complete(cmd, paths); err != nil {
				return err
			} else if err := a.reachOut(cmd); err != nil {
				return badInput(err)
			}
			if err := a.checkDraftKey(); err != nil {
				return err
			}
			collectLessOften()
			a.Progress, a.Watch = phaseBar(cmd.ErrOrStderr()), narrate(cmd.ErrOrStderr())
			analysis, err := triage.Analyze(cmd.Context(), a.Case)
			if a.Progress("", 0, 0); err != nil {
				return err
			}
			return cmp.Or(a.writeDraftKey(analysis), a.print(cmd, analysis))
		}),
	}
	a.addAll(cmd.Flags())
	a.models.addForPerson(cmd.Flags())
	cmd.Flags().StringVar(&a.Context, "context", "",
		"Say what you know of the case, for the report and the models, as `TEXT`, such as \"Card data from this shop was on sale on 9 March\".")
	cmd.Flags().BoolVar(&a.intelNetwork, "intel-network", false,
		"Look up public addresses, domains and hashes at VirusTotal, MalwareBazaar and AbuseIPDB. Only the services whose API key is set are asked.")
	cmd.Flags().BoolVar(&a.offline, "offline", false, "Open no network connection, whatever the other flags and the environment say.")
	cmd.Flags().StringVar(&a.draftKey, "draft-key", "",
		"Also write a draft answer key to this new `FILE`, for you to correct and give to postmortem task add.")
	cmd.Flags().BoolVar(&a.HashImages, "hash-images", false,
		"Put the SHA-256 of every whole disk image in the manifest. Without this flag, large images are not hashed whole.")
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "Print findings.json instead of the summary.")
	return cmd
}

// collectLessOften gives a quarter more memory for a tenth less work, since reading logs makes much short-lived garbage.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

// reachOut sets up all that may open a connection.
func (a *analyzeFlags) reachOut(cmd *cobra.Command) (err error) {
	if a.offline {
		return nil
	}
	if a.Models, err = a.models.options(func(line string) { cmd.PrintErrln(line) }); err != nil {
		return err
	}
	if a.intelNetwork {
		if a.Services, err = intelServices(); err != nil {
			return err
		}
	}
	a.Obsidian, err = obsidianVault()
	return err
}

func (a *analyzeFlags) checkDraftKey() error {
	if a.draftKey == "" {
		return nil
	} else if _, err := os.Lstat(a.draftKey); err == nil {
		return badInput(fmt.Errorf("--draft-key: %s exists, and may hold your corrections; name a new file", a.draftKey))
	} else if err := checkFolderOf(a.draftKey); err != nil {
		return badInput(err)
	}
	return triage.CheckOutside(a.Evidence, a.draftKey)
}

func (a *analyzeFlags) writeDraftKey(analysis *triage.Analysis) error {
	if a.draftKey == "" {
		return nil
	}
	text, err := taskpack.Draft(analysis.Result)
	if err != nil {
		return err
	}
	return os.WriteFile(a.draftKey, text, 0o600)
}

func (a *analyzeFlags) print(cmd *cobra.Command, analysis *triage.Analysis) (err error) {
	if out := cmd.OutOrStdout(); a.asJSON {
		err = printJSON(out, analysis.Result)
	} else {
		err = report.Summary(out, analysis.Result, isTerminal(out) && os.Getenv("NO_COLOR") == "")
	}
	printSigma(cmd, analysis.Sigma)
	for _, warning := range analysis.Warnings {
		cmd.PrintErrln("warning:", finding.Visible(warning))
	}
	cmd.PrintErrf("\nReport: %s\n", finding.Visible(filepath.Join(analysis.Workspace, "report.html")))
	if analysis.NotCopied != nil {
		cmd.PrintErrf("The notes are in the workspace's vault, and not all in Obsidian: %v\n", analysis.NotCopied)
	} else if a.Obsidian != nil {
		cmd.PrintErrln("The notes were copied to Obsidian, under cases.")
	}
	switch {
	case len(analysis.Changed) > 0:
		return gateFailed("%s", finding.Visible(analysis.Partial))
	case analysis.Partial != "":
		return errors.New("the report is partial. " + finding.Visible(analysis.Partial))
	}
	return err
}
