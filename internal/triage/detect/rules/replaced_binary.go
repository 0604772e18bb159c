package rules

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/packages"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var replacedBinary = &Rule{
	Name: "replaced_binary", Agent: "disk", Stage: finding.Persistence, Technique: "T1554",
	Looks: "A program or library whose hash differs from the one that its package recorded",
	Find: func(h *facts.Host) []*Trace {
		code := slices.DeleteFunc(slices.Clone(h.Files()), func(file *evidence.File) bool {
			if !isCode(h, file) || !file.Readable() {
				return true
			}
			owned := h.Packages.Owner(file.Path)
			return owned == nil || owned.Config
		})
		h.CompareWithPackages(code)
		seen := map[string]bool{}
		hashed := collect(code, func(file *evidence.File) *Trace {
			if h.Origin(file) != facts.Altered {
				return nil
			}
			seen[file.Path] = true
			return replacedByHash(h, file)
		})
		reported := collect(h.Packages.Mismatches, func(mismatch packages.Mismatch) *Trace {
			if seen[mismatch.Path] {
				return nil
			}
			seen[mismatch.Path] = true
			return replacedByReport(h, mismatch)
		})
		return slices.Concat(hashed, reported, replacedByList(h, seen))
	},
}

func isCode(h *facts.Host, file *evidence.File) bool {
	runs := file.Mode&0o111 != 0 || strings.Contains(file.Name(), ".so") || facts.IsSystemProgram(file)
	return runs && h.Kind(file) == "" && !strings.HasPrefix(file.Path, "/usr/share/") && !facts.IsBulk(file.Path)
}

func replacedByHash(h *facts.Host, file *evidence.File) *Trace {
	owned := h.Packages.Owner(file.Path)
	t := fileTrace(h, file, shell.Odd, "Packaged file replaced: %s", file.Path).hash(file).malware().
		say("The package %s records the %s %s for it, but the file on disk has a different one.", owned.Package, owned.Algorithm, owned.Digest)
	if owned.Length > 0 {
		t.cite(facts.Mark{File: owned.Source, Offset: owned.Offset, Length: owned.Length})
	}
	return weighReplaced(t, file)
}

// replacedByReport is for a collection that left out the programs, or the packages' hashes.
func replacedByReport(h *facts.Host, mismatch packages.Mismatch) *Trace {
	const title = "Packaged file replaced: %s"
	t := newTrace(shell.Odd, time.Time{}, title, mismatch.Path).path(mismatch.Path)
	file := h.Lstat(mismatch.Path)
	if file != nil {
		t = fileTrace(h, file, shell.Odd, title, file.Path)
	} else {
		file = &evidence.File{Stat: evidence.Stat{Path: path.Join("/", mismatch.Path)}} // only its name is known
	}
	if !isCode(h, file) {
		return nil
	}
	t.malware().say("When the evidence was collected, the host's package manager reported that the file no longer matches its package.").
		cite(facts.Mark{File: mismatch.Source, Offset: mismatch.Offset, Length: mismatch.Length})
	return weighReplaced(t, file)
}

func weighReplaced(t *Trace, file *evidence.File) *Trace {
	if strings.HasPrefix(file.Name(), "pam_") {
		t.as(finding.Credentials, "T1556.003").raise(shell.Grave).say("A PAM module can see every password that is used to log in.")
	} else if facts.IsSystemProgram(file) {
		t.raise(shell.Grave)
	}
	return t
}
