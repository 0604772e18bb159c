package utmp

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

func hostOf(t testing.TB, files map[string]string) *evidence.Host {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	set, err := evidence.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(set.Close)
	return set.Hosts[0]
}

type entry struct {
	kind             uint16
	line, user, host string
}

const epoch = 1_700_000_000

func putLong(l layout, b []byte, n uint64) {
	if l.wide {
		l.order.PutUint64(b, n)
	} else {
		l.order.PutUint32(b, uint32(n))
	}
}

func encode(l layout, entries ...entry) (file []byte) {
	for i, e := range entries {
		b, atTime := make([]byte, 384), 340
		if l.wide {
			b, atTime = make([]byte, 400), 344
		}
		l.order.PutUint16(b, e.kind)
		l.order.PutUint32(b[4:], uint32(700+i))
		copy(b[8:], e.line)
		copy(b[44:], e.user)
		copy(b[76:], e.host)
		putLong(l, b[336:], 77)
		putLong(l, b[atTime:], uint64(epoch+i))
		putLong(l, b[atTime+l.width():], 250_000)
		if address, err := netip.ParseAddr(e.host); err == nil {
			copy(b[atTime+2*l.width():], address.AsSlice())
		}
		file = append(file, b...)
	}
	return file
}

var day = []entry{{2, "~", "reboot", "6.1.0-18-amd64"}, {6, "tty1", "LOGIN", ""}, {7, "pts/0", "ana", "2001:db8::7"}, {7, "pts/1", "ana", "tmux(9).%0"}, {8, "pts/0", "", ""}, {1, "~", "shutdown", "6.1.0-18-amd64"}}

func read(t *testing.T, parser *artifact.Parser, name string, content []byte) ([]*artifact.Record, artifact.Outcome) {
	t.Helper()
	return artifacttest.Parse(t, parser, artifacttest.File(t, name, content), artifacttest.Clock)
}

func actions(records []*artifact.Record) (list []artifact.Action) {
	for _, r := range records {
		list = append(list, r.Action)
	}
	return list
}

func TestRecordSizeAndByteOrderAreInferred(t *testing.T) {
	for _, l := range layouts {
		for n := 1; n <= len(day); n++ {
			content := encode(l, day[:n]...)
			require.True(t, Parser.Matches(content))
			records, outcome := read(t, Parser, "exhibit", append(content, 0))
			require.Equal(t, artifact.Outcome{Records: n}, withoutTallies(outcome), "%v", l)
			assert.Equal(t, []artifact.Action{artifact.Boot, "", artifact.Login, artifact.Login, artifact.Logout, artifact.Shutdown}[:n], actions(records))
			assert.Equal(t, time.Unix(epoch, 250e6).UTC(), records[0].Time)
			if n > 3 {
				assert.Equal(t, []any{"ana", "2001:db8::7", "pts/0", 702, ""}, []any{records[2].User, records[2].Source, records[2].Terminal, records[2].PID, records[3].Source})
			}
		}
	}
}

func TestBadRecordLosesNoLaterOnes(t *testing.T) {
	for _, l := range layouts {
		whole, size := encode(l, day...), l.size()
		for _, damage := range [][]byte{bytes.Repeat([]byte{0xee}, size), []byte("x"), whole[:100], whole[:350]} {
			records, outcome := read(t, Parser, "wtmp", slices.Concat(whole[:2*size], damage, whole[2*size:]))
			require.GreaterOrEqual(t, len(records), len(day))
			assert.Positive(t, outcome.Skipped+len(records)-len(day))
			login := records[len(records)-4]
			assert.Equal(t, []any{"2001:db8::7", int64(2*size + len(damage))}, []any{login.Source, login.Offset})
		}
	}
}

func TestZeroedRecordIsErasedExceptInLiveUtmp(t *testing.T) {
	content := encode(layouts[0], day[:4]...)
	clear(content[384 : 2*384])
	for name, want := range map[string]artifact.Action{"wtmp.1": artifact.Erased, "utmp": ""} {
		records, _ := read(t, Parser, name, content)
		require.Len(t, records, 4)
		assert.Equal(t, want, records[1].Action)
		assert.Zero(t, records[1].Time)
	}
}

