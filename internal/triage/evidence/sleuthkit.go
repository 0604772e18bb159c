package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// SleuthKit returns one of The Sleuth Kit's programs.
func SleuthKit(name string) Program {
	return Program{name, "install The Sleuth Kit (apt install sleuthkit, dnf install sleuthkit or brew install sleuthkit)", 30 * time.Minute}
}

// isDiskImage, and what reads one through The Sleuth Kit below, serve only FirstLayout.
func isDiskImage(name string, head []byte) bool {
	at := func(offset int, magic string) bool {
		return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	firstSegment := at(0, "EVF\x09\x0d\x0a\xff\x00\x01\x01\x00")
	ext := at(1080, "\x53\xef") && at(1049, "\x00\x00\x00")
	return firstSegment || !memoryName.MatchString(name) && (ext || at(510, "\x55\xaa") && hasPartitions(head[446:510]) || at(0, "XFSB") || at(0, "QFI\xfb") || at(0, "KDMV"))
}

// hasPartitions keeps a capture or a log that happens to have the two bytes of magic from being lost.
func hasPartitions(table []byte) (used bool) {
	for entry := range slices.Chunk(table, 16) {
		if entry[0]&0x7f != 0 {
			return false
		}
		used = used || entry[4] != 0
	}
	return used
}

// partitionRow matches a row of mmls that is neither a table nor free space.
var partitionRow = regexp.MustCompile(`(?m)^\d+: +[\d:]+ +0*(\d+) +\d+ +\d+ *(.*)$`)

// ImageArguments name a disk image to The Sleuth Kit, so that it cannot be led outside the evidence. Left to guess, it would
// take formats that name other files by path. It also opens an image's further segments itself, through any link.
func (f *File) ImageArguments() ([]string, error) {
	path, err := f.ProgramPath()
	if err != nil {
		return nil, err
	}
	const numbering = len("001")
	name := filepath.Base(path)
	stem := strings.ToLower(name[:max(0, min(len(name)-numbering, len(strings.TrimSuffix(name, filepath.Ext(name)))))])
	neighbours, _ := os.ReadDir(filepath.Dir(path))
	for _, other := range neighbours {
		if other.Type()&fs.ModeSymlink != 0 && strings.HasPrefix(strings.ToLower(other.Name()), stem) {
			return nil, fmt.Errorf("%s, beside it, is a link that could be taken for one of its segments; move that away", other.Name())
		}
	}
	if f.startsWith("EVF") {
		return []string{"-i", "ewf", path}, nil
	}
	return []string{"-i", "raw", path}, nil
}

func (f *File) startsWith(magic string) bool {
	stored, err := f.open()
	if err != nil {
		return false
	}
	defer stored.Close()
	head, _ := io.ReadAll(io.LimitReader(stored, int64(len(magic))))
	return string(head) == magic
}

func (s *Set) readImage(image *File) (members []*File, err error) {
	file, err := image.ImageArguments()
	if err != nil {
		return nil, err
	}
	var table strings.Builder
	if err := s.Run(s.ctx, SleuthKit("mmls"), &table, file...); err != nil {
		if _, failed := errors.AsType[*ProgramError](err); !failed {
			return nil, err
		}
	}
	partitions := partitionRow.FindAllStringSubmatch(table.String(), -1)
	if len(partitions) == 0 {
		if members, err = s.readFileSystem(image, file, "0", ""); err != nil {
			err = fmt.Errorf("%w (for a compressed image, or a file system that The Sleuth Kit cannot read, mount it read-only and name the folder)", err)
		}
		return members, err
	}
	var problems []error
	for _, partition := range partitions {
		sector, label := partition[1], partition[2]
		found, err := s.readFileSystem(image, file, sector, "sector-"+sector)
		if members = append(members, found...); err != nil && !strings.Contains(strings.ToLower(label), "swap") {
			problems = append(problems, fmt.Errorf("the partition at sector %s: %w", sector, err))
		}
	}
	return members, errors.Join(problems...)
}

func (s *Set) readFileSystem(image *File, file []string, sector, folder string) (members []*File, err error) {
	listing := s.stream(SleuthKit("fls"), append([]string{"-r", "-m", "/", "-o", sector}, file...)...)
	defer listing.Close()
	var longLinks []longLink
	err = s.readListing(listing, func(entry BodyEntry) {
		if strings.HasPrefix(entry.Path, "/$OrphanFiles") {
			return
		}
		entry.Path = folder + entry.Path
		member := s.member(image, entry.Stat)
		stored := &inImage{set: s, size: member.Size, args: slices.Concat([]string{"-o", sector}, file, []string{entry.Inode})}
		if member.Mode.IsRegular() {
			member.content = stored
		} else if member.Mode&fs.ModeSymlink != 0 && member.Link == "" {
			longLinks = append(longLinks, longLink{member, stored})
		}
		members = append(members, member)
	})
	readLongLinks(longLinks)
	return members, err
}

// longLink has a target that does not fit in its inode, which fls leaves out.
type longLink struct {
	file   *File
	target content
}

// maxLongLinks is low because each one starts a program.
const maxLongLinks = 2000

var errManyLinks = fmt.Errorf("%w: the file system has over %d links with long targets, and this one's was not read", ErrLimit, maxLongLinks)

func readLongLinks(links []longLink) {
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, link := range links {
		if i >= maxLongLinks {
			link.file.Problem = errManyLinks
			continue
		}
		readers.Go(func() error {
			link.file.Link, link.file.Problem = linkTarget(link.target)
			return nil
		})
	}
	_ = readers.Wait()
}

func (s *Set) stream(program Program, args ...string) io.ReadCloser {
	output, input := io.Pipe()
	go func() { _ = input.CloseWithError(s.Run(s.ctx, program, input, args...)) }()
	return output
}

// inImage is a file in a disk image. It is copied out once, since each read starts a program.
type inImage struct {
	set  *Set
	size int64
	args []string

	once   sync.Once
	copied section
	err    error
}

func (i *inImage) open() (io.ReadCloser, error) {
	i.once.Do(func() {
		if i.size > maxSparseSize {
			i.err = errTooHoley
		} else {
			i.err = i.set.copies.spend(i.size)
		}
		if i.err != nil {
			return
		}
		output := i.set.stream(SleuthKit("icat"), i.args...)
		defer output.Close()
		// The program starts before the spool is locked, so several can start at once.
		waiting := bufio.NewReader(output)
		if _, i.err = waiting.Peek(1); i.err == nil || errors.Is(i.err, io.EOF) {
			i.copied, i.err = i.set.keep(waiting, nil)
		}
	})
	if i.err != nil {
		return nil, i.err
	}
	return i.copied.open()
}
