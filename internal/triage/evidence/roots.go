package evidence

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// top is the folder that holds the sources.
const top = "."

// landmarks show that the folder above them is a Linux root, however little was collected.
var landmarks = strings.Fields(`/etc/passwd /etc/shadow /etc/os-release /etc/hostname /etc/timezone /etc/crontab /etc/cron.d /etc/ssh
	/etc/systemd /etc/sudoers /etc/sudoers.d /etc/rc.local /etc/ld.so.preload /etc/pam.d /etc/profile.d /var/log /var/spool /var/www
	/var/lib/dpkg /usr/bin`)

// everyLandmark keeps a collector's tree from being taken for a part of another.
const everyLandmark = ^uint64(0)

// homeLandmarks show that the folder that holds them is an account's home.
var homeLandmarks = wordSet(`.bash_history .zsh_history .ssh .bashrc .bash_profile .profile .zshrc`)

// standardFolders are at the top of a Linux root. Those that hold other file systems are left out.
var standardFolders = wordSet(`bin boot dev etc home lib lib64 opt proc root run sbin srv sys tmp usr var`)

// otherEvidence matches what people put beside a copy of /etc.
var otherEvidence = regexp.MustCompile(`(?i)(^|[-_])(logs?|pcaps?|captures?|journals?|audit|nginx|apache2?|httpd|zeek)([-_]|$)|\.(tar|tgz|zip)\b`)

// bookkeeping names the outputs in which collectors record their own work.
var bookkeeping = wordSet(`uac.log uac.log.stderr sos_logs sos_reports version.txt environment client_info.json collection_context.json requests.json
	log.json log.json.index log.csv logs.json logs.json.index logs.csv uploads.json uploads.json.index uploads.csv`)

// hostTree is the part of the evidence that is laid out as one host's files, with what its collector wrote.
type hostTree struct {
	// folder holds all of it. root is where its / lies, and is empty if no files were copied.
	folder, root string
	// mounts give folders of the evidence their places on the host.
	mounts map[string]string
	// outputs are the collector's own files and folders.
	outputs []string
	// landmarks has a bit for each that it holds.
	landmarks uint64
	// onlyHomes is set if nothing but a home shows it, which is too little to call it another machine.
	onlyHomes bool
	// finish undoes what its collector did to names and content.
	finish func(*hostTree)

	files []placed
	loose []*File
	// names are the machine's, best first.
	names []string
	notes []string
	// exported is set if its files bear the time at which a server wrote them out.
	exported bool
}

// placed is a file with the path that it is to have on its host.
type placed struct {
	*File
	at string
}

// findTrees sets aside those that lie in another, such as containers, chroots and old collections.
func findTrees(files []*File) (trees, nested []*hostTree) {
	trees = slices.Concat(findUAC(files), findVelociraptor(files), findSos(files), findOstree(files), findCopies(files))
	owners := map[string]*hostTree{}
	for _, t := range slices.Backward(trees) {
		for _, part := range t.parts() {
			owners[part] = t
		}
	}
	outer := outermost(slices.Collect(maps.Keys(owners)))
	trees = slices.DeleteFunc(trees, func(t *hostTree) bool {
		isTaken := func(part string) bool { return owners[outer.holding(part)] != t }
		maps.DeleteFunc(t.mounts, func(folder, _ string) bool { return isTaken(folder) })
		t.outputs = slices.DeleteFunc(t.outputs, isTaken)
		if len(t.parts()) > 0 {
			return false
		}
		nested = append(nested, t)
		return true
	})
	return trees, nested
}

func (t *hostTree) parts() []string {
	return slices.AppendSeq(slices.Clone(t.outputs), maps.Keys(t.mounts))
}

// findCopies finds the trees that no collector marked, those with the landmarks of a system first.
func findCopies(files []*File) []*hostTree {
	byRoot := map[string]*hostTree{}
	treeAt := func(root string) *hostTree {
		if byRoot[root] == nil {
			byRoot[root] = &hostTree{folder: root, root: root, mounts: map[string]string{}, onlyHomes: true, finish: unescapeIfEscaped}
		}
		return byRoot[root]
	}
	for _, file := range files {
		for i, landmark := range landmarks {
			if root, ok := above(file.Path, landmark); ok {
				t := treeAt(root)
				t.landmarks |= 1 << i
				t.onlyHomes = false
			}
		}
		if root, ok := aboveHome(file.Path); ok {
			treeAt(root)
		}
	}
	mountCopies(byRoot, files)
	var systems, homes []*hostTree
	for _, t := range inOrder(byRoot) {
		if t.onlyHomes {
			homes = append(homes, t)
		} else {
			systems = append(systems, t)
		}
	}
	return append(systems, homes...)
}

