package env

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// Limits on one action.
const (
	maxFieldBytes = 4096
	maxPivots     = 256
	maxRemedies   = 256
)

// Kind names an action.
type Kind uint8

// The actions, and what anything else becomes.
const (
	Malformed Kind = iota
	Search
	Inspect
	Read
	Tag
	SubmitCase
	Shell
)

func (k Kind) String() string {
	if k > Shell {
		k = Malformed
	}
	return [...]string{"Malformed", "Search", "Inspect", "Read", "Tag", "SubmitCase", "Shell"}[k]
}

// Action is one move. Each kind uses only its own fields.
type Action struct {
	Kind     Kind
	Verdict  worldgen.Verdict  // SubmitCase
	Pivots   []grader.Pivot    // SubmitCase
	Remedies []worldgen.Remedy // SubmitCase
	Query    string            // Search
	Path     string            // Search, Inspect, Read
	Offset   int64             // Search, Read
	Label    string            // Tag
	Value    string            // Tag
	Command  string            // Shell
	Problem  string            // Malformed: what was wrong
}

// Equal reports whether the two are the same move.
func (a Action) Equal(b Action) bool {
	return a.Kind == b.Kind && a.Verdict == b.Verdict && a.Query == b.Query && a.Path == b.Path && a.Offset == b.Offset &&
		a.Label == b.Label && a.Value == b.Value && a.Command == b.Command && a.Problem == b.Problem &&
		slices.Equal(a.Pivots, b.Pivots) && slices.Equal(a.Remedies, b.Remedies)
}

// Bytes counts the text that the action holds.
func (a Action) Bytes() int {
	total := len(a.Query) + len(a.Path) + len(a.Label) + len(a.Value) + len(a.Command) + len(a.Problem)
	for _, p := range a.Pivots {
		total += int(unsafe.Sizeof(p)) + len(p.Artifact) + len(p.IOC) + len(p.Reason)
	}
	for _, r := range a.Remedies {
		total += int(unsafe.Sizeof(r)) + len(r.Host) + len(r.Target)
	}
	return total
}

// Checked gives the action as it will be played, which is Malformed if it lacks a field or
// breaks a limit. What it gives is small enough to store, and checking it again changes nothing.
func (a Action) Checked() Action {
	if a.Kind == Malformed {
		return a
	}
	problem := a.oversize()
	if problem == "" {
		a.Label, a.Value = strings.TrimSpace(a.Label), strings.TrimSpace(a.Value)
		a.Offset = max(a.Offset, 0)
		problem = a.missing()
	}
	if problem != "" {
		return Action{Problem: problem}
	}
	return a
}

func (a Action) oversize() string {
	tooLong := func(field, value string) string {
		return fmt.Sprintf("%s is %d bytes, over the limit of 4 KiB (%d bytes) per field", field, len(value), maxFieldBytes)
	}
	for _, field := range [...][2]string{{"query", a.Query}, {"path", a.Path}, {"label", a.Label}, {"value", a.Value}, {"command", a.Command}} {
		if len(field[1]) > maxFieldBytes {
			return tooLong(field[0], field[1])
		}
	}
	if len(a.Pivots) > maxPivots {
		return fmt.Sprintf("the case has %d pivots, over the limit of %d", len(a.Pivots), maxPivots)
	}
	for i, p := range a.Pivots {
		for _, field := range [...][2]string{{"artifact", p.Artifact}, {"ioc", p.IOC}, {"reason", p.Reason}} {
			if len(field[1]) > maxFieldBytes {
				return tooLong(fmt.Sprintf("pivots[%d].%s", i, field[0]), field[1])
			}
		}
	}
	if len(a.Remedies) > maxRemedies {
		return fmt.Sprintf("the case has %d remedies, over the limit of %d", len(a.Remedies), maxRemedies)
	}
	for i, r := range a.Remedies {
		for _, field := range [...][2]string{{"host", r.Host}, {"target", r.Target}} {
			if len(field[1]) > maxFieldBytes {
				return tooLong(fmt.Sprintf("remedies[%d].%s", i, field[0]), field[1])
			}
		}
	}
	return ""
}

func (a Action) missing() string {
	switch {
	case a.Kind == Search && strings.TrimSpace(a.Query) == "":
		return "Search needs a query"
	case (a.Kind == Inspect || a.Kind == Read) && strings.TrimSpace(a.Path) == "":
		return a.Kind.String() + " needs a path"
	case a.Kind == Shell && strings.TrimSpace(a.Command) == "":
		return "Shell needs a command"
	case a.Kind == Tag && (a.Label == "" || a.Value == ""):
		return "Tag needs a label and a value"
	}
	for i, p := range a.Pivots {
		if !p.Type.Valid() {
			return fmt.Sprintf("pivots[%d] needs a valid type", i)
		}
	}
	for i, r := range a.Remedies {
		if !r.Do.Valid() || strings.TrimSpace(r.Target) == "" {
			return fmt.Sprintf("remedies[%d] needs a target, and one of remove, restore, lock, rotate and patch to do", i)
		}
	}
	return ""
}
