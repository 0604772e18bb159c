package facts

import (
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/yara"
)

// maxUnscannedRows bounds the coverage rows of a scan that failed on thousands of files at once.
const maxUnscannedRows = 200

// takeScan keeps the matches of the analyst's YARA rules, and says what they were not tried on.
func (h *Host) takeScan(scan *yara.Result) {
	if scan == nil {
		return
	}
	h.YARAMatches = scan.Matches
	note := func(format string, args ...any) { h.Assumptions = append(h.Assumptions, fmt.Sprintf(format, args...)) }
	note("The program %s scanned %s with the analyst's YARA rules.", scan.Program, Count(scan.Files-len(scan.Failures), "file"))
	if len(scan.Failures) > 0 {
		note("YARA could not scan %s in full. The coverage table names up to %d.", Count(len(scan.Failures), "more file"), maxUnscannedRows)
	}
	for _, failure := range scan.Failures[:min(len(scan.Failures), maxUnscannedRows)] {
		h.addRow(finding.Coverage{Path: failure.File.Path, Parser: "yara", Status: finding.Unreadable, Detail: failure.Err.Error()}, artifact.HostFiles)
	}
	for _, file := range scan.TooLarge {
		h.addRow(finding.Coverage{Path: file.Path, Parser: "yara", Status: finding.Unsupported, Detail: "at " + Size(file.Size) + ", it is too large to scan"}, 0)
	}
	if len(scan.InPieces) > 0 {
		note("YARA scanned these in pieces, so a rule that tests a whole file, such as its size, may have given the wrong answer: %s.", Some(pathsOf(scan.InPieces), 5))
	}
	if scan.Dropped > 0 {
		note("Each YARA rule's first %d matches were analysed, and %d more were only counted.", yara.MaxPerRule, scan.Dropped)
	}
}

func pathsOf(files []*evidence.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}
