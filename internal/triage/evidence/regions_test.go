package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	copiedTree = "etc/hostname=web1 etc/passwd var/log/auth.log=web1 "
	itsFiles   = "/etc/hostname /etc/passwd /var/log/auth.log"
)

func packed(t *testing.T, name, words string) entry {
	if strings.HasSuffix(name, ".zip") {
		return regular(name, string(zipOf(t, sketch(words)...)))
	}
	return regular(name, string(gz(tarOf(t, sketch(words)...))))
}

func TestAnArchiveLeftInATreeIsOpened(t *testing.T) {
	for _, c := range []struct{ name, holds, adds string }{
		{"home.tgz", "home/ann/.bash_history", "/home/ann/.bash_history"},
		{"home.tgz", "ann/.bash_history", "/home/ann/.bash_history"},
		{"spool.zip", "spool/cron/root", "/var/spool/cron/root"},
		{"spool.tgz", "var/spool/cron/root", "/var/spool/cron/root"},
		{"var/spool.tgz", "cron/root", "/var/spool/cron/root"},
		{"var/log-old.tgz", "log/secure=web1", "var/log-old.tgz/log/secure"},
		{"var/log.tgz", "log/auth.log", "var/log.tgz/log/auth.log"},
		{"more.zip", "notes/secure=web1", "more.zip/notes/secure"},
		{"collected/more.zip", "secure=web1", "collected/more.zip/secure"},
		{"opt.tgz", "elsewhere/secure", "opt.tgz/elsewhere/secure"},
		{"var/log/2025/old.zip", "etc/passwd", "/var/log/2025/old.zip/etc/passwd"},
		{"root/backup.tgz", "etc/passwd", "/root/backup.tgz"},
		{"var/backups.tgz", "etc/passwd", "/var/backups.tgz"},
	} {
		entries := append(sketch(copiedTree), packed(t, c.name, c.holds))
		for _, set := range []*Set{open(t, unpack(t, entries...)), openBytes(t, "case.tar", tarOf(t, entries...))} {
			require.Len(t, set.Hosts, 1, c.name)
			assert.ElementsMatch(t, strings.Fields(itsFiles+" "+c.adds), strings.Fields(holdings(set)["web1"]), c.name)
		}
	}
}

func TestAWholeRootKeepsItsOwnArchivesClosed(t *testing.T) {
	folder := unpack(t, append(sketch(copiedTree+"usr/bin/ls"), packed(t, "backup/etc.tgz", "etc/passwd"))...)
	assert.Empty(t, open(t, folder).Containers)
}

func TestAnotherHostInATreeIsAHostOfItsOwn(t *testing.T) {
	const other, its = "etc/hostname=db1 etc/passwd", "/etc/hostname /etc/passwd"
	under := func(folder string) []entry {
		return sketch(folder + "/etc/hostname=db1 " + folder + "/etc/passwd")
	}
	for name, entries := range map[string][]entry{
		"an archive":            {packed(t, "x.tgz", other)},
		"an archive of a root":  {regular("root.tar", string(tarOf(t, under("root")...)))},
		"a folder":              under("second"),
		"a folder in another":   under("hosts/b"),
		"an LXC container":      under("var/lib/lxc/c/rootfs"),
		"an LXD container":      under("var/snap/lxd/common/lxd/storage-pools/default/containers/c/rootfs"),
		"an nspawn's container": under("var/lib/machines/c"),
	} {
		set := open(t, unpack(t, append(sketch(copiedTree), entries...)...))
		assert.Equal(t, map[string]string{"web1": itsFiles, "db1": its}, holdings(set), name)
		assert.Equal(t, strings.HasSuffix(name, "container"), set.Host("db1").Guest, name)
	}
	set := open(t, unpack(t, sketch(copiedTree+"db1/var/log/secure=db1")...))
	assert.Equal(t, map[string]string{"web1": itsFiles, "db1": "/var/log/secure"}, holdings(set))
}

func TestAnImageInATreeIsOpened(t *testing.T) {
	folder := unpack(t, sketch(copiedTree)...)
	shell(t, folder, "mkfs.ext4 mkswap", `mkdir -p ../db/etc; echo db1 >../db/etc/hostname; : >../db/etc/passwd
		mkfs.ext4 -q -d ../db disk 2M; cp disk initrd.img; head -c 65536 /dev/zero >paging.img; mkswap paging.img; head -c 9999 /dev/zero >swap.img`)
	assert.Equal(t, map[string]string{
		"web1": "/etc/hostname /etc/passwd /initrd.img /paging.img /swap.img /var/log/auth.log",
		"db1":  "/etc/hostname /etc/passwd",
	}, holdings(open(t, folder)))
}

