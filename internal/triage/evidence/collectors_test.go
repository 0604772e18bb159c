package evidence

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bodyLine(name, mode string, modified int64) string {
	return fmt.Sprintf("0|%s|1|%s|0|0|1|1|%d|%d|0\n", name, mode, modified, modified)
}

func TestEachUACArchiveIsAHostWithItsOwnBodyfileAndOutputs(t *testing.T) {
	var entries []entry
	for i, name := range []string{"web1", "db1"} {
		archive := tarOf(t,
			regular("[root]/etc/passwd", "root"),
			regular("bodyfile/bodyfile.txt", bodyLine("/etc/passwd", "-rw-r--r--", 1700000000+int64(i))),
			regular("live_response/containers/a/etc/passwd", ""),
			regular("live_response/containers/b/auth.log", loginOn("guest1")),
			regular("uac.log", "2026-03-04 10:00:00 +0000 INF Hostname: "+name+"\n"))
		entries = append(entries, regular(fmt.Sprintf("uac-%d.tar.gz", i), string(gz(archive))), regular(fmt.Sprintf("uac-%d.log", i), "Created by UAC"))
	}
	set := open(t, unpack(t, entries...))
	require.Equal(t, []string{"db1", "web1"}, hostNames(set))
	for i, name := range []string{"web1", "db1"} {
		host := set.Host(name)
		assert.Equal(t, 1700000000+int64(i), host.Stat("/etc/passwd").Changed.Unix())
		assert.True(t, host.Stat(fmt.Sprintf("case/uac-%d.tar.gz/live_response/containers/b/auth.log", i)).Output)
		assert.NotNil(t, host.Stat(fmt.Sprintf("case/uac-%d.log", i)))
	}
}

func TestWhatUACCopiedThroughALinkLiesWhereTheBodyfileHasIt(t *testing.T) {
	body := bodyLine("/lib -> usr/lib", "lrwxrwxrwx", 1600000000) + bodyLine("/loop -> loop", "lrwxrwxrwx", 1600000000)
	library := func(name string) string { return bodyLine("/usr/lib/"+name, "-rw-r--r--", 1700000000) }
	body += library("a") + library("same") + library("grew")
	folder := unpack(t, regular("bodyfile/bodyfile.txt", body), regular("[root]/lib/a", "a"), regular("[root]/late", ""), regular("[root]/loop/x", "x"),
		regular("[root]/lib/same", "s"), regular("[root]/usr/lib/same", "s"), regular("[root]/lib/grew", "12"), regular("[root]/usr/lib/grew", "1"))
	set := open(t, folder)
	assert.Equal(t, map[string]string{"case": "/late /usr/lib/a /usr/lib/grew /usr/lib/same [root]/lib/grew [root]/loop/x bodyfile/bodyfile.txt"}, holdings(set))
	host := only(t, set)
	assert.Equal(t, "a", read(t, host.Stat("/lib/a")))
	assert.Equal(t, int64(1700000000), host.Stat("/lib/a").Modified.Unix())
	assert.Zero(t, host.Stat("/late").Modified, "its time is that of unpacking")

	first, err := OpenInLayout(t.Context(), FirstLayout, folder)
	require.NoError(t, err)
	defer first.Close()
	assert.Equal(t, "/lib/a", only(t, first).Stat("/lib/a").Path)
	assert.NotZero(t, only(t, first).Stat("/late").Modified)
}

func TestVelociraptorIsReadFromWhicheverFolderIsNamed(t *testing.T) {
	entries := []entry{regular("c/uploads/auto/home/al/%2Ebash_history", "id"), regular("c/uploads/auto/root/%2Essh/authorized_keys", "key")}
	folder := unpack(t, entries...)
	sets := []*Set{openBytes(t, "c.zip", zipOf(t, entries...))}
	for _, named := range []string{".", "c", "c/uploads", "c/uploads/auto"} {
		sets = append(sets, open(t, filepath.Join(folder, named)))
	}
	sets = append(sets, open(t, unpack(t, regular("moved/home/al/%2Ebash_history", "id"), regular("moved/root/%2Essh/authorized_keys", "key"))))
	assert.Equal(t, []string{"uploads"}, hostNames(sets[3]))
	for _, set := range sets {
		assert.Equal(t, "id", read(t, only(t, set).Stat("/home/al/.bash_history")))
		assert.Equal(t, "key", read(t, only(t, set).Stat("/root/.ssh/authorized_keys")))
	}
}

func TestOnlyVelociraptorsNamesAreUnescapedAndNeverIntoAnotherFolder(t *testing.T) {
	for words, want := range map[string]string{
		"uploads/auto/tmp/%2E%2E/a uploads/auto/tmp/b%2Fc uploads/auto/tmp/100% uploads/auto/tmp/d%3Ae": "/tmp/%2E%2E/a /tmp/100% /tmp/b%2Fc /tmp/d:e",
		"etc/passwd root/.profile tmp/%2Ea": "/etc/passwd /root/.profile /tmp/%2Ea",
		"site/uploads/file/%2Ea.php":        "site/uploads/file/%2Ea.php",
	} {
		set := openBytes(t, "a.zip", zipOf(t, sketch(words)...))
		assert.Equal(t, want, holdings(set)[only(t, set).Name])
	}
}

