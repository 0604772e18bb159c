package evidence

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMembersStayInsideTheirArchiveAndTheLastOfANameWins(t *testing.T) {
	entries := []entry{regular("etc/passwd", "old"), regular("../../tmp/up", "up"), regular("/abs", "abs"), regular("..", "dots"), regular("./etc//passwd", "new")}
	for name, content := range map[string][]byte{"tar": tarOf(t, entries...), "zip": zipOf(t, entries...)} {
		host := only(t, openBytes(t, name, content))
		assert.Equal(t, []string{"/", "/abs", "/etc", "/etc/passwd", "/etc/passwd.~1~", "/tmp", "/tmp/up", "/unnamed"}, paths(host.Files()), name)
		assert.Equal(t, "new", read(t, host.Stat("/etc/passwd")))
		assert.Equal(t, "old", read(t, host.Stat("/etc/passwd.~1~")))
	}
}

func TestHardLinksShareWhatTheyLinkTo(t *testing.T) {
	program := regular("usr/bin/a", "program")
	program.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": "\x01\x02"}
	host := only(t, openBytes(t, "a.tgz", gz(tarOf(t, program, hardLink("usr/bin/b", "./usr/bin/a"), hardLink("usr/bin/c", "nowhere"), symlink("s", "usr"), hardLink("h", "s")))))
	assert.Equal(t, "program", read(t, host.Stat("/usr/bin/b")))
	assert.Equal(t, "\x01\x02", host.Stat("/usr/bin/b").Capability)
	assert.Equal(t, "usr", host.Lstat("/h").Link)
	assert.ErrorContains(t, host.Stat("/usr/bin/c").Problem, "lacks")
}

func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestAnArchiveCutShortKeepsWhatCameBefore(t *testing.T) {
	whole := tarOf(t, regular("etc/passwd", "root"), regular("var/log/big", noise(200_000)), regular("var/log/lost", "x"))
	for name, content := range map[string][]byte{"a.tar": whole, "a.tar.gz": gz(whole)} {
		set := openBytes(t, name, content[:100_000])
		host := only(t, set)
		require.ErrorContains(t, set.Containers[0].Problem, "cut short")
		assert.Equal(t, "root", read(t, host.Stat("/etc/passwd")))
		big := host.Stat("/var/log/big")
		require.ErrorIs(t, big.Problem, io.ErrUnexpectedEOF, name)
		assert.Greater(t, big.Size, int64(50_000))
		assert.Equal(t, noise(200_000)[:big.Size], read(t, big))
	}
}

func TestDamageThatOnlyTheChecksumShowsIsReported(t *testing.T) {
	content := gz(tarOf(t, regular("etc/passwd", noise(200_000))))
	require.NoError(t, openBytes(t, "padded.tgz", append(bytes.Clone(content), make([]byte, 999)...)).Containers[0].Problem)
	content[100_000] ^= 1
	assert.ErrorContains(t, openBytes(t, "a.tgz", content).Containers[0].Problem, "damaged")
}

func TestABrokenArchiveFailsAloneAndIsNotedAmongOthers(t *testing.T) {
	folder := t.TempDir()
	broken := write(t, folder, "a.zip", zipOf(t, regular("etc/passwd", noise(999)))[:500])
	_, err := Open(t.Context(), broken)
	require.ErrorContains(t, err, "a.zip: the archive is damaged")
	assert.Error(t, open(t, broken, write(t, folder, "auth.log", nil)).Containers[0].Problem)
}

func TestOneEndlessNameDoesNotHideTheHost(t *testing.T) {
	long := strings.Repeat("a/", 3000) + "x"
	set := openBytes(t, "a.tar", tarOf(t, regular(long, ""), symlink("link", long), regular("etc/passwd", "root")))
	assert.Equal(t, []string{"/", "/etc", "/etc/passwd"}, paths(only(t, set).Files()))
	assert.ErrorIs(t, set.Containers[0].Problem, ErrLimit)
}

func TestNestedArchivesOpenButThoseOnAHostStayClosed(t *testing.T) {
	backup := string(tarOf(t, regular("etc/passwd", "backup")))
	inner := gz(tarOf(t, regular("top/etc/passwd", "root"), regular("top/root/backup.tar", backup)))
	set := openBytes(t, "case.zip", zipOf(t, regular("deep.zip", string(zipOf(t, regular("web1.tgz", string(inner)))))))
	assert.Equal(t, "root", read(t, only(t, set).Stat("/etc/passwd")))
	assert.Equal(t, backup, read(t, only(t, set).Stat("/root/backup.tar")))
	assert.Len(t, set.Containers, 3)
}

