package rules

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var boast = regexp.MustCompile(`(?i)\b(hacked|defaced|pwned|owned) by\s+\S`)

var defacement = &Rule{
	Name: "defacement", Agent: "disk", Stage: finding.Impact, Technique: "T1491.002",
	Looks: "A front page that boasts of a break-in, or that an intruder changed",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.OwnFiles(), func(file *evidence.File) *Trace {
			if !strings.HasPrefix(file.Name(), "index.") || !strings.Contains(file.Path, "/www/") && !strings.Contains(file.Path, "html/") || strings.Count(file.Path, "/") > 5 {
				return nil
			}
			t, text := fileTrace(h, file, shell.Trivial, "Front page changed: %s", file.Path).say("Visitors see this file first."), h.Text(file)
			// An article may use the words; a defacement has little else.
			if at := boast.FindStringIndex(text); at != nil && len(text) < 8<<10 && !strings.EqualFold(text[at[0]:at[0]+5], "owned") {
				t.raise(shell.Grave).say("Its text claims that the site was hacked.").cite(facts.Around(file, text, at[0]))
			}
			return t
		})
	},
}
