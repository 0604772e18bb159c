package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var loginSummary = &Rule{
	Name: "login_summary", Agent: "log", Stage: finding.Access,
	Looks: "A list of who logged in and from where, for the host's owner to check",
	Find: func(h *facts.Host) []*Trace {
		type source struct {
			first *facts.Login
			count int
			users []string
		}
		var sources []*source
		byAddress := map[string]*source{}
		total := 0
		for _, login := range h.System.Logins {
			if login.Source == "" {
				continue
			}
			if byAddress[login.Source] == nil {
				byAddress[login.Source] = &source{first: login}
				sources = append(sources, byAddress[login.Source])
			}
			from := byAddress[login.Source]
			if from.count, total = from.count+1, total+1; len(from.users) < 1000 && !slices.Contains(from.users, login.User) {
				from.users = append(from.users, login.User)
			}
		}
		if total == 0 {
			return nil
		}
		t := background(summaryOfLogins, sources[0].first.Start, "%s from %s", facts.Count(total, "remote login"), facts.Count(len(sources), "source")).About(total, len(sources))
		t.Counts = true
		slices.SortStableFunc(sources, func(a, b *source) int { return b.count - a.count })
		for _, from := range sources[:min(len(sources), maxMarks)] {
			t.say("%s came from %s, as %s.", facts.Count(from.count, "login"), from.first.Source, facts.Some(from.users, 3)).cite(from.first.Marks[0])
		}
		return []*Trace{t.say("Check that you recognise each source.")}
	},
}
