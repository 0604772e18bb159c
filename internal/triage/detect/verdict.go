package detect

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// neededToClear is the evidence without which no host is cleared. A gap in any other kind forbids it too.
const neededToClear = artifact.Logins

var kindsInWords = map[artifact.Kinds]string{
	artifact.Logins:      "login records",
	artifact.HostFiles:   "the host's files",
	artifact.Commands:    "command records",
	artifact.Connections: "network records",
	artifact.Requests:    "web logs",
}

// coverage is the kinds of evidence that were read, and those of which some could not be.
type coverage struct{ seen, gaps artifact.Kinds }

func coverageOf(h *facts.Host) coverage { return coverage{h.Seen, h.Gaps} }

// and is the coverage of two hosts together.
func (c coverage) and(other coverage) coverage {
	return coverage{c.seen & other.seen, c.gaps | other.gaps}
}

// lacks names those of some kinds that were not read in full.
func (c coverage) lacks(kinds artifact.Kinds) (missing []string) {
	for kind := range kinds.Each() {
		if c.gaps&kind != 0 {
			missing = append(missing, kindsInWords[kind]+" (some could not be read)")
		} else if c.seen&kind == 0 {
			missing = append(missing, kindsInWords[kind])
		}
	}
	return missing
}

func (c coverage) canClear() bool { return c.gaps == 0 && c.seen&neededToClear == neededToClear }

func verdictOf(found []*judged, read coverage) finding.Verdict {
	reaches := func(severity finding.Severity) bool {
		return slices.ContainsFunc(found, func(j *judged) bool { return j.severity.AtLeast(severity) })
	}
	switch {
	case reaches(finding.High):
		return finding.Compromised
	case reaches(finding.Medium):
		return finding.Suspicious
	case !read.canClear():
		return finding.Insufficient
	}
	return finding.NoEvidence
}
