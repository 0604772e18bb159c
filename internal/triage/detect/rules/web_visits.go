package rules

import (
	"path"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var webVisits = &Rule{
	Name: "web_visits", Agent: "log", Stage: finding.Access, Technique: "T1505.003",
	Looks: "Each later use of a page that an intruder wrote",
	Follow: func(h *facts.Host, known *Intrusion) (traces []*Trace) {
		for _, file := range known.Files {
			script := scriptOf(h, file)
			if script == nil {
				continue
			}
			for _, visit := range script.Visits {
				covered := slices.ContainsFunc(h.System.OpenAt(visit.Last.At), func(login *facts.Login) bool { return login.Source == visit.Client })
				if covered || visit.First.At.Before(h.Changed(file)) || !visit.Commands || !h.OwnedByWebServer(file) {
					continue
				}
				stay := &facts.Login{
					User: h.Owner(file), Source: visit.Client, Method: facts.ViaWeb, Start: visit.First.At, End: visit.Last.At.Add(time.Minute), Marks: visit.Marks(),
					Standing: facts.Intruder, Why: "they went to the intruder's page",
				}
				h.System.AddStay(stay)
				t := loginTrace(stay, shell.Odd, "%s used %s", clientName(visit.Client, visit.Via), file.Path)
				traces = append(traces, t.say("It made %s.", facts.Count(visit.Count, "request")).client(visit.Client, visit.Via))
			}
		}
		return traces
	},
}

// scriptOf finds the requests for a page that few have asked for.
func scriptOf(h *facts.Host, file *evidence.File) *facts.Script {
	if !facts.IsScript(file.Path) {
		return nil
	}
	for i := range len(file.Path) {
		if script := h.Web.Scripts.Get(file.Path[i:]); script != nil && file.Path[i] == '/' {
			if len(script.Clients) == facts.FewClients || hasShallowerMatch(h, file.Path[:i], script.Path) {
				return nil
			}
			return script
		}
	}
	return nil
}

// hasShallowerMatch reports whether a folder above the supposed document root holds such a page too.
func hasShallowerMatch(h *facts.Host, root, page string) bool {
	for len(root) > 1 {
		if root = path.Dir(root); h.Lstat(path.Join(root, page)) != nil {
			return true
		}
	}
	return false
}
