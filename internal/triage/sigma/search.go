package sigma

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Search runs a set on one host.
type Search struct {
	topics [artifact.Network + 1]*topicSearch
	// state matches what is no record of a log: files on disk and running processes.
	state        *scanner
	stateMatched []*Rule
	stateMatches map[*Rule]int
}

type topicSearch struct {
	*scanner
	groups groups
	// audited has the file in which each audit event first matched a rule, since the journal may have it too.
	audited map[auditedMatch]*evidence.File
}

type auditedMatch struct {
	rule           *Rule
	serial, second int64
}

const maxAudited = 200_000

func (t *topicSearch) isCopy(rule *Rule, r *artifact.Record) bool {
	event := auditd.EventOf(r)
	if event == nil || event.Serial == 0 {
		return false
	}
	key := auditedMatch{rule, event.Serial, event.Time.Unix()}
	first := t.audited[key]
	if first == nil && len(t.audited) < maxAudited {
		t.audited[key] = r.File
	}
	return first != nil && first != r.File
}

// NewSearch starts the search of a host.
func (s *Set) NewSearch() *Search {
	search := &Search{stateMatches: map[*Rule]int{}}
	for topic := range search.topics {
		t := &topicSearch{groups: groups{byRule: map[*Rule]*ruleGroups{}}, audited: map[auditedMatch]*evidence.File{}}
		t.scanner = newScanner(s, t.keepMatches)
		search.topics[topic] = t
	}
	search.state = newScanner(s, func(e *event, of services, _ *auditd.Line) {
		search.stateMatched = slices.Clone(e.match(of))
	})
	return search
}

// See matches a record. Records of different topics may come side by side. Listings of files and
// processes are passed over, since MatchFile and MatchProcess get them once they are merged.
func (s *Search) See(topic artifact.Topic, r *artifact.Record) {
	if int(topic) < len(s.topics) {
		s.topics[topic].scan(topic, r)
	}
}

// Groups returns the matches of the records. Forgot is set if some lost their origin, to bound memory.
func (s *Search) Groups() (list []*Group, forgot bool) {
	for _, t := range s.topics {
		more, lost := t.groups.all()
		list, forgot = append(list, more...), forgot || lost
	}
	return list, forgot
}

// MatchProcess returns the rules for the start of a process that a running one matches.
func (s *Search) MatchProcess(pid int, as, command string, process artifact.Process) []*Rule {
	return s.matchState(processes, subject{&artifact.Record{PID: pid, As: as}, process, command})
}

// MatchFile returns the rules for the writing of a file that one on disk matches.
func (s *Search) MatchFile(path string) []*Rule {
	return s.matchState(writtenFiles, subject{Record: &artifact.Record{Name: path}})
}

func (s *Search) matchState(k *kind, of subject) []*Rule {
	s.state.subject, s.stateMatched = of, nil
	s.state.try(k, anyService)
	for _, rule := range s.stateMatched {
		s.stateMatches[rule]++
	}
	return s.stateMatched
}

func (t *topicSearch) keepMatches(e *event, of services, line *auditd.Line) {
	for _, rule := range e.match(of) {
		r := t.subject.Record
		if t.isCopy(rule, r) {
			continue
		}
		m := Match{File: t.file, Offset: r.Offset, Length: r.Length, Parser: r.Parser, Rendered: r.Rendered, Time: r.Time, Record: r.Offset}
		if line != nil && line.Apart != nil {
			m.Offset, m.Length, m.Rendered = line.Apart.Offset, line.Apart.Length, line.Apart.Rendered
		}
		t.groups.add(Group{Rule: rule, Origin: originOf(r, e.kind), First: m, Last: m, Count: max(r.Count, 1), Text: t.subject.text(line)})
	}
}

func originOf(r *artifact.Record, k *kind) (o Origin) {
	if r.Process != nil {
		o.Session = r.Process.Session
	}
	if namesActor(r) {
		o.User, o.As, o.Terminal = r.User, r.As, r.Terminal
	} else {
		o.Client = r.Source
	}
	if r.Action != artifact.Lookup { // which goes to a resolver
		o.Destination = r.Destination
	}
	switch {
	case k == webErrors:
		o.Inbound, o.Refused = r.Source != "", r.Source != ""
	case k == webRequests, r.Action == artifact.Request && isPublic(r.Source):
		const firstRedirect = 300
		o.Inbound, o.Refused, o.Destination = true, r.Status >= firstRedirect, ""
	}
	return o
}

// namesActor is false where the record's account was acted upon, or only claimed.
func namesActor(r *artifact.Record) bool {
	switch r.Action {
	case artifact.Sudo, artifact.SudoDenied, artifact.Su, artifact.Typed, artifact.JobsEdited,
		artifact.Executed, artifact.Connected, artifact.FileChanged, artifact.FileRead:
		return true
	}
	return r.Action == "" && auditd.EventOf(r) != nil
}

func isPublic(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.IsGlobalUnicast() && !address.IsPrivate()
}

func (s *subject) text(line *auditd.Line) string {
	switch {
	case s.Action == artifact.Request:
		return s.URL
	case s.Action == artifact.FileChanged || s.Action == artifact.FileRead:
		return s.Name
	case line != nil && s.Action != artifact.Executed:
		return auditText(*line, true)
	}
	return cmp.Or(s.commandLine, s.Message)
}