func TestUACTakesMetadataFromItsBodyfileAndKnowsWhatWasNotCollected(t *testing.T) {
	body := "0|/etc/passwd|11|-rw-r-----|0|42|999|1700000001|1700000002|1700000003|1700000000\r\n" +
		"0|/" + strings.Repeat("x", 100_000) + "|12|-rw-r--r--|0|0|1|1|1|1|0\n" +
		"0|/etc/rc2.d/S01x -> ../init.d/x|13|lrwxrwxrwx|0|0|11|1700000001|1700000002|1700000003|0\n" +
		strings.Repeat("0|/usr/bin/a|b|14|-rwsr-xr-x|0|0|5|1700000001|1700000002|1700000003|0\n", 2)
	unlisted := regular("[root]/etc/late", "")
	unlisted.Format, unlisted.ChangeTime = tar.FormatPAX, longAgo
	host := only(t, openBytes(t, "uac-web1-linux.tar.gz", gz(tarOf(t,
		regular("[root]/etc/passwd", "root"), unlisted, regular("bodyfile/bodyfile.txt", body), regular("live_response/process/ps.txt", "ps")))))
	assert.Equal(t, "uac-web1-linux.tar.gz", host.Name)
	assert.Contains(t, host.TimesFrom, "bodyfile/bodyfile.txt")
	assert.Equal(t, "/etc/passwd -rw-r----- uid=0 gid=42 size=4 mtime=2023-11-14T22:13:22Z ctime=2023-11-14T22:13:23Z btime=2023-11-14T22:13:20Z", host.Stat("/etc/passwd").String())
	assert.Zero(t, host.Stat("/etc/late").Changed)
	assert.Equal(t, "../init.d/x", host.Lstat("/etc/rc2.d/S01x").Link)
	require.Len(t, host.Under("/usr"), 1)
	absent := host.Stat("/usr/bin/a|b")
	assert.Equal(t, fs.ModeSetuid|0o755, absent.Mode)
	_, err := absent.Content()
	require.ErrorIs(t, err, ErrNotCollected)
	assert.Equal(t, "ps", read(t, host.Stat("uac-web1-linux.tar.gz/live_response/process/ps.txt")))
}

func TestABodyfileOfSomethingElseIsNotApplied(t *testing.T) {
	host := only(t, openBytes(t, "a.tar", tarOf(t, regular("[root]/etc/passwd", ""), regular("bodyfile.txt", "0|/other|1|-rw-r--r--|0|0|1|1|1|1|0\n"))))
	assert.Nil(t, host.Stat("/other"))
}

