package triage

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestTheSameDeedIsRatedByWhoDidIt(t *testing.T) {
	const routine = "this kind of activity is everyday work for an administrator (routine), "
	for name, c := range map[string]struct {
		logIn func(site)
		want  string
	}{
		"a usual login": {
			func(s site) { s.login("web", 0, "bo", office, time.Hour) },
			"Rated info because " + routine + "and it was part of the login of bo from 198.51.100.1 at 2024-03-10 14:00:00 UTC, " +
				"which is trusted because that source logged in on 7 different days.",
		},
		"a new source": {
			func(s site) {
				s.login("web", -48*time.Hour, "bo", office, time.Minute)
				s.login("web", 0, "bo", attacker, time.Hour)
			},
			"Rated low because " + routine + "and it was part of the login of bo from 203.0.113.9 at 2024-03-10 14:00:00 UTC, " +
				"which came from a source that is new to this host, but did too little else to be treated as suspect.",
		},
		"an intruder": {
			func(s site) { s.guess("web", 0, attacker) },
			"Rated high because " + routine + "but it was part of the login of bo from 203.0.113.9 at 2024-03-10 14:00:00 UTC, " +
				"which is treated as an intruder's because the way it began seldom has an innocent cause (see “Login as bo from 203.0.113.9 after 12 failed passwords”).",
		},
		"nobody": {func(site) {}, "Rated low because " + routine + "and it could not be tied to a login or a service that would explain it."},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite("web")
			c.logIn(s)
			s.typed("web", "bo", time.Minute, "crontab -e")
			analysis, _ := s.examine(t)
			i := slices.IndexFunc(analysis.Findings, func(f finding.Finding) bool { return f.Rule == "commands" })
			require.GreaterOrEqual(t, i, 0)
			assert.Equal(t, c.want, analysis.Findings[i].SeverityReason)
		})
	}
}

func TestTheContextIsReportedWithItsSecretsMasked(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": guessed})
	c.Context = "They ran this:\nexport DB_PASSWORD=hunter22\n"
	assert.Equal(t, "They ran this:\nexport DB_PASSWORD="+finding.Masked, analyze(t, c).Context)
	assert.NotContains(t, readAll(t, c.Workspace), "hunter22")
}
