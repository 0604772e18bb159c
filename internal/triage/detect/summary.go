package detect

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func (o *Outcome) summarise(all, serious []*judged, seen coverage) (text string) {
	noSign := "The rules found no sign of an intrusion"
	if len(o.setAside.traces) > 0 {
		noSign = "No sign of an intrusion remains"
	}
	switch o.Verdict {
	case finding.Compromised:
		text = o.tellIntrusion(filter(serious, func(j *judged) bool { return j.link != "" }))
	case finding.Suspicious:
		text = fmt.Sprintf("Nothing proves an intrusion, but someone must explain %s: %s", facts.Count(len(serious), "finding"), titles(serious[:min(len(serious), 3)]))
	case finding.NoEvidence:
		text = noSign + " in what was read."
	case finding.Insufficient:
		text = noSign + ", but too little could be read to rule one out."
	}
	text += o.tellKnown()
	if len(o.Hosts) > 1 {
		text = o.verdictsByHost() + text + o.tellMoves() + o.tellOrigins() + o.tellOthers(serious)
	}
	if i := slices.IndexFunc(all, func(j *judged) bool { return j.rule.Name == "failed_logins" }); i >= 0 && o.Verdict != finding.Compromised {
		text += " The logs show " + strings.Replace(all[i].Title, "At least", "at least", 1) + ", which is not a compromise."
	}
	text += o.tellGaps()
	if missing := seen.lacks(artifact.AllKinds&^artifact.Requests | seen.gaps); len(missing) > 0 {
		text += " Missing or incomplete in the evidence: " + facts.Some(missing, 5) + "."
	}
	return text
}

func (o *Outcome) tellGaps() string {
	var paths []string
	for _, row := range o.Coverage {
		if len(row.Gaps) > 0 {
			paths = append(paths, row.Path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return " Evidence may have been missed, because " + facts.Some(slices.Compact(paths), 2) + " could not be read in full."
}

// verdictsByHost names the cleared hosts only if there are no others, since every report lists the hosts.
func (o *Outcome) verdictsByHost() (text string) {
	for _, verdict := range []finding.Verdict{finding.Compromised, finding.Suspicious, finding.Insufficient, finding.NoEvidence} {
		if verdict == finding.NoEvidence && text != "" {
			break
		}
		var names []string
		for i, host := range o.Hosts {
			if host.Verdict == verdict && !o.isLeftOut(i) {
				names = append(names, host.Name)
			}
		}
		if words := strings.ReplaceAll(string(verdict), "_", " "); len(names) > 0 {
			text += finding.Capitalised(words) + ": " + facts.Some(names, mostHostsTold) + ". "
		}
	}
	var guests []string
	for i, host := range o.Hosts {
		if o.Examined[i].Guest && o.isLeftOut(i) {
			guests = append(guests, host.Name)
		}
	}
	if len(guests) > 0 {
		text += "Containers with no findings and no login log: " + facts.Some(guests, mostHostsTold) + ". "
	}
	return text
}

// stagesInWords has the stages whose names do not explain themselves in a sentence.
var stagesInWords = map[finding.Stage]string{
	finding.Escalation: "privilege escalation", finding.Credentials: "credential theft", finding.Lateral: "lateral movement", finding.Control: "remote control",
}

func (o *Outcome) tellIntrusion(chain []*judged) string {
	if len(o.Hosts) > 1 {
		return o.tellFirstSeen(wayIn(chain)) + o.tellWayIn(chain)
	}
	return o.tellWayIn(chain) + tellStages(chain)
}

func (o *Outcome) tellWayIn(chain []*judged) string {
	gravest := slices.MaxFunc(chain, func(a, b *judged) int {
		return cmp.Or(a.severity.Rank()-b.severity.Rank(), int(a.Weight-b.Weight))
	})
	entry := wayIn(chain)
	switch {
	case entry == nil:
		return o.tellNoWayIn() + ". The most serious finding: " + gravest.Title + "."
	case entry.At.IsZero():
		return entry.Title + "."
	case o.hostOf(entry) == "" || o.fleet.isElsewhere(entry):
		return "An intruder got in at " + facts.Stamp(entry.At) + ". " + entry.Title + "."
	}
	return "An intruder got in at " + facts.Stamp(entry.At) + ", on " + o.hostOf(entry) + ". " + entry.Title + "."
}

func tellStages(chain []*judged) (text string) {
	var stages []string
	staged := chain
	if slices.ContainsFunc(chain, isNotSigma) {
		staged = filter(chain, isNotSigma) // a match's stage is only its rule's tag
	}
	for _, stage := range finding.Stages[1:] {
		if slices.ContainsFunc(staged, inStage(stage)) {
			stages = append(stages, cmp.Or(stagesInWords[stage], string(stage)))
		}
	}
	if len(stages) > 0 {
		text += fmt.Sprintf(" The chain of the intrusion has %s, covering %s.", facts.Count(len(chain), "finding"), facts.Some(stages, len(stages)))
	}
	return text
}

func isInternal(source string) bool {
	address, err := netip.ParseAddr(source)
	return err == nil && address.IsPrivate()
}
