package triage

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var liveRules = []string{"running_process", "deleted_program", "posing_process", "hidden_process", "preloaded_process", "unexplained_socket", "injected_code"}

func liveFindings(result *finding.Result, least finding.Severity) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f finding.Finding) bool {
		return !slices.Contains(liveRules, f.Rule) || !f.Severity.AtLeast(least)
	})
}

// Each side of the archive adds one thing to a busy, clean host. Its comment gives the least severity and the title that must follow.
func TestRunningProcessesOnABusyHost(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/busy_listings.txtar")
	require.NoError(t, err)
	clean := analyze(t, writeCase(t, readHost(t, archive))).Result
	for _, f := range liveFindings(clean, finding.Medium) {
		t.Errorf("on the clean host: %s: %s", f.Title, f.Description)
	}
	said := expectations(archive)
	for _, side := range slices.Sorted(maps.Keys(said)) {
		t.Run(side, func(t *testing.T) {
			severity, title, _ := strings.Cut(said[side], " ")
			result := analyze(t, writeCase(t, readHost(t, archive, side))).Result
			checkShape(t, result)
			assert.Contains(t, titles(result, finding.Severity(severity)), title)
		})
	}
}

const psWithStarts = "PID PPID USER STARTED COMMAND\n"

func TestListingsOfOneMomentMakeOneProcess(t *testing.T) {
	result := analyze(t, loose(t, map[string]string{
		"a.txt": "USER PID %CPU %MEM VSZ RSS TTY STAT START TIME COMMAND\nservice+ 70 99 1 9 9 ? S Mar10 9:00 ./m -o stratum+tcp://po\n",
		"b.txt": psWithStarts + "70 1 serviceaccount Sun Mar 10 14:05:09 2024 ./m -o stratum+tcp://pool.example:3333\n",
		"session.txt": "# ss -tnp\nState Recv-Q Send-Q Local Address:Port Peer Address:Port Process\n" +
			"ESTAB 0 0 10.0.0.5:40000 203.0.113.80:3333 users:((\"m\",pid=70,fd=9))\n" +
			"# ps -eo pid,cgroup\nPID CGROUP\n70 0::/system.slice/app.service\n" +
			"# ls -l /proc/70/exe\nlrwxrwxrwx 1 root root 0 Mar 10 15:00 /proc/70/exe -> /srv/app/m\n",
	})).Result
	miners := slices.DeleteFunc(result.Findings, func(f finding.Finding) bool { return f.Technique != "T1496.001" })
	require.Len(t, miners, 1)
	assert.Equal(t, time.Date(2024, 3, 10, 14, 5, 9, 0, time.UTC), *miners[0].Time)
	assert.Contains(t, miners[0].Description, "pid 70 of serviceaccount, in app.service")
	assert.Subset(t, miners[0].IOCs, []finding.IOC{{Type: finding.Domain, Value: "pool.example"}, {Type: finding.Address, Value: "203.0.113.80"}, {Type: finding.Path, Value: "/srv/app/m"}})
}

func TestALaterHolderOfAPidDoesNotHideAnEarlierOne(t *testing.T) {
	result := analyze(t, loose(t, map[string]string{
		"monday.txt":  psWithStarts + "70 1 ana Mon Mar 11 14:05:09 2024 ./m --donate-level 1\n",
		"tuesday.txt": psWithStarts + "70 1 ana Tue Mar 12 09:00:00 2024 /usr/bin/python3 /srv/app/manage.py runserver\n",
	})).Result
	assert.Contains(t, titles(result, finding.High), "A running m mines cryptocurrency")
}

