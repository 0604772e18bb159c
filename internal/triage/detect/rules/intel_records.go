package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// listedInRecords reports what each listed value did. A role that says little is left out if the value has a trace already.
func listedInRecords(h *facts.Host, reported map[string]bool) (traces []*Trace) {
	sweep, _ := facts.WatcherOf[*facts.IntelSweep](h)
	known := indexActs(h)
	for _, s := range sweep.All() {
		standsAlone := s.Role == facts.ReachedByCommand || s.Role == facts.Posted
		if reported[s.Value] && !standsAlone {
			continue
		}
		reported[s.Value] = true
		t := listedRecordTrace(known, s).listed(s.Mention).cite(s.Marks()...)
		if s.Count > 1 {
			t.say("There are %d such records.", s.Count)
		}
		traces = append(traces, t)
	}
	if dropped := sweep.Dropped(facts.Mentioned); dropped > 0 {
		h.Assumptions = append(h.Assumptions, fmt.Sprintf("So many values from the indicator lists were seen that %d records with further values were counted but not analysed.", dropped))
	}
	if sweep.Dropped(facts.Posted) > 0 {
		h.Gaps |= artifact.Connections
	}
	return traces
}

// actsByRecord has what was worked out from a record, which tells whose doing it was.
type actsByRecord struct {
	commands   map[actKey]*facts.Command
	connectors map[actKey]*facts.Process
}

// actKey has a text, since all the rows of a memory image have one offset.
type actKey struct {
	file   *evidence.File
	offset int64
	text   string
}

func keyOfAct(mark facts.Mark, text string) actKey {
	return actKey{mark.File, mark.Offset, text}
}

func indexActs(h *facts.Host) actsByRecord {
	known := actsByRecord{map[actKey]*facts.Command{}, map[actKey]*facts.Process{}}
	for _, command := range h.System.Commands {
		known.commands[keyOfAct(command.Mark, command.Text)] = command
	}
	for _, connection := range h.System.Connections {
		known.connectors[keyOfAct(connection.Mark, connection.Destination)] = connection.Process
	}
	return known
}

func listedRecordTrace(known actsByRecord, s *facts.IntelMatch) *Trace {
	r, at := &s.Record, s.First.At
	switch s.Role {
	case facts.HashOfFile:
		return newTrace(shell.Grave, at, "Listed file, by a collector's hash: %s", r.Name).as(finding.Execution, "T1105").malware().path(r.Name)
	case facts.ReachedByCommand:
		t := newTrace(shell.Odd, at, "A command of %s reaches a listed host, %s", cmp.Or(r.User, "an unknown account"), s.Value)
		t.User, t.Terminal = r.User, r.Terminal
		if command := known.commands[keyOfAct(s.First.Mark, r.Command)]; command != nil {
			byCommand(t, command)
		}
		return t.say("It ran %s.", brief(r.Command)).ioc(finding.Command, r.Command)
	case facts.Reached:
		return reachedTrace(known, s)
	case facts.Posted:
		return newTrace(shell.Odd, at, "The web server took data from a listed address, %s", clientName(s.Value, s.Via)).as(finding.Access, "T1190").
			say("It answered %s with %d. The log does not show what that did.", brief(r.Method+" "+r.URL), r.Status).client(s.Value, s.Via)
	case facts.Served:
		return background(listedVisitor, at, "The web server answered a listed address, %s", clientName(s.Value, s.Via)).About("served").as(finding.Access, "T1595.002").
			say("It answered %s with %d.", brief(r.Method+" "+r.URL), r.Status).client(s.Value, s.Via)
	case facts.NamedByCommand:
		return background(listedMention, at, "A command names a listed value, %s", s.Value).About("in-command").say("It ran %s, which is not known to contact that value.", brief(r.Command))
	case facts.Knocked:
		return knockedTrace(s)
	}
	return background(listedMention, at, "A record names a listed value, %s", s.Value).say("The record mentions the value, but does not show that the host contacted or used it.")
}

func reachedTrace(known actsByRecord, s *facts.IntelMatch) *Trace {
	t := newTrace(shell.Odd, s.First.At, "A connection to a listed host, %s", s.Value).About(s.Record.Action)
	switch s.Record.Action {
	case artifact.Lookup:
		t.Title = "A lookup led to a listed host, " + s.Value
	case artifact.Transfer:
		t.Title = "A file crossed the network with a listed value, " + s.Value
	}
	if process := known.connectors[keyOfAct(s.First.Mark, s.Value)]; process != nil {
		t.Process, t.User = process, process.LoggedIn
		t.say("The program was %s.", cmp.Or(process.Program, "not recorded"))
	}
	return t
}

func knockedTrace(s *facts.IntelMatch) *Trace {
	t := background(listedVisitor, s.First.At, "A connection came from a listed address, %s", s.Value).About(s.Record.Action).as(finding.Access, "T1595.002")
	switch s.Record.Action {
	case artifact.LoginFailed, artifact.Probed:
		t.as(finding.Access, "T1110.001").Title = "Failed login from a listed address, " + s.Value
	case artifact.Request:
		t.client(s.Value, s.Via).Title = "A web request from a listed address had no success, " + clientName(s.Value, s.Via)
	}
	return t.say("Every host on the internet gets such attempts, and this is not by itself a compromise.")
}

// listed adds a value, and names its list.
func (t *Trace) listed(m intel.Mention) *Trace {
	if m.OnlyHost {
		return t.say("The list %s has only certain URLs on that host.", m.List).remote(m.Value)
	}
	t.say("The value is on the indicator list %s.", m.List)
	if isHash := !strings.ContainsAny(m.Value, ".:"); isHash {
		return t.ioc(finding.Hash, m.Value)
	}
	return t.remote(m.Value)
}
