package ecar

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const fixture = `{"timestamp_ms":1709640000500,"hostname":"db","object":"USER_SESSION","action":"LOGIN","objectID":"a","principal":"ann","properties":{"src_ip":"192.0.2.1","src_port":"4000","session_id":"7"}}
{"timestamp":"2024-03-05T08:00:01.25-04:00","hostname":"db","object":"PROCESS","action":"CREATE","objectID":"b","pid":20,"ppid":19,"principal":"root","properties":{"command_line":"cat \"a b\"","image_path":"/usr/bin/cat","parent_image_path":"/usr/bin/sudo","session_id":"7"}}
{"timestamp":1709640002000,"hostname":"db","object":"FLOW","action":"START","objectID":"c","pid":-1,"ppid":-1,"properties":{"src_ip":"10.0.0.2","src_port":"5000","dest_ip":"10.0.0.3","dest_port":"22","l4protocol":"6","direction":"outbound"}}
{"timestamp_ms":1709640003000,"hostname":"db","object":"FLOW","action":"CONNECT","objectID":"d","properties":{"src_ip":"10.0.0.9","dst_ip":"10.0.0.2","dst_port":"443","protocol":"tcp","direction":"INBOUND"}}
{"timestamp_ms":1709640004000,"hostname":"db","object":"FILE","action":"RENAME","objectID":"e","pid":21,"principal":"root","properties":{"file_path":"/tmp/a","new_path":"/etc/b","logon_id":"0x3e7"}}
{"timestamp_ms":1709640005000,"hostname":"db","object":"FILE","action":"READ","objectID":"f","pid":21,"principal":"root","properties":{"file_path":"/etc/b"}}
{"timestamp_ms":1709640006000,"hostname":"db","object":"USER_SESSION","action":"LOGIN","objectID":"g","principal":"bob","properties":{"src_ip":"-","outcome":"failure"}}
{"timestamp_ms":1709640007000,"hostname":"db","object":"USER_SESSION","action":"LOGOUT","objectID":"a","principal":"ann","properties":{"session_id":"7"}}
{"timestamp_ms":1709640008000,"hostname":"db","object":"PROCESS","action":"TERMINATE","objectID":"b","pid":20,"properties":{"image_path":"/usr/bin/cat"}}
`

func parseText(t *testing.T, text string) ([]*artifact.Record, artifact.Outcome) {
	t.Helper()
	return artifacttest.Parse(t, Parser, artifacttest.File(t, "events", []byte(text)), artifacttest.Clock)
}

func TestEachEventGetsItsMeaning(t *testing.T) {
	for name, text := range map[string]string{"clean": fixture, "saved on Windows": "\ufeff" + strings.ReplaceAll(fixture, "\n", "\r\n\r\n")} {
		t.Run(name, func(t *testing.T) {
			assert.True(t, Parser.Matches([]byte(text)))
			records, outcome := parseText(t, text)
			assert.Zero(t, outcome.Skipped)
			var actions []artifact.Action
			for _, r := range records {
				actions = append(actions, r.Action)
			}
			require.Equal(t, []artifact.Action{
				artifact.Login, artifact.Executed, artifact.Connected, artifact.Accepted, artifact.FileChanged, artifact.FileRead, artifact.LoginFailed, artifact.Logout, "",
			}, actions)

			run, flow, rename := records[1], records[2], records[4]
			assert.True(t, run.Time.Equal(time.Date(2024, 3, 5, 12, 0, 1, 25e7, time.UTC)))
			assert.Equal(t, []any{"ann", "root", `cat "a b"`}, []any{run.User, run.As, run.Command})
			assert.Equal(t, &artifact.Process{Program: "/usr/bin/cat", Account: "root", Session: 7, ParentPID: 19, ParentProgram: "/usr/bin/sudo"}, run.Process)
			assert.Equal(t, []any{0, "10.0.0.3", 22, "tcp"}, []any{flow.PID, flow.Destination, flow.DestinationPort, flow.Method})
			assert.Equal(t, []any{"/etc/b", artifact.Renamed, int64(artifact.NoSession)}, []any{rename.Name, rename.Method, rename.Process.Session})
			assert.Empty(t, records[6].Source)
		})
	}
}

func TestWhatCannotBeJudgedIsSkipped(t *testing.T) {
	for line, why := range map[string]string{
		fixture[:90]: "not a whole",
		`{"timestamp":"soon","object":"FILE","action":"READ"}`:                                         "not a whole",
		`{"timestamp":1,"object":"PROCESS","action":"CREATE","properties":{"image_path":"C:\\a.exe"}}`: "Windows",
	} {
		records, outcome := parseText(t, line)
		assert.Empty(t, records)
		assert.Contains(t, outcome.FirstSkip, why)
	}
}

func TestOtherJSONIsNotTaken(t *testing.T) {
	assert.False(t, Parser.Matches([]byte(`{"timestamp":1709640002000,"object":"invoice","action":"paid"}`+"\n")))
}

func FuzzParser(f *testing.F) { artifacttest.Fuzz(f, Parser, []byte(fixture)) }
