package journal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
)

const accepted = "Accepted password for ana from 192.0.2.7 port 4100 ssh2"

var exports = map[string]*artifact.Parser{
	"json": JSONParser, "json-pretty": JSONParser, "json-seq": JSONParser, "json-sse": JSONParser, "export": ExportParser, "verbose": VerboseParser,
}

func TestEveryExportSaysWhatTheJournalDoes(t *testing.T) {
	path := artifacttest.Sample(t, "journal/compact-user.journal")
	describe := func(records []*artifact.Record) (all []string) {
		for _, r := range records {
			all = append(all, fmt.Sprint(r.Time, r.Host, r.Program, r.PID, r.Action, r.Command, strings.Fields(r.Message)))
		}
		return all
	}
	want, _ := artifacttest.Parse(t, Parser, artifacttest.Open(t, path), artifacttest.Clock)
	for form, parser := range exports {
		content := []byte(disktest.Run(t, t.TempDir(), "journalctl --quiet --all --file '"+path+"' -o "+form, "journalctl"))
		assert.True(t, parser.Matches(content[:artifact.HeadSize]), form)
		got, outcome := artifacttest.Parse(t, parser, artifacttest.File(t, "user-1000", content), artifacttest.Clock)
		assert.Zero(t, outcome.Skipped, outcome.FirstSkip)
		assert.Equal(t, describe(want), describe(got), form)
	}
}

func asBytes(text string) string {
	return strings.ReplaceAll(fmt.Sprintf("%d", []byte(text)), " ", ",")
}

var withBinary = map[*artifact.Parser]string{
	JSONParser: `{"__REALTIME_TIMESTAMP":"1700000000000000","SYSLOG_IDENTIFIER":["sshd","other"],"MESSAGE":` + asBytes(accepted+"\r") + "}\n" + `{"__REALTIME_TIMESTAMP":"17`,
	ExportParser: "__CURSOR=s=1\n__REALTIME_TIMESTAMP=1700000000000000\nNOTE\n" + string(le.AppendUint64(nil, 16)) + "\n\nMESSAGE=forged\n" +
		"MESSAGE\n" + string(le.AppendUint64(nil, uint64(len(accepted)+1))) + accepted + "\r\nSYSLOG_IDENTIFIER=sshd\n\n__CURSOR=s=2\n",
}

func TestBinaryFieldsAreReadAndACutEntryIsReported(t *testing.T) {
	for parser, content := range withBinary {
		assert.True(t, parser.Matches([]byte(content)), parser.Name)
		records, outcome := artifacttest.Parse(t, parser, artifacttest.File(t, "a", []byte(content)), artifacttest.Clock)
		require.Len(t, records, 1, parser.Name)
		assert.Equal(t, []any{artifact.Login, "192.0.2.7", 1}, []any{records[0].Action, records[0].Source, outcome.Skipped}, parser.Name)
	}
}

func TestAuditRecordsAreAssembledAndKeepTheirRenderings(t *testing.T) {
	w := newWriter(264, true, 0)
	audit := func(id, text string) {
		w.entry("MESSAGE="+text, "SYSLOG_IDENTIFIER=audit", "_TRANSPORT=audit", "_UID=1000", "_AUDIT_ID="+id, "_SOURCE_REALTIME_TIMESTAMP=1699999999250000")
	}
	audit("1", `SYSCALL arch=c000003e syscall=59 success=yes pid=8 uid=0 exe="/bin/id"`)
	audit("2", `SYSCALL arch=c000003e syscall=59 success=yes pid=9 uid=0 exe="/bin/ls"`)
	audit("2", `EXECVE argc=2 a0="ls" a1=612062`)
	audit("1", `EXECVE argc=1 a0="id"`)
	records, _ := read(t, w.file)
	require.Len(t, records, 4)
	r := records[2]
	assert.Equal(t, []any{artifact.Executed, "ls 'a b'", 9, int64(0), int64(1699999999250)}, []any{r.Action, r.Command, r.PID, r.Field("uid"), r.Time.UnixMilli()})
	assert.Equal(t, `2023-11-14T22:13:20.000002Z  audit[0]: EXECVE argc=2 a0="ls" a1=612062`, r.Rendered)
	assert.Equal(t, []any{artifact.Action(""), "id"}, []any{records[0].Action, records[3].Command})
}

func TestAUserCannotSendALoginOrAnAuditRecord(t *testing.T) {
	w := newWriter(264, true, 0)
	for tag, text := range map[string]string{"sshd": accepted, "file": "Nov 14 22:13:20 web sshd[7]: " + accepted, "audit": `EXECVE argc=1 a0="id"`} {
		w.entry("MESSAGE="+text, "SYSLOG_IDENTIFIER="+tag, "_TRANSPORT=syslog", "_UID=1000", "_COMM=logger", "CONTAINER_NAME=gate")
	}
	w.entry("MESSAGE="+accepted, "SYSLOG_IDENTIFIER=gate", "_UID=0", "_COMM=dockerd", "CONTAINER_NAME=gate")
	records, _ := read(t, w.file)
	for _, r := range records[:3] {
		assert.Empty(t, r.Action, r.Message)
	}
	assert.Equal(t, []any{artifact.Login, "gate"}, []any{records[3].Action, records[3].Field("container")})
}

func FuzzJSON(f *testing.F) {
	artifacttest.Fuzz(f, JSONParser, []byte(withBinary[JSONParser]), []byte("{\n\t\"__REALTIME_TIMESTAMP\" : \"1\",\n\t\"A\" : [\n1\n]\n}\n"))
}
func FuzzExport(f *testing.F) { artifacttest.Fuzz(f, ExportParser, []byte(withBinary[ExportParser])) }
func FuzzVerbose(f *testing.F) {
	artifacttest.Fuzz(f, VerboseParser, []byte("Tue UTC [s=1;i=1;b=1;m=1;t=60a24181e4000;x=1]\n    MESSAGE=a\n            b\n    _UID=0\n"))
}
