package evidence

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// region is a part of the evidence whose trees lie side by side. What lies within a tree and is not
// that host's own, such as a second root, is a region by itself.
type region struct {
	// folder holds it, and is empty for the outermost.
	folder string
	files  []*File
	trees  []*hostTree
	// outer is the tree that it lies in, and at is its place there.
	outer *hostTree
	at    string
	// isGuest is set for the root of a container that the outer host ran.
	isGuest bool
}

var (
	guestRoot = regexp.MustCompile(`^(/var/lib/lxc/[^/]+/rootfs|/var/lib/machines/[^/]+|(/var/lib)?/vz/(private|root)/[^/]+|` +
		`/var/(lib/lxd|lib/incus|snap/lxd/common/lxd)/(storage-pools/[^/]+/)?containers/[^/]+/rootfs)$`)
	// layerOrPackage matches the places of the roots that come with software, of which a host may have hundreds.
	layerOrPackage = regexp.MustCompile(`^/(usr|snap|nix|gnu|proc|sos_commands)/|/(docker|containerd|containers/storage|overlay2?|flatpak|kubelet|ostree|snapd)/`)
	systemRecord   = regexp.MustCompile(`^/var/log/(auth\.log|secure|syslog|messages|wtmp|audit/|journal/)`)
)

// findRegions lists each region before those in it. The paths in apart start regions of their own.
func findRegions(files []*File, apart []string) []*region {
	return (&region{files: files}).divide(slices.Sorted(slices.Values(apart)), 0)
}

func (r *region) divide(apart []string, depth int) []*region {
	inner := r.takeOut(apart)
	var nested []*hostTree
	r.trees, nested = findTrees(r.files)
	mounts := indexMounts(r.trees)
	if depth < maxNesting {
		inner = append(inner, r.takeOut(r.otherRoots(nested, mounts))...)
	}
	all := []*region{r}
	for _, in := range inner {
		in.outer, in.at = mounts.find(in.folder)
		in.isGuest = r.isGuest || guestRoot.MatchString(in.at)
		all = append(all, in.divide(below(in.folder, apart), depth+1)...)
	}
	return all
}

// below picks from sorted paths.
func below(folder string, names []string) []string {
	start, _ := slices.BinarySearch(names, folder+"/")
	end, _ := slices.BinarySearch(names, folder+"0") // the byte after the slash
	return names[start:end]
}

// takeOut moves the files in some folders to new regions.
func (r *region) takeOut(folders []string) []*region {
	if len(folders) == 0 {
		return nil
	}
	set := outermost(folders)
	inner := map[string]*region{}
	var kept []*File
	for _, file := range r.files {
		folder := set.holding(file.Path)
		if folder == "" {
			kept = append(kept, file)
			continue
		}
		if inner[folder] == nil {
			inner[folder] = &region{folder: folder}
		}
		inner[folder].files = append(inner[folder].files, file)
	}
	r.files = kept
	return inOrder(inner)
}

// otherRoots picks the nested trees that are machines. A host's notes name the other roots in it.
func (r *region) otherRoots(nested []*hostTree, mounts mountIndex) (folders []string) {
	if len(nested) == 0 {
		return nil
	}
	index := &Host{files: distinct(slices.Clone(r.files))}
	used := r.foldersInUse(mounts)
	unexamined := map[*hostTree][]string{}
	for _, t := range nested {
		outer, at := mounts.find(t.folder)
		switch {
		case outer == nil || at == "/" || t.onlyHomes:
		case guestRoot.MatchString(at) && t.has("/etc/passwd"):
			folders = append(folders, t.folder)
		case mayHoldAnotherHost(at) && !used[topFolder(at)] && t.isAnotherMachine(outer, index):
			folders = append(folders, t.folder)
		case t.has("/etc/passwd") && !layerOrPackage.MatchString(at+"/"):
			unexamined[outer] = append(unexamined[outer], t.folder)
		}
	}
	taken := outermost(folders)
	for outer, roots := range unexamined {
		var places []string
		for _, root := range roots {
			if taken.holding(root) == "" {
				places = append(places, mounts.placeOf(root))
			}
		}
		if len(places) > 0 {
			outer.notes = append(outer.notes, fmt.Sprintf("Another root lies in %s, as a chroot or a backup does. Its settings were not examined; "+
				"to examine them, name that folder as evidence by itself.", some(slices.Compact(places))))
		}
	}
	return folders
}

func topFolder(at string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(at, "/"), "/")
	return name
}

// mayHoldAnotherHost reports whether a place is like /web2 or /hosts/web2.
func mayHoldAnotherHost(at string) bool {
	const deepest = 2
	return strings.Count(at, "/") <= deepest && !standardFolders[topFolder(at)] && !layerOrPackage.MatchString(at+"/")
}

// foldersInUse gives the top folders in which a host keeps its own logs, settings or homes, by way of links and mounts.
func (r *region) foldersInUse(mounts mountIndex) map[string]bool {
	used := map[string]bool{}
	for _, file := range r.files {
		if file.Link == "" && file.Name() != "fstab" {
			continue
		}
		switch at := mounts.placeOf(file.Path); {
		case at == "/etc/fstab" && file.Link == "":
			for _, m := range readFstab(file) {
				if m.isBind() {
					used[topFolder(m.source)] = true
				}
			}
		case !isExaminedByPlace(at):
		case path.IsAbs(file.Link):
			used[topFolder(path.Clean(file.Link))] = true
		default:
			used[topFolder(path.Join(path.Dir(at), file.Link))] = true
		}
	}
	return used
}

// isAnotherMachine tells a host from a chroot, a copy of /etc, or an application with a var/log of its own.
func (t *hostTree) isAnotherMachine(outer *hostTree, index *Host) bool {
	if t.landmarks == everyLandmark {
		return true
	}
	isSystemRecord := func(file *File) bool { return systemRecord.MatchString(strings.TrimPrefix(file.Path, t.root)) }
	if slices.ContainsFunc(index.Under(t.root+"/var/log"), isSystemRecord) {
		return true
	}
	nameOf := func(t *hostTree) string {
		return strings.TrimSpace(string(peek(index.exact(path.Join(t.root, "etc/hostname")), sniffSize)))
	}
	if name := nameOf(t); name != "" {
		return name != nameOf(outer)
	}
	name := path.Base(t.root)
	hasSettings := slices.ContainsFunc([]string{"/etc/passwd", "/etc/crontab", "/etc/cron.d", "/var/spool"}, t.has)
	return hasSettings && looksLikeMachine(name) && !isSortingName(name)
}

// fillRegions hands the trees their files. It returns the trees, but for those of guests, and the files that are in none.
func fillRegions(regions []*region) (trees []*hostTree, loose []*File, guests []*machine) {
	for _, r := range regions {
		if r.joinOuter() {
			continue
		}
		others := fillTrees(r.trees, r.files)
		if r.isGuest && len(r.trees) > 0 {
			guests = append(guests, r.guest(others))
			continue
		}
		trees = append(trees, r.trees...)
		loose = append(loose, others...)
	}
	return trees, loose, guests
}

func (r *region) guest(loose []*File) *machine {
	note := "This is a container, whose root lies in " + r.folder + "."
	return &machine{name: path.Base(strings.TrimSuffix(r.folder, "/rootfs")), trees: r.trees, loose: loose, notes: []string{note}}
}
