package triage

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func quietLogOf(machine string) string {
	return "Mar 10 09:00:00 " + machine + " sshd[1]: Accepted publickey for ana from 198.51.100.1 port 50000 ssh2\n"
}

// twoHostsWith examines two quiet trees, and some more files.
func twoHostsWith(t *testing.T, files map[string]string) (*finding.Result, map[string]finding.Verdict) {
	for _, name := range []string{"web1", "db1"} {
		files[name+"/etc/hostname"] = name + "\n"
		files[name+"/var/log/auth.log"] = quietLogOf(name)
	}
	result := analyze(t, loose(t, files)).Result
	verdicts := map[string]finding.Verdict{}
	for _, host := range result.Hosts {
		verdicts[host.Name] = host.Verdict
	}
	return result, verdicts
}

func TestADamagedArchiveAmongLogsIsAGapForItsHostAlone(t *testing.T) {
	result, verdicts := twoHostsWith(t, map[string]string{"web1/var/log/old.zip": "PK\x03\x04 and no more"})
	assert.Equal(t, map[string]finding.Verdict{"web1": finding.Insufficient, "db1": finding.NoEvidence}, verdicts)
	assert.Contains(t, result.Summary, "/var/log/old.zip could not be read in full")
}

func TestAFileThatIsNotTheArchiveItIsCalledIsAGap(t *testing.T) {
	for name, content := range map[string]string{"c.tgz": "", "web1/logs.zip": "<html>Sign in</html>\n", "web1/var.img": "\x00\x01\x02", "web1/x": "7z\xbc\xaf\x27\x1c\x00"} {
		result, _ := twoHostsWith(t, map[string]string{name: content})
		assert.Equal(t, finding.Insufficient, result.Verdict, name)
	}
}

func TestStrayFilesAndContainersNeedNoLoginLog(t *testing.T) {
	result, verdicts := twoHostsWith(t, map[string]string{"notes.txt": "call Ann\n", "web1/var/lib/lxc/c/rootfs/etc/passwd": "root:x:0:0::/root:/bin/sh\n"})
	assert.Len(t, verdicts, 4)
	assert.Equal(t, finding.NoEvidence, result.Verdict)
	assert.NotContains(t, result.Summary, "Insufficient")
	assert.Contains(t, result.Summary, "no login log: c.")
}

func TestAHostMayBeCalledLooseFiles(t *testing.T) {
	result, _ := twoHostsWith(t, map[string]string{"third/etc/hostname": "loose-files\n"})
	assert.Equal(t, finding.Insufficient, result.Verdict)
}
