package detect

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// documented returns the rows of the table in docs/verdicts.md whose header starts with some text.
func documented(t *testing.T, header string) (rows [][]string) {
	page, err := os.ReadFile("../../../docs/verdicts.md")
	require.NoError(t, err)
	_, table, found := strings.Cut(string(page), "\n| "+header)
	require.True(t, found, header)
	table, _, _ = strings.Cut(table, "\n\n")
	for _, line := range strings.Split(table, "\n")[2:] {
		cells := strings.Split(strings.Trim(line, "|"), "|")
		for i := range cells {
			cells[i] = strings.Trim(cells[i], " `")
		}
		rows = append(rows, cells)
	}
	return rows
}

var kindsByName = map[string]actorKinds{
	"any actor": anyActor, "usual login": fromUsualSource, "other login": fromOtherSource, "new login": fromNewSource, "server": server, "automation": automation,
}

func TestSeveritiesAreAsDocumented(t *testing.T) {
	rows := documented(t, "Weight | A usual login")
	require.Len(t, rows, 4)
	columns := map[facts.Trust]int{facts.Usual: 1, facts.Unjudged: 2, facts.Unfamiliar: 2, facts.Suspect: 3, facts.Intruder: 4}
	for weight, row := range rows {
		for trust, column := range columns {
			assert.Equal(t, row[column], string(severities[trust][weight]), "%s, column %d", row[0], column)
		}
	}
}

func TestTrustIsAsDocumented(t *testing.T) {
	rows := documented(t, "If it |")
	require.Len(t, conductRows, len(rows))
	for i, row := range rows {
		var actors actorKinds
		for name := range strings.SplitSeq(row[1], ", ") {
			actors |= kindsByName[name]
		}
		assert.Equal(t, row[0], conductRows[i].did)
		assert.Equal(t, actors, conductRows[i].actors, row[0])
		assert.Equal(t, map[string]facts.Trust{"an intruder": facts.Intruder, "suspect": facts.Suspect}[row[2]], conductRows[i].trust, row[0])
	}
}

func TestVerdictsAreAsDocumented(t *testing.T) {
	worst := map[string][]finding.Severity{
		"high or critical": {finding.High, finding.Critical}, "medium": {finding.Medium}, "low or less": {finding.Low, finding.Info},
	}
	whole := coverage{seen: artifact.Logins}
	lacking := []coverage{{seen: artifact.Commands}, {seen: artifact.AllKinds, gaps: artifact.Requests}}
	read := map[string][]coverage{"yes": {whole}, "no": lacking, "either way": append(lacking, whole)}
	for _, row := range documented(t, "Worst severity") {
		require.NotEmpty(t, worst[row[0]])
		require.NotEmpty(t, read[row[1]])
		for _, severity := range worst[row[0]] {
			for _, seen := range read[row[1]] {
				assert.Equal(t, row[2], string(verdictOf([]*judged{{severity: finding.Info}, {severity: severity}}, seen)), row)
			}
		}
	}
}

type weights = map[finding.Stage]shell.Weight

func trustOf(kind actorKinds, c conduct) facts.Trust {
	if row := rowFor(kind, &c); row != nil {
		return row.trust
	}
	return facts.Usual
}

func TestEachRowHoldsAtItsThresholdAndNotBelow(t *testing.T) {
	const routine, odd, grave = shell.Routine, shell.Odd, shell.Grave
	const run, rights, hold, secrets, hide, move = finding.Execution, finding.Escalation, finding.Persistence, finding.Credentials, finding.Evasion, finding.Lateral
	cases := []struct {
		kind        actorKinds
		fits, short conduct
	}{
		{fromUsualSource, conduct{entry: grave}, conduct{entry: odd}},
		{fromUsualSource, conduct{heaviest: weights{run: grave}, ranGrave: true}, conduct{heaviest: weights{run: grave}}},
		{automation, conduct{heaviest: weights{run: grave}}, conduct{heaviest: weights{run: odd, hide: odd}}},
		{fromUsualSource, conduct{heaviest: weights{run: grave, hold: grave, hide: odd}}, conduct{heaviest: weights{run: grave, hold: odd, hide: odd}}},
		{server, conduct{heaviest: weights{run: odd, hold: odd}}, conduct{heaviest: weights{run: odd, hold: routine}}},
		{
			fromNewSource,
			conduct{heaviest: weights{run: odd, hold: routine, rights: routine, move: routine, hide: routine}},
			conduct{heaviest: weights{run: odd, hold: routine, rights: routine, move: routine}},
		},
		{automation, conduct{heaviest: weights{run: odd, hold: odd, hide: odd}}, conduct{heaviest: weights{run: odd, hold: odd, hide: routine}}},
		{fromNewSource, conduct{heaviest: weights{hold: routine}, forced: true}, conduct{heaviest: weights{move: routine}, forced: true}},
		{fromUsualSource, conduct{entry: odd}, conduct{entry: routine}},
		{fromUsualSource, conduct{heaviest: weights{run: odd, hold: odd, hide: odd}}, conduct{heaviest: weights{run: odd, hold: odd, hide: routine}}},
		{fromOtherSource, conduct{heaviest: weights{hold: routine, rights: routine, secrets: routine}}, conduct{heaviest: weights{hold: routine, rights: routine, run: routine}}},
		{fromNewSource, conduct{heaviest: weights{run: odd}}, conduct{heaviest: weights{run: routine}}},
		{fromNewSource, conduct{heaviest: weights{hold: routine, secrets: routine}}, conduct{heaviest: weights{hold: routine, rights: routine}}},
	}
	require.Len(t, cases, len(conductRows))
	for i, c := range cases {
		assert.Same(t, &conductRows[i], rowFor(c.kind, &c.fits), conductRows[i].did)
		assert.Less(t, trustOf(c.kind, c.short), conductRows[i].trust, conductRows[i].did)
	}
}

func TestMoreEvidenceNeverClearsAnActor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weight := rapid.SampledFrom([]shell.Weight{shell.Routine, shell.Odd, shell.Grave})
		kind := rapid.SampledFrom([]actorKinds{fromUsualSource, fromOtherSource, fromNewSource, server, automation}).Draw(t, "kind")
		c := conduct{heaviest: weights{}, forced: rapid.Bool().Draw(t, "forced")}
		for range 12 {
			before := trustOf(kind, c)
			stage := rapid.SampledFrom(finding.Stages).Draw(t, "stage")
			c.heaviest[stage] = max(c.heaviest[stage], weight.Draw(t, "weight"))
			require.GreaterOrEqual(t, trustOf(kind, c), before)
			require.GreaterOrEqual(t, trustOf(fromNewSource, c), trustOf(fromUsualSource, c), "a stranger is trusted no more than a regular")
		}
	})
}
