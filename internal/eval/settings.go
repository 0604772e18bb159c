package eval

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

const maxEpisodes = 10_000_000

// Settings is all that decides a run's results, and so what a run file's first line holds.
// A flags tag names the flags that set the field.
type Settings struct {
	Policy string `json:"policy" flags:"policy"`
	// These are for models. The base URL and the headers are not kept, since they may hold secrets.
	Model        string   `json:"model,omitzero" flags:"model"`
	Mode         string   `json:"mode,omitzero" flags:"mode"`
	MaxTokens    int64    `json:"max_tokens,omitzero" flags:"max-tokens"`
	Temperature  *float64 `json:"temperature,omitzero" flags:"temperature"`
	Effort       string   `json:"effort,omitzero" flags:"effort"`
	ToolChoice   string   `json:"tool_choice,omitzero" flags:"tool-choice"`
	OpenAIAPI    string   `json:"openai_api,omitzero" flags:"openai-api"`
	OtherBaseURL bool     `json:"other_base_url,omitzero"`

	// Tasks are pinned, as NAME@VERSION.
	Tasks     []string `json:"tasks" flags:"task"`
	FirstSeed int64    `json:"first_seed" flags:"seed seeds"`
	LastSeed  int64    `json:"last_seed" flags:"seed seeds"`
	Split     string   `json:"split" flags:"split"`
	// Techniques is the curriculum, if any.
	Techniques []string `json:"techniques,omitempty" flags:"techniques"`
	// ExcludeTechniques are in none of the worlds.
	ExcludeTechniques []string `json:"exclude_techniques,omitempty" flags:"exclude-techniques"`
	// Overrides are the settings of a breach task's worlds, by their names in lower case.
	Overrides map[string]int32 `json:"settings,omitempty" flags:"set"`
	// Shell offers the Shell action on the tasks that do not always have it.
	Shell bool `json:"shell,omitzero" flags:"shell"`
	// Rules and Feedback are empty for each task's own.
	Rules    string `json:"rules,omitzero" flags:"rules"`
	Feedback string `json:"feedback,omitzero" flags:"feedback"`
	Repeats  int    `json:"repeats" flags:"repeats"`
	// MaxSteps is 0 for no cap but the budget.
	MaxSteps   int    `json:"max_steps,omitzero" flags:"max-steps"`
	WorldKeyID string `json:"world_key_id,omitzero"`
	// Run is the id of the scored run that this is a copy of. Its seeds number a suite's secret worlds.
	Run string `json:"run,omitzero"`
}

// Differences names the settings in which two runs differ, as a run file spells them.
func (s *Settings) Differences(other *Settings) (names []string) {
	for field, value := range reflect.ValueOf(*s).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(*other).FieldByIndex(field.Index).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// Job is one episode of a run.
type Job struct {
	Task   string `json:"task"`
	Seed   int64  `json:"seed"`
	Repeat int    `json:"repeat"`
}

func (j Job) String() string { return fmt.Sprintf("%s, seed %d, repeat %d", j.Task, j.Seed, j.Repeat) }

func (j Job) compare(other Job) int {
	return cmp.Or(cmp.Compare(j.Task, other.Task), cmp.Compare(j.Seed, other.Seed), cmp.Compare(j.Repeat, other.Repeat))
}

// Validate says why the run cannot be played, and spells its rules, feedback, techniques and overrides the usual way.
func (s *Settings) Validate() error {
	rules, rulesErr := dialect.Parse[pb.Rules]("rules", s.Rules)
	feedback, feedbackErr := dialect.Parse[pb.Feedback]("feedback", s.Feedback)
	s.Rules, s.Feedback = dialect.Name(rules), dialect.Name(feedback)
	s.Techniques, s.ExcludeTechniques = normalised(s.Techniques), normalised(s.ExcludeTechniques)
	if len(s.Overrides) == 0 {
		s.Overrides = nil
	}
	switch {
	case s.FirstSeed < 0 || s.LastSeed < s.FirstSeed:
		return errors.New("the seed is negative; a seed is an integer from 0 to 2^63 - 1")
	case s.Repeats < 1:
		return errors.New("--repeats must be at least 1")
	case s.MaxSteps < 0 || s.MaxTokens < 0:
		return errors.New("--max-steps and --max-tokens must not be negative")
	case s.LastSeed-s.FirstSeed >= maxEpisodes || s.Repeats > maxEpisodes || s.Size() > maxEpisodes:
		return fmt.Errorf("the run is over the limit of %d episodes; lower --seeds or --repeats, or play fewer tasks", maxEpisodes)
	}
	return cmp.Or(rulesErr, feedbackErr)
}

func normalised(techniques []string) (names []string) {
	for _, technique := range techniques {
		names = append(names, strings.ToLower(strings.TrimSpace(technique)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *Settings) hasCurriculum() bool { return len(s.Techniques) > 0 || len(s.ExcludeTechniques) > 0 }

// Size counts the run's episodes.
func (s *Settings) Size() int { return len(s.Tasks) * int(s.LastSeed-s.FirstSeed+1) * s.Repeats }

// jobs lists the run's episodes, task by task.
func (s *Settings) jobs() iter.Seq[Job] {
	return func(yield func(Job) bool) {
		perTask := s.Size() / max(len(s.Tasks), 1)
		for _, task := range s.Tasks {
			for i := range perTask {
				if !yield(Job{task, s.FirstSeed + int64(i/s.Repeats), i % s.Repeats}) {
					return
				}
			}
		}
	}
}

func (s *Settings) includes(job Job) bool {
	return slices.Contains(s.Tasks, job.Task) && job.Seed >= s.FirstSeed && job.Seed <= s.LastSeed && job.Repeat >= 0 && job.Repeat < s.Repeats
}

// Request gives the reset that starts a job.
func (s *Settings) Request(job Job) *pb.ResetRequest {
	// Validate has checked both.
	rules, _ := dialect.Parse[pb.Rules]("rules", s.Rules)
	feedback, _ := dialect.Parse[pb.Feedback]("feedback", s.Feedback)
	return &pb.ResetRequest{
		Task: job.Task, Seed: &job.Seed, Split: s.Split, Techniques: s.Techniques, ExcludeTechniques: s.ExcludeTechniques,
		Settings: s.Overrides, Rules: rules, Feedback: feedback, Shell: s.Shell,
	}
}

func (s *Settings) world(job Job) *pb.WorldRef {
	return &pb.WorldRef{
		Task: job.Task, Seed: &job.Seed, Split: s.Split, Techniques: s.Techniques, ExcludeTechniques: s.ExcludeTechniques,
		Settings: s.Overrides,
	}
}
