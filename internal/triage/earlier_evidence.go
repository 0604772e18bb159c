package triage

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// evidenceChanges is how the evidence differs from what an earlier result was made from.
type evidenceChanges struct {
	// read counts the files with content that were read then. Some of them are now missing, or altered.
	read             int
	missing, altered []string
	isListingChanged bool
}

// checkEarlierEvidence refuses to replace a result whose evidence is gone, as when a disk is not mounted.
// It notes any lesser change in the new result.
func (o *opened) checkEarlierEvidence(w *workspace) error {
	var earlier manifest
	text, err := os.ReadFile(filepath.Join(w.folder, manifestFile))
	if err != nil || decode(manifestFile, text, manifestFormat, &earlier) != nil {
		return nil //nolint:nilerr // running again is how a damaged workspace is mended
	}
	present := filesWithContent(o.set)
	if earlier.Layout != evidence.CurrentLayout && len(present) > 0 {
		return nil // the same files may have other names
	}
	changes := compareEvidence(earlier, o.set, present)
	if changes.read > 0 && len(changes.missing) == changes.read {
		return InputError{fmt.Errorf("every file that the earlier report was made from is missing or empty: %s. "+
			"Check that the evidence is mounted. For other evidence, open a new case", facts.Some(changes.missing, 3))}
	}
	o.outcome.EvidenceChanges = changes.String()
	if o.outcome.EvidenceChanges != "" {
		o.outcome.Assumptions = append(o.outcome.Assumptions, "The evidence has changed since the previous report. "+o.outcome.EvidenceChanges)
	}
	return nil
}

// filesWithContent names each file both with its host and without, since the number of hosts may have changed.
func filesWithContent(set *evidence.Set) map[fileName]*evidence.File {
	all := slices.Clone(set.Containers)
	for _, host := range set.Hosts {
		all = append(all, host.Files()...)
	}
	files := map[fileName]*evidence.File{}
	for _, file := range all {
		if file.Mode.IsDir() || file.Size == 0 {
			continue
		}
		path := finding.Text(file.Path)
		files[fileName{Path: path}] = file
		if file.Host != nil {
			files[fileName{Host: finding.Text(file.Host.Name), Path: path}] = file
		}
	}
	return files
}

func compareEvidence(earlier manifest, set *evidence.Set, present map[fileName]*evidence.File) evidenceChanges {
	changes := evidenceChanges{isListingChanged: earlier.Listing != listingOf(set)}
	digests := maps.Collect(set.Read())
	for _, item := range earlier.Files {
		if item.Size == 0 {
			continue
		}
		changes.read++
		file := present[item.fileName]
		digest, isHashed := digests[file]
		switch {
		case file == nil:
			changes.missing = append(changes.missing, item.String())
		case file.Size != item.Size, isHashed && digest != item.SHA256:
			changes.altered = append(changes.altered, item.String())
		}
	}
	return changes
}

// String is empty if nothing has changed.
func (c evidenceChanges) String() string {
	const mostNamed = 5
	var said []string
	if len(c.missing) > 0 {
		said = append(said, fmt.Sprintf("Missing or empty: %d of the %s read then (%s).", len(c.missing), facts.Count(c.read, "file"), facts.Some(c.missing, mostNamed)))
	}
	if len(c.altered) > 0 {
		said = append(said, fmt.Sprintf("With other content: %s.", facts.Some(c.altered, mostNamed)))
	}
	if said == nil && c.isListingChanged {
		return "The files that were read then are the same, but files were added or removed, or their sizes or times differ."
	}
	return strings.Join(said, " ")
}
