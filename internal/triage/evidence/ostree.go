package evidence

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// inDeployment gives the disk's root, a deployment's place on it, and the rest of a path.
var inDeployment = regexp.MustCompile(`^(?:(.*?)/)?(ostree/deploy/[^/]+/deploy/[^/]+\.\d+)(/etc(?:/.*)?|\.origin)$`)

// findOstree finds the disks of CoreOS and its kin, where the root that boots is a folder called a deployment.
func findOstree(files []*File) []*hostTree {
	byRoot := map[string]*hostTree{}
	for _, file := range files {
		if file.Name() != "etc" {
			continue
		}
		match := inDeployment.FindStringSubmatch(file.Path)
		if match == nil {
			continue
		}
		t := &hostTree{folder: match[1], root: match[1], mounts: map[string]string{match[1]: "/"}, landmarks: everyLandmark, finish: finishOstree}
		if t.root == "" {
			t.folder, t.root = top, top
			t.mounts = map[string]string{"ostree": "/ostree"}
		}
		byRoot[t.root] = t
	}
	// The copy of a running system has its deployment in place already.
	for _, file := range files {
		if root, ok := above(file.Path, "/etc/passwd"); ok {
			delete(byRoot, root)
		}
	}
	return inOrder(byRoot)
}

// finishOstree puts the newest deployment and its /var where the host sees them.
func finishOstree(t *hostTree) {
	deployments := t.deployments()
	if len(deployments) == 0 {
		return
	}
	newest := deployments[len(deployments)-1]
	system := path.Dir(path.Dir(newest))
	var moved, stayed []placed
	for _, file := range t.files {
		switch {
		case strings.HasPrefix(file.at, newest+"/"):
			moved = append(moved, placed{file.File, file.at[len(newest):]})
		case Within(system+"/var", file.at):
			moved = append(moved, placed{file.File, file.at[len(system):]})
		default:
			stayed = append(stayed, file)
		}
	}
	// The disk has empty folders, such as /home, where a deployment has links.
	links := map[string]bool{}
	for _, file := range moved {
		links[file.at] = file.Link != ""
	}
	stayed = slices.DeleteFunc(stayed, func(file placed) bool { return links[file.at] && file.Mode.IsDir() && file.Problem == nil })
	t.files = slices.Concat(moved, stayed)
	note := fmt.Sprintf("The OSTree deployment %s was read as the root, and %s/var as /var.", newest, system)
	if older := deployments[:len(deployments)-1]; len(older) > 0 {
		note += fmt.Sprintf(" It is the newest. The settings of %s were not examined; to examine them, name that folder as evidence by itself.", some(older))
	}
	t.notes = append(t.notes, note)
}

// deployments lists their places by when each one's settings last changed.
func (t *hostTree) deployments() (places []string) {
	changed := map[string]time.Time{}
	for _, file := range t.files {
		if !strings.HasPrefix(file.at, "/ostree/deploy/") {
			continue
		}
		match := inDeployment.FindStringSubmatch(file.at)
		if match == nil || match[1] != "" {
			continue
		}
		place := "/" + match[2]
		if match[3] == "/etc" {
			places = append(places, place)
		}
		if !file.Mode.IsDir() && file.Modified.After(changed[place]) {
			changed[place] = file.Modified
		}
	}
	slices.SortStableFunc(places, func(a, b string) int { return changed[a].Compare(changed[b]) })
	return places
}
