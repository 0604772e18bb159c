package site

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

func (s *Site) textOf(pattern string) string {
	var text strings.Builder
	for _, f := range s.Matching(pattern) {
		text.WriteString(f.Text)
	}
	return text.String()
}

var acceptedLogin = regexp.MustCompile(`Accepted \w+ for \w+ from (\S+) port (\d+)`)

func loginsWithoutAFlow(s *Site, h *Host) (count int) {
	flows := s.textOf(FlowsPath)
	for _, login := range acceptedLogin.FindAllStringSubmatch(s.textOf(h.AuthLogs()), -1) {
		if !strings.Contains(flows, " "+login[1]+":"+login[2]+" -> "+h.Address) {
			count++
		}
	}
	return count
}

func unknownBuilds(s *Site, h *Host) (count int) {
	known := s.textOf(BuildsPath) + s.textOf(ShareLogPath)
	for _, f := range s.Matching(h.Path("/*")) {
		isATool := path.Dir(f.Path) == h.Path("/usr/local/bin") && strings.Contains(known, " tools/"+path.Base(f.Path)+" ")
		sum := sha256.Sum256([]byte(f.Binary))
		if (isATool || strings.HasSuffix(f.Path, bundleFile)) && !strings.Contains(known, hex.EncodeToString(sum[:6])) {
			count++
		}
	}
	return count
}

// loginsWithUnauditedSudo counts those with a command that sudo logged and auditd did not.
func loginsWithUnauditedSudo(s *Site, h *Host) (count int) {
	audit := s.textOf(h.Path(sim.AuditLogPath))
	isUnaudited := func(c sim.Command) bool {
		return c.Sudo && !strings.Contains(audit, "type=EXECVE msg=audit("+c.At.Unix())
	}
	for _, v := range s.Visits {
		isAPersons := v.login != nil && v.Who != RobotName
		if h.Audited && v.Host == h && isAPersons && slices.ContainsFunc(v.Session.Commands, isUnaudited) {
			count++
		}
	}
	return count
}

func TestOnlyAnIntruderMakesAHostDisagreeWithTheOtherRecords(t *testing.T) {
	checks := []struct {
		count func(*Site, *Host) int
		ways  []*wayIn
	}{
		{loginsWithoutAFlow, []*wayIn{editedLogin}},
		{unknownBuilds, []*wayIn{swappedTool, alteredRelease}},
		{loginsWithUnauditedSudo, []*wayIn{forgedSudo}},
	}
	seen := map[*wayIn]int{}
	for seed := range 40 {
		s := makeSite(seed, seed%8 > 0)
		for _, h := range s.Hosts {
			for _, check := range checks {
				want := 0
				for _, way := range check.ways {
					made := len(those(s.Hostile(), func(v *Visit) bool { return v.Host == h && v.WayIn == way.Technique }))
					want, seen[way] = want+made, seen[way]+made
				}
				assert.Equal(t, want, check.count(s, h), "seed %d: %s on %s", seed, check.ways[0].Name, h.Name)
			}
		}
	}
	for way, count := range seen {
		assert.Positive(t, count, way.Name)
	}
}
