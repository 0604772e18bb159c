package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/eval"
)

// evalOutput reports a run and judges it, for eval and for replay.
type evalOutput struct {
	asJSON, byTechnique bool
	log, junit          string
	minScore            float64
}

func (o *evalOutput) addGateFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.asJSON, "json", false, "Print the results as JSON instead of tables.")
	flags.BoolVar(&o.byTechnique, "by-technique", false, "Also print, for each ATT&CK technique, the share of the answer key's facts that were found.")
	flags.StringVar(&o.junit, "junit", "", "Also write the results to this `FILE` as JUnit XML, with one test for each task.")
	flags.Float64Var(&o.minScore, "min-score", 0, "Exit with code 1 if any task's mean score is below this `SCORE`, from 0 to 1.")
}

func (o *evalOutput) addFlags(flags *pflag.FlagSet) {
	o.addGateFlags(flags)
	flags.StringVar(&o.log, "log", "",
		"Print a log in this `FORMAT`, and move the tables to stderr. The only format is steps: [START], [STEP] and [END] lines for each episode.")
}

func (o *evalOutput) check(runFile string) error {
	switch {
	case o.log != "" && o.log != "steps":
		return fmt.Errorf("unknown log format %q; the only one is --log steps", o.log)
	case o.log != "" && o.asJSON:
		return errors.New("--log and --json both print to stdout; give one")
	case o.junit != "" && runFile != "" && sameFile(o.junit, runFile):
		return errors.New("--junit names the run file, which it would replace; choose another name")
	}
	return cmp.Or(checkFolderOf(o.junit), checkMinScore(o.minScore))
}

