package evidence

import (
	"cmp"
	"path"
	"slices"
)

// folder is a folder or an archive that lies outside every tree, or that holds one.
type folder struct {
	path   string
	parent *folder
	// unit is the nearest folder, from this one up, that does more than sort files by kind or date.
	// Only a unit can be a machine's.
	unit *folder

	// These are known of a unit.
	kinds    kinds
	machines tally
	trees    []*hostTree
	// units are those next below it.
	units []*folder

	// claim is the machine that it was found to be. only is the one machine that is in or below it,
	// unless there are several. owner gets its files.
	claim, only, owner *machine
	several            bool
}

func (f *folder) name() string { return stem(path.Base(f.path)) }

// survey is what the folders of the evidence hold.
type survey struct {
	byPath map[string]*folder
	// folders has each before those in it.
	folders []*folder
	// writers has the machine that each loose log names.
	writers map[*File]string
}

func newSurvey(trees []*hostTree, loose []*File) *survey {
	s := &survey{byPath: map[string]*folder{}, writers: map[*File]string{}}
	for _, t := range trees {
		s.folder(t.folder)
	}
	for _, file := range loose {
		s.folder(parent(file.Path))
	}
	clues := s.sniff(loose, trees)
	s.findUnits(clues)
	for _, found := range clues {
		unit := found.in.unit
		unit.kinds |= found.kind
		if found.machine != "" {
			unit.machines.add(found.machine)
		}
	}
	for _, t := range trees {
		unit := s.byPath[t.folder].unit
		if t.onlyHomes {
			unit.kinds |= homeFolders
		} else {
			unit.trees = append(unit.trees, t)
		}
	}
	return s
}

// folder adds a folder, and those above it, unless it is known.
func (s *survey) folder(name string) *folder {
	if known := s.byPath[name]; known != nil {
		return known
	}
	f := &folder{path: name}
	if name != top {
		f.parent = s.folder(parent(name))
	}
	s.byPath[name] = f
	s.folders = append(s.folders, f)
	return f
}

// clue is what one file says of where it is from.
type clue struct {
	in      *folder
	kind    kinds
	machine string
}

func (s *survey) sniff(loose []*File, trees []*hostTree) (clues []clue) {
	files := slices.DeleteFunc(slices.Clone(loose), func(file *File) bool { return !file.Mode.IsRegular() })
	elsewhere := func(file *File) bool { return parent(file.Path) != parent(files[0].Path) }
	if len(trees) == 0 && !slices.ContainsFunc(files, elsewhere) {
		return nil // one folder is one host, whatever is in it
	}
	for _, file := range files {
		head := peek(file, sniffSize)
		found := clue{s.byPath[parent(file.Path)], kindOf(file, head), machineOf(file, head)}
		if file.Name() == "hostname" || file.Name() == "hostname.txt" {
			found.machine = hostNameIn(file)
		}
		if found.machine != "" {
			found.kind = cmp.Or(found.kind, otherSyslog)
			s.writers[file] = found.machine
		}
		clues = append(clues, found)
	}
	return clues
}

// findUnits makes an exception of a sorting name that is a machine's own, such as nginx, and of one
// such as evidence2 whose logs name their machine.
func (s *survey) findUnits(clues []clue) {
	named := map[string]bool{}
	holdsName := map[*folder]bool{}
	for _, found := range clues {
		if !isTelling(found.machine) {
			continue
		}
		named[shortName(found.machine)] = true
		for f := found.in; f != nil && !holdsName[f]; f = f.parent {
			holdsName[f] = true
		}
	}
	onlySorts := func(f *folder) bool {
		name := f.name()
		mayBeMachine := named[shortName(name)] || holdsName[f] && isOneOfSeries(name)
		return isSortingName(name) && !mayBeMachine
	}
	for _, f := range s.folders {
		switch {
		case f.parent == nil:
			f.unit = f
		case onlySorts(f):
			f.unit = f.parent.unit
		default:
			f.unit = f
			f.parent.unit.units = append(f.parent.unit.units, f)
		}
	}
}

// machineName is that in a unit's logs: the one that it is called after, or else the most used.
func (f *folder) machineName() string {
	best := ""
	for name := range f.machines.counts {
		if best == "" || f.prefers(name, best) {
			best = name
		}
	}
	return best
}

func (f *folder) prefers(a, b string) bool {
	if calledAfter := isCalledAfter(f.name(), a); calledAfter != isCalledAfter(f.name(), b) {
		return calledAfter
	}
	if isTelling(a) != isTelling(b) {
		return isTelling(a)
	}
	if counts := f.machines.counts; counts[a] != counts[b] {
		return counts[a] > counts[b]
	}
	return a < b
}