// mountCopies gives a tree its whole root, unless other evidence was put beside the little that was copied.
func mountCopies(byRoot map[string]*hostTree, files []*File) {
	shared := map[*hostTree]bool{}
	for _, file := range files {
		t := byRoot[parent(file.Path)]
		if t == nil {
			continue
		}
		if t.admits(file.Name()) {
			t.mounts[file.Path] = "/" + file.Name()
		} else {
			shared[t] = true
		}
	}
	for root, t := range byRoot {
		if root != top && !shared[t] {
			t.mounts = map[string]string{root: "/"}
		}
	}
}

// admits reports whether an entry at the top of a tree is one of the host's own.
func (t *hostTree) admits(name string) bool {
	switch {
	case standardFolders[name]:
		return true
	case t.onlyHomes || t.root == top:
		return false
	}
	return t.has("/var/log") || t.has("/usr/bin") || !otherEvidence.MatchString(name)
}

func (t *hostTree) has(landmark string) bool {
	return t.landmarks&(1<<slices.Index(landmarks, landmark)) != 0
}

// aboveHome returns the root that a file shows by lying in /root or in a folder of /home.
func aboveHome(name string) (root string, ok bool) {
	if !homeLandmarks[strings.Replace(path.Base(name), escapedDot, ".", 1)] {
		return "", false
	}
	home := parent(name)
	if root, ok := above(parent(home), "/home"); ok {
		return root, true
	}
	return above(home, "/root")
}

// find returns the file that is to have a path, or nil. It looks at every file.
func (t *hostTree) find(at string) *File {
	for _, file := range t.files {
		if file.at == at {
			return file.File
		}
	}
	return nil
}

// output returns the collector's file whose path ends in a way, or nil.
func (t *hostTree) output(suffix string) *File {
	for _, file := range t.loose {
		if _, ok := above(file.Path, suffix); ok {
			return file
		}
	}
	return nil
}

// release makes outputs of the files that a collector put among the host's own.
func (t *hostTree) release(isOutput func(placed) bool) {
	t.files = slices.DeleteFunc(t.files, func(file placed) bool {
		if !isOutput(file) {
			return false
		}
		file.Output = true
		t.loose = append(t.loose, file.File)
		return true
	})
}

// fillTrees hands the trees their files, and returns the others.
func fillTrees(trees []*hostTree, files []*File) (others []*File) {
	written := map[string]*hostTree{}
	for _, t := range trees {
		for _, folder := range t.outputs {
			written[folder] = t
		}
	}
	mounts := indexMounts(trees)
	outputs := outermost(slices.Collect(maps.Keys(written)))
	for _, file := range files {
		output := outputs.holding(file.Path)
		if t := written[output]; t != nil {
			file.Output = true
			file.Bookkeeping = bookkeeping[path.Base(output)]
			t.loose = append(t.loose, file)
		} else if t, at := mounts.find(file.Path); t != nil {
			t.files = append(t.files, placed{file, at})
		} else {
			others = append(others, file)
		}
	}
	for _, t := range trees {
		t.finish(t)
		t.learnNames()
	}
	return others
}

func (t *hostTree) place(mount, name string) string {
	at, rest := t.mounts[mount], name[len(mount):]
	if at == "/" && rest != "" {
		return rest
	}
	return at + rest
}

// mountIndex finds the trees that loose paths lie in.
type mountIndex struct {
	trees   map[string]*hostTree
	folders folderSet
}

func indexMounts(trees []*hostTree) mountIndex {
	mounted := map[string]*hostTree{}
	for _, t := range trees {
		for folder := range t.mounts {
			mounted[folder] = t
		}
	}
	return mountIndex{mounted, outermost(slices.Collect(maps.Keys(mounted)))}
}

// find returns a loose path's tree and its place there, or nothing.
func (m mountIndex) find(name string) (t *hostTree, at string) {
	mount := m.folders.holding(name)
	if mount == "" {
		return nil, ""
	}
	return m.trees[mount], m.trees[mount].place(mount, name)
}

func (m mountIndex) placeOf(name string) string {
	_, at := m.find(name)
	return at
}