func TestCollectorsLayouts(t *testing.T) {
	for name, entries := range map[string][]entry{
		"velociraptor": {regular("uploads/auto/etc/hostname", "web1\n"), regular("uploads/file/home/ana/%2Ebash_history", "id"), regular("results/a.json", "{}")},
		"cylr":         {regular("/etc/hostname", "web1\n"), regular("/home/ana/.bash_history", "id")},
		"windows":      {regular(`top\`, ""), regular(`top\etc\hostname`, "\ufeffweb1\r\n"), regular(`top\home\ana\.bash_history`, "id")},
		"uac":          {regular("web1/[root]/home/ana/.bash_history", "id")},
	} {
		host := only(t, openBytes(t, name+".zip", zipOf(t, entries...)))
		assert.Equal(t, "web1", host.Name, name)
		history := host.Stat("/home/ana/.bash_history")
		assert.Equal(t, "id", read(t, history), name)
		assert.Equal(t, fs.FileMode(0o644), history.Mode, "a mode that was not recorded must not look world-writable")
	}
}

func TestHostsAreToldApart(t *testing.T) {
	for want, names := range map[string]string{
		"db web web-2":       "case/web/etc/passwd case/web/var/lib/docker/x/etc/passwd case/web-2/etc/passwd case/db/var/log/secure",
		"db loose-files web": "db/rootfs/etc/passwd web/rootfs/etc/passwd web/web.pcap edge.pcap",
		"b web web (2)":      "a/web/etc/passwd a/b/etc/passwd web/etc/passwd",
		"db web":             "case/web/logs/auth.log case/db/secure",
		"":                   "auth/auth.log system/syslog",
	} {
		var entries []entry
		for name := range strings.FieldsSeq(names) {
			entries = append(entries, regular(name, ""))
		}
		set := openBytes(t, "a.tar", tarOf(t, entries...))
		assert.Equal(t, want, strings.Join(hostNames(set), " "))
		if strings.Contains(names, "web.pcap") {
			assert.NotNil(t, set.Host("web").Stat("a.tar/web/web.pcap"))
		}
	}
}

func TestLooseFiles(t *testing.T) {
	folder := t.TempDir()
	first, second := write(t, folder, "a/notes.gz", gz([]byte("one"))), write(t, folder, "b/notes.gz", gz(gz([]byte("\xff\xfet\x00w\x00o\x00"))))
	set := open(t, second, first, first)
	host := only(t, set)
	require.Equal(t, []string{"a/notes.gz", "b/notes.gz"}, paths(host.Files()))
	assert.True(t, host.Files()[0].Loose())
	assert.Equal(t, "one", read(t, host.Files()[0]))
	random, err := host.Files()[1].Random()
	require.NoError(t, err)
	defer random.Close()
	tail, _ := io.ReadAll(io.NewSectionReader(random, 1, 9))
	assert.Equal(t, "wo", string(tail))
	assert.True(t, set.Inside(first))
	assert.False(t, set.Inside(filepath.Join(folder, "a", "out")))
	assert.Len(t, open(t, first, folder).Sources, 1)
	_, err = Open(t.Context(), filepath.Join(folder, "missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestTwoBytesOfMagicDoNotMakeADiskImage(t *testing.T) {
	content := []byte(strings.Repeat("log line\n", 100))
	copy(content[510:], "\x55\xaa")
	assert.Len(t, only(t, openBytes(t, "capture", content)).Files(), 1)
}

func TestRecheckNamesWhatChanged(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "same", []byte("a"))
	write(t, folder, "edited", []byte("a"))
	write(t, folder, "unread", []byte("a"))
	gone := write(t, folder, "gone.tar", tarOf(t, regular("member", "a")))
	set := open(t, folder)
	for _, name := range []string{"same", "edited", "gone.tar/member"} {
		read(t, only(t, set).Stat(filepath.Base(folder)+"/"+name))
	}
	require.Empty(t, set.Recheck())
	write(t, folder, "edited", []byte("b"))
	write(t, folder, "unread", []byte("b"))
	require.NoError(t, os.Remove(gone))
	changes := set.Recheck()
	require.Len(t, changes, 2)
	assert.Contains(t, changes[0], "gone.tar")
	assert.Contains(t, changes[1], "edited changed")
}

func TestScratchSpaceIsNeverInTheEvidence(t *testing.T) {
	folder := t.TempDir()
	set := open(t, folder)
	t.Setenv("TMPDIR", folder)
	_, err := set.Scratch()
	assert.ErrorContains(t, err, "inside the evidence")
}

func TestChangeTimesOfACopyAreNotUsed(t *testing.T) {
	copied := longAgo.AddDate(1, 0, 0)
	host := func(first string, modified, changed [2]time.Time) *Host {
		entries := []entry{regular(first, ""), regular("usr/bin/ls", "")}
		for i := range entries {
			entries[i].Format, entries[i].ModTime, entries[i].ChangeTime = tar.FormatPAX, modified[i], changed[i]
		}
		return only(t, openBytes(t, "a.tar", tarOf(t, entries...)))
	}
	lived, atOnce := [2]time.Time{longAgo, longAgo.Add(time.Hour)}, [2]time.Time{copied, copied}
	assert.Equal(t, copied, host("etc/passwd", lived, [2]time.Time{longAgo, copied}).Stat("/usr/bin/ls").Changed)
	for _, first := range []string{"etc/passwd", "etc/motd"} {
		preserved := host(first, lived, atOnce)
		assert.Zero(t, preserved.Stat("/usr/bin/ls").Changed, first)
		assert.Contains(t, preserved.TimesFrom, "those of a copy")
		assert.False(t, preserved.CopiedTimes)
	}
	assert.True(t, host("etc/passwd", atOnce, atOnce).CopiedTimes)
}

func BenchmarkOpen(b *testing.B) {
	for name, format := range map[string]string{"files": "h/var/log/%d", "hosts": "h%d/etc/passwd", "loose hosts": "h%d/auth.log", "deep": "h/" + strings.Repeat("d/", 1500) + "%d"} {
		for _, n := range []int{4000, 40000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				entries := make([]entry, n)
				for i := range entries {
					entries[i] = regular(fmt.Sprintf(format, i), "")
				}
				path := write(b, b.TempDir(), "a.tar", tarOf(b, entries...))
				for b.Loop() {
					open(b, path).Close()
				}
			})
		}
	}
}
