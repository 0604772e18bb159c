package facts

import (
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Origin says how a file stands to the host's packages.
type Origin int

// The origins.
const (
	// Unowned files belong to no package, or the package lists are missing.
	Unowned Origin = iota
	// Stock files are as a package, or /etc/skel, made them.
	Stock
	// Altered files differ from their package's hash.
	Altered
)

type disk struct {
	kinds   map[*evidence.File]config.Kind
	failed  map[*evidence.File]bool
	origins map[*evidence.File]Origin
	bySize  map[int64][]*evidence.File
	own     []*evidence.File
}

func newDisk() disk {
	return disk{kinds: map[*evidence.File]config.Kind{}, failed: map[*evidence.File]bool{}, origins: map[*evidence.File]Origin{}}
}

// Origin compares a file with its package. One that cannot be compared is taken to be Stock.
func (h *Host) Origin(file *evidence.File) Origin {
	origin, known := h.disk.origins[file]
	if !known {
		origin = h.originOf(file)
		h.disk.origins[file] = origin
	}
	return origin
}

// CompareWithPackages hashes many files side by side, so that Origin need not.
func (h *Host) CompareWithPackages(files []*evidence.File) {
	agree := make([]bool, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, file := range files {
		group.Go(func() error {
			agree[i], _ = h.Packages.Owner(file.Path).Agrees(file) // Origin meets any error again, and reports it
			return nil
		})
	}
	_ = group.Wait()
	for i, file := range files {
		if agree[i] {
			h.disk.origins[file] = Stock
		}
	}
}

// AlteredFiles lists those found so far to differ from their packages, but for settings.
func (h *Host) AlteredFiles() (files []*evidence.File) {
	for _, file := range h.Files() {
		if h.disk.origins[file] == Altered && h.Kind(file) == "" {
			files = append(files, file)
		}
	}
	return files
}

func (h *Host) originOf(file *evidence.File) Origin {
	owned := h.Packages.Owner(file.Path)
	if owned == nil {
		if file.Mode&0o111 == 0 && h.CopyOf(file) != nil {
			return Stock
		}
		return Unowned
	}
	if owned.Digest == "" || !file.Readable() {
		// With no hash to go by, a settings file that is newer than its package was edited.
		if h.Kind(file) != "" && !owned.Installed.IsZero() && !h.CopiedTimes && file.Modified.Sub(owned.Installed) > time.Hour {
			return Unowned
		}
		return Stock
	}
	agrees, err := owned.Agrees(file)
	if err != nil {
		h.couldNotRead(file, err)
	} else if !agrees {
		return Altered
	}
	return Stock
}

// CopyOf returns a file of a package, of the system's programs or of /etc/skel that has the same bytes, or nil.
func (h *Host) CopyOf(file *evidence.File) *evidence.File {
	if !file.Readable() {
		return h.SystemProgramWith(h.Live.HashesOf(file.Path), file.Path)
	}
	if h.disk.bySize == nil {
		h.disk.bySize = map[int64][]*evidence.File{}
		for _, other := range h.Files() {
			if other.Readable() && other.Size > 0 && (strings.HasPrefix(other.Path, "/etc/skel/") || IsSystemProgram(other) || strings.HasPrefix(other.Path, "/usr/share/") && h.Packages.Owner(other.Path) != nil) {
				h.disk.bySize[other.Size] = append(h.disk.bySize[other.Size], other)
			}
		}
	}
	const mostCompared = 20
	candidates := h.disk.bySize[file.Size]
	for _, other := range candidates[:min(len(candidates), mostCompared)] {
		if other == file {
			continue
		}
		own, err := file.SHA256()
		if theirs, _ := other.SHA256(); err == nil && own == theirs {
			return other
		}
	}
	return nil
}

// IsSystemProgram reports whether a file is directly in one of the folders that packages put programs in.
func IsSystemProgram(file *evidence.File) bool {
	switch path.Dir(file.Path) {
	case "/usr/bin", "/usr/sbin", "/bin", "/sbin":
		return file.Mode.IsRegular()
	}
	return false
}

// Changed is when a file last changed, by the best time there is. It is zero if none describes the host.
func (h *Host) Changed(file *evidence.File) time.Time {
	switch {
	case file.Loose() || h.CopiedTimes:
		return time.Time{}
	case !file.Changed.IsZero():
		return file.Changed
	}
	return file.Modified
}

// Trees that tools fill by the thousand, and the roots of containers, are not the host's own work.
var bulk = []string{
	"/node_modules/", "/site-packages/", "/dist-packages/", "/.git/", "/.cache/", "/.npm/", "/.cargo/", "/.rustup/", "/go/pkg/", "/vendor/", "/.vscode-server/",
	"/var/lib/docker/", "/var/lib/containerd/", "/var/lib/containers/", "/var/lib/lxc/", "/var/lib/lxd/", "/var/lib/machines/", "/var/lib/flatpak/", "/var/lib/snapd/", "/snap/",
}

// IsBulk reports whether a path is in such a tree.
func IsBulk(name string) bool {
	return slices.ContainsFunc(bulk, func(tree string) bool { return strings.Contains(name, tree) })
}

// What daemons write all day says nothing of who was logged in.
var churn = regexp.MustCompile(`^/(proc|sys|run|boot|var/(log|cache|lib|backups|mail|lock|run)|var/spool/(mail|postfix|exim4|anacron)|usr/share/(doc|man|locale|zoneinfo))/`)

// OwnFiles lists the regular files that someone put on the host: no package's, and not a daemon's state.
func (h *Host) OwnFiles() []*evidence.File {
	if h.disk.own == nil {
		h.disk.own = []*evidence.File{}
		for _, file := range h.Files() {
			if h.IsOwnFile(file) {
				h.disk.own = append(h.disk.own, file)
			}
		}
	}
	return h.disk.own
}

// IsOwnFile reports whether a file is among OwnFiles.
func (h *Host) IsOwnFile(file *evidence.File) bool {
	if !file.Mode.IsRegular() || file.Loose() || h.Packages.Owner(file.Path) != nil || IsBulk(file.Path) {
		return false
	}
	return !churn.MatchString(file.Path) || shell.InTemp(file.Path) || file.Mode&0o111 != 0 && !strings.HasPrefix(file.Path, "/var/lib/dpkg/")
}

// IsProgram reports whether a file can be run: by its mode, and its content if there is any. Where
// modes were lost or are all alike, content alone must do.
func (h *Host) IsProgram(file *evidence.File) bool {
	if !file.Mode.IsRegular() || file.Size == 0 || file.Mode&0o111 == 0 && (file.UID != evidence.Unknown || file.Size > config.MaxSize) {
		return false
	}
	if !file.Readable() || file.Size > config.MaxSize {
		return file.Mode&0o111 != 0
	}
	head, err := file.Head(4)
	if err != nil {
		h.couldNotRead(file, err)
	}
	return string(head) == "\x7fELF" || strings.HasPrefix(string(head), "#!") || file.Mode&0o111 != 0 && (path.Ext(file.Path) == "" || path.Ext(file.Path) == ".sh" || file.Name()[0] == '.')
}

// Installed is the earliest sign of the host itself, or zero.
func (h *Host) Installed() (first time.Time) {
	if !h.Packages.Complete() || h.CopiedTimes {
		return first
	}
	signs := []time.Time{}
	if len(h.System.packageRuns) > 0 {
		signs = append(signs, h.System.packageRuns[0].from)
	}
	for _, file := range slices.Concat(h.List("/var/lib/dpkg/info"), h.List("/etc/ssh"), h.List("/var/log/installer"), h.List("/var/log/anaconda")) {
		if name := file.Name(); strings.HasSuffix(name, ".list") || strings.HasPrefix(name, "ssh_host_") || strings.HasPrefix(file.Path, "/var/log/") {
			signs = append(signs, file.Modified)
		}
	}
	for _, sign := range signs {
		if !sign.IsZero() && (first.IsZero() || sign.Before(first)) {
			first = sign
		}
	}
	return first
}
