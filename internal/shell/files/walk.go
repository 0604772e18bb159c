package files

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// entry is a file under the name by which it was reached.
type entry struct {
	command.File
	info command.Info
	name string
	// depth counts the folders between it and the operand that it was found under.
	depth int
}

func newEntry(name string, file command.File) entry {
	return entry{File: file, info: file.Info(), name: name}
}

func (e entry) isLink() bool { return e.info.Mode&fs.ModeSymlink != 0 }

// saying gives a line that is about the file.
func (e entry) saying(text string) command.Line {
	return command.Line{Text: text, Origin: command.About{File: e.File}}
}

// ownDescription gives the line that the file wants in long listings, if it has one.
func (e entry) ownDescription() (string, bool) {
	describer, has := e.File.(command.Describer)
	if !has {
		return "", false
	}
	return describer.Describe() + "\n", true
}

// look finds an operand, or says why it cannot.
func look(c *command.Call, name string, follow bool, complaint string) (entry, bool) {
	file, err := c.Find(c.Dir, name, follow)
	if err != nil {
		c.Errorf(complaint+": %v", name, err)
		return entry{}, false
	}
	return newEntry(name, file), true
}

// followed gives what a link leads to, or the entry itself.
func followed(c *command.Call, e entry) entry {
	if !e.isLink() {
		return e
	}
	// Not by its name as typed, since coming upon a link is no attempt to leave the evidence.
	c.Spend(command.FileCost)
	if target, err := c.FS.Stat(e.info.Path); err == nil {
		e.File, e.info = target, target.Info()
	}
	return e
}

func children(c *command.Call, folder entry) []entry {
	files, err := c.List(folder.File)
	if err != nil {
		c.Errorf("%s: could not read it all: %v", folder.name, err)
	}
	prefix := folder.name
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	c.Fit(len(files) * len(prefix))
	entries := make([]entry, len(files))
	for i, file := range files {
		info := file.Info()
		entries[i] = entry{file, info, prefix + path.Base(info.Path), folder.depth + 1}
	}
	return entries
}

// walker visits a tree depth first, in the order of names.
type walker struct {
	*command.Call
	followsLinks bool
	// visit reports whether to go below a folder.
	visit func(entry) bool
	// leave, if set, is called for each entry after all that lies below it.
	leave   func(entry)
	stopped bool
	above   []command.File
}

func (w *walker) walk(e entry) {
	if w.followsLinks {
		e = followed(w.Call, e)
		if slices.Contains(w.above, e.File) {
			w.Errorf("%s: a loop of links", e.name)
			return
		}
	}
	if w.visit(e) && e.info.Mode.IsDir() {
		w.above = append(w.above, e.File)
		for _, child := range children(w.Call, e) {
			if !w.stopped {
				w.walk(child)
			}
		}
		w.above = w.above[:len(w.above)-1]
	}
	if w.leave != nil {
		w.leave(e)
	}
}

func orHere(names []string) []string {
	if len(names) == 0 {
		return []string{"."}
	}
	return names
}
