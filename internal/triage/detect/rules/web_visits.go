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
	Looks: "Each later request for a page that the intruder wrote",
	Follow: func(h *facts.Host, known *Intrusion) (traces []*Trace) {
		onDisk := map[*facts.Script]bool{}
		for _, file := range known.Files {
			script := scriptOf(h, file)
			if script == nil || !h.OwnedByWebServer(file) && !known.Malware[file.Path] {
				continue
			}
			page := intrudersPage{file.Path, h.WebAccount(), h.Changed(file)}
			if h.OwnedByWebServer(file) {
				page.account = h.Owner(file)
			}
			onDisk[script] = true
			traces = append(traces, laterVisits(h, known, script, page)...)
		}
		for script := range h.Web.Scripts.All() {
			if known.Values[script.Path] && !onDisk[script] && !script.Popular() {
				traces = append(traces, laterVisits(h, known, script, intrudersPage{path: script.Path, account: h.WebAccount()})...)
			}
		}
		return traces
	},
}

type intrudersPage struct {
	path, account string
	written       time.Time
}

// laterVisits opens a stay for each visit that gave the page input, or that came from one of the intruder's addresses.
func laterVisits(h *facts.Host, known *Intrusion, script *facts.Script, page intrudersPage) []*Trace {
	return collect(script.Visits, func(visit *facts.Visit) *Trace {
		isCovered := slices.ContainsFunc(h.System.OpenAt(visit.Last.At), func(login *facts.Login) bool { return login.Source == visit.Client })
		isUse := visit.Commands || known.Values[visit.Client]
		// With no file and no account, a first visit would only repeat the finding that made the page known.
		addsNothing := page.account == "" && !slices.ContainsFunc(known.Logins, func(login *facts.Login) bool { return login.Method == facts.ViaWeb })
		if isCovered || !isUse || addsNothing || visit.First.At.Before(page.written) {
			return nil
		}
		stay := &facts.Login{
			User: page.account, Source: visit.Client, Method: facts.ViaWeb, Start: visit.First.At, End: visit.Last.At.Add(time.Minute), Marks: visit.Marks(),
			Trust: facts.Intruder, Why: "the requests went to the intruder's page",
		}
		h.System.AddStay(stay)
		return loginTrace(stay, shell.Odd, "%s used %s", clientName(visit.Client, visit.Via), page.path).About(page.path).
			say("That address made %s to the page.", facts.Count(visit.Count, "request")).client(visit.Client, visit.Via)
	})
}

// scriptOf finds the requests for a page that few have asked for.
func scriptOf(h *facts.Host, file *evidence.File) *facts.Script {
	if !facts.IsScript(file.Path) {
		return nil
	}
	for i := range len(file.Path) {
		if script := h.Web.Scripts.Get(file.Path[i:]); script != nil && file.Path[i] == '/' {
			if script.Popular() || hasShallowerMatch(h, file.Path[:i], script.Path) {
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
