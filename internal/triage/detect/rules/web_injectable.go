package rules

import (
	"path"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/detect/taint"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var webInjectable = &Rule{
	Name: "web_injectable", Agent: "disk", Stage: finding.Access, Technique: "T1190",
	Looks: "A page that puts a request parameter into a shell command without escaping it. This is only a weakness, unless the page has answered an injection",
	Find: func(h *facts.Host) []*Trace {
		stays := newWebStays(h)
		attacks := map[string][]*facts.Hit{}
		for _, hit := range h.Web.Hits {
			if hit.Family.RunsCode() && hit.Command != "" {
				attacks[path.Base(hit.Path)] = append(attacks[path.Base(hit.Path)], hit)
			}
		}
		return collect(h.Pages(), func(page *facts.Page) *Trace {
			if page.Kind != taint.Injectable {
				return nil
			}
			var t *Trace
			if hits := hitsOn(h, page.File, attacks[page.File.Name()]); len(hits) > 0 && page.Sink != "include" {
				t = injectionInto(h, page.File, ofBusiestClient(hits), stays)
			} else {
				t = background(unusedInjectablePage, h.Changed(page.File), "Page that is open to injection: %s", page.File.Path)
				t.say("This is a weakness, and not by itself a sign of an intrusion.")
				t.Weakness = true
			}
			t.Victims = true
			return t.say("The page puts request data, unescaped, into %s.", page.Sink).path(page.File.Path).cite(placeIn(h, page.File, page.Place))
		})
	},
}

// hitsOn keeps the requests that reached a file.
func hitsOn(h *facts.Host, file *evidence.File, hits []*facts.Hit) (kept []*facts.Hit) {
	for _, hit := range hits {
		if root, isSuffix := strings.CutSuffix(file.Path, hit.Path); isSuffix && !hasShallowerMatch(h, root, hit.Path) {
			kept = append(kept, hit)
		}
	}
	return kept
}

// ofBusiestClient keeps the requests of whoever sent most commands. A passing scanner sends few.
func ofBusiestClient(hits []*facts.Hit) (most []*facts.Hit) {
	byClient := map[string][]*facts.Hit{}
	for _, hit := range hits {
		byClient[hit.Client] = append(byClient[hit.Client], hit)
		if len(byClient[hit.Client]) > len(most) {
			most = byClient[hit.Client]
		}
	}
	return most
}

func injectionInto(h *facts.Host, file *evidence.File, hits []*facts.Hit, stays *webStays) *Trace {
	first := hits[0]
	title := "%s sent commands to the injectable page %s"
	var t *Trace
	if stay := stays.openAt(first.Client, first.At); stay != nil {
		t = newTrace(shell.Odd, first.At, title, clientName(first.Client, first.Via), file.Path).as(finding.Execution, "T1059.004").during(stay)
	} else {
		t = loginTrace(stays.open(first.Client, h.WebAccount(), first.Moment, hits...), shell.Odd, title, clientName(first.Client, first.Via), file.Path)
		t.Forced = true
	}
	if commands, sizes := variety(hits); min(commands, sizes) > 1 && differWidely(hits) || hungOnShell(hits) != nil {
		t.raise(shell.Grave).say("The responses suggest that the commands ran.")
	}
	return t.listCommands(hits)
}
