package sigma

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Credit names a rule and its author, as the licence of published rules asks of every match.
func (r *Rule) Credit() finding.SigmaCredit {
	return finding.SigmaCredit{ID: finding.Text(r.ID), Title: finding.Text(r.Title), Author: finding.Text(r.Author), Level: finding.Text(string(r.Level))}
}

// Report says what came of each rule in the finished searches of a case.
func (s *Set) Report(searches []*Search) *finding.Sigma {
	matches := map[*Rule]int{}
	var scanners []*scanner
	for _, search := range searches {
		list, _ := search.Groups()
		for _, group := range list {
			matches[group.Rule] += group.Count
		}
		for rule, count := range search.stateMatches {
			matches[rule] += count
		}
		scanners = append(scanners, search.state)
		for _, t := range search.topics {
			scanners = append(scanners, t.scanner)
		}
	}
	report := &finding.Sigma{}
	for _, rule := range s.Rules {
		row := finding.SigmaRule{SigmaCredit: rule.Credit(), File: finding.Text(rule.File), LogSource: finding.Text(rule.Source), Matches: matches[rule]}
		if rule.Problem != "" {
			row.Status, row.Detail = finding.SigmaNotRun, finding.Text(rule.Problem)
		} else {
			rule.describeRun(&row, scanners)
		}
		report.Add(row)
	}
	return report
}

func (r *Rule) describeRun(row *finding.SigmaRule, scanners []*scanner) {
	unseen := slices.Clone(r.slots)
	for _, s := range scanners {
		e := s.events[r.table.kind.name]
		row.Records += e.records[r.service.first()]
		unseen = slices.DeleteFunc(unseen, func(slot int) bool { return slot == wholeText || e.everPresent[slot] })
	}
	if row.Records == 0 {
		row.Status = finding.SigmaNoRecords
		return
	}
	row.Status = finding.SigmaRan
	var names []string
	for _, slot := range unseen {
		names = append(names, r.table.names[slot])
	}
	if len(names) > 0 {
		row.Detail = finding.Text("no record of this evidence had " + strings.Join(names, ", "))
	}
}
