package evidence

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// This file divides evidence as FirstLayout does. Workspaces name files by what it decides, so it must not change.

var firstLandmarks = strings.Fields(`/etc/passwd /etc/shadow /etc/os-release /etc/hostname /etc/timezone /etc/crontab /etc/cron.d /etc/ssh
	/etc/systemd /etc/sudoers /etc/sudoers.d /etc/rc.local /etc/ld.so.preload /etc/pam.d /etc/profile.d /var/log /var/spool /var/www
	/var/lib/dpkg /usr/bin /root/.bash_history /root/.ssh`)

// Velociraptor stores each accessor's files apart, and escapes their names.
var firstAccessors = []string{"auto", "file", "ext4", "raw_ext4"}

// velociraptorUploads returns the folder of uploads if a root is one accessor's part of it, or "".
func velociraptorUploads(root string) string {
	if parent, name := path.Split(root); strings.HasSuffix(parent, "/uploads/") && slices.Contains(firstAccessors, name) {
		return strings.TrimSuffix(parent, "/")
	}
	return ""
}

// firstRoots returns the folders that look like a root, those of a host's containers and chroots too.
func firstRoots(files []*File) (roots []string) {
	found := map[string]bool{}
	for _, file := range files {
		if strings.HasSuffix(file.Path, "/[root]") {
			found[file.Path] = true
		}
		for _, landmark := range firstLandmarks {
			if root, ok := strings.CutSuffix(file.Path, landmark); ok {
				found[root] = true
				if uploads := velociraptorUploads(root); uploads != "" {
					for _, accessor := range firstAccessors {
						found[uploads+"/"+accessor] = true
					}
				}
			}
		}
	}
	for _, file := range files {
		if file.Mode.IsDir() && found[file.Path] {
			roots = append(roots, file.Path)
		}
	}
	return roots
}

// firstHosts gives every file to a host, and its path there.
func firstHosts(files []*File, roots folderSet) []*Host {
	byRoot := map[string]*Host{}
	var loose []*File
	for _, file := range files {
		root := roots.holding(file.Path)
		if root == "" {
			loose = append(loose, file)
			continue
		}
		file.Path = cmp.Or(file.Path[len(root):], "/")
		if uploads := velociraptorUploads(root); uploads != "" {
			if name, err := url.PathUnescape(file.Path); err == nil {
				file.Path = path.Clean(name)
			}
			root = uploads
		}
		host(byRoot, root).Root = root
		byRoot[root].files = append(byRoot[root].files, file)
	}
	homes := homesOf(outermost(slices.Collect(maps.Keys(byRoot))), loose)
	folders := outermost(slices.Collect(maps.Keys(homes)))
	for _, file := range loose {
		key := homes[folders.holding(file.Path)]
		if len(homes) == 1 {
			key = homes[strings.TrimSuffix(folders[0], "/")]
		}
		if key != "" || !file.Mode.IsDir() || file.Problem != nil || len(homes) == 0 {
			owner := host(byRoot, key)
			owner.files = append(owner.files, file)
		}
	}
	if len(byRoot) == 0 {
		host(byRoot, "")
	}
	for home, key := range homes {
		if byRoot[key].Name = path.Base(home); len(homes) == 1 && !strings.HasPrefix(path.Base(key), "sector-") {
			byRoot[key].Name = path.Base(strings.TrimSuffix(strings.TrimSuffix(key, "/[root]"), "/uploads"))
		}
	}
	return nameHosts(byRoot)
}

func host(byRoot map[string]*Host, key string) *Host {
	if byRoot[key] == nil {
		byRoot[key] = &Host{}
	}
	return byRoot[key]
}

var loginLog = regexp.MustCompile(`^(auth\.log|secure|wtmp|syslog|messages)$`)

// homesOf maps the widest folder that holds only one host's evidence to that host's key.
func homesOf(roots folderSet, loose []*File) map[string]string {
	if len(roots) == 0 {
		return looseHomes(loose)
	}
	homes := map[string]string{}
	for i, root := range roots {
		shared := 0
		for _, neighbour := range roots[max(0, i-1):min(len(roots), i+2)] {
			if neighbour != root {
				shared = max(shared, sharedFolders(root, neighbour))
			}
		}
		homes[branch(root, shared)] = strings.TrimSuffix(root, "/")
	}
	return homes
}

// looseHomes takes sibling folders for hosts if two of them have the same login log.
func looseHomes(loose []*File) map[string]string {
	var logs []*File
	shared := math.MaxInt
	for _, file := range loose {
		if file.Mode.IsRegular() && loginLog.MatchString(file.Name()) {
			logs = append(logs, file)
			shared = min(shared, sharedFolders(logs[0].Path, file.Path))
		}
	}
	homes, firstHome, repeated := map[string]string{}, map[string]string{}, false
	for _, file := range logs {
		if home := branch(file.Path, shared); home != file.Path {
			name := strings.Replace(strings.Replace(file.Name(), "secure", "auth.log", 1), "messages", "syslog", 1)
			homes[home], firstHome[name] = home, cmp.Or(firstHome[name], home)
			repeated = repeated || firstHome[name] != home
		}
	}
	if !repeated {
		return nil
	}
	return homes
}

func nameHosts(byRoot map[string]*Host) (hosts []*Host) {
	for _, key := range slices.Sorted(maps.Keys(byRoot)) {
		h := byRoot[key]
		if key != "" {
			h.Name = cmp.Or(h.Name, path.Base(key))
		} else if len(byRoot) > 1 {
			h.Name = looseFiles
		}
		h.index()
		h.settleTimes()
		h.Name = cmp.Or(hostNameIn(h.Stat("/etc/hostname")), h.Name)
		hosts = append(hosts, h)
	}
	return withUniqueNames(hosts)
}