func TestFailedLoginsAreKnownUnderAnyName(t *testing.T) {
	for _, name := range []string{"btmp", "exhibit"} {
		records, _ := read(t, Parser, name, encode(layouts[0], entry{6, "ssh:notty", "admin", "192.0.2.9"}, entry{6, "tty1", "root", ""}))
		assert.Equal(t, []artifact.Action{artifact.LoginFailed, artifact.LoginFailed}, actions(records))
		assert.Equal(t, "192.0.2.9", records[0].Source)
	}
}

func lastlog(l layout, uids ...int) []byte {
	file := make([]byte, (slices.Max(uids)+1)*l.slotSize())
	for _, uid := range uids {
		slot := file[uid*l.slotSize():]
		putLong(l, slot, epoch+200)
		copy(slot[l.width():], "pts/3")
		copy(slot[l.width()+32:], "192.0.2.4")
	}
	return file
}

func TestLastlogGivesFilledSlots(t *testing.T) {
	for _, l := range layouts {
		for _, uids := range [][]int{{0}, {1000}, {0, 73, 1000}} {
			host := hostOf(t, map[string]string{"var/log/lastlog": string(lastlog(l, uids...)), "etc/passwd": "root:x:0:0::/root:/bin/sh\nana:x:1000:1000::/home/ana:/bin/sh\n"})
			records, _ := artifacttest.Parse(t, LastlogParser, host.Stat("/var/log/lastlog"), artifacttest.Clock)
			require.Len(t, records, len(uids))
			for i, r := range records {
				assert.Equal(t, map[int]string{0: "root", 1000: "ana"}[uids[i]], r.User)
				assert.Equal(t, fmt.Sprintf("2023-11-14T22:16:40Z uid=%d line=pts/3 host=192.0.2.4", uids[i]), r.Rendered)
				assert.Equal(t, []any{int64(uids[i]), "192.0.2.4"}, []any{r.Field("uid"), r.Source})
			}
		}
	}
}

func TestLastlogIsKnownByWholeSlots(t *testing.T) {
	content := lastlog(layouts[0], 0, 1)
	assert.True(t, LastlogParser.Matches(content))
	assert.False(t, LastlogParser.Matches(content[:400]))
	assert.False(t, LastlogParser.Matches(encode(layouts[0], day...)))
	assert.False(t, Parser.Matches(content))
}

const (
	wtmpSchema = `CREATE TABLE wtmp(ID INTEGER PRIMARY KEY, Type INTEGER, User TEXT NOT NULL, Login INTEGER, Logout INTEGER, TTY TEXT, RemoteHost TEXT, Service TEXT) STRICT;
		INSERT INTO wtmp VALUES (1, 1, 'reboot', 1700000000000000, NULL, '~', '6.6.1-default', NULL), (2, 3, 'bo', NULL, NULL, NULL, NULL, NULL),
		(3, 3, 'ana', 1700000100500000, 1700000200000000, 'pts/0', '192.0.2.7', 'sshd');`
	lastlog2Schema = `CREATE TABLE Lastlog2(Name TEXT PRIMARY KEY, Time INTEGER, TTY TEXT, RemoteHost TEXT, Service TEXT);
		INSERT INTO Lastlog2 VALUES ('ana', 1700000100, 'pts/0', '192.0.2.7', NULL);`
)

// database returns the files of a database that is still open.
func database(t testing.TB, statements string) (main, log []byte) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	require.NoError(t, err)
	main, err = os.ReadFile(path)
	require.NoError(t, err)
	log, _ = os.ReadFile(path + "-wal")
	return main, log
}

