package evidence

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// looseFiles names the host of what lies among several machines and is none's.
const looseFiles = "loose-files"

// divide gives every file to a host, and its path there.
func (s *Set) divide(files []*File, roots folderSet) []*Host {
	if s.layout == FirstLayout {
		return firstHosts(files, roots)
	}
	trees, loose, guests := fillRegions(findRegions(files, s.apart))
	c := findMachines(newSurvey(trees, loose))
	machines := c.distribute(trees, loose)
	forgetSharedNames(machines)
	hosts := make([]*Host, len(machines))
	for i, m := range machines {
		hosts[i] = m.host(s, len(machines) > 1)
	}
	for _, m := range guests {
		h := m.host(s, false)
		h.Guest = true
		hosts = append(hosts, h)
	}
	markSettingsCopies(hosts)
	return withUniqueNames(hosts)
}

// distribute gives the machines what no tree of theirs holds, and returns them. There is at least one.
func (c *machineFinder) distribute(trees []*hostTree, loose []*File) []*machine {
	c.findHomes()
	nobody := &machine{}
	for _, t := range trees {
		if f := c.byPath[t.folder]; t.onlyHomes {
			m := cmp.Or(f.owner, nobody)
			m.trees = append(m.trees, t)
		}
	}
	for _, file := range loose {
		m := cmp.Or(c.ownerOf(file), nobody)
		onlyHoldsHosts := m == nobody && len(c.machines) > 0 && file.Mode.IsDir() && file.Problem == nil
		if !onlyHoldsHosts {
			m.loose = append(m.loose, file)
		}
	}
	machines := slices.DeleteFunc(append(c.machines, nobody), func(m *machine) bool { return len(m.loose)+len(m.trees) == 0 })
	if len(machines) == 0 {
		return []*machine{nobody}
	}
	return machines
}

// forgetSharedNames leaves machines of one name to be known by their folders.
func forgetSharedNames(machines []*machine) {
	var names tally
	for _, m := range machines {
		names.add(m.name)
	}
	for _, m := range machines {
		if names.counts[m.name] > 1 {
			m.name = ""
		}
	}
}

func (c *machineFinder) findHomes() {
	for _, f := range c.folders {
		if f.owner != nil && (f.parent == nil || f.parent.owner != f.owner) {
			f.owner.homes = append(f.owner.homes, f)
			c.byHome[path.Join(parent(f.path), strings.ToLower(f.name()))] = f.owner
		}
	}
}

// ownerOf returns a loose file's machine, or nil. Among the folders of several, the file speaks for itself.
func (c *machineFinder) ownerOf(file *File) *machine {
	if f := c.byPath[file.Path]; f != nil {
		return f.owner
	}
	f := c.byPath[parent(file.Path)]
	if !f.unit.several && f.owner != nil {
		return f.owner
	}
	if m := c.byName[c.key(f.unit, c.writers[file])]; m != nil {
		return m
	}
	// A collector leaves a log or a checksum beside its archive, under the same name.
	for _, name := range namesIn(file.Name()) {
		if m := c.byHome[path.Join(f.path, name)]; m != nil {
			return m
		}
	}
	return cmp.Or(c.calledAfter(file.Name()), f.owner)
}

// host puts a machine's files together. among is set if the evidence has other hosts.
func (m *machine) host(s *Set, among bool) *Host {
	h := &Host{files: m.loose, Notes: m.notes, Stray: among && m.isNobody()}
	var files []placed
	taken := map[string]bool{}
	for _, t := range m.trees {
		h.files = append(h.files, t.loose...)
		if t.onlyHomes && !t.fitsBeside(taken) {
			for _, file := range t.files {
				h.files = append(h.files, file.File)
			}
			continue
		}
		for _, file := range t.files {
			if isTopFolder(file.at) {
				taken[file.at] = true
			}
		}
		files = append(files, t.files...)
		h.Root = cmp.Or(h.Root, t.root)
		h.Notes = append(h.Notes, t.notes...)
		h.CopiedTimes = h.CopiedTimes || t.exported && t.root != ""
	}
	if len(files) > 0 && !slices.ContainsFunc(files, func(file placed) bool { return file.at == "/" }) {
		files = append(files, placed{&File{Stat: Stat{Mode: fs.ModeDir | 0o755, UID: Unknown, GID: Unknown}, set: s}, "/"})
	}
	h.place(files)
	h.index()
	h.settleTimes()
	h.Name = cmp.Or(hostNameIn(h.Stat("/etc/hostname")), m.label(among))
	h.Notes = append(h.Notes, m.explain(among)...)
	return h
}

