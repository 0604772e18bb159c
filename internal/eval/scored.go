package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// Drain plays a scored run's episodes until the server has no more to hand out. An episode that
// cannot be played scores 0, so after one it takes no more, and the run can be taken up again.
// It gives the outcomes of the episodes that it played, whose scores only the server knows.
func (r *Runner) Drain(ctx context.Context, run *pb.Run) ([]Outcome, error) {
	var (
		played   []Outcome
		group    errgroup.Group
		handover sync.Mutex
	)
	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	for range r.Parallel {
		group.Go(func() error {
			for taking.Err() == nil {
				live, position, err := r.Client.Take(ctx, run.Id)
				if status.Code(err) == codes.ResourceExhausted {
					// The tenant is at its cap, and an episode that ends or goes idle will free a place.
					time.Sleep(250 * time.Millisecond)
					continue
				}
				if live == nil {
					return err
				}
				episode := &Episode{Job: jobAt(run.Suite, position), Start: live.Start, inScoredRun: true}
				r.playOn(ctx, episode, live)
				handover.Lock()
				played = append(played, episode.outcome())
				err = errors.Join(episode.Err, r.Finished(episode))
				handover.Unlock()
				if err != nil {
					stopTaking()
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return played, err
}

func jobAt(suite *pb.Suite, position int) Job {
	return Job{Task: suite.Tasks[position/int(suite.Worlds)], Seed: int64(position % int(suite.Worlds))}
}

// ScoredRun is a server's run, with the tasks that the server offers.
type ScoredRun struct {
	*pb.Run
	Offered []*pb.Task
	// Downloaded, if set, holds every episode's outcome, from which the figures other than the mean come.
	Downloaded []Outcome
}

func (run ScoredRun) isSite(task string) bool { return newest(run.Offered, task).GetRemedies() }

func (run ScoredRun) rulesOf(task string) pb.Rules {
	if run.isSite(task) {
		return pb.Rules_RULES_BALANCED
	}
	return pb.Rules_RULES_STRICT
}

// Settings describes the run as a run file would.
func (run ScoredRun) Settings() *Settings {
	suite := run.GetSuite()
	s := &Settings{
		Policy: run.Policy, Tasks: suite.GetTasks(), LastSeed: int64(suite.GetWorlds()) - 1, Split: suite.GetSplit(),
		Overrides: suite.GetSettings(), Shell: suite.GetShell(),
		Feedback: "terminal", Repeats: 1, WorldKeyID: suite.GetWorldKeyId(), Run: run.Id,
	}
	// With a breach task, only each episode's line can name its rules.
	if !slices.ContainsFunc(s.Tasks, run.isSite) {
		s.Rules = "strict"
	}
	return s
}

// Summarise gives what the server tells of a complete run, which is less than a run file holds.
// The server does not hear why an episode was given up, or its tokens, so those are counted among the episodes played here.
func (run ScoredRun) Summarise(played []Outcome) []TaskSummary {
	summaries := make([]TaskSummary, len(run.Results))
	for i, result := range run.Results {
		name, version, _ := strings.Cut(result.Task, "@")
		s := TaskSummary{Task: name, Abandoned: int(result.Abandoned), Mean: &result.Mean}
		downloaded, _ := byWorld(run.Downloaded, result.Task)
		s.addEpisodes(downloaded)
		s.Version, _ = strconv.Atoi(version)
		s.Rules = dialect.Name(run.rulesOf(result.Task))
		s.Episodes, s.Worlds = int(result.Episodes), int(result.Episodes)
		copy(s.CI95[:], result.Ci95)
		for _, outcome := range played {
			if outcome.Task == result.Task {
				s.countTrouble(outcome)
				s.Tokens.Add(outcome.Tokens)
			}
		}
		summaries[i] = s
	}
	return summaries
}

// Download writes a complete run as a run file.
func Download(ctx context.Context, c *client.Client, run ScoredRun, w io.Writer) error {
	err := writeLine(w, headerOf(run.Settings()))
	for position := int32(0); position < run.Size && err == nil; position++ {
		var kept *record
		if kept, err = fetchRecord(ctx, c, run, position); err == nil {
			err = writeLine(w, kept)
		}
	}
	return err
}

// fetchRecord gives an episode that was never taken as one with no steps.
func fetchRecord(ctx context.Context, c *client.Client, run ScoredRun, position int32) (*record, error) {
	job := jobAt(run.Suite, int(position))
	episode := &Episode{Job: job, Start: &pb.ResetResponse{Rules: run.rulesOf(job.Task), Remedies: run.isSite(job.Task)}}
	if position < run.Taken {
		request := &pb.GetRunEpisodeRequest{RunId: run.Id, Position: position}
		played, err := client.Retry(ctx, c, c.Runs.GetRunEpisode, request)
		if err != nil {
			return nil, err
		}
		episode.Start.Result = played.First
		for i, recorded := range played.Actions {
			// Only the fault is stored of a malformed action, and its result has that.
			episode.Steps = append(episode.Steps, Step{cmp.Or(recorded.Action, client.RawJSON("")), played.Results[i]})
		}
	}
	return episode.record(), nil
}

// Regrade has the server replay a scored run, and names each episode that differs.
func Regrade(ctx context.Context, c *client.Client, run *pb.Run) (differences []string, err error) {
	for request := (&pb.RegradeRunRequest{RunId: run.Id}); ; {
		page, err := client.Retry(ctx, c, c.Runs.RegradeRun, request)
		if err != nil {
			return nil, err
		}
		for _, position := range page.Differing {
			differences = append(differences, fmt.Sprintf("%s: its replay does not give the stored score", jobAt(run.Suite, int(position))))
		}
		if request.PageToken = page.NextPageToken; page.NextPageToken == "" {
			return differences, nil
		}
	}
}

// DifferencesFromServer names the lines of a downloaded run that are not as the server gives them now.
func DifferencesFromServer(ctx context.Context, c *client.Client, run ScoredRun, file *Run) (differences []string, err error) {
	if names := file.Differences(run.Settings()); names != nil {
		return []string{"the file's settings are not the run's: " + strings.Join(names, ", ")}, nil
	}
	if len(file.Outcomes) != int(run.Size) {
		differences = append(differences, fmt.Sprintf("the file holds %d of the run's %d episodes", len(file.Outcomes), run.Size))
	}
	err = file.scan(func(outcome Outcome, line []byte) error {
		position := slices.Index(run.Suite.Tasks, outcome.Task)*int(run.Suite.Worlds) + int(outcome.Seed)
		kept, err := fetchRecord(ctx, c, run, int32(position))
		var fresh bytes.Buffer
		if err == nil {
			err = writeLine(&fresh, kept)
		}
		if err == nil && !bytes.Equal(bytes.TrimSpace(fresh.Bytes()), bytes.TrimSpace(line)) {
			differences = append(differences, fmt.Sprintf("%s: the file's line is not the server's, in which it scores %v", outcome.Job, *kept.Score))
		}
		return err
	})
	return differences, err
}
