package triage

import (
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const deletedFile = "deleted.bodyfile"

// deletedFiles is what is left of the files that were deleted from a case's disk images.
type deletedFiles struct {
	bodyfile []byte
	// notes say, of each file system, what was found or why nobody looked.
	notes []string
}

func findDeleted(set *evidence.Set) (found deletedFiles) {
	for _, volume := range set.Volumes {
		if volume.Entries == 0 {
			continue
		}
		prefix := volume.MountedAt
		if prefix == "" || len(set.Hosts) > 1 {
			prefix = volume.Path
		}
		lines, err := volume.Deleted(prefix)
		for _, line := range lines {
			found.bodyfile = fmt.Appendln(found.bodyfile, line)
		}
		found.notes = append(found.notes, finding.Text(volume.Path+": "+tellDeleted(lines, err)))
	}
	return found
}

func tellDeleted(lines []string, err error) string {
	switch {
	case len(lines) == 0 && err != nil:
		return fmt.Sprintf("Deleted files were not listed: %v.", err)
	case len(lines) == 0:
		return "The Sleuth Kit found no deleted files."
	}
	var names []string
	for _, line := range lines {
		entry, _ := evidence.ParseBodyLine(line)
		names = append(names, entry.Path)
	}
	sentences := []string{
		"The Sleuth Kit found " + facts.Count(len(lines), "deleted file") + ": " + facts.Some(names, 5) + ".",
		"They are listed in " + deletedFile + ", and the rules did not examine them.",
	}
	if err != nil {
		sentences = append(sentences, fmt.Sprintf("The list is incomplete: %v.", err))
	}
	return strings.Join(sentences, " ")
}
