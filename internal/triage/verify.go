package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/tools"
)

// Verification is what Verify checked, and what it found wrong.
type Verification struct {
	Files, Citations, AuditEntries int
	Problems                       []string

	copied bool
}

func (v *Verification) problem(format string, args ...any) {
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

// Verify checks a workspace's audit chain, the hashes of its evidence, and every citation against the
// evidence's bytes. Moved says where the evidence is now, if not where it was.
func Verify(ctx context.Context, folder string, moved []string) (*Verification, error) {
	contents := map[string][]byte{}
	v := &Verification{}
	var unread error
	for _, name := range []string{findingsFile, manifestFile} {
		var err error
		if contents[name], err = os.ReadFile(filepath.Join(folder, name)); err != nil {
			v.problem("%v", err)
			unread = cmp.Or(unread, err)
		}
	}
	if len(v.Problems) == len(contents) {
		return nil, InputError{fmt.Errorf("%s is not a workspace: %w; give the folder that postmortem analyze wrote, which holds %s and %s",
			folder, unread, findingsFile, manifestFile)}
	}
	calls := v.checkAudit(folder, contents)
	var result finding.Result
	var listed manifest
	if err := errors.Join(decode(findingsFile, contents[findingsFile], finding.Format, &result), decode(manifestFile, contents[manifestFile], manifestFormat, &listed)); err != nil {
		v.problem("%v", err)
		return v, nil
	}
	if v.copied = len(moved) > 0; !v.copied {
		moved = listed.sourcePaths()
	}
	set, err := evidence.OpenInLayout(ctx, cmp.Or(listed.Layout, evidence.FirstLayout), moved...)
	if _, isOurs := errors.AsType[evidence.MachineError](err); isOurs {
		return nil, err
	} else if err != nil {
		v.problem("%v; if it was moved, give --evidence", err)
		return v, ctx.Err()
	}
	defer set.Close()
	files := v.checkFiles(set, listed)
	var options detect.Options
	options.Times, options.Memory.Symbols = listed.times(), listed.Symbols
	for _, suppressed := range result.Known.AllSuppressed() {
		suppressed.Finding.ID = "the finding " + suppressed.Finding.Fingerprint + ", which was set aside,"
		result.Findings = append(result.Findings, suppressed.Finding)
	}
	v.checkCitations(ctx, result.Findings, files, calls, options)
	return v, cmp.Or(ctx.Err(), set.Failure())
}

// checkAudit returns the ids of the calls in the log.
func (v *Verification) checkAudit(folder string, contents map[string][]byte) (calls map[any]bool) {
	entries, problems := tools.CheckLog(filepath.Join(folder, auditFolder))
	v.AuditEntries, v.Problems, calls = len(entries), append(v.Problems, problems...), map[any]bool{}
	var done map[string]any
	for _, entry := range entries {
		switch entry["kind"] {
		case doneEntry:
			done = entry
		case "tool_call":
			calls[fmt.Sprint(entry["tool_call_id"])] = true
		}
	}
	if done == nil {
		v.problem("the audit log does not record the end of an analysis")
		return calls
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		if done[name] != sum(contents[name]) {
			v.problem("%s is not the one that the audit log records", name)
		}
	}
	return calls
}

// namesakes allows for two names that read alike once their stray bytes are spelled out.
type namesakes map[fileName][]*evidence.File

func (n namesakes) add(name fileName, file *evidence.File) { n[name] = append(n[name], file) }

// find prefers the file that has a hash.
func (n namesakes) find(name fileName, hash string) (found *evidence.File) {
	for _, found = range n[name] {
		if len(n[name]) == 1 {
			break
		} else if digest, _ := found.SHA256(); digest == hash {
			break
		}
	}
	return found
}

func (v *Verification) checkFiles(set *evidence.Set, listed manifest) namesakes {
	files := namesakes{}
	for _, host := range set.Hosts {
		for _, file := range host.Files() {
			files.add(nameOf(set, file), file)
		}
	}
	for _, container := range set.Containers {
		files.add(nameOf(set, container), container)
	}
	before := len(v.Problems)
	for _, item := range listed.Files {
		v.Files++
		if file := files.find(item.fileName, item.SHA256); file == nil {
			v.problem("%s is no longer in the evidence", item)
		} else if digest, err := file.SHA256(); err != nil {
			v.problem("%s cannot be read: %v", item, err)
		} else if digest != item.SHA256 {
			v.problem("%s has changed: its SHA-256 was %s and is %s", item, finding.Visible(item.SHA256), digest)
		}
	}
	images := unhashedImages(set)
	for _, image := range listed.Unhashed {
		name := fileName{Path: image.Path}
		if len(files[name]) == 0 {
			v.problem("%s is no longer in the evidence", name)
		} else if !slices.Contains(images, image) {
			v.problem("%s has changed: its size or modification time is not the same", name)
		}
	}
	if len(v.Problems) == before && listingOf(set) != listed.Listing {
		v.problem("the files that were read are the same, but others were added, removed or resized, or a modification time has changed")
	}
	return files
}

var lostInCopying = regexp.MustCompile(` [cb]time=\S+`)

func (v *Verification) checkCitations(ctx context.Context, findings []finding.Finding, files namesakes, calls map[any]bool, options detect.Options) {
	byFile, citedBy := map[fileName][]finding.Citation{}, map[finding.Citation]string{}
	for _, f := range findings {
		if len(f.Citations) == 0 {
			v.problem("%s cites nothing", finding.Visible(f.ID))
		}
		for _, c := range f.Citations {
			name := fileName{c.Host, c.Path}
			byFile[name], citedBy[c] = append(byFile[name], c), finding.Visible(f.ID)
			if v.Citations++; !calls[c.ToolCallID] {
				v.problem("%s cites the call %q, which the audit log does not have", citedBy[c], c.ToolCallID)
			}
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byFile), func(a, b fileName) int { return cmp.Compare(a.String(), b.String()) }) {
		file := files.find(name, byFile[name][0].SHA256)
		if file == nil {
			v.problem("%s cites %s, which is not in the evidence", citedBy[byFile[name][0]], name)
			continue
		}
		wrong, err := detect.Requote(ctx, file, byFile[name], options)
		if err != nil {
			v.problem("the citations of %s could not be checked: %v", name, err)
		}
		for _, c := range wrong.Lines {
			v.problem("%s cites line %d of %s, but byte %d is not on that line", citedBy[c], c.Line, name, c.Offset)
		}
		for _, c := range wrong.Quotes {
			if c.RenderedBy != facts.MetadataParser {
				v.problem("%s quotes what %s does not say at byte %d", citedBy[c], name, c.Offset)
			} else if !v.copied || lostInCopying.ReplaceAllString(c.Quote, "") != lostInCopying.ReplaceAllString(finding.Text(file.String()), "") {
				v.problem("%s quotes an owner, mode, size or time that %s does not have", citedBy[c], name)
			}
		}
		for _, c := range byFile[name] {
			if c.SHA256 == "" {
				continue
			}
			if digest, _ := file.SHA256(); digest != c.SHA256 {
				v.problem("%s cites %s with a hash that it does not have", citedBy[c], name)
				break
			}
		}
	}
}
