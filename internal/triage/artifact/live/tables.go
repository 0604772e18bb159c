package live

import (
	"sync"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// rowReader reads the lines under one header. False stops the parse.
type rowReader func(artifact.Line) bool

// parseTables reads ps, ss, netstat and lsof. A responder may save them one after another in one file, so any header starts a table.
func parseTables(in *artifact.Input) error {
	clock := sync.OnceValue(func() startClock { return newStartClock(in) })
	read := rowReader(in.PassOver)
	return in.Lines(func(line artifact.Line) bool {
		for _, table := range [...]rowReader{psTable(in, line.Text, clock), ssTable(in, line.Text), netstatTable(in, line.Text), lsofTable(in, line.Text)} {
			if table != nil {
				read = table
				return true
			}
		}
		if link := linkRecord(line, 0); link != nil {
			return in.Emit(link)
		}
		return read(line)
	})
}