func TestTheCollectorIsKnownByItsLogAndNotItsName(t *testing.T) {
	result := analyze(t, loose(t, map[string]string{
		"[root]/etc/hostname": "web1\n",
		"uac.log":             "2024-03-10 15:00:00 +0000 INF UAC directory: /dev/shm/.ir\n2024-03-10 15:00:00 +0000 INF Current PID: 500\n",
		"live_response/process/ps.txt": psWithStarts +
			"300 1 root Sun Mar 10 14:00:00 2024 /dev/shm/uac\n" +
			"500 400 root Sun Mar 10 15:00:00 2024 /bin/sh /dev/shm/.ir/uac -p full /mnt\n" +
			"501 500 root Sun Mar 10 15:00:01 2024 /bin/sh /dev/shm/.ir/uac -p full /mnt\n" +
			"502 501 root Sun Mar 10 15:00:02 2024 /dev/shm/.ir/bin/linux/statx /etc\n",
		"live_response/process/ps_ax.txt": "PID TTY STAT TIME COMMAND\n600 ? S 0:00 /bin/sh /dev/shm/.ir/uac -p full /mnt\n",
	})).Result
	found := liveFindings(result, finding.Info)
	require.Len(t, found, 1)
	assert.Equal(t, "Running from a temporary folder: /dev/shm/uac", found[0].Title)
}

func TestACollectorsHashIsComparedWithThePackages(t *testing.T) {
	stock, other := strings.Repeat("a", 32), strings.Repeat("b", 32)
	result := analyze(t, loose(t, map[string]string{
		"[root]/var/lib/dpkg/status":            "Package: base\nStatus: install ok installed\nArchitecture: all\nVersion: 1\n",
		"[root]/var/lib/dpkg/info/base.list":    "/usr/bin/ls\n/usr/bin/ps\n",
		"[root]/var/lib/dpkg/info/base.md5sums": stock + "  usr/bin/ls\n" + stock + "  usr/bin/ps\n",
		"hash_executables/hash_executables.md5": stock + "  /usr/bin/ls\n" + other + "  /usr/bin/ps\n",
		"system/suid.txt":                       "/usr/bin/passwd\n/var/tmp/.x\n",
	})).Result
	require.Equal(t, []string{"Packaged file replaced: /usr/bin/ps", "Setuid program: /var/tmp/.x"}, titles(result, finding.Medium))
	assert.Contains(t, result.Findings[0].IOCs, finding.IOC{Type: finding.Hash, Value: other})
}

func TestAListingThatLiesOnTheHostIsNotItsState(t *testing.T) {
	result := analyze(t, loose(t, map[string]string{
		"etc/passwd":         "root:x:0:0::/root:/bin/sh\n",
		"usr/bin/ls":         "",
		"var/log/old-ps.log": psWithStarts + "70 1 ana Mon Mar 11 14:05:09 2019 ./m --donate-level 1\n",
	})).Result
	assert.Empty(t, liveFindings(result, finding.Info))
}

func TestThePackageManagersAnswersStandInForItsLists(t *testing.T) {
	for name, answers := range map[string]string{
		"dpkg_-S.txt":   "netbase: /bin/known\ndpkg-query: no path found matching pattern /usr/bin/known\ndpkg-query: no path found matching pattern /usr/bin/stray\n",
		"rpm_-q_-f.txt": "netbase-1-1.x86_64: /usr/bin/known\nfile /usr/bin/stray is not owned by any package: /usr/bin/stray\n",
	} {
		result := analyze(t, loose(t, map[string]string{
			"[root]/etc/hostname":            "web1\n",
			"live_response/packages/" + name: answers,
			"live_response/process/lsof.txt": "COMMAND PID USER FD TYPE DEVICE SIZE/OFF NODE NAME\n" +
				"known 7 0 txt REG 8,0 9 1 /usr/bin/known\nknown 7 0 3u IPv4 1 0t0 TCP *:81 (LISTEN)\n" +
				"stray 8 0 txt REG 8,0 9 2 /usr/bin/stray\nstray 8 0 3u IPv4 2 0t0 TCP *:82 (LISTEN)\n",
		})).Result
		found := liveFindings(result, finding.Info)
		require.Len(t, found, 1, name)
		assert.Equal(t, "Unknown program listens on a port: /usr/bin/stray", found[0].Title)
	}
}