func TestEachClientOfVelociraptorIsOneHost(t *testing.T) {
	server := openBytes(t, "a.zip", zipOf(t,
		regular("clients/C.1a/collections/F.AA/uploads/auto/root/%2Ebash_history", "id"),
		regular("clients/C.1a/collections/F.BB/uploads/file/root/%2Ebash_history", "id\nw"),
		regular("clients/C.1a/collections/F.BB/uploads/file/var/log/secure", loginOn("web1")),
		regular("clients/C.2b/collections/F.AA/uploads/auto/home/al/%2Ebash_history", "ls")))
	assert.Equal(t, map[string]string{
		"web1": "/root/.bash_history /var/log/secure clients/C.1a/collections/F.BB/uploads/file/root/%2Ebash_history",
		"C.2b": "/home/al/.bash_history",
	}, holdings(server))

	var entries []entry
	for _, name := range []string{"web1", "db1"} {
		entries = append(entries,
			regular(name+"-C.1/client_info.json", `{"os_info":{"hostname":"`+name+`"}}`),
			regular(name+"-C.1/logs.json", ""),
			regular(name+"-C.1/uploads/auto/root/%2Ebash_history", "id"))
	}
	hunt := openBytes(t, "a.tar", tarOf(t, entries...))
	require.Equal(t, []string{"db1", "web1"}, hostNames(hunt))
	assert.True(t, hunt.Host("db1").CopiedTimes, "a server dates what it exports by its own clock")
}

func TestVelociraptorsResultsDateTheFiles(t *testing.T) {
	host := only(t, open(t, unpack(t, regular("uploads/auto/etc/a", ""), regular("uploads/auto/etc/b", ""), regular("uploads/auto/etc/c", ""),
		regular("results/Generic.Collectors.File%2FUploads.json", `{"SourceFile":"/etc/a","Modified":"2021-03-04T05:06:08Z","Changed":"2021-03-04T06:06:08Z","Created":"0001-01-01T00:00:00Z"}`),
		regular("results/Linux.Search.FileFinder.json", `{"OSPath":"/etc/gone"}`+"\nbroken\n"+`{"OSPath":"/etc/b","MTime":"2021-03-04T05:06:08Z"}`))))
	assert.Equal(t, longAgo, host.Stat("/etc/a").Modified)
	assert.Equal(t, longAgo.Add(time.Hour), host.Stat("/etc/a").Changed)
	assert.Zero(t, host.Stat("/etc/a").Born)
	assert.Equal(t, longAgo, host.Stat("/etc/b").Modified)
	assert.Zero(t, host.Stat("/etc/c").Modified)
	assert.Contains(t, host.TimesFrom, "Velociraptor's results")
}

func TestASparseUploadGetsItsHolesBack(t *testing.T) {
	upload := func(stored, index string) *Host {
		return only(t, openBytes(t, "a.zip", zipOf(t, regular("uploads/auto/var/log/lastlog", stored), regular("uploads/auto/var/log/lastlog.idx", index))))
	}
	const index = `{"ranges":[{"file_length":2,"length":2},{"file_offset":2,"original_offset":2,"length":3},{"file_offset":2,"original_offset":5,"file_length":1,"length":1},{"original_offset":6,"length":1}]}`
	const whole = "ab\x00\x00\x00c\x00"
	for _, stored := range []string{"abc", whole} {
		host := upload(stored, index)
		assert.Equal(t, whole, read(t, host.Stat("/var/log/lastlog")))
		assert.Nil(t, host.Stat("/var/log/lastlog.idx"))
	}
	for _, bad := range []string{index[:50], `{"ranges":[{"file_length":3,"length":9223372036854775807}]}`, strings.Replace(index, `"original_offset":5`, `"original_offset":-5`, 1)} {
		require.ErrorIs(t, upload("abc", bad).Stat("/var/log/lastlog").Problem, errSparse, bad)
	}
	assert.Equal(t, "abc", read(t, upload("abc", "another program's index").Stat("/var/log/lastlog")))
}

func TestAnSosReportIsOneHostWithItsTailsInTheirPlaces(t *testing.T) {
	host := only(t, openBytes(t, "a.tar", tarOf(t,
		regular("r/sos_commands/host/hostname", "web1.example.org\n"),
		regular("r/sos_commands/logs/journalctl_--no-pager", loginOn("localhost")),
		regular("r/sos_commands/podman/c/etc/passwd", ""),
		regular("r/sos_strings/logs/var.log.secure.tailed", "the end"),
		regular("r/proc/1/root/etc/passwd", ""),
		symlink("r/hostname", "sos_commands/host/hostname"),
		symlink("r/var/log/secure", "../../sos_strings/logs/var.log.secure.tailed"))))
	assert.Equal(t, "web1.example.org", host.Name)
	assert.True(t, host.Stat("a.tar/r/sos_commands/logs/journalctl_--no-pager").Output)
	assert.Equal(t, "web1.example.org\n", read(t, host.Stat("a.tar/r/hostname")))
	secure := host.Lstat("/var/log/secure")
	assert.Equal(t, "the end", read(t, secure))
	assert.True(t, secure.Tail)
	assert.False(t, secure.Output)
	require.Len(t, host.Notes, 1)
	assert.Contains(t, host.Notes[0], "only the tail of /var/log/secure")
}

func TestACollectionLeftOnAHostIsOneOfItsFiles(t *testing.T) {
	set := openBytes(t, "a.tar", tarOf(t, sketch("etc/hostname=web1 uac.log system/a tmp/r/sos_commands/a tmp/u/[root]/etc/passwd tmp/v/uploads/auto/etc/passwd")...))
	assert.Equal(t, map[string]string{"web1": "/etc/hostname /system/a /tmp/r/sos_commands/a /tmp/u/[root]/etc/passwd /tmp/v/uploads/auto/etc/passwd /uac.log"}, holdings(set))
}
