package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// maxInputBytes leaves room for a saved /state reply, which holds a whole host.
const maxInputBytes = 64 << 20

func newGrade() *cobra.Command {
	var (
		request                              pb.GradeRequest
		truthFile, pivotFile, rules, verdict string
		minScore                             float64
	)
	cmd := &cobra.Command{
		Use:   "grade --truth FILE --pivots FILE",
		Short: "Grade a case against an answer key, without playing an episode",
		Example: examples(
			"postmortem export --task intrusion_easy --seed 7 --truth truth.json",
			"postmortem grade --truth truth.json --pivots case.json --rules balanced",
		),
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			var truthErr, caseErr, rulesErr error
			request.TruthDag, truthErr = readInput(cmd, truthFile, dialect.DecodeTruth)
			offer := dialect.Offer{Remedies: request.TruthDag.GetEviction() != nil}
			request.Submission, caseErr = readInput(cmd, pivotFile, offer.DecodeCase)
			request.Rules, rulesErr = dialect.Parse[pb.Rules]("rules", rules)
			override, verdictErr := dialect.Parse[pb.Verdict]("verdict", verdict)
			if err := errors.Join(truthErr, caseErr, rulesErr, verdictErr, checkMinScore(minScore)); err != nil {
				return badInput(err)
			}
			if verdict != "" {
				request.Submission.Verdict = override
			}

			grader := openGrader("")
			defer grader.close(cmd.Context())
			graded, err := grader.Grader.Grade(cmd.Context(), &request)
			if err != nil {
				return badInput(err)
			}
			cmd.PrintErrf("graded under the %s rules, with every file taken as opened and %d actions left\n", dialect.Name(graded.Rules), request.RemainingBudget)
			if err := printJSON(cmd.OutOrStdout(), dialect.NewReport(graded.Report)); err != nil {
				return err
			}
			if graded.Report.Score < minScore {
				return gateFailed("the score %v is below --min-score %v", graded.Report.Score, minScore)
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&truthFile, "truth", "",
		"Read the answer key from this JSON `FILE`: one that export --truth wrote, or a saved reply of /state or /v1/answer-key.")
	flags.StringVar(&pivotFile, "pivots", "",
		"Read the case from this JSON `FILE`: a list of pivots, or a whole SubmitCase action. Give - to read stdin.")
	flags.StringVar(&rules, "rules", "",
		"Grade under these `RULES`: classic, strict or balanced. (default: classic for a classic task, balanced for a breach task, or else strict)")
	flags.StringVar(&verdict, "verdict", "",
		"Grade the case as if it gave this `VERDICT`: compromised or clean. (default: the case's own, or else compromised)")
	flags.Int32Var(&request.RemainingBudget, "remaining-budget", 0,
		"Assume that `N` actions were left after the case was submitted. The classic rules pay a bonus for them.")
	flags.Int32Var(&request.Budget, "budget", 50, "Assume that the episode began with `N` actions. This goes with --remaining-budget.")
	flags.Float64Var(&minScore, "min-score", 0, "Exit with code 1 if the score is below this `SCORE`, from 0 to 1.")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("truth"), cmd.MarkFlagRequired("pivots")))
	return cmd
}

func checkMinScore(score float64) error {
	if score >= 0 && score <= 1 {
		return nil
	}
	return fmt.Errorf("--min-score is %v; scores run from 0 to 1", score)
}

// readInput decodes a file, or stdin for "-".
func readInput[T any](cmd *cobra.Command, name string, decode func([]byte) (T, error)) (value T, err error) {
	source := cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return value, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(dialect.TextReader(source), maxInputBytes+1))
	switch {
	case err != nil:
		return value, err
	case len(text) > maxInputBytes:
		return value, fmt.Errorf("%s is over the limit of %d MiB", name, maxInputBytes>>20)
	}
	if value, err = decode(text); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return value, err
}
