package evidence

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Velociraptor keeps the files that each accessor read in a folder of their own, below uploads.
var velociraptorAccessors = wordSet(`auto file file_links file_nocase ext4 raw_ext4`)

var velociraptorOutputs = strings.Fields(`results client_info.json collection_context.json requests.json log.json log.json.index log.csv
	logs.json logs.json.index logs.csv uploads.json uploads.json.index uploads.csv`)

// serverFlow ends the folder of one collection on a server, where a client may have many.
var serverFlow = regexp.MustCompile(`/collections/F\.[\w.]+$`)

const escapedDot = "%2E"

func findVelociraptor(files []*File) []*hostTree {
	byFolder := map[string]*hostTree{}
	flows := map[string]bool{}
	treeOf := func(flow string) *hostTree {
		folder := serverFlow.ReplaceAllString(flow, "")
		if byFolder[folder] == nil {
			byFolder[folder] = &hostTree{folder: folder, mounts: map[string]string{}, landmarks: everyLandmark, finish: finishVelociraptor, exported: folder != flow}
		}
		t := byFolder[folder]
		if !flows[flow] {
			flows[flow] = true
			t.outputs = append(t.outputs, within(flow, velociraptorOutputs...)...)
		}
		return t
	}
	for _, file := range files {
		if flow, ok := above(file.Path, "/collection_context.json"); ok {
			treeOf(flow)
		}
		// A web site may have an uploads/file too, but not with a home or an etc in it.
		accessor := parent(file.Path)
		if !standardFolders[file.Name()] || !velociraptorAccessors[path.Base(accessor)] {
			continue
		}
		if flow, ok := above(parent(accessor), "/uploads"); ok {
			t := treeOf(flow)
			t.root = cmp.Or(t.root, parent(accessor))
			t.mounts[accessor] = "/"
		} else if accessor == "auto" { // the analyst named it
			t := treeOf(top)
			t.root = accessor
			t.mounts[accessor] = "/"
		}
	}
	return inOrder(byFolder)
}

func finishVelociraptor(t *hostTree) {
	t.unescape()
	t.restoreHoles()
	t.exported = t.exported || t.output("/logs.json") != nil // the offline collector calls it log.json
	var client struct {
		Hostname string
		OS       struct{ Hostname string } `json:"os_info"`
	}
	if json.Unmarshal(peek(t.output("/client_info.json"), maxRecordSize), &client) == nil {
		t.addName(cmp.Or(client.Hostname, client.OS.Hostname))
	}
}

// unescapeIfEscaped knows Velociraptor's files, wherever they were moved, by their having no dot at the start of any name.
func unescapeIfEscaped(t *hostTree) {
	escaped := func(file placed) bool { return strings.HasPrefix(file.Name(), escapedDot) }
	dotted := func(file placed) bool { return file.Name()[0] == '.' && !isFinderLitter(file.Name()) }
	if slices.ContainsFunc(t.files, escaped) && !slices.ContainsFunc(t.files, dotted) {
		t.unescape()
		t.restoreHoles()
		t.notes = append(t.notes, "Names start with %2E and never with a dot, so they were read as Velociraptor escapes them.")
	}
}

func isFinderLitter(name string) bool { return name == ".DS_Store" || strings.HasPrefix(name, "._") }

func (t *hostTree) unescape() {
	for i, file := range t.files {
		if !strings.Contains(file.at, "%") {
			continue
		}
		parts := strings.Split(file.at, "/")
		for j, part := range parts {
			if name, err := url.PathUnescape(part); err == nil && isFileName(name) {
				parts[j] = name
			}
		}
		t.files[i].at = strings.Join(parts, "/")
	}
}

func isFileName(name string) bool {
	return name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}
