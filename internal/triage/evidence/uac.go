package evidence

import "regexp"

// uacOutputs are what UAC writes beside [root], which holds the files that it copied.
var uacOutputs = []string{"bodyfile", "chkrootkit", "hash_executables", "live_response", "memory_dump", "osquery", "system", "uac.log", "uac.log.stderr"}

var uacHostName = regexp.MustCompile(`(?m) Hostname: (\S+)`)

func findUAC(files []*File) []*hostTree {
	byFolder := map[string]*hostTree{}
	for _, file := range files {
		copied := file.Name() == "[root]" && file.Mode.IsDir()
		if !copied && file.Name() != "uac.log" {
			continue
		}
		folder := parent(file.Path)
		if byFolder[folder] == nil {
			byFolder[folder] = &hostTree{folder: folder, outputs: within(folder, uacOutputs...), landmarks: everyLandmark, finish: finishUAC}
		}
		if t := byFolder[folder]; copied {
			t.root = file.Path
			t.mounts = map[string]string{file.Path: "/"}
		}
	}
	return inOrder(byFolder)
}

func finishUAC(t *hostTree) {
	if match := uacHostName.FindSubmatch(peek(t.output("/uac.log"), sniffSize)); match != nil {
		t.addName(string(match[1]))
	}
}
