// Command fill makes the structures that only a kernel writes, in the current folder. With the
// argument "list", it prints what the kernel says of each entry, for fscheck.MatchesListing.
package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const capability = "\x01\x00\x00\x02\x80\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func main() {
	if len(os.Args) > 1 {
		check(filepath.WalkDir(".", describe))
		return
	}
	files()
	folders()
	attributes()
	for _, length := range []int{1, 59, 60, 100, 500, 1000} {
		check(os.Symlink(strings.Repeat("t", length), fmt.Sprint("link", length)))
	}
	for name, mode := range map[string]uint32{"fifo": unix.S_IFIFO, "char": unix.S_IFCHR, "block": unix.S_IFBLK, "socket": unix.S_IFSOCK} {
		check(unix.Mknod(name, mode|0o600, 5))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func put(file *os.File, offset int64) {
	_, err := file.WriteAt(fmt.Append(nil, file.Name(), " at ", offset), offset)
	check(err)
}

func files() {
	for _, pieces := range []int64{3, 8, 40, 700} {
		file := create(fmt.Sprint("pieces", pieces))
		for i := range pieces {
			put(file, i*2048)
		}
		check(file.Sync())
		check(os.Link(file.Name(), file.Name()+".link"))
	}
	original, err := os.Open("pieces40")
	check(err)
	_ = unix.IoctlFileClone(int(create("clone").Fd()), int(original.Fd())) // Only XFS version 5 can.

	reserved := create("reserved")
	check(unix.Fallocate(int(reserved.Fd()), 0, 0, 64<<10))
	put(reserved, 30000)
	put(create("far"), 5<<30)

	for i, seconds := range []int64{-1 << 31, -5, 1<<31 + 7, 1<<33 + 9} {
		name := create(fmt.Sprint("time", i)).Name()
		check(unix.UtimesNano(name, []unix.Timespec{{Sec: seconds, Nsec: 5}, {Sec: seconds + 1, Nsec: 999999999}}))
		check(os.Chown(name, 70000+i, 4000000000))
		check(unix.Chmod(name, 0o7751))
	}
}

// folders makes one of each form. A file grows beside the largest, so that it is in many pieces.
func folders() {
	name := func(folder string, i int) string { return fmt.Sprintf("%s/%0240d", folder, i) }
	for _, folder := range []string{"empty", "short", "single", "leaf", "tree", "holes"} {
		check(os.Mkdir(folder, 0o755))
	}
	wedge := create("tree/wedge")
	for i := range 500 {
		check(os.Link("time0", name("tree", i)))
		if i%8 == 0 {
			check(unix.Fallocate(int(wedge.Fd()), 0, int64(i)*512, 4096))
		}
	}
	for i := range 100 {
		check(os.Link("time3", name("holes", i)))
	}
	for i := 20; i < 80; i++ {
		check(os.Remove(name("holes", i)))
	}
	for i := range 40 {
		check(os.Link("time1", name("leaf", i)))
	}
	for i := range 6 {
		check(os.Link("time2", name("single", i)))
		put(create(fmt.Sprint("short/", i)), int64(i*20))
	}
}

func attributes() {
	for _, count := range []int{0, 6, 60, 400} {
		name := create(fmt.Sprint("attributes", count)).Name()
		twin := create(name + ".twin").Name()
		if count == 60 {
			_ = unix.Setxattr(name, "user.long", make([]byte, 5000), 0)
		}
		// ext4 has room for only a few.
		for i := range count {
			_ = unix.Setxattr(name, fmt.Sprint("user.", i), make([]byte, 60), 0)
			_ = unix.Setxattr(twin, fmt.Sprint("user.", i), make([]byte, 60), 0)
		}
		_ = unix.Setxattr(name, "security.capability", []byte(capability), 0)
		_ = unix.Setxattr(twin, "user.capability", []byte(capability), 0)
	}
}

func describe(path string, entry fs.DirEntry, err error) error {
	check(err)
	info, err := entry.Info()
	check(err)
	var stat unix.Statx_t
	check(unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat))
	link, _ := os.Readlink(path)
	value := make([]byte, 100)
	n, _ := unix.Lgetxattr(path, "security.capability", value)

	sum := crc32.NewIEEE()
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		check(err)
		_, err = io.Copy(sum, io.NewSectionReader(file, max(0, info.Size()-2<<20), 2<<20))
		check(err)
	}
	fmt.Printf("%q %d %v %d:%d %d %q %x %08x", filepath.Join("/", path), stat.Ino, info.Mode(), stat.Uid, stat.Gid, stat.Size, link, value[:max(n, 0)], sum.Sum32())
	for _, at := range []unix.StatxTimestamp{stat.Mtime, stat.Atime, stat.Ctime, stat.Btime} {
		fmt.Printf(" %d.%d", at.Sec, at.Nsec)
	}
	fmt.Println()
	return nil
}
