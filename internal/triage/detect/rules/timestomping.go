package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Installers copy these from the machine that they run on.
var fromInstaller = []string{"/etc/hostname", "/etc/hosts", "/etc/resolv.conf", "/etc/localtime"}

var timestomping = &Rule{
	Name: "timestomping", Agent: "disk", Stage: finding.Evasion, Technique: "T1070.006",
	Looks: "A backdated file: no package installed it, its mtime is older than the host or far older than its ctime, and it was not unpacked with many others",
	Find: func(h *facts.Host) []*Trace {
		dates := newFileDates(h)
		candidates := slices.DeleteFunc(slices.Concat(h.OwnFiles(), h.AlteredFiles()), func(file *evidence.File) bool {
			return !dates.backdated(file) || dates.cameWithSystem(file)
		})
		// Unpacking and copying keep the times of many files at once, and of their folders.
		perFolder := map[string]int{}
		for _, file := range candidates {
			perFolder[path.Dir(file.Path)]++
		}
		trees := countTrees(candidates)
		return collect(candidates, func(file *evidence.File) *Trace {
			if perFolder[path.Dir(file.Path)] > 3 || trees.unpacked(file) || dates.inCopiedFolder(file) || h.System.InPackageRun(file.Changed, 0) {
				return nil
			}
			return dates.trace(file)
		})
	},
}

// treeCounts counts the files with old mtimes below each folder, by when their inodes changed.
type treeCounts map[treeMoment]int

type treeMoment struct {
	folder string
	second int64
}

func countTrees(files []*evidence.File) treeCounts {
	counts := treeCounts{}
	for _, file := range files {
		for _, folder := range treesAround(file) {
			counts[treeMoment{folder, file.Changed.Unix()}]++
		}
	}
	return counts
}

// unpacked reports whether a file arrived with many others of its tree. One that was backdated there later did not.
func (c treeCounts) unpacked(file *evidence.File) bool {
	const crowd, reach = 10, 2
	return slices.ContainsFunc(treesAround(file), func(folder string) bool {
		count := 0
		for second := file.Changed.Unix() - reach; second <= file.Changed.Unix()+reach; second++ {
			count += c[treeMoment{folder, second}]
		}
		return count >= crowd
	})
}

// sharedFolder matches those that hold unrelated things, and are never one archive's.
var sharedFolder = regexp.MustCompile(`^/([^/]*|(etc|usr|usr/local)/[^/]+|var/(lib|spool|tmp|cache|opt))$`)

func treesAround(file *evidence.File) (folders []string) {
	for folder := path.Dir(file.Path); path.IsAbs(folder) && !sharedFolder.MatchString(folder); folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

// fileDates is what a host's files say together of when they were put there.
type fileDates struct {
	*facts.Host
	installed time.Time
	// unpacked counts the system's files that kept an old mtime, by the second of their ctime.
	unpacked map[int64]int
	// listed has the seconds in which dpkg wrote a package's list of files.
	listed map[int64]bool
	// templates are those from which homes are filled, if they were listed and not collected.
	templates map[likeness]bool
}

// likeness is what a copy that keeps its times has in common with its original.
type likeness struct{ size, modified int64 }

func likenessOf(file *evidence.File) likeness { return likeness{file.Size, file.Modified.Unix()} }

func newFileDates(h *facts.Host) *fileDates {
	d := &fileDates{Host: h, installed: h.Installed(), unpacked: map[int64]int{}, listed: map[int64]bool{}, templates: map[likeness]bool{}}
	for _, file := range slices.Concat(h.Under("/usr/share/base-files"), h.Under("/usr/share/rootfiles"), h.Under("/etc/skel")) {
		if file.Mode.IsRegular() && !file.Readable() {
			d.templates[likenessOf(file)] = true
		}
	}
	if h.Packages.Complete() {
		return d
	}
	for _, file := range h.Files() {
		switch {
		case !file.Mode.IsRegular() || file.Changed.IsZero():
		case path.Dir(file.Path) == "/var/lib/dpkg/info" && path.Ext(file.Path) == ".list":
			d.listed[file.Changed.Unix()] = true
		case isPackagesPlace(file.Path) && d.backdated(file):
			d.unpacked[file.Changed.Unix()]++
		}
	}
	return d
}

func isPackagesPlace(name string) bool {
	return isSystemPlace(name) && !strings.HasPrefix(name, "/usr/local/")
}

func (d *fileDates) predates(file *evidence.File) bool {
	return !d.installed.IsZero() && !file.Modified.IsZero() && file.Modified.Before(d.installed.Add(-time.Hour))
}

func (d *fileDates) backdated(file *evidence.File) bool {
	return !file.Modified.IsZero() && (d.predates(file) || file.Changed.Sub(file.Modified) > 24*time.Hour)
}

// cameWithSystem reports whether a file is the distribution's or its installer's, which keep the time of their making.
func (d *fileDates) cameWithSystem(file *evidence.File) bool {
	switch {
	case slices.Contains(fromInstaller, file.Path) || d.templates[likenessOf(file)]:
		return true
	case d.Packages.Owner(file.Path) != nil:
		return d.Origin(file) == facts.Stock
	case !isOwn(d.Host, file) && !isTable(d.Kind(file)):
		return true
	}
	return d.Origin(file) == facts.Stock || !d.Packages.Complete() && d.mayBePackaged(file)
}

// mayBePackaged does without the lists of packages: a package's files are put in place together, just before its list.
func (d *fileDates) mayBePackaged(file *evidence.File) bool {
	const crowd, secondsToUnpack = 10, 30
	isRootsDefault := path.Dir(file.Path) == "/root" && d.Kind(file) == config.ShellStartup
	if !isPackagesPlace(file.Path) && !isRootsDefault {
		return false
	}
	// Where only chosen files were listed, the rest of a package cannot be seen.
	if mayBeStock(d.Host, file) && d.Stat("/usr/share") == nil {
		return true
	}
	at := file.Changed.Unix()
	for second := at; second <= at+secondsToUnpack; second++ {
		if d.listed[second] {
			return true
		}
	}
	return d.unpacked[at-1]+d.unpacked[at]+d.unpacked[at+1] >= crowd
}

func (d *fileDates) inCopiedFolder(file *evidence.File) bool {
	folder := d.Stat(path.Dir(file.Path))
	return folder != nil && d.Packages.Owner(folder.Path) == nil && d.backdated(folder)
}

func (d *fileDates) runs(file *evidence.File) bool {
	isSettings := d.Kind(file) != "" && d.Kind(file) != config.KnownHosts
	return isSettings || facts.IsScript(file.Path) || strings.Contains(file.Name(), ".so") || d.IsProgram(file)
}

func (d *fileDates) trace(file *evidence.File) *Trace {
	t := fileTrace(d.Host, file, shell.Trivial, "Backdated file: %s", file.Path).say("Its modification time is %s.", facts.Stamp(file.Modified))
	if file.Changed.IsZero() {
		t.At = time.Time{}
	} else {
		t.say("But its change time (ctime), which is harder to forge, is %s.", facts.Stamp(file.Changed))
	}
	if d.predates(file) {
		t.raise(shell.Routine).say("The host was not installed until %s.", facts.Stamp(d.installed))
	}
	if d.runs(file) {
		t.raise(t.Weight + 1)
	}
	return t.say("A file that was copied with its times preserved, as by cp -p, looks the same.")
}
