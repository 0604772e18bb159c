package triage

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func caseOf(t *testing.T, text string) Case {
	return writeCase(t, readHost(t, txtar.Parse([]byte(text))))
}

func TestTheProgramOfAnEncodedJobIsListedThoughItIsGone(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(`/usr/bin/pgrep agent || /srv/shop/agent -d`))
	result := analyze(t, caseOf(t, "-- both /var/spool/cron/crontabs/cy at=20:00 --\n0 * * * * echo "+encoded+" | base64 -d | sh\n"))
	job := result.Findings[0]
	assert.Contains(t, job.IOCs, finding.IOC{Type: finding.Path, Value: "/srv/shop/agent"})
	assert.NotContains(t, job.IOCs, finding.IOC{Type: finding.Path, Value: "/usr/bin/pgrep"})
}

func TestAnAccountMadeReadyForAGuesserIsInTheChain(t *testing.T) {
	result := analyze(t, caseOf(t, `-- both /var/log/auth.log at=19:00 repeat=40 --
{t} h sshd[60]: Failed password for root from 203.0.113.5 port 1 ssh2
-- both /var/log/auth.log at=19:20 --
{t} h passwd[61]: pam_unix(passwd:chauthtok): password changed for cy
{t} h passwd[62]: pam_unix(passwd:chauthtok): password changed for bo
{t} h usermod[63]: add 'cy' to group 'sudo'
-- both /var/log/auth.log at=19:30 --
{t} h sshd[64]: Accepted password for cy from 203.0.113.5 port 1 ssh2
`)).Result
	rest := toldIn(chainOf(result))
	assert.Equal(t, "T1110.001", result.Findings[0].Technique)
	assert.Contains(t, rest, "The account cy was changed")
	assert.Contains(t, rest, "cy was added to the group sudo")
	assert.NotContains(t, toldIn(result.Findings), "The account bo")
}
