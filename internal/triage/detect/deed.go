package detect

import (
	"cmp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// deed names what a trace's actor did, where the sentences before may be about other things, such as its later use.
// It is empty if the trace has no better name than "it".
func (j *judged) deed() string {
	switch {
	case j.Deed != "":
		return j.Deed
	case j.File != nil && j.At.Equal(j.host.Changed(j.File)):
		return j.File.Path + " was last changed"
	case j.Command != nil:
		return "the command was run"
	}
	return ""
}

// happened starts a sentence that goes on to say when.
func (j *judged) happened() string { return finding.Capitalised(cmp.Or(j.deed(), "it happened")) }

// wasDone starts a sentence that goes on to say by whom.
func (j *judged) wasDone() string { return finding.Capitalised(cmp.Or(j.deed(), "it was done")) }

// tellProcess says what ties a trace to its actor, where that is more than its time, and cites it.
func (j *judged) tellProcess() {
	asPart := "it was " + j.link
	if j.deed() != "" {
		asPart = j.deed() + " as " + j.link
	}
	if j.ActorByAccount {
		j.Detail += " Nobody was logged in to the service's account, so " + asPart + ", which is treated as an intruder's."
		return
	}
	j.Detail += " Process records show that " + asPart + ", which is treated as an intruder's."
	if j.ActorMark.File != nil && !slices.Contains(j.Marks, j.ActorMark) {
		j.Marks = append(j.Marks, j.ActorMark)
	}
}
