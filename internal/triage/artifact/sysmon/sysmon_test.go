package sysmon

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

func line(id string, data ...string) string {
	text := `<Event><System><Provider Name="Linux-Sysmon"/><EventID>` + id +
		`</EventID><TimeCreated SystemTime="2024-03-05T12:00:00.500000000Z"/><Computer>db</Computer></System><EventData><Data Name="RuleName"/>`
	for i, field := range data {
		name, value, _ := strings.Cut(field, "=")
		data[i] = `<Data Name="` + name + `">` + value + "</Data>"
	}
	return text + strings.Join(data, "") + "</EventData></Event>\r\n"
}

var fixture = line("1", "ProcessId=20", "Image=/usr/bin/bash", "User=ann", "LogonId=1000", "TerminalSessionId=7") +
	line("1", "ProcessId=21", "Image=/usr/bin/dash", "CommandLine=sh -c echo &quot;a&quot; &gt;&amp;2", "User=root", "LogonId=1000", "TerminalSessionId=7", "ParentProcessId=20", "ParentImage=-") +
	line("1", "ProcessId=22", "Image=/usr/bin/id", "User=www-data", "LogonId=33", "TerminalSessionId=4294967295") +
	line("3", "ProcessId=21", "Initiated=true", "SourceIp=10.0.0.2", "DestinationIp=192.0.2.1", "DestinationPort=443") +
	line("3", "ProcessId=9", "Initiated=false", "DestinationIp=10.0.0.2") +
	line("11", "ProcessId=21", "TargetFilename=/etc/cron.d/a") +
	line("23", "ProcessId=21", "TargetFilename=/tmp/a") +
	line("1", "CommandLine=cut short")[:230]

func TestEachEventGetsItsMeaning(t *testing.T) {
	assert.True(t, Parser.Matches([]byte(fixture)))
	assert.False(t, Parser.Matches([]byte(strings.ReplaceAll(fixture, "Linux-Sysmon", "Microsoft-Windows-Sysmon"))))
	records, outcome := artifacttest.Parse(t, Parser, artifacttest.File(t, "events", []byte(fixture)), artifacttest.Clock)
	require.Len(t, records, 7)
	assert.Equal(t, 1, outcome.Skipped)

	run := records[1]
	assert.Equal(t, []any{artifact.Executed, "db", "ann", "root", `sh -c 'echo "a" >&2'`}, []any{run.Action, run.Host, run.User, run.As, run.Command})
	assert.Equal(t, time.Date(2024, 3, 5, 12, 0, 0, 5e8, time.UTC), run.Time)
	assert.Equal(t, &artifact.Process{Program: "/usr/bin/dash", Account: "root", Session: 7, ParentPID: 20}, run.Process)
	assert.Equal(t, []any{"", int64(artifact.NoSession)}, []any{records[2].User, records[2].Process.Session})
	assert.Equal(t, []any{artifact.Connected, 21, "192.0.2.1", 443}, []any{records[3].Action, records[3].PID, records[3].Destination, records[3].DestinationPort})
	assert.Empty(t, records[4].Action)
	assert.Equal(t, []string{artifact.Created, "/etc/cron.d/a", artifact.Deleted}, []string{records[5].Method, records[5].Name, records[6].Method})
}

func FuzzParser(f *testing.F) { artifacttest.Fuzz(f, Parser, []byte(fixture)) }
