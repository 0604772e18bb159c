package rules

import (
	"maps"
	"path"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var logGap = &Rule{
	Name: "log_gap", Agent: "log", Stage: finding.Evasion, Technique: "T1685.006",
	Looks: "A silence in a log that is far longer than its other silences and that no restart explains, or days missing between a log and its last rotated copy",
	Find: func(h *facts.Host) (traces []*Trace) {
		for i, log := range h.Logs {
			steady := slices.Contains([]string{"auth.log", "secure", "syslog", "messages", "cron", "audit.log"}, path.Base(log.Family())) || log.File.Loose() && log.Parser.Name == "syslog"
			if log.File.Output {
				continue // a command may have picked out some of a log's records
			}
			if steady && i > 0 && !log.File.Tail {
				traces = append(traces, cutAtRotation(h, h.Logs[i-1], log)...)
			}
			if !steady || log.Records < 30 || len(log.Silences) < facts.KeptSilences {
				continue
			}
			usual := log.Silences[facts.KeptSilences-1].Length()
			for _, silence := range log.Silences[:3] {
				from, to := silence.Before.At, silence.After.At
				if silence.Length() < max(90*time.Minute, 4*usual) || h.System.NearRestart(from, to) {
					continue
				}
				t := newTrace(shell.Routine, from, "%s is silent for %s", log.File.Path, facts.Lasting(silence.Length())).About(log.File.Path, silence.Length()).path(log.File.Path).cite(silence.Before.Mark, silence.After.Mark).
					say("The log has no records from %s to %s, and no restart is recorded. Apart from its few longest gaps, it is never silent for %s.", facts.Stamp(from), facts.Stamp(to), facts.Lasting(usual+time.Second))
				if login := loginWithin(h, from, to); login != nil {
					t.raise(shell.Odd).say("The host was running, because another log records %s.", login).cite(login.Marks...)
					// A usual login shows that the host was up, and is no explanation of the silence.
					if login.Trust != facts.Usual {
						t.Login, t.During = login, true
					}
				} else {
					t.rate(unexplainedSilence).say("The host may have been off or suspended.")
				}
				traces = append(traces, t)
			}
		}
		return traces
	},
}

// cutAtRotation finds a live log that was emptied: it starts long after its last copy ends.
func cutAtRotation(h *facts.Host, rotated, live *facts.Log) []*Trace {
	gap := facts.Silence{Before: rotated.Last, After: live.First}
	if rotated.File.Path != live.File.Path+".1" || rotated.Err != nil || len(live.Silences) < facts.KeptSilences || len(rotated.Silences) == 0 ||
		gap.Length() < max(24*time.Hour, 4*live.Silences[0].Length(), 4*rotated.Silences[0].Length()) {
		return nil
	}
	from, to := gap.Before.At.Add(gap.Length()/4).Unix()/3600, gap.After.At.Add(-gap.Length()/4).Unix()/3600
	i := slices.IndexFunc(h.Logs, func(other *facts.Log) bool {
		return other.Parser.Topic != artifact.Files && slices.ContainsFunc(slices.Collect(maps.Keys(other.Activity)), func(hour int64) bool { return hour > from && hour < to })
	})
	if i < 0 {
		return nil // the host may have been off
	}
	return []*Trace{newTrace(shell.Odd, gap.After.At, "%s lacks its first %s", live.File.Path, facts.Lasting(gap.Length())).About(live.File.Path, gap.Length()).path(live.File.Path).cite(gap.Before.Mark, gap.After.Mark).
		say("Its last rotated copy ends at %s, and it starts at %s. %s shows that the host was running between them.", facts.Stamp(gap.Before.At), facts.Stamp(gap.After.At), h.Logs[i].File.Path)}
}

func loginWithin(h *facts.Host, from, to time.Time) *facts.Login {
	logins := h.System.Logins
	i, _ := slices.BinarySearchFunc(logins, from.Add(time.Minute), func(l *facts.Login, at time.Time) int { return l.Start.Compare(at) })
	if i < len(logins) && logins[i].Start.Before(to.Add(-time.Minute)) {
		return logins[i]
	}
	return nil
}
