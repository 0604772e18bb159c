package eval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/llm"
)

const (
	runFormat = "postmortem-run"
	// runFormatVersion is the newest. Version 2 added the shell, excluded techniques, the balanced rules and settings.
	runFormatVersion = 2
)

type header struct {
	Format        string `json:"format"`
	FormatVersion int    `json:"format_version"`
	Settings
}

// headerOf gives the oldest version that can hold the run, so that older programs read as many runs as they can.
func headerOf(s *Settings) header {
	hasNewWorlds := len(s.ExcludeTechniques) > 0 || len(s.Overrides) > 0
	if hasNewWorlds || s.Shell || s.Rules == "balanced" {
		return header{runFormat, 2, *s}
	}
	return header{runFormat, 1, *s}
}

// Run is a run file's contents, without the trajectories.
type Run struct {
	Path string
	Settings
	Outcomes []Outcome
}

// ReadRun checks and reads a run file. A last line that a killed run left unfinished is passed over.
func ReadRun(path string) (*Run, error) {
	run := &Run{Path: path}
	return run, run.scan(func(outcome Outcome, _ []byte) error {
		run.Outcomes = append(run.Outcomes, outcome)
		return nil
	})
}

// scan fills in the settings, and then hands over each episode with its line.
func (run *Run) scan(each func(Outcome, []byte) error) error {
	var seen map[Job]bool
	err := eachLine(run.Path, func(number int, line []byte, ended bool) (err error) {
		if seen == nil {
			seen = map[Job]bool{}
			run.Settings, err = readHeader(line)
			return err
		}
		var outcome Outcome
		switch err := json.Unmarshal(line, &outcome); {
		case err != nil && !ended:
			return nil
		case err != nil:
			return fmt.Errorf("line %d is not an episode: %s", number, jsonFault(err))
		case outcome.Task == "":
			return fmt.Errorf("line %d is not an episode; a file holds one run, so do not join run files", number)
		case !run.includes(outcome.Job) || seen[outcome.Job]:
			return fmt.Errorf("line %d repeats an episode, or has one that the run does not (%s)", number, outcome.Job)
		case (outcome.Score == nil) == (outcome.Error == ""):
			return fmt.Errorf("line %d must have either a score or an error", number)
		}
		seen[outcome.Job] = true
		outcome.course = recordedCourse(line, run.MaxSteps)
		return each(outcome, line)
	})
	if err == nil && seen == nil {
		err = errors.New("it is empty")
	}
	if _, aboutTheFile := errors.AsType[*os.PathError](err); err == nil || aboutTheFile {
		return err
	}
	return fmt.Errorf("%s: %w", run.Path, err)
}

func readHeader(line []byte) (Settings, error) {
	var h header
	err := json.Unmarshal(line, &h)
	switch {
	case h.Format != runFormat:
		return Settings{}, errors.New("it is not a run file; `postmortem eval --out FILE` writes one")
	case h.FormatVersion > runFormatVersion:
		return Settings{}, fmt.Errorf("format_version %d needs a newer postmortem; this one reads up to %d", h.FormatVersion, runFormatVersion)
	}
	// A file that does not name the API was written when there was only this one.
	if h.Policy == "openai" && h.Mode != "" {
		h.OpenAIAPI = cmp.Or(h.OpenAIAPI, llm.ChatAPI)
	}
	if err != nil {
		return h.Settings, fmt.Errorf("the settings on line 1 cannot be read: %s", jsonFault(err))
	}
	err = h.Validate()
	return h.Settings, err
}

// jsonFault says what is wrong with a line, without naming Go's types.
func jsonFault(err error) string {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return cmp.Or(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "the line") + " holds the wrong kind of value"
	}
	return "it is not valid JSON"
}