func isTopFolder(at string) bool { return at != "/" && strings.LastIndexByte(at, '/') == 0 }

// fitsBeside reports whether a tree has none of the top folders that are taken.
func (t *hostTree) fitsBeside(taken map[string]bool) bool {
	return !slices.ContainsFunc(t.files, func(file placed) bool { return taken[file.at] })
}

// isNobody reports whether it only stands for the files that no machine was found for.
func (m *machine) isNobody() bool { return len(m.homes) == 0 && m.landmarks == 0 }

// label is the machine's own name, or else that of its folder.
func (m *machine) label(among bool) string {
	switch {
	case !among && len(m.trees) == 0:
		return ""
	case among && m.isNobody():
		return looseFiles
	case isTelling(m.name):
		return m.name
	case among && len(m.homes) > 0 && (m.homes[0].path != top || len(m.trees) == 0):
		return path.Base(m.homes[0].path)
	}
	t := m.trees[0]
	folder := t.folder
	if strings.HasPrefix(path.Base(folder), "sector-") {
		folder = parent(folder)
	}
	if folder == top && t.root != top {
		return cmp.Or(m.name, t.root, "collection")
	}
	if folder == top {
		return cmp.Or(m.name, slices.Min(t.parts()))
	}
	return path.Base(folder)
}

// explain says what was guessed in telling a machine from the others.
func (m *machine) explain(among bool) []string {
	var folders []string
	for _, f := range m.homes {
		folders = append(folders, f.path)
	}
	switch {
	case !among:
		return nil
	case m.isNobody():
		return []string{"Nothing shows which machine these files are from, so they were analysed separately. Put each in its machine's folder."}
	case m.basis != "":
		// It names no folder, so that a report can say it once for many hosts.
		return []string{"The host's folder was treated as a separate machine, because " + m.basis + ". If the hosts of this case are really one machine, put their files in one folder."}
	case len(folders) > 1:
		return []string{some(folders) + " were treated as one host, because of their names or the host name in their logs."}
	}
	return nil
}

// place gives files their paths on the host. Of several for one path the first gets it, and the
// others stay loose, unless they hold nothing else. So does one with no path.
func (h *Host) place(files []placed) {
	slices.SortStableFunc(files, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	var first *File
	for _, file := range files {
		switch {
		case file.at == "":
		case first == nil || first.Path != file.at:
			first = file.File
			first.Path = file.at
		case sameContent(first, file.File):
			continue
		}
		h.files = append(h.files, file.File)
	}
}

func sameContent(a, b *File) bool {
	switch {
	case a.Mode.Type() != b.Mode.Type() || a.Link != b.Link || b.Problem != nil:
		return false
	case !a.Mode.IsRegular():
		return true
	case a.Size != b.Size:
		return false
	}
	own, err := a.SHA256()
	other, _ := b.SHA256()
	return err == nil && own == other
}

// index makes a host's files ready to be looked up.
func (h *Host) index() {
	h.files = distinct(h.files)
	for _, file := range h.files {
		file.Host = h
	}
}

// withUniqueNames numbers the later hosts of a name, and sorts them all.
func withUniqueNames(hosts []*Host) []*Host {
	taken := map[string]int{}
	for _, h := range hosts {
		for wanted := h.Name; taken[h.Name] > 0; {
			taken[wanted]++
			h.Name = fmt.Sprintf("%s (%d)", wanted, taken[wanted])
		}
		taken[h.Name]++
	}
	slices.SortFunc(hosts, func(a, b *Host) int { return cmp.Compare(a.Name, b.Name) })
	return hosts
}

// some names the first few of a list.
func some(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
