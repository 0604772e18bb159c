package text

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/text/edits"
)

// differ is one run of diff.
type differ struct {
	*command.Call
	// options is the flags as they were typed, which diff repeats above each pair of a folder's files.
	options string
	context int
}

// diffSide is one of the two things to compare.
type diffSide struct {
	name string
	// file is nil for standard input, and for a file that -N treats as empty.
	file  command.File
	lines []command.Line
}

func (s *diffSide) isFolder() bool { return s.file != nil && s.file.Info().Mode.IsDir() }

func diff(c *command.Call) error {
	typed := c.Args
	err := c.ParseFlags("-u --unified? -U= -q,--brief -s,--report-identical-files -r,--recursive -N,--new-file -a,--text " +
		"-i,--ignore-case -w,--ignore-all-space -b,--ignore-space-change -Z,--ignore-trailing-space -B,--ignore-blank-lines --strip-trailing-cr --color?")
	if err != nil {
		return err
	}
	if len(c.Args) != 2 {
		return errors.New("give two files")
	}
	d := differ{Call: c}
	for _, word := range typed {
		if !slices.Contains(c.Args, word) {
			d.options += " " + word
		}
	}
	if hasAny(c, "-u", "-U", "--unified") {
		if d.context, err = parseSize(cmp.Or(c.Value("-U"), c.Value("--unified"), "3"), 10); err != nil {
			return err
		}
	}
	a, b := c.Args[0], c.Args[1]
	if d.namesFolder(a) && !d.namesFolder(b) {
		a = childOf(a, path.Base(b))
	} else if d.namesFolder(b) && !d.namesFolder(a) {
		b = childOf(b, path.Base(a))
	}
	d.compare(a, b, 0)
	return nil
}

func childOf(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

func (d *differ) namesFolder(name string) bool {
	file, err := d.Stat(name)
	return err == nil && file.Info().Mode.IsDir()
}

func (d *differ) trouble(name string, err error) {
	d.Errorf("%s: %v", name, err)
	d.Status = 2
}

func (d *differ) reportDifference(about command.File, format string, args ...any) {
	d.Status = max(d.Status, 1)
	line := command.Line{Text: fmt.Sprintf(format, args...)}
	if about != nil {
		line.Origin = command.About{File: about}
	}
	d.Write(line)
}

func (d *differ) find(name string) (*diffSide, bool) {
	if name == "-" {
		return &diffSide{name: name}, true
	}
	file, err := d.Stat(name)
	if errors.Is(err, command.ErrMissing) && d.Has("-N") {
		return &diffSide{name: name}, true
	}
	if err != nil {
		d.trouble(name, err)
	}
	return &diffSide{name: name, file: file}, err == nil
}

func (d *differ) compare(oldName, newName string, depth int) {
	// Links can lead round in a circle.
	const deepest = 40
	a, foundOld := d.find(oldName)
	b, foundNew := d.find(newName)
	switch {
	case !foundOld || !foundNew:
	case !a.isFolder() && !b.isFolder():
		d.compareFiles(a, b, depth > 0)
	case a.file != nil && !a.isFolder():
		d.reportDifference(a.file, "File %s is a regular file while file %s is a directory\n", a.name, b.name)
	case b.file != nil && !b.isFolder():
		d.reportDifference(b.file, "File %s is a directory while file %s is a regular file\n", a.name, b.name)
	case depth > 0 && !d.Has("-r"):
		d.Print("Common subdirectories: " + a.name + " and " + b.name + "\n")
	case depth > deepest:
		d.trouble(a.name, errors.New("recursive directory loop"))
	default:
		d.compareFolders(a, b, depth)
	}
}

func (d *differ) entries(folder *diffSide) map[string]command.File {
	byName := map[string]command.File{}
	if folder.file == nil {
		return byName
	}
	files, err := d.List(folder.file)
	if err != nil {
		d.trouble(folder.name, err)
	}
	for _, file := range files {
		byName[path.Base(file.Info().Path)] = file
	}
	return byName
}

func (d *differ) compareFolders(a, b *diffSide, depth int) {
	inOld, inNew := d.entries(a), d.entries(b)
	names := slices.AppendSeq(slices.Collect(maps.Keys(inOld)), maps.Keys(inNew))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch {
		case inOld[name] == nil && !d.Has("-N"):
			d.reportDifference(inNew[name], "Only in %s: %s\n", b.name, name)
		case inNew[name] == nil && !d.Has("-N"):
			d.reportDifference(inOld[name], "Only in %s: %s\n", a.name, name)
		default:
			d.compare(childOf(a.name, name), childOf(b.name, name), depth+1)
		}
	}
}

func (d *differ) load(side *diffSide) bool {
	if side.file == nil && side.name != "-" {
		return true
	}
	reader, err := d.Open(side.name)
	if err != nil {
		d.trouble(side.name, err)
		return false
	}
	for line := range wholeLines(d.Call, reader.Next) {
		side.lines = append(side.lines, keep(d.Call, line))
	}
	return true
}

func (d *differ) unload(side *diffSide) {
	for _, line := range side.lines {
		d.Drop(line)
	}
}

// isBinary looks for NUL in the first block, as diff does.
func (s *diffSide) isBinary() bool {
	left := 4 << 10
	for _, line := range s.lines {
		if strings.Contains(line.Text[:min(left, len(line.Text))], "\x00") {
			return true
		}
		if left -= len(line.Text); left <= 0 {
			break
		}
	}
	return false
}

func (d *differ) compareFiles(a, b *diffSide, inFolder bool) {
	defer d.unload(a)
	defer d.unload(b)
	if !d.load(a) || !d.load(b) {
		return
	}
	identical := slices.EqualFunc(a.lines, b.lines, func(x, y command.Line) bool { return x.Text == y.Text })
	binary := !d.Has("-a") && (a.isBinary() || b.isBinary())
	var hunks [][]edits.Change
	if !identical && !binary {
		hunks = d.hunks(a, b)
	}
	switch {
	case identical && differInSecrets(d.Call, a.file, b.file):
		d.reportDifference(b.file, "Files %s and %s differ only in masked secrets\n", a.name, b.name)
	case identical || !binary && len(hunks) == 0:
		if d.Has("-s") {
			d.Print("Files " + a.name + " and " + b.name + " are identical\n")
		}
	case d.Has("-q"):
		d.reportDifference(b.file, "Files %s and %s differ\n", a.name, b.name)
	case binary:
		d.reportDifference(b.file, "Binary files %s and %s differ\n", a.name, b.name)
	default:
		d.Status = max(d.Status, 1)
		if inFolder {
			d.Print("diff" + d.options + " " + a.name + " " + b.name + "\n")
		}
		d.printHunks(a, b, hunks)
	}
}

// differInSecrets tells apart two files whose masked texts are the same. It gives away no more than
// their checksums would.
func differInSecrets(c *command.Call, a, b command.File) bool {
	isStored := func(file command.File) bool { return file != nil && file.Info().Mode.IsRegular() }
	if !c.Guarded || !isStored(a) || !isStored(b) {
		return false
	}
	first, firstErr := storedDigest(c, a, sha256.New())
	second, secondErr := storedDigest(c, b, sha256.New())
	return firstErr == nil && secondErr == nil && first != second
}
