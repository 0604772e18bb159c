package triage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAssumptionIsSaidOnceWithItsHosts(t *testing.T) {
	s := site{}
	for _, name := range []string{"web", "db", "mail"} {
		s["logs-"+name+"/auth.log"] = "Mar 10 09:00:00 " + name + " sshd[1]: Accepted password for ana from 198.51.100.1 port 1 ssh2\n"
	}
	hostsBySentence := func() map[string]string {
		hosts := map[string]string{}
		analysis, _ := s.examine(t)
		for _, assumption := range analysis.Assumptions {
			names, sentence, _ := strings.Cut(assumption, ": ")
			assert.NotContains(t, hosts, sentence)
			hosts[sentence] = names
		}
		return hosts
	}
	const inUTC = "Local times were read as UTC, since the evidence names no zone; give --tz if that is wrong."
	const separate = "The host's folder was treated as a separate machine, because its logs give that host name. If the hosts of this case are really one machine, put their files in one folder."
	assert.Subset(t, hostsBySentence(), map[string]string{inUTC: "All hosts", separate: "All hosts"})

	s["paris/etc/hostname"] = "paris\n"
	s["paris/etc/timezone"] = "Europe/Paris\n"
	s.login("paris", 0, "ana", office, 0)
	assert.Subset(t, hostsBySentence(), map[string]string{inUTC: "db, mail and web", separate: "db, mail and web"})
}

func TestASummaryDoesNotGrowWithTheHosts(t *testing.T) {
	names := strings.Fields("ash birch cedar elm fir hazel larch oak pine yew")
	s := newSite(names...)
	s.guess("ash", 0, attacker)
	for i := 1; i < 6; i++ {
		s.login(names[i], time.Duration(i)*time.Minute, "root", fmt.Sprint("10.0.0.", i), time.Hour)
	}
	analysis, _ := s.examine(t)
	assert.Contains(t, analysis.Summary, "Compromised: ash, birch, cedar and 3 more. An intruder got in at 2024-03-10 14:00:00 UTC, on ash.")
	assert.Contains(t, analysis.Summary, "5 moves by SSH")
	assert.Equal(t, 1, strings.Count(analysis.Summary, "14:00:00"))
	assert.Less(t, len(analysis.Summary), 350, analysis.Summary)
}
