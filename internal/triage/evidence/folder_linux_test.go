package evidence

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// tree makes a small host in the folder "web1" of the folder that it returns.
func tree(t *testing.T) string {
	folder := t.TempDir()
	root := filepath.Join(folder, "web1")
	for name, text := range map[string]string{
		"etc/passwd": "root:x:0:0::/root:/bin/sh\n", "etc/empty": "", "usr/bin/tool": noise(70_000), "var/log/auth.log": "line\n",
		"home/ana/two words.txt": "spaces", "home/ana/résumé": "accents", "home/ana/stray\xff": "bytes", "home/ana/a|b": "bar",
	} {
		write(t, root, name, []byte(text))
	}
	shell(t, root, "", `ln usr/bin/tool usr/bin/twin; ln -s usr/bin bin; ln -s /etc/passwd etc/absolute; ln -s /etc/group etc/outside; ln -s loop loop
		ln -s /a/target/too/long/to/be/kept/in/the/inode/itself/which/holds/sixty/bytes etc/long
		truncate -s 1M var/log/lastlog; echo slot >> var/log/lastlog; truncate -s 2M var/log/lastlog
		mkdir -m 1777 tmp; mkfifo tmp/pipe; chown 1000:1001 home/ana/a* || true; chmod 4755 usr/bin/tool
		find . -exec touch -h -d 2021-03-04T05:06:08Z {} +; touch -d 2021-06-04T05:06:08Z var/log/auth.log`)
	return folder
}

func TestAFolder(t *testing.T) {
	host := only(t, open(t, tree(t)))
	assert.Equal(t, "web1", host.Name)
	assert.Equal(t, "bytes", read(t, host.Stat("/home/ana/stray\xff")))
	assert.Equal(t, fs.ModeSetuid|0o755, host.Stat("/bin/tool").Mode)
	assert.Same(t, host.Stat("/etc/passwd"), host.Stat("/etc/absolute"))
	assert.Nil(t, host.Stat("/etc/outside"), "this machine has one, and the evidence has not")
	assert.Nil(t, host.Stat("/loop"))
	for _, name := range []string{"/tmp/pipe", "/etc/outside"} {
		require.ErrorContains(t, drain(host.Lstat(name)), "not a regular file")
	}
	assert.Equal(t, longAgo, host.Stat("/etc/passwd").Modified)
	assert.Zero(t, host.Stat("/etc/passwd").Changed, "its times were set afterwards, as cp -a does")
}

func TestAHostIsTheSameHoweverItIsHandedOver(t *testing.T) {
	const (
		kit       = "mkfs.ext4 "
		bare      = "mkfs.ext4 -q -d web1 out 8M; "
		partition = "truncate -s 12M out; printf 'label: %s\\n2048,2048,S\\n4096,16384,L\\n' | sfdisk -q out; mkfs.ext4 -q -E offset=2097152 -d web1 out 8M; "
	)
	for _, way := range []struct{ name, programs, script string }{
		{"gnu", "tar", "tar -C web1 --format=gnu -Scf out ."},
		{"pax", "tar", "tar --format=pax -Scf out web1"},
		{"v7", "tar", "rm web1/tmp/pipe; tar --format=v7 -cf out web1"},
		{"gzip", "tar gzip", "tar -Sczf out web1"},
		{"xz", "tar xz", "tar -c web1 | xz -9 -T2 --block-size=1MiB > out"},
		{"zstd", "tar zstd", "tar -c web1 | zstd > out"},
		{"bzip2", "tar bzip2", "tar -cjf out web1"},
		{"zip", "zip", "rm web1/tmp/pipe; zip -qry - web1 > out"},
		{"ext4", kit, bare},
		{"mbr", kit + "sfdisk", fmt.Sprintf(partition, "dos")},
		{"gpt", kit + "sfdisk", fmt.Sprintf(partition, "gpt")},
		{"E01", kit + "sfdisk ewfacquire", fmt.Sprintf(partition, "dos") + "ewfacquire -uq -c fast -t disk ./out; rm out"},
	} {
		t.Run(way.name, func(t *testing.T) {
			folder := tree(t)
			shell(t, folder, way.programs, way.script)
			made := filepath.Join(folder, "out")
			if way.name == "E01" {
				made = filepath.Join(folder, "disk.E01")
			}
			set, owners := open(t, made), way.name != "zip"
			assert.Equal(t, describeAll(only(t, open(t, filepath.Join(folder, "web1"))), owners), describeAll(only(t, set), owners))
			assert.Empty(t, set.Recheck())
			require.NoError(t, set.Containers[0].Problem)
			for _, volume := range set.Volumes {
				assert.NoError(t, volume.Problem)
			}
		})
	}
}

func TestAnImagesSegmentCannotBeALink(t *testing.T) {
	folder := tree(t)
	shell(t, folder, "mkfs.ext4 ewfacquire", "mkfs.ext4 -q -d web1 out 8M; ewfacquire -uq -c none -S 5MiB -t disk ./out; mv disk.E02 outside; ln -s outside disk.E02")
	set, err := Open(t.Context(), filepath.Join(folder, "disk.E01"))
	require.NoError(t, err)
	defer set.Close()
	assert.ErrorContains(t, set.Containers[0].Problem, "disk.E02, beside it, is a link")
}