func TestLoginsAreFoundWhereThereIsNoWtmp(t *testing.T) {
	main, log := database(t, wtmpSchema+`PRAGMA journal_mode=WAL; INSERT INTO wtmp VALUES (4, 3, 'cy', 1700000300000000, NULL, 'tty1', '', 'login');`)
	assert.True(t, WtmpdbParser.Matches(main))
	assert.False(t, Lastlog2Parser.Matches(main))
	host := hostOf(t, map[string]string{"var/log/wtmp.db": string(main), "var/log/wtmp.db-wal": string(log)})
	records, outcome := artifacttest.Parse(t, WtmpdbParser, host.Stat("/var/log/wtmp.db"), artifacttest.Clock)
	require.NoError(t, outcome.Err)
	require.Equal(t, []artifact.Action{artifact.Boot, artifact.Login, artifact.Login}, actions(records))
	assert.Equal(t, 1, outcome.Skipped)
	assert.Equal(t, "2023-11-14T22:15:00.5Z id=3 type=3 user=ana line=pts/0 host=192.0.2.7 service=sshd until=2023-11-14T22:16:40Z", records[1].Rendered)
	assert.Equal(t, []any{"192.0.2.7", int64(1700000200), "cy", nil}, []any{records[1].Source, records[1].Field("end"), records[2].User, records[2].Field("end")})
}

func TestLastlog2(t *testing.T) {
	main, _ := database(t, lastlog2Schema)
	assert.True(t, Lastlog2Parser.Matches(main))
	records, _ := read(t, Lastlog2Parser, "lastlog2.db", main)
	require.Len(t, records, 1)
	assert.Equal(t, []any{artifact.LastLogin, "ana", "192.0.2.7", int64(1700000100)}, []any{records[0].Action, records[0].User, records[0].Source, records[0].Time.Unix()})
}

func TestDatabaseCannotRunItsOwnSQL(t *testing.T) {
	for _, schema := range []string{
		`CREATE VIEW Lastlog2(Name, Time, TTY, RemoteHost, Service) AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT i,i,i,i,i FROM n WHERE i < 0`,
		`CREATE TABLE Lastlog2(Name, Time, TTY, RemoteHost, Service AS (zeroblob(900000000)))`,
	} {
		main, _ := database(t, schema)
		_, outcome := read(t, Lastlog2Parser, "lastlog2.db", main)
		require.ErrorContains(t, outcome.Err, "no ordinary table")
	}
}

// withoutTallies leaves the count of records, and every sign of trouble.
func withoutTallies(outcome artifact.Outcome) artifact.Outcome {
	outcome.Events, outcome.Yielded, outcome.Bytes = 0, 0, 0
	return outcome
}

func sample(t *testing.T, parser *artifact.Parser, name string) []*artifact.Record {
	t.Helper()
	records, outcome := artifacttest.Parse(t, parser, artifacttest.Open(t, artifacttest.Sample(t, "login/"+name)), artifacttest.Clock)
	require.Equal(t, artifact.Outcome{Records: len(records)}, withoutTallies(outcome), name)
	return records
}

