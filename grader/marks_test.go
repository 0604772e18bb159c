package grader_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/grader"
	w "github.com/postmortem/postmortem/worldgen"
)

func TestAPivotIsMarkedAsItsRuleSetMatchesIt(t *testing.T) {
	node, lookAlike, extra := fact("A", w.Node, 1, w.NetworkIP, "192.0.2.7"), fact("H", w.Honeypot, 0, w.NetworkIP, "192.0.2.8"), fact("", w.Supporting, 0, w.UserAccount, "root")
	truth := &w.Truth{Facts: []w.Fact{node, lookAlike, extra}}
	hit, nothing := grader.PivotMark{Outcome: grader.Hit, ID: "A"}, grader.PivotMark{}
	blamed, wrongFile := grader.PivotMark{Outcome: grader.LookAlike, ID: "H"}, grader.PivotMark{Outcome: grader.WrongFile, ID: "A"}
	for name, row := range map[string]struct {
		pivot           grader.Pivot
		classic, others grader.PivotMark
	}{
		"a node":            {pivotOn(node), hit, hit},
		"a look-alike":      {pivotOn(lookAlike), blamed, blamed},
		"a supporting fact": {pivotOn(extra), nothing, grader.PivotMark{Outcome: grader.Supporting}},
		"a stranger":        {grader.Pivot{Artifact: "/log", IOC: "192.0.2.9", Type: w.NetworkIP}, nothing, nothing},
		"a port":            {grader.Pivot{Artifact: "/log", IOC: "192.0.2.7:22", Type: w.NetworkIP}, nothing, hit},
		"another type":      {grader.Pivot{Artifact: "/log", IOC: "192.0.2.7", Type: w.DomainName}, hit, grader.PivotMark{Outcome: grader.WrongType, ID: "A"}},
		"another file":      {grader.Pivot{Artifact: "/etc/hosts", IOC: "192.0.2.7", Type: w.NetworkIP}, wrongFile, wrongFile},
		"an unopened file":  {grader.Pivot{Artifact: "/other", IOC: "192.0.2.7", Type: w.NetworkIP}, wrongFile, grader.PivotMark{Outcome: grader.UnopenedFile, ID: "A"}},
	} {
		c := grader.Case{Pivots: []grader.Pivot{row.pivot}, Opened: func(path string) bool { return path != "/other" }}
		for rules, want := range map[grader.Rules]grader.PivotMark{grader.Classic: row.classic, grader.Strict: row.others, grader.Balanced: row.others} {
			assert.Equal(t, []grader.PivotMark{want}, grader.Mark(truth, c, rules).Pivots, "%s under rules %d", name, rules)
			assert.Equal(t, want == hit, grader.Grade(truth, c, rules).Breakdown[0].Matched, "%s under rules %d", name, rules)
		}
	}
}

func TestASitesCaseIsMarkedInAnyOfItsSpellings(t *testing.T) {
	marks := grader.Mark(smallSite(), grader.Case{
		Pivots: []grader.Pivot{{Artifact: authLog, IOC: "alice", Type: w.UserAccount}},
		Remedies: []w.Remedy{
			{Do: w.Remove, Host: "web-12", Target: "/opt/sync"}, {Do: w.Remove, Target: "/opt/sync"}, lockOnWeb, precaution, needless, lockTheRobot,
		},
	}, grader.Balanced)
	assert.Equal(t, []grader.PivotMark{{Outcome: grader.Hit, ID: "alice@web-12"}}, marks.Pivots)
	assert.Equal(t, []grader.RemedyMark{
		{Outcome: grader.Warranted, Footholds: []string{"program"}},
		{Outcome: grader.Needless, Footholds: []string{"program"}}, // it also applies to the clean host
		{Outcome: grader.Warranted, Footholds: []string{"key"}},
		{Outcome: grader.Precaution},
		{Outcome: grader.Needless},
		{Outcome: grader.Harmful},
	}, marks.Remedies)
}
