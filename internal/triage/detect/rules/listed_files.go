package rules

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// fileOrName returns the host's file, or else one that has nothing but the path.
func fileOrName(h *facts.Host, name string) *evidence.File {
	if file := h.Stat(name); file != nil {
		return file
	}
	return fileNamed(name)
}

func fileNamed(name string) *evidence.File {
	return &evidence.File{Stat: evidence.Stat{Path: path.Join("/", name)}}
}

// listedTrace starts a trace about a file that a list names, whether or not the evidence has it.
func listedTrace(h *facts.Host, entry *facts.Entry, weight shell.Weight, title string) *Trace {
	if file := h.Stat(entry.Name); file != nil {
		return fileTrace(h, file, weight, title+": %s", file.Path).cite(entry.Mark)
	}
	t := newTrace(weight, time.Time{}, title+": %s", entry.Name).path(entry.Name).cite(entry.Mark)
	return t.listedHashes(h, entry.Name, h.Live.HashesOf(entry.Name))
}

// listedHashes adds the hashes that the collector computed of a program.
func (t *Trace) listedHashes(h *facts.Host, name string, hashes []facts.Hash) *Trace {
	for _, hash := range hashes {
		if t.cite(hash.Mark); slices.Contains(t.Marks, hash.Mark) {
			t.ioc(finding.Hash, hash.Digest)
		}
	}
	if original := h.SystemProgramWith(hashes, name); original != nil && !strings.Contains(t.Detail, "copy of "+original.Path) {
		t.say("It is a copy of %s.", original.Path)
	}
	return t
}

// replacedByList compares the collector's hashes with the packages', for the programs that it did not copy.
func replacedByList(h *facts.Host, seen map[string]bool) []*Trace {
	return collect(h.Live.HashedPaths(), func(name string) *Trace {
		file := fileOrName(h, name)
		owned := h.Packages.Owner(file.Path)
		if owned == nil || owned.Config || seen[file.Path] || file.Readable() || !isCode(h, file) {
			return nil
		}
		hashes := h.Live.HashesOf(name)
		i := slices.IndexFunc(hashes, func(hash facts.Hash) bool { return hash.Algorithm == owned.Algorithm })
		if i < 0 || hashes[i].Digest == owned.Digest {
			return nil
		}
		seen[file.Path] = true
		t := listedTrace(h, &facts.Entry{Mark: hashes[i].Mark, Name: name}, shell.Odd, "Packaged file replaced").malware().
			say("The package %s records the %s %s for it, but the collector computed a different one.", owned.Package, owned.Algorithm, owned.Digest)
		if owned.Length > 0 {
			t.cite(facts.Mark{File: owned.Source, Offset: owned.Offset, Length: owned.Length})
		}
		return weighReplaced(t, file)
	})
}
