package story

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Alert is what opened the case.
type Alert struct {
	// Act is the chain's or a twin, and File one that it changed during its session.
	Act  *technique.Act
	File string
	// Subject is what was flagged: that file, or a path, address or name that is written in it.
	Subject string
}

func (t *storyBuilder) chooseAlert() Alert {
	if len(t.Twins) > 1 && t.dice.OneIn(t.FalseAlarmOneIn) {
		return t.alertAmong(t.Twins)
	}
	return t.alertAmong(t.Chain)
}

// alertAmong never picks the way in, which would give the case away, and picks the covering of
// tracks only if there is nothing else.
func (t *storyBuilder) alertAmong(acts []*technique.Act) Alert {
	var direct, indirect []Alert
	for _, act := range acts[1:] {
		if act.Stage == stage.Evasion && direct != nil {
			break
		}
		for _, trace := range act.Traces {
			switch value, holder := trace.Values[0], t.Holder(act, trace.Values[0]); {
			case trace.Optional:
			case trace.Kind == technique.Remote || trace.Later:
				if holder != nil && !holder.Later && t.usedOnce(value) {
					indirect = append(indirect, Alert{act, holder.Values[0], value})
				}
			case trace.Kind == technique.File && t.Host.File(value) != nil:
				direct = append(direct, Alert{act, value, value})
			}
		}
	}
	if indirect != nil && t.dice.OneIn(3) {
		return draw.Pick(t.dice, indirect)
	}
	return draw.Pick(t.dice, direct)
}

func (t *storyBuilder) usedOnce(value string) bool {
	users := slices.DeleteFunc(slices.Concat(t.Chain, t.Twins), func(act *technique.Act) bool {
		return !slices.ContainsFunc(act.Traces, func(trace *technique.Trace) bool { return trace.Values[0] == value })
	})
	return len(users) == 1
}

// Holder gives the first of an act's surviving files into which it wrote some text, or nil.
func (s *Story) Holder(act *technique.Act, text string) *technique.Trace {
	for _, trace := range act.Traces {
		if trace.Kind == technique.File && strings.Contains(trace.Wrote, text) && s.Host.File(trace.Values[0]) != nil {
			return trace
		}
	}
	return nil
}
