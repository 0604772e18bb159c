package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// newView tries for a private read-only copy of the mount, which needs CAP_SYS_ADMIN. Through it
// the kernel refuses every write and moves no access time, for us and for the programs we start.
func (s *Set) newView(folder string) *view {
	var mounted unix.Statfs_t
	plain := &view{set: s, path: folder, readOnly: unix.Statfs(folder, &mounted) == nil && mounted.Flags&(unix.ST_RDONLY|unix.ST_NOATIME) != 0}
	fd, err := unix.OpenTree(unix.AT_FDCWD, folder, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return plain
	}
	s.closeLater(os.NewFile(uintptr(fd), folder))
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOEXEC | unix.MOUNT_ATTR_NODEV}
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
	if unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attributes) != nil || unix.Access(path+"/.", unix.R_OK) != nil {
		return plain
	}
	return &view{set: s, path: path, readOnly: true}
}

func (v *view) open(path string) (*os.File, error) {
	const flags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY
	file, err := os.OpenFile(path, flags|unix.O_NOATIME, 0)
	if errors.Is(err, unix.EPERM) { // only an owner may ask for O_NOATIME
		if file, err = os.OpenFile(path, flags, 0); err == nil && !v.readOnly {
			v.set.atimesExposed.Store(true)
		}
	}
	return file, err
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func describe(place *onDisk, file *File) error {
	path := place.path()
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	place.inode = stat.Ino
	file.Mode, file.Size, file.UID, file.GID = info.Mode(), info.Size(), int(stat.Uid), int(stat.Gid)
	file.Modified, file.Accessed, file.Changed = info.ModTime().UTC(), time.Unix(stat.Atim.Unix()).UTC(), time.Unix(stat.Ctim.Unix()).UTC()
	var more unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &more) == nil && more.Btime.Sec != 0 {
		file.Born = time.Unix(more.Btime.Sec, int64(more.Btime.Nsec)).UTC()
	}
	if isMostlyHoles(file.Size, stat.Blocks*512) {
		file.Problem = file.set.countHoles(file.Size)
	}
	if file.Mode.IsRegular() && file.Mode&0o111 != 0 {
		var value [32]byte
		if n, err := unix.Lgetxattr(path, "security.capability", value[:]); err == nil {
			file.Capability = string(value[:n])
		}
	}
	return nil
}

// madeByKernel finds a /proc or /sys that is mounted in a tree, and describes the analyst's machine.
func madeByKernel(folder *os.File) bool {
	var mounted unix.Statfs_t
	return unix.Fstatfs(int(folder.Fd()), &mounted) == nil && (mounted.Type == unix.PROC_SUPER_MAGIC || mounted.Type == unix.SYSFS_MAGIC)
}