func TestSamples(t *testing.T) {
	for _, c := range []struct {
		name                 string
		count, logins, index int
		want                 string
	}{
		{"utmp-ubuntu", 14, 6, 0, "2013-12-13T14:45:09.688666Z type=BOOT_TIME pid=0 line=~ user=reboot host=3.8.0-33-generic "},
		{"utmp-ubuntu", 14, 6, 2, "2013-12-13T14:45:09Z type=LOGIN_PROCESS pid=1115 line=tty4 user=LOGIN "},
		{"wtmp.1", 4, 1, 0, "2011-12-01T17:36:38.432935Z type=USER_PROCESS pid=20060 line=pts/32 user=userA host=10.10.122.1 "},
		{"utmp-aarch64", 6, 0, 1, "2026-07-03T14:57:58Z type=DEAD_PROCESS pid=18 line=tty2 user= host= address=4.3.2.1"},
		{"utmp-s390", 6, 0, 1, "2026-07-04T05:00:25Z type=DEAD_PROCESS pid=32 line=tty2 user= host= address=1.2.3.4"},
		{"wtmp-ubuntu18", 13, 4, 0, "2023-07-04T04:46:06.72122Z type=BOOT_TIME pid=0 line=~ user=reboot host=5.4.0-84-generic "},
		{"wtmp-ubuntu18", 13, 4, 4, `2023-07-04T06:13:44.455\d*Z .* host=5.4.0-84-generic `},
		{"wtmp-centos7", 67, 16, 0, "2023-04-10T21:54:58.759Z type=BOOT_TIME"},
		{"btmp-centos7", 3, 0, 0, "2023-04-22T19:44:33.04203Z type=LOGIN_PROCESS"},
		{"wtmp-ubuntu16-i686", 22, 6, 0, "2023-12-15T08:40:54.5Z type=BOOT_TIME"},
		{"wtmp-debian11-arm64.gz", 5, 3, 0, "2024-02-17T21:01:23.767336Z type=USER_PROCESS pid=303164"},
	} {
		records := sample(t, Parser, c.name)
		require.Len(t, records, c.count, c.name)
		assert.Regexp(t, "^"+c.want, records[c.index].Rendered)
		assert.Len(t, slices.DeleteFunc(records, func(r *artifact.Record) bool { return r.Action != artifact.Login }), c.logins, c.name)
	}
	for name, want := range map[string][]string{
		"lastlog-centos7":        {"2024-03-03T07:03:58Z uid=0 line=pts/0 host=host.net", "2023-12-15T08:10:21Z uid=1001 line=pts/1 host=localhost"},
		"lastlog-debian11-arm64": {"2024-02-17T21:08:45Z uid=1000 line=pts/0 host=67.184.33.88"},
	} {
		var got []string
		for _, r := range sample(t, LastlogParser, name) {
			got = append(got, r.Rendered)
		}
		assert.Equal(t, want, got)
	}
}

func TestSamplesAgreeWithUtmpdump(t *testing.T) {
	zones := strings.NewReplacer("EDT", "-0400", "EST", "-0500", "PDT", "-0700", "PST", "-0800")
	for _, name := range []string{"wtmp-centos7", "btmp-centos7", "wtmp-ubuntu16-i686", "wtmp-debian11-arm64.gz"} {
		records := sample(t, Parser, name)
		dump, err := os.ReadFile(artifacttest.Sample(t, "login/"+name+".expected.txt"))
		require.NoError(t, err)
		rows := regexp.MustCompile(strings.Repeat(` ?\[(.*?) *\]`, 8)).FindAllStringSubmatch(string(dump), -1)
		require.Len(t, records, len(rows))
		for i, row := range rows {
			kind, _ := strconv.Atoi(row[1])
			pid, _ := strconv.Atoi(row[2])
			at, err := time.Parse("Mon Jan _2 15:04:05 2006 -0700", zones.Replace(row[8]))
			if err != nil {
				at, _ = time.Parse(time.RFC3339, row[8])
			}
			// The addresses in these dumps were anonymised, and differ from the files'.
			assert.Contains(t, records[i].Message, fmt.Sprintf("type=%s pid=%d line=%s user=%s host=%s ", kinds[kind], pid, row[5], row[4], row[6]))
			assert.Equal(t, []any{at.Unix(), row[3]}, []any{records[i].Time.Unix(), records[i].Field("id")})
		}
	}
}

func FuzzUtmp(f *testing.F) {
	artifacttest.Fuzz(f, Parser, encode(layouts[0], day...), encode(layout{binary.BigEndian, true}, day[:2]...))
}

func FuzzLastlog(f *testing.F) {
	artifacttest.Fuzz(f, LastlogParser, lastlog(layouts[0], 0, 2), lastlog(layouts[1], 1))
}

func FuzzWtmpdb(f *testing.F) {
	main, _ := database(f, "PRAGMA page_size=512;"+wtmpSchema)
	artifacttest.Fuzz(f, WtmpdbParser, main)
}

func FuzzLastlog2(f *testing.F) {
	main, _ := database(f, "PRAGMA page_size=512;"+lastlog2Schema)
	artifacttest.Fuzz(f, Lastlog2Parser, main)
}