func checkFolderOf(file string) error {
	if folder, err := os.Stat(filepath.Dir(file)); err != nil || !folder.IsDir() {
		return fmt.Errorf("the folder of %s does not exist; create it first", file)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

func (o *evalOutput) logSteps(cmd *cobra.Command, settings *eval.Settings, episode *eval.Episode) (err error) {
	if o.log != "" {
		_, err = io.WriteString(cmd.OutOrStdout(), episode.StepLog(cmp.Or(settings.Model, settings.Policy)))
	}
	return err
}

// conclude reports even a run that stopped early. Episodes without a score outrank a low mean.
func (o *evalOutput) conclude(cmd *cobra.Command, settings *eval.Settings, outcomes []eval.Outcome, stopped error) error {
	return o.judge(cmd, settings, eval.Summarise(settings, outcomes), stopped)
}

// concludeRun reports a complete scored run, as the server computed it.
func (o *evalOutput) concludeRun(cmd *cobra.Command, run eval.ScoredRun, played []eval.Outcome) error {
	summaries := run.Summarise(played)
	for _, s := range summaries {
		if s.Abandoned > 0 {
			cmd.PrintErrf("%d episodes of %s were abandoned, and score 0\n", s.Abandoned, s.Label())
		}
	}
	return o.judge(cmd, run.Settings(), summaries, nil)
}

func (o *evalOutput) judge(cmd *cobra.Command, settings *eval.Settings, summaries []eval.TaskSummary, stopped error) error {
	gates := make([]eval.Gate, len(summaries))
	for i, s := range summaries {
		gates[i] = s.Gate(settings, o.minScore)
	}
	printed := o.print(cmd, settings, summaries)
	printNotes(cmd.ErrOrStderr(), summaries)
	if err := errors.Join(printed, o.writeJUnit(settings, gates), stopped); err != nil {
		return err
	}
	var unfinished, low []string
	for _, gate := range gates {
		if gate.Unfinished != "" {
			unfinished = append(unfinished, gate.Unfinished)
		} else if gate.Failed != "" {
			low = append(low, gate.Failed)
		}
	}
	switch {
	case unfinished != nil:
		return errors.New(strings.Join(unfinished, "; "))
	case low != nil:
		return gateFailed("%s", strings.Join(low, "; "))
	}
	return nil
}

func (o *evalOutput) writeJUnit(settings *eval.Settings, gates []eval.Gate) error {
	if o.junit == "" {
		return nil
	}
	report, err := eval.JUnit(settings, gates)
	if err != nil {
		return err
	}
	return os.WriteFile(o.junit, report, 0o644) //nolint:gosec // a report, for others to read
}

func (o *evalOutput) print(cmd *cobra.Command, settings *eval.Settings, summaries []eval.TaskSummary) error {
	if o.asJSON {
		return printJSON(cmd.OutOrStdout(), map[string]any{"settings": settings, "tasks": summaries})
	}
	header := table.Row{"task", "episodes", "errors", "mean", "95% interval", "success", "steps", "honeypots"}
	if settings.Repeats > 1 {
		header = slices.Insert(header, 6, any(fmt.Sprint("pass@", settings.Repeats)), any(fmt.Sprint("pass^", settings.Repeats)))
	}
	balanced := settings.Rules == "balanced"
	if balanced {
		header = append(header, "recall", "precision", "right verdicts")
	}
	// A scored run's settings do not tell a model from a script.
	hasTokens := settings.Model != "" || slices.ContainsFunc(summaries, func(s eval.TaskSummary) bool { return s.Tokens.Input > 0 })
	if hasTokens {
		header = append(header, "tokens in", "tokens out")
	}
	troubles := troublesIn(summaries)
	for _, trouble := range troubles {
		header = append(header, trouble.heading)
	}
	rows := make([]table.Row, len(summaries))
	for i, s := range summaries {
		row := table.Row{s.Label(), s.Episodes, s.Errors, show("%.3f", 1, s.Mean), showInterval(s.CI95, s.Worlds), percent(s.SuccessRate)}
		if settings.Repeats > 1 {
			row = append(row, percent(s.PassAtK), percent(s.PassHatK))
		}
		row = append(row, show("%.1f", 1, s.MeanSteps), percent(s.HoneypotRate))
		if balanced {
			row = append(row, show("%.3f", 1, s.MeanRecall), show("%.3f", 1, s.MeanPrecision), percent(s.RightVerdictRate))
		}
		if hasTokens {
			row = append(row, s.Tokens.Input, s.Tokens.Output)
		}
		for _, trouble := range troubles {
			row = append(row, trouble.count(s))
		}
		rows[i] = row
	}
	w := cmd.OutOrStdout()
	if o.log != "" {
		w = cmd.ErrOrStderr()
	}
	err := errors.Join(printTable(w, header, rows), printTriage(w, summaries), printSites(w, summaries), printRecall(w, summaries, false))
	if o.byTechnique {
		err = errors.Join(err, printRecall(w, summaries, true))
	}
	return err
}

// troubleColumn counts something that cost a policy points, other than a wrong case.
type troubleColumn struct {
	heading string
	count   func(eval.TaskSummary) int
}

// troublesIn gives only the columns that have something to count.
func troublesIn(summaries []eval.TaskSummary) []troubleColumn {
	columns := []troubleColumn{
		{"out of actions", func(s eval.TaskSummary) int { return s.OutOfActions }},
		{"malformed actions", func(s eval.TaskSummary) int { return s.MalformedActions }},
		{"refusals", func(s eval.TaskSummary) int { return s.Refusals }},
		{"context full", func(s eval.TaskSummary) int { return s.ContextFull }},
		{"input truncated", func(s eval.TaskSummary) int { return s.InputTruncated }},
	}
	return slices.DeleteFunc(columns, func(column troubleColumn) bool {
		return !slices.ContainsFunc(summaries, func(s eval.TaskSummary) bool { return column.count(s) > 0 })
	})
}

func printTriage(w io.Writer, summaries []eval.TaskSummary) error {
	var rows []table.Row
	for _, s := range summaries {
		if s.TriageSummary == nil {
			return nil
		}
		rate := func(value *float64) string { return show("%.1f%%", 100, value) }
		rows = append(rows, table.Row{s.Label(), rate(s.DetectionRate), show("%.3f", 1, s.Recall), show("%.3f", 1, s.Precision), s.CleanHosts, rate(s.FalseAlarmRate), rate(s.DoubtRate)})
	}
	return printTable(w, table.Row{"task", "intrusions detected", "recall", "precision", "clean hosts", "called compromised", "called suspicious"}, rows)
}

// printRecall has a row per stage or technique, and a column per task that has any.
func printRecall(w io.Writer, summaries []eval.TaskSummary, byTechnique bool) error {
	header, listed := table.Row{"nodes found"}, []eval.Recall(nil)
	var columns [][]eval.Recall
	for _, s := range summaries {
		column := s.Stages
		if byTechnique {
			column = s.Techniques
		}
		if len(column) > 0 {
			header, columns, listed = append(header, s.Label()), append(columns, column), append(listed, column...)
		}
	}
	if columns == nil {
		return nil
	}
	slices.SortFunc(listed, eval.Recall.Compare)
	var rows []table.Row
	for _, group := range slices.CompactFunc(listed, func(a, b eval.Recall) bool { return a.Compare(b) == 0 }) {
		row := table.Row{strings.TrimSpace(group.Stage + " " + group.Technique + " " + group.Name)}
		for _, column := range columns {
			cell := "-"
			if at, found := slices.BinarySearchFunc(column, group, eval.Recall.Compare); found {
				cell = percentOf(&column[at].Share, column[at].Nodes)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return printTable(w, header, rows)
}
