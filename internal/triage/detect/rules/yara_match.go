package rules

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/yara"
)

var yaraMatch = &Rule{
	Name: "yara_match", Agent: "disk", Stage: finding.Execution, Technique: "T1105",
	Looks: "A file or memory image that matches one of your [YARA rules](knowledge.md#yara)",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.YARAMatches, func(match yara.Match) *Trace { return yaraTrace(h, match) })
	},
}

func yaraTrace(h *facts.Host, match yara.Match) *Trace {
	rule, file := match.Rule, match.File
	t := &Trace{Weight: yaraWeight(rule), Title: "YARA rule " + rule.Name + " matches " + file.Path, Signature: rule.Name}
	t.About(file.Path)
	if author := rule.Meta["author"]; author != "" {
		t.say("The rule is in %s, and is by %s.", rule.Source, brief(author))
	} else {
		t.say("The rule is in %s, and names no author.", rule.Source)
	}
	if description := rule.Meta["description"]; description != "" {
		t.say("Its description: %s.", brief(strings.TrimSuffix(description, ".")))
	}
	var names []string
	for _, span := range match.Spans {
		names = append(names, span.Name)
		t.cite(facts.Mark{File: file, Offset: span.Offset, Length: span.Length})
	}
	if len(names) > 0 {
		t.say("The cited bytes are those of %s.", facts.Some(names, len(names)))
	}
	if h.HoldsRecords(file) {
		// A log holds attacks that failed, and memory holds the signatures of scanners. Neither file was planted.
		t.Weight = min(t.Weight, shell.Odd)
		return t.say("The file is a log or a memory image, so the match does not show that the code ever ran.").cite(facts.Metadata(file))
	}
	t.File, t.At = file, h.Changed(file)
	if owned := h.Packages.Owner(file.Path); owned != nil && h.Origin(file) == facts.Stock {
		t.Weight = max(shell.Routine, t.Weight-1)
		return t.path(file.Path).say("The file is unchanged since the package %s installed it.", owned.Package)
	}
	t.Malware = t.Weight > shell.Routine
	return t.path(file.Path).hash(file)
}

// yaraWeight goes by the rule's own severity, or its score out of 100. With neither, a person must judge the match.
func yaraWeight(rule *yara.Rule) shell.Weight {
	switch strings.ToLower(rule.Meta["severity"]) {
	case "critical", "high":
		return shell.Grave
	case "medium":
		return shell.Odd
	case "low", "info", "informational":
		return shell.Routine
	}
	switch score, err := strconv.Atoi(rule.Meta["score"]); {
	case err != nil:
		return shell.Odd
	case score >= 80:
		return shell.Grave
	case score >= 60:
		return shell.Odd
	}
	return shell.Routine
}