func TestAnImageCannotClaimItsNeighbours(t *testing.T) {
	folder := tree(t)
	shell(t, folder, "mkfs.ext4 qemu-img", "mkfs.ext4 -q -d web1 other.raw 8M; qemu-img create -q -f qcow2 -b other.raw -F raw disk.qcow2")
	_, err := Open(t.Context(), filepath.Join(folder, "disk.qcow2"))
	require.ErrorContains(t, err, "other.raw")
	both := open(t, filepath.Join(folder, "disk.qcow2"), filepath.Join(folder, "other.raw"))
	assert.NotNil(t, only(t, both).Stat("/etc/passwd"))
}

func TestProgramsGetNoSecretsAndAreStoppedInTime(t *testing.T) {
	t.Setenv("SOME_API_KEY", "secret")
	set := open(t, t.TempDir())
	var output strings.Builder
	require.NoError(t, set.Run(t.Context(), Program{Name: "env", Limit: time.Minute}, &output))
	assert.Contains(t, output.String(), "TZ=UTC")
	assert.NotContains(t, output.String(), "SOME_API_KEY")
	assert.ErrorContains(t, set.Run(t.Context(), Program{Name: "sleep", Limit: time.Millisecond}, &output, "60"), "time limit")
}

func TestTerabytesOfHolesAreNotHashed(t *testing.T) {
	lastlog := write(t, t.TempDir(), "lastlog", nil)
	require.NoError(t, os.Truncate(lastlog, 1<<40))
	_, err := Open(t.Context(), lastlog)
	require.ErrorIs(t, err, ErrLimit)

	folder := filepath.Dir(lastlog)
	shell(t, folder, "tar", "echo text > other; tar -Scf out lastlog other")
	host := only(t, open(t, filepath.Join(folder, "out")))
	require.ErrorIs(t, host.Stat("out/lastlog").Problem, ErrLimit)
	assert.Equal(t, "text\n", read(t, host.Stat("out/other")))
}

// unprivileged runs a function on a thread without capabilities, which ends with it.
func unprivileged(t *testing.T, run func()) {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		var none [2]unix.CapUserData
		err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
		defer func() { done <- err }()
		if err == nil {
			run()
		}
	}()
	require.NoError(t, <-done)
}

func TestUnreadableFilesAreProblemsAndNotAbsences(t *testing.T) {
	root := filepath.Join(tree(t), "web1")
	require.NoError(t, os.Chmod(filepath.Join(root, "etc/passwd"), 0))
	require.NoError(t, os.Chmod(filepath.Join(root, "var/log"), 0))
	defer func() { _ = os.Chmod(filepath.Join(root, "var/log"), 0o700) }()
	unprivileged(t, func() {
		host := only(t, open(t, root))
		require.ErrorIs(t, drain(host.Stat("/etc/passwd")), fs.ErrPermission)
		require.ErrorIs(t, host.Stat("/var/log").Problem, fs.ErrPermission)
		assert.Equal(t, "spaces", read(t, host.Stat("/home/ana/two words.txt")))
		_, err := Open(t.Context(), filepath.Join(root, "etc/passwd"))
		assert.ErrorIs(t, err, fs.ErrPermission)
	})
}

func TestReadingChangesNothing(t *testing.T) {
	for name, as := range map[string]func(*testing.T, func()){"with a private mount if allowed": func(_ *testing.T, run func()) { run() }, "without": unprivileged} {
		t.Run(name, func(t *testing.T) {
			folder := tree(t)
			shell(t, folder, "tar", "tar -czf copy.tgz web1")
			hashAll := func() map[string][32]byte {
				hashes := map[string][32]byte{}
				require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
					var content []byte
					if err == nil && entry.Type().IsRegular() {
						content, err = os.ReadFile(path)
					}
					hashes[path] = sha256.Sum256(content)
					return err
				}))
				return hashes
			}
			hashes := hashAll()
			for path := range hashes { // so old that even relatime would move them
				require.NoError(t, unix.Lchown(path, os.Getuid(), os.Getgid()))
				require.NoError(t, unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{{Sec: 1e9}, {Nsec: unix.UTIME_OMIT}}, unix.AT_SYMLINK_NOFOLLOW))
			}
			before := timesOf(t, hashes, true)
			beforeButLinks := timesOf(t, hashes, false)
			var set *Set
			as(t, func() {
				set = open(t, folder)
				for _, host := range set.Hosts {
					describeAll(host, true)
				}
				assert.Empty(t, set.Recheck())
			})
			if caveats := set.Caveats(); len(caveats) == 0 {
				assert.Equal(t, before, timesOf(t, hashes, true))
			} else {
				require.Len(t, caveats, 1)
				assert.Contains(t, caveats[0], "symbolic link")
				assert.Equal(t, beforeButLinks, timesOf(t, hashes, false))
			}
			t.Log(set.Caveats())
			assert.Equal(t, hashes, hashAll())
		})
	}
}

func timesOf(t *testing.T, paths map[string][32]byte, links bool) map[string][3]syscall.Timespec {
	times := map[string][3]syscall.Timespec{}
	for path := range paths {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Lstat(path, &stat))
		if links || stat.Mode&syscall.S_IFMT != syscall.S_IFLNK {
			times[path] = [3]syscall.Timespec{stat.Atim, stat.Mtim, stat.Ctim}
		}
	}
	return times
}
