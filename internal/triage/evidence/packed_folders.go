package evidence

import (
	"fmt"
	"path"
	"slices"
)

// underVar gives the places of the folders that people pack without their parent.
var underVar = map[string]string{"/log": "/var/log", "/spool": "/var/spool", "/www": "/var/www"}

// joinOuter unpacks an archive such as home.tgz in the place that it is called after, if the host has no files there.
func (r *region) joinOuter() bool {
	place := stem(r.at)
	if r.outer == nil || place == r.at {
		return false
	}
	if usual := underVar[place]; usual != "" {
		place = usual
	}
	isStandard := standardFolders[place[1:]] || packedFolders[place] && place != "/var/logs"
	isThere := func(file placed) bool { return !file.Mode.IsDir() && Within(place, file.at) }
	if !isStandard || slices.ContainsFunc(r.outer.files, isThere) {
		return false
	}
	from := r.folderFor(place)
	if from == "" {
		return false
	}
	for _, file := range r.files {
		if Within(from, file.Path) {
			r.outer.add(placed{file, place + file.Path[len(from):]})
		}
	}
	r.outer.learnNames()
	r.outer.notes = append(r.outer.notes, fmt.Sprintf("%s was read as this host's %s.", r.folder, place))
	return true
}

// folderFor finds the folder of an archive that stands for a place, or returns "" if it holds more than that.
func (r *region) folderFor(place string) string {
	holdsAll := func(folder string) bool {
		return !slices.ContainsFunc(r.files, func(file *File) bool {
			isContent := !file.Mode.IsDir() || file.Problem != nil
			return isContent && !Within(folder, file.Path)
		})
	}
	wasOpened := slices.ContainsFunc(r.files, func(file *File) bool { return file.Path != r.folder })
	isDeeperRoot := func(t *hostTree) bool { return t.root != r.folder }
	showsPlace := func(file *File) bool {
		at := place + file.Path[len(r.folder):]
		root, isInHome := aboveHome(at[1:])
		return slices.Contains(landmarks, at) || isInHome && root == top
	}
	switch {
	case !wasOpened || slices.ContainsFunc(r.trees, isDeeperRoot):
		return ""
	case holdsAll(r.folder + place):
		return r.folder + place
	case holdsAll(r.folder + "/" + path.Base(place)):
		return r.folder + "/" + path.Base(place)
	case len(r.trees) == 0 && slices.ContainsFunc(r.files, showsPlace):
		return r.folder
	}
	return ""
}

// add gives a tree one more file, after it was filled.
func (t *hostTree) add(file placed) {
	file.unpacked = true
	t.files = append(t.files, file)
	if i := slices.Index(landmarks, file.at); i >= 0 {
		t.landmarks |= 1 << i
	}
}
