package eval

import (
	"strings"

	"github.com/go-json-experiment/json"
)

// course is what an episode's steps say about how it went. A run file holds the steps, so this is not written again.
type course struct {
	malformed int
	// graded means that the server ended the episode, on a case or at the end of the budget.
	graded bool
	// outOfActions means that the budget or --max-steps ran out before a case was submitted.
	outOfActions bool
}

// stepEnd is the part of a recorded result that a course is made from.
type stepEnd struct {
	Done bool `json:"done"`
	Info struct {
		Error     string `json:"error"`
		Truncated bool   `json:"truncated"`
	} `json:"info"`
}

const malformedPrefix = "malformed action: "

func isMalformed(stepError string) bool { return strings.HasPrefix(stepError, malformedPrefix) }

// courseOf takes 0 for no limit on the steps.
func courseOf(steps []stepEnd, maxSteps int) (c course) {
	for i, step := range steps {
		if isMalformed(step.Info.Error) {
			c.malformed++
		}
		reachedLimit := i+1 == maxSteps && !step.Done
		c.graded = step.Done
		c.outOfActions = step.Info.Truncated || reachedLimit
	}
	return c
}

func (e *Episode) course() course {
	steps := make([]stepEnd, len(e.Steps))
	for i, step := range e.Steps {
		steps[i].Done = step.Result.GetDone()
		steps[i].Info.Error = step.Result.GetError()
		steps[i].Info.Truncated = step.Result.GetTruncated()
	}
	return courseOf(steps, e.maxSteps)
}

// recordedCourse reads an episode's line.
func recordedCourse(line []byte, maxSteps int) course {
	var recorded struct {
		Steps []struct {
			Result stepEnd `json:"result"`
		} `json:"steps"`
	}
	_ = json.Unmarshal(line, &recorded) // replay reports steps that cannot be read
	steps := make([]stepEnd, len(recorded.Steps))
	for i, step := range recorded.Steps {
		steps[i] = step.Result
	}
	return courseOf(steps, maxSteps)
}
