package facts

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// write is a record of a process changing a path, or starting with it as its output.
type write struct {
	at      time.Time
	process *Process
	record  Mark
}

// WriterOf returns the process that last changed a file and the record of that, if one falls at the file's own time.
func (h *Host) WriterOf(file *evidence.File) (*Process, Mark) {
	const slack = 3 * time.Second
	changed := h.Changed(file)
	writes := h.System.writesTo(file.Path)
	after, _ := slices.BinarySearchFunc(writes, changed.Add(time.Second), func(w write, at time.Time) int { return w.at.Compare(at) })
	if after == 0 || changed.Sub(writes[after-1].at).Abs() > slack {
		return nil, Mark{}
	}
	return writes[after-1].process, writes[after-1].record
}

func (s *System) writesTo(name string) []write {
	if s.writes != nil {
		return s.writes[name]
	}
	s.writes = map[string][]write{}
	for _, change := range s.FileChanges {
		if change.Method != artifact.Deleted {
			s.writes[change.Path] = append(s.writes[change.Path], write{change.At, change.Process, change.Mark})
		}
	}
	for _, process := range s.Processes {
		if process.Command == nil || process.Running {
			continue
		}
		for _, output := range process.Command.Changes {
			s.writes[output] = append(s.writes[output], write{process.At, process, process.Command.Mark})
		}
	}
	for _, writes := range s.writes {
		slices.SortStableFunc(writes, func(a, b write) int { return a.at.Compare(b.at) })
	}
	return s.writes[name]
}
