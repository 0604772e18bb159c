package worldgen

import (
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Clues are the files that are worth a look and take some finding: new ones, whose paths are
// neither standard nor given by the alert. They are the administrators' as well as the intruder's,
// so that knowing them tells nothing of who is to blame, or of whether anyone is.
type Clues struct {
	// Files is in path order.
	Files []string
	// Enough is how many of them the story's main chain left, whoever carried it out.
	Enough int
}

func (c *investigation) clues() Clues {
	files := c.cluesOf(c.Chain)
	enough := len(files)
	files = append(files, c.cluesOf(c.Twins)...)
	slices.Sort(files)
	return Clues{Files: files, Enough: enough}
}

func (c *investigation) cluesOf(acts []*technique.Act) (files []string) {
	for _, act := range acts {
		// A break-in and its twin leave different numbers of files.
		if act.Stage == stage.Access {
			continue
		}
		for _, trace := range act.Traces {
			name := trace.Values[0]
			planted := trace.Kind == technique.File && !trace.Optional && c.Host.File(name) != nil
			if planted && act.MadeUp(name) && name != c.Alert.Subject && !slices.Contains(files, name) {
				files = append(files, name)
			}
		}
	}
	return files
}