func TestWhatOnlyLooksLikeAnotherHostStays(t *testing.T) {
	for words, note := range map[string]string{
		"app/var/log/prod.log":                        "",
		"snap/core/1/etc/passwd":                      "",
		"var/lib/docker/overlay2/a/diff/etc/passwd":   "",
		"jail/etc/passwd":                             "/jail",
		"backup/etc/passwd backup/etc/hostname=web1":  "/backup",
		"srv/chroot/etc/passwd srv/chroot/var/log/ab": "/srv/chroot",
	} {
		host := only(t, open(t, unpack(t, sketch(copiedTree+words)...)))
		assert.NotNil(t, host.Stat("/"+strings.Fields(words)[0]), words)
		if note == "" {
			assert.Empty(t, host.Notes, words)
		} else {
			assert.Contains(t, strings.Join(host.Notes, " "), "Another root lies in "+note+",")
		}
	}
	linked := append(sketch("etc/passwd data/var/log/secure=web1"), symlink("var/log", "../data/var/log"))
	assert.NotNil(t, only(t, openBytes(t, "a.tar", tarOf(t, linked...))).Stat("/var/log/secure"))
}

func TestTheFirstLayoutOpensNothingInATree(t *testing.T) {
	folder := unpack(t, append(sketch(copiedTree+"db1/var/log/secure=db1"), packed(t, "a.tgz", "x"), packed(t, "var/log/b.zip", "y"))...)
	set, err := OpenInLayout(t.Context(), FirstLayout, folder)
	require.NoError(t, err)
	defer set.Close()
	assert.Empty(t, set.Containers)
	assert.NotNil(t, only(t, set).Stat("/db1/var/log/secure"))
}

func TestAnArchivesTimesDoNotVouchForACopiedTree(t *testing.T) {
	folder := unpack(t, append(sketch(copiedTree), packed(t, "var/log/old.tgz", "secure"))...)
	assert.True(t, only(t, open(t, folder)).CopiedTimes)
}

func TestTheNewestOSTreeDeploymentIsTheRoot(t *testing.T) {
	const system = "ostree/deploy/os/"
	newest := regular(system+"deploy/aa.0/etc/passwd", "new")
	newest.ModTime = longAgo.Add(time.Hour)
	host := only(t, openBytes(t, "disk.tar", tarOf(t, slices.Concat(
		sketch("home/ "+system+"var/log/secure=web1 "+system+"var/home/ann/.bash_history"),
		[]entry{newest, regular(system+"deploy/bb.0/etc/passwd", "old"), symlink(system+"deploy/aa.0/home", "var/home")},
	)...)))
	assert.Equal(t, "new", read(t, host.Stat("/etc/passwd")))
	assert.Equal(t, loginOn("web1"), read(t, host.Stat("/var/log/secure")))
	assert.NotNil(t, host.Stat("/home/ann/.bash_history"))
	assert.Contains(t, strings.Join(host.Notes, " "), "deploy/bb.0 were not examined")
}

func TestMountsThatAreMissing(t *testing.T) {
	for _, c := range []struct {
		file, text, point string
		isGap             bool
	}{
		{"etc/systemd/system/home.mount", "[Mount]\nWhat = /dev/disk/by-label/h\nWhere=/home\n", "/home", true},
		{"etc/fstab", "/dev/sdb1 /home ext4 nofail 0 0", "/home", true},
		{"etc/fstab", "/dev/sdb1 /mnt/a ext4 defaults\n/mnt/a/log /var/log none bind", "/mnt/a", true},
		{"etc/fstab", "/dev/sdb1 /mnt auto defaults 0 0", "/mnt", false},
		{"etc/fstab", "/dev/sdb1 /data auto defaults,nofail 0 0", "/data", false},
	} {
		folder := unpack(t, append(sketch(copiedTree), regular(c.file, c.text))...)
		require.NoError(t, os.MkdirAll(filepath.Join(folder, c.point), 0o755))
		shell(t, folder, "mkfs.ext4", "mkfs.ext4 -q -d . ../disk.img 2M")
		for _, source := range []string{folder, filepath.Join(folder, "../disk.img")} {
			host := only(t, open(t, source))
			if c.isGap {
				require.ErrorContains(t, host.Stat(c.point).Problem, c.file+" mounts", c.text)
				continue
			}
			require.NoError(t, host.Stat(c.point).Problem, c.text)
			assert.Contains(t, strings.Join(host.Notes, " "), "/dev/sdb1 at "+c.point)
		}
	}
}
