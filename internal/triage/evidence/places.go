package evidence

import (
	"path"
	"regexp"
	"strings"
)

// unpackPolicy is what becomes of a file if it is an archive or an image.
type unpackPolicy int

const (
	// staysClosed is for a host's own.
	staysClosed unpackPolicy = iota
	// handedIn is for one that lies in no tree.
	handedIn
	// leftInTree is for one that was put among a host's folders, as in a delivery that was half unpacked.
	leftInTree
	// amongLogs is for one in /var/log. What it holds stays in its place.
	amongLogs
)

var (
	inLogFolder = regexp.MustCompile(`^(/ostree/deploy/[^/]+)?/var/log/`)
	bootFile    = regexp.MustCompile(`^(initrd|initramfs|vmlinu[xz])`)
	// packedFolders are those below the top whose archives people leave beside them.
	packedFolders = wordSet(`/var/log /var/logs /var/spool /var/spool/cron /var/www /var/lib /etc/ssh /etc/cron /etc/cron.d /etc/systemd /usr/bin /usr/local`)
)

// unpackPolicies goes by each file's place in its tree.
func (s *Set) unpackPolicies(files []*File) (of map[*File]unpackPolicy, roots []string) {
	of = map[*File]unpackPolicy{}
	if s.layout == FirstLayout {
		roots = firstRoots(files)
		own := outermost(roots)
		for _, file := range files {
			if file.Readable() && own.holding(file.Path) == "" {
				of[file] = handedIn
			}
		}
		return of, roots
	}
	for _, r := range findRegions(files, nil) {
		mounts := indexMounts(r.trees)
		for _, file := range r.files {
			if !file.Readable() {
				continue
			}
			t, at := mounts.find(file.Path)
			if chosen := unpackPolicyIn(t, at, file); chosen != staysClosed {
				of[file] = chosen
			}
		}
	}
	return of, nil
}

func unpackPolicyIn(t *hostTree, at string, file *File) unpackPolicy {
	switch {
	case t == nil:
		return handedIn
	case strings.Contains(at, "/var/log/") && inLogFolder.MatchString(at):
		return amongLogs
	case isTopFolder(at) && !bootFile.MatchString(file.Name()) && !isSwap(file):
		return leftInTree
	case isCalledAfterFolder(at), t.isInAddedFolder(at) && IsNamedLikeContainer(file.Name()):
		return leftInTree
	}
	return staysClosed
}

// isInAddedFolder reports whether a place is like /collected/x, in a tree of which only some folders were copied.
func (t *hostTree) isInAddedFolder(at string) bool {
	return !t.has("/usr/bin") && !isTopFolder(at) && mayHoldAnotherHost(at)
}

// isCalledAfterFolder reports whether a path is like /var/log.tgz or /var/log-old.tar.gz.
func isCalledAfterFolder(at string) bool {
	const deepest = 3
	if strings.Count(at, "/") > deepest {
		return false
	}
	name := path.Base(at)
	end := strings.IndexAny(name, "-_.")
	return end > 0 && packedFolders[path.Join(path.Dir(at), name[:end])] && IsNamedLikeContainer(name)
}

// isSwap knows a swap file by its signature, or by its name if it was never set up.
func isSwap(file *File) bool {
	const signature, largestPage = "SWAPSPACE2", 64 << 10
	head := peek(file, largestPage)
	for page := 4 << 10; page <= len(head); page *= 2 {
		if strings.HasSuffix(string(head[:page]), signature) {
			return true
		}
	}
	return strings.Contains(file.Name(), "swap") && isZeros(head)
}
