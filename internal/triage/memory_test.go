package triage

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// The rows have the columns and values of Volatility 2.28. bo's login is the intruder's, from 14:00 to 14:30.
const memoryOfABreakIn = `
-- both /host.mem --
-- both vol/PsList --
[{"COMM": "systemd", "CREATION TIME": "2024-03-01T08:00:00.098266+00:00", "EUID": 0, "UID": 0, "PID": 1, "PPID": 0},
 {"COMM": "kthreadd", "CREATION TIME": "2024-03-01T08:00:00.198266+00:00", "EUID": 0, "UID": 0, "PID": 2, "PPID": 0},
 {"COMM": "kswapd0", "CREATION TIME": "2024-03-01T08:00:01.098266+00:00", "EUID": 0, "UID": 0, "PID": 40, "PPID": 2},
 {"COMM": "bash", "CREATION TIME": "2024-03-10T14:00:02.100000+00:00", "EUID": 1001, "UID": 1001, "PID": 60, "PPID": 1},
 {"COMM": "run", "CREATION TIME": "2024-03-10T14:10:00.500000+00:00", "EUID": 1001, "UID": 1001, "PID": 70, "PPID": 60}]
-- both vol/PsAux --
[{"PID": 2, "PPID": 0, "COMM": "kthreadd", "ARGS": "[kthreadd]"}, {"PID": 40, "PPID": 2, "COMM": "kswapd0", "ARGS": "[kswapd0]"},
 {"PID": 60, "PPID": 1, "COMM": "bash", "ARGS": "-bash"}, {"PID": 70, "PPID": 60, "COMM": "run", "ARGS": "./run"}]
-- both vol/ProcessSpoofing --
[{"PID": 40, "PPID": 2, "Exe_Path": "N/A", "Exe_Deleted": false}, {"PID": 70, "PPID": 60, "Exe_Path": "/dev/shm/run (deleted)", "Exe_Deleted": true}]
-- both vol/Bash --
[{"PID": 60, "Process": "bash", "CommandTime": "2024-03-10T14:00:09+00:00", "Command": "ls"},
 {"PID": 60, "Process": "bash", "CommandTime": "2024-03-10T14:00:09+00:00", "Command": "history -c"},
 {"PID": 60, "Process": "bash", "CommandTime": "2024-03-10T14:00:09+00:00", "Command": "exit"},
 {"PID": 60, "Process": "bash", "CommandTime": "2024-03-10T14:08:00+00:00", "Command": "cat /etc/shadow"}]
-- audited /var/log/audit/audit.log at=14:04 --
type=SYSCALL msg=audit({unix}.000:9): arch=c000003e syscall=59 success=yes exit=0 ppid=60 pid=70 auid=1001 uid=1001 euid=1001 tty=pts1 ses=4 comm="run" exe="/dev/shm/run"
type=EXECVE msg=audit({unix}.000:9): argc=1 a0="./run"
`

func findingOf(t *testing.T, result *finding.Result, wanted func(finding.Finding) bool) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(result.Findings, wanted)
	require.NotEqual(t, -1, i, titles(result, finding.Info))
	return result.Findings[i]
}

func isDeletedAndRunning(f finding.Finding) bool {
	return f.Title == "Running program with no file: /dev/shm/run"
}

func TestMemoryFindingsHaveTheirTimesAndUsersAndJoinTheChain(t *testing.T) {
	result := analyze(t, writeCase(t, readHost(t, txtar.Parse([]byte(memoryOfABreakIn)), "intruder"))).Result
	require.Len(t, result.Hosts, 1)
	assert.Len(t, liveFindings(result, finding.Info), 1)

	program := findingOf(t, result, isDeletedAndRunning)
	typed := findingOf(t, result, func(f finding.Finding) bool { return f.Technique == "T1003.008" })
	assert.Contains(t, program.Description, "pid 70 of bo")
	assert.Contains(t, typed.Title, "of bo")
	for clock, f := range map[string]finding.Finding{"14:10:00": program, "14:08:00": typed} {
		require.NotNil(t, f.Time, f.Title)
		assert.Equal(t, clock, f.Time.Format(time.TimeOnly))
		assert.True(t, slices.ContainsFunc(result.Chain, func(step finding.Step) bool { return step.Finding == f.ID }), f.Title)
	}
	loaded := findingOf(t, result, func(f finding.Finding) bool { return f.Technique == "T1070.003" })
	assert.Nil(t, loaded.Time, "bash read it from its history file, so it was not typed in this login")
}

func TestAnAuditedStartIsTrustedOverTheOneInMemory(t *testing.T) {
	result := analyze(t, writeCase(t, readHost(t, txtar.Parse([]byte(memoryOfABreakIn)), "intruder", "audited"))).Result
	assert.Equal(t, "14:04:00", findingOf(t, result, isDeletedAndRunning).Time.Format(time.TimeOnly))
}

func TestACompilerExplainsCodeInMemoryButNotAWholeProgram(t *testing.T) {
	for dump, want := range map[string]int{"48 89 e5 53": 0, "7f 45 4c 46 02 01": 1} {
		rows := `[{"PID": 7, "Process": "php-fpm8.2", "Protection": "rwx", "Hexdump": "` + dump + `"}]`
		host := readHost(t, txtar.Parse([]byte("-- both /host.mem --\n-- both vol/Malfind --\n"+rows)))
		assert.Len(t, liveFindings(analyze(t, writeCase(t, host)).Result, finding.Medium), want, dump)
	}
}
