package detect

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// valueTimes dates the values of a finding that gathers several commands, and has the time of the first.
type valueTimes struct {
	// cited has the commands at each record that a trace cites.
	cited map[recordPlace][]*facts.Command
	words wording
}

func newValueTimes(o *Outcome, all []*judged) valueTimes {
	cited := map[recordPlace][]*facts.Command{}
	for _, j := range all {
		for _, mark := range j.Marks {
			cited[recordPlace{mark.File, mark.Offset}] = nil
		}
	}
	for _, examined := range o.Examined {
		for _, command := range examined.System.Commands {
			place := recordPlace{command.File, command.Offset}
			if commands, isCited := cited[place]; isCited {
				cited[place] = append(commands, command)
			}
		}
	}
	return valueTimes{cited, o.words}
}

// of gives the time of the first of a trace's commands that has a value, or else the trace's own.
func (v valueTimes) of(j *judged, ioc finding.IOC) (first time.Time) {
	own := iocsOfType(j, finding.Command)
	for _, mark := range j.Marks {
		for _, command := range v.cited[recordPlace{mark.File, mark.Offset}] {
			isSource := ioc.Type != finding.Account && slices.Contains(own, command.Text)
			if isSource && isEarlier(command.At, first) && finding.Mentions(v.words.text(command.Text), ioc.Value) {
				first = command.At
			}
		}
	}
	if first.IsZero() {
		return j.At
	}
	return first
}
