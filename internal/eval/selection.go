package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// defaultTasks never change, since CI gates rely on what a bare eval plays.
var defaultTasks = []string{
	"noisy_entry@1", "stealthy_persistence@1", "timestomp_proxy@1", "intrusion_easy@1", "intrusion_medium@1", "intrusion_hard@1",
}

// SelectTasks turns the names in Tasks into versions that a server offers. "all" stands for each
// task's newest version, and nil for the default tasks and the task packs. Both leave out the tasks
// that cannot be played with these settings.
func (s *Settings) SelectTasks(offered []*pb.Task) error {
	if s.Policy == TriagePolicy && s.Rules == "" {
		s.Rules = s.rulesForTriage(offered)
	}
	wanted := s.Tasks
	if wanted == nil && len(s.Overrides) > 0 {
		return errors.New("the default tasks take no settings; with --set, give --task a breach task, such as breach_easy, or all")
	}
	if wanted == nil || slices.Contains(wanted, "all") {
		offered = slices.DeleteFunc(slices.Clone(offered), func(task *pb.Task) bool {
			return !s.suits(task) || wanted == nil && !isDefault(task)
		})
		wanted = namesOf(offered)
	}
	if len(offered) == 0 {
		return errors.New("no task suits all of these flags; name one with --task to see which flag it refuses")
	}
	if len(wanted) == 0 {
		return fmt.Errorf("no task was named; valid tasks: %s", strings.Join(namesOf(offered), ", "))
	}
	var pinned []string
	for _, ref := range wanted {
		ref = strings.TrimSpace(ref)
		task := newest(offered, ref)
		if task == nil {
			return unknownTask(offered, ref)
		}
		switch misfit := s.misfitForKindOf(task); {
		case misfit != nil:
			return misfit
		case !slices.Contains(task.Splits, s.Split):
			return fmt.Errorf("%s has no split %q; valid splits: %s", task.Name, s.Split, strings.Join(task.Splits, ", "))
		case s.hasTooFewWorlds(task):
			return fmt.Errorf("%s is a single world; give one seed, and --repeats to play it again", task.Name)
		case !slices.Contains(pinned, pin(task)):
			pinned = append(pinned, pin(task))
		}
	}
	s.Tasks = pinned
	return nil
}

func unknownTask(offered []*pb.Task, ref string) error {
	if task := newest(offered, taskName(ref)); task != nil {
		return fmt.Errorf("unknown task %q; the newest version is %s", ref, pin(task))
	}
	return fmt.Errorf("unknown task %q; valid tasks: %s", ref, strings.Join(namesOf(offered), ", "))
}

// rulesForTriage gives the strict rules, unless a site is asked for, which has only the balanced ones.
func (s *Settings) rulesForTriage(offered []*pb.Task) string {
	isSite := func(ref string) bool { return newest(offered, strings.TrimSpace(ref)).GetRemedies() }
	if len(s.Overrides) > 0 || slices.ContainsFunc(s.Tasks, isSite) {
		return "balanced"
	}
	return "strict"
}

func isDefault(task *pb.Task) bool {
	return task.SingleWorld || slices.Contains(defaultTasks, pin(task))
}

func (s *Settings) suits(task *pb.Task) bool {
	isClassic := task.Rules == pb.Rules_RULES_CLASSIC
	hasTechniques := !isClassic && !task.SingleWorld
	switch {
	case s.Rules == "classic" && !isClassic:
		return false
	case s.hasCurriculum() && !hasTechniques:
		return false
	}
	return !s.hasTooFewWorlds(task) && s.misfitForKindOf(task) == nil
}

// misfitForKindOf names a setting that only sites take, or that they do not.
func (s *Settings) misfitForKindOf(task *pb.Task) error {
	switch {
	case len(s.Overrides) > 0 && len(task.Settings) == 0:
		return fmt.Errorf("%s takes no settings; the breach tasks do, so leave out --set or change --task", task.Name)
	case !task.Remedies:
		return nil
	case s.Rules != "" && s.Rules != "balanced":
		return fmt.Errorf("%s is graded under the balanced rules only; leave out --rules", task.Name)
	case len(s.Techniques) > 0:
		return fmt.Errorf("%s can exclude techniques, but cannot be asked for some; leave out --techniques", task.Name)
	case s.Feedback == "dense":
		return fmt.Errorf("%s has terminal feedback only; leave out --feedback", task.Name)
	}
	return nil
}

func (s *Settings) hasTooFewWorlds(task *pb.Task) bool {
	return task.SingleWorld && s.LastSeed > s.FirstSeed
}

// namesOf and newest rely on a server listing a task's versions together, oldest first.
func namesOf(tasks []*pb.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	return slices.Compact(names)
}

func newest(tasks []*pb.Task, ref string) *pb.Task {
	for _, task := range slices.Backward(tasks) {
		if ref == task.Name || ref == pin(task) {
			return task
		}
	}
	return nil
}

// CheckPlayable has the server refuse a way of playing once, and not in every episode.
func (s *Settings) CheckPlayable(ctx context.Context, c *client.Client) error {
	if s.Policy == TriagePolicy {
		_, err := client.Retry(ctx, c, c.Grader.GetAnswerKey, &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: s.Tasks[0]}})
		if err != nil {
			return fmt.Errorf("--policy triage needs each world's archive, which only a grader may read: %w", err)
		}
	}
	if s.playsAnywhere() {
		return nil
	}
	for _, task := range s.Tasks {
		request := s.Request(Job{Task: task, Seed: s.FirstSeed})
		// An older server ignores both fields, which came together. Its reply tells only of the shell.
		request.Shell = s.Shell || len(s.ExcludeTechniques) > 0
		episode, err := c.Reset(ctx, request)
		if err != nil {
			return err
		}
		_ = episode.Close(ctx) // it expires anyway
		if request.Shell && !episode.Start.Shell {
			return errors.New("--shell and --exclude-techniques need a newer postmortem on the server; upgrade it, or leave them out")
		}
	}
	return nil
}

// playsAnywhere reports whether every task that SelectTasks lets through, on every server, takes these settings.
func (s *Settings) playsAnywhere() bool {
	usualRules := s.Rules == "" || s.Rules == "strict"
	return usualRules && !s.hasCurriculum() && !s.Shell && len(s.Overrides) == 0
}

func pin(task *pb.Task) string { return fmt.Sprintf("%s@%d", task.Name, task.Version) }

func taskName(pinned string) string {
	name, _, _ := strings.Cut(pinned, "@")
	return name
}
