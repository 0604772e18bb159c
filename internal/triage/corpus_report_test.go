package triage

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func planFor(t *testing.T, pattern string) *finding.Result {
	t.Helper()
	paths, _ := filepath.Glob(artifacttest.Sample(t, "../corpus/"+pattern))
	require.Len(t, paths, 1)
	result := analyze(t, Case{Evidence: paths, Workspace: filepath.Join(t.TempDir(), "out")}).Result
	checkRecommendations(t, result)
	return result
}

func TestThePlanForALiveCollectionStopsProcessesAndHuntsNoStockHash(t *testing.T) {
	result := planFor(t, "uac/*.tar.gz")
	assert.Subset(t, stepsOf(result), []string{"stop 9 /var/tmp/xmrig", "remove /etc/cron.d/sync", "remove /usr/local/bin/.dbus-helper", "restore /usr/sbin/sshd"})
	assert.NotContains(t, stepsOf(result), "remove /usr/bin/perl")
	const changedSSHD, dash, sleep = "1e11723637b82acf9d9432d3cca462b6", "623e332d8ae2db8a2d050dcce9510b47", "2ce54ade9838ff20e0f3e44763dbbb66"
	assert.Contains(t, indicatorValues(result), changedSSHD)
	assert.NotContains(t, indicatorValues(result), dash)
	assert.NotContains(t, indicatorValues(result), sleep)
}

func TestThePlanForAFleetHuntsNoneOfItsOwnHosts(t *testing.T) {
	result := planFor(t, "evidenceforge/site.tar.xz")
	assert.Subset(t, stepsOf(result), []string{"isolate WEB-EXT-01", "isolate APP-INT-01", "isolate DB-PROD-01", "block 45.33.32.30"})
	for _, address := range []string{"10.10.3.10", "10.10.2.30", "10.10.4.10"} {
		assert.NotContains(t, indicatorValues(result), address)
	}
}

func TestThePlanForTheLabNamesEachFoothold(t *testing.T) {
	result := planFor(t, "lab/compromised.tar.xz")
	assert.Subset(t, stepsOf(result), []string{
		"block 203.0.113.66", "lock svcbackup", "remove SHA256:z3GYE9xeJyYQVnIG0hLByC7HFm3cwSHuDrzeR9tlhhA",
		"remove /var/www/html/uploads/info.php", "remove /var/www/html/uploads/setup.php", "remove /var/www/html/uploads/link.php",
		"remove /etc/cron.d/cache-sync", "remove /etc/systemd/system/cache-sync.service", "remove /dev/shm/.cache-sync",
		"patch /var/www/html/upload.php", "patch /etc/sudoers.d/deploy",
	})
	for _, r := range result.Recommendations {
		assert.NotRegexp(t, `alice|198\.51\.100\.20`, r.Target+r.File, "%+v blames the administrator", r)
	}
	assert.NotContains(t, indicatorValues(result), "198.51.100.20")
}

func TestAPlantedPageIsRemovedAndNotPatched(t *testing.T) {
	const page = "/wp-content/uploads/2022/01/ekmkimzkps-1642996700.9285.php"
	steps := stepsOf(planFor(t, "ait-lds/web-shell"))
	assert.Contains(t, steps, "remove "+page)
	assert.NotContains(t, steps, "patch the page "+page)
}
