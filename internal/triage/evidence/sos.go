package evidence

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// sosOutputs are what sos writes among the top folders of the host.
var sosOutputs = []string{"sos_commands", "sos_logs", "sos_reports", "sos_strings", "version.txt", "environment"}

func findSos(files []*File) (trees []*hostTree) {
	for _, file := range files {
		if root, ok := above(file.Path, "/sos_commands"); ok && file.Mode.IsDir() {
			t := &hostTree{folder: root, root: root, outputs: within(root, sosOutputs...), landmarks: everyLandmark, finish: finishSos}
			if root == top {
				t.root = "" // the analyst named the folder of outputs
			} else {
				t.mounts = map[string]string{root: "/"}
			}
			trees = append(trees, t)
		}
	}
	return trees
}

func finishSos(t *hostTree) {
	for _, name := range []string{"/sos_commands/host/hostname", "/sos_commands/general/hostname"} {
		t.addName(hostNameIn(t.output(name)))
	}
	t.restoreTails()
	t.noteTails()
	t.release(isShortCut)
	t.release(func(link placed) bool { return t.tailOf(link) != "" && !isInVarLog(link) })
}

func isInVarLog(file placed) bool { return strings.HasPrefix(file.at, "/var/log/") }

// isShortCut knows a link such as /ps, which leads to an output and was never on the host.
func isShortCut(file placed) bool {
	return strings.HasPrefix(file.Link, "sos_commands/") && path.Dir(file.at) == "/"
}

// restoreTails puts the end of each log in /var/log that was over sos's size limit in the place of the
// link to it. Other tails stay loose, where they are read whatever their names.
func (t *hostTree) restoreTails() {
	tails := map[string]*File{}
	for _, file := range t.loose {
		if strings.HasSuffix(file.Path, ".tailed") && file.Readable() {
			file.Tail = true
			tails[file.Path] = file
		}
	}
	restored := map[*File]bool{}
	for i, link := range t.files {
		tail := tails[t.tailOf(link)]
		if tail != nil && !restored[tail] && isInVarLog(link) {
			tail.Output = false
			t.files[i].File = tail
			restored[tail] = true
		}
	}
	t.loose = slices.DeleteFunc(t.loose, func(file *File) bool { return restored[file] })
}

func (t *hostTree) noteTails() {
	var names []string
	for _, file := range t.files {
		if file.Tail {
			names = append(names, file.at)
		}
	}
	for _, file := range t.loose {
		if file.Tail {
			names = append(names, file.Path)
		}
	}
	if len(names) > 0 {
		t.notes = append(t.notes, fmt.Sprintf("sos kept only the tail of %s, so earlier records are not in the evidence. Collect again with --all-logs to have them.", some(names)))
	}
}

// tailOf returns the path in sos_strings that a link points to, or "".
func (t *hostTree) tailOf(link placed) string {
	if _, rest, ok := strings.Cut(link.Link, "sos_strings/"); ok {
		return t.root + "/sos_strings/" + rest
	}
	return ""
}
