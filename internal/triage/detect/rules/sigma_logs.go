package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
	"github.com/postmortem/postmortem/internal/triage/sigma"
)

// sigmaSitting is what the matches of one finding share.
type sigmaSitting struct {
	rule *sigma.Rule
	sigma.Origin
	actor facts.Actor
	login *facts.Login
	day   int64
	// text keeps apart the commands whose time is unknown.
	text string
}

const sigmaForgot = "To stay within a memory limit, the most repeated matches of some Sigma rules were counted together, and not for each login or client."

// sigmaInLogs makes one trace of a rule's matches in each login, and outside logins of each origin's in a day.
// It takes the logins that are wanted, and makes no trace twice.
func sigmaInLogs(h *facts.Host, search *sigma.Search, wanted func(*facts.Login) bool) []*Trace {
	groups, forgot := search.Groups()
	if forgot && !slices.Contains(h.Assumptions, sigmaForgot) {
		h.Assumptions = append(h.Assumptions, sigmaForgot)
	}
	doers := doersOf(h, groups)
	joined := map[sigmaSitting]*sigma.Group{}
	var inOrder []*sigma.Group
	for _, group := range groups {
		key := sittingOf(h, group, doers[recordOf(group)])
		switch {
		case !wanted(key.login):
		case joined[key] != nil:
			joined[key].Absorb(group)
		default:
			joined[key] = new(*group)
			if !group.Reported {
				group.Reported = true
				inOrder = append(inOrder, joined[key])
			}
		}
	}
	return collect(inOrder, func(group *sigma.Group) *Trace { return groupTrace(group, doers[recordOf(group)]) })
}

func sittingOf(h *facts.Host, group *sigma.Group, by doer) sigmaSitting {
	if group.Refused {
		return sigmaSitting{rule: group.Rule, Origin: sigma.Origin{Refused: true}}
	}
	at := group.First.Time
	if by.command != nil {
		at = by.command.When()
	}
	key := sigmaSitting{rule: group.Rule, Origin: group.Origin}
	if by.process != nil {
		key.actor = h.ActorOf(by.process)
	}
	if key.actor != (facts.Actor{}) {
		key.login = h.SessionOfProcess(by.process, at)
	} else {
		key.login = latestLogin(h, cmp.Or(group.User, group.As), at)
	}
	switch {
	case at.IsZero():
		key.text = group.Text
	case key.login == nil:
		key.day = at.Unix() / 86400
		if group.Terminal == "" {
			key.Session = 0 // each run of a job has its own
		}
	}
	return key
}

// latestLogin changes whenever the account logs in again, so that no earlier login hides a later one's matches.
func latestLogin(h *facts.Host, user string, at time.Time) (latest *facts.Login) {
	for _, login := range h.System.OpenAt(at) {
		couldAct := user == "" || login.ActsAs(user, at)
		if couldAct && (latest == nil || login.Start.After(latest.Start)) {
			latest = login
		}
	}
	return latest
}

type recordPlace struct {
	file   *evidence.File
	offset int64
	// row tells apart those of a memory image, which have no place.
	row string
}

func placeOfMark(mark facts.Mark) recordPlace {
	if mark.Length == 0 && mark.Rendering != nil {
		return recordPlace{mark.File, mark.Offset, mark.Text}
	}
	return recordPlace{file: mark.File, offset: mark.Offset}
}

func recordOf(group *sigma.Group) recordPlace {
	mark := markOf(group.First)
	mark.Offset = group.First.Record
	return placeOfMark(mark)
}

// doer is what else is known of a record that matched. Either part may be nil.
type doer struct {
	command *facts.Command
	process *facts.Process
}

func doersOf(h *facts.Host, groups []*sigma.Group) map[recordPlace]doer {
	doers := map[recordPlace]doer{}
	for _, group := range groups {
		doers[recordOf(group)] = doer{}
	}
	note := func(mark facts.Mark, found doer) {
		place := placeOfMark(mark)
		if _, wanted := doers[place]; wanted {
			doers[place] = found
		}
	}
	for _, command := range h.System.Commands {
		note(command.Mark, doer{command, command.Process})
	}
	for _, connection := range h.System.Connections {
		note(connection.Mark, doer{process: connection.Process})
	}
	for _, change := range h.System.FileChanges {
		note(change.Mark, doer{process: change.Process})
	}
	return doers
}

func groupTrace(group *sigma.Group, by doer) *Trace {
	t := sigmaTrace(group.Rule, group.Origin, group.First.Time).cite(markOf(group.First), markOf(group.Last))
	if group.Count == 1 {
		t.say("One record matched: %s.", brief(group.Text))
	} else {
		t.About(group.Count).Title += " (" + facts.Count(group.Count, "record") + ")"
		t.say("%s matched, the first with %s.", facts.Count(group.Count, "record"), brief(group.Text))
	}
	if group.Refused {
		return t.say("The server did not answer with success.")
	}
	if group.Client != "" {
		t.say("It came from %s.", group.Client)
	}
	t.User, t.Terminal, t.Process = group.User, group.Terminal, by.process
	if by.command != nil {
		t.Command, t.Near, t.Touches = by.command, by.command.Near, by.command.Paths
		t.ioc(finding.Command, by.command.Text)
	}
	for _, address := range []string{group.Client, group.Destination} {
		if intel.Outside(address) {
			t.remote(address)
		}
	}
	return sayFalsePositives(t, group.Rule)
}

func markOf(m sigma.Match) facts.Mark {
	mark := facts.Mark{File: m.File, Offset: m.Offset, Length: m.Length}
	if m.Rendered != "" {
		mark.Rendering = &facts.Rendering{By: m.Parser, Text: m.Rendered}
	}
	return mark
}
