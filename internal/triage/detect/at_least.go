package detect

import "github.com/postmortem/postmortem/internal/triage/finding"

// raiseToLeast gives a trace the severity that its rule asked for. In a usual login, that is at most low.
func (j *judged) raiseToLeast() {
	least := j.AtLeast
	if j.explained() && least.AtLeast(finding.Medium) {
		least = finding.Low
	}
	if !j.severity.AtLeast(least) {
		j.severity = least
	}
}

// canBeginIntrusion is false for a Sigma rule of little weight, which may have matched the intruder's scan or a try that failed.
func (j *judged) canBeginIntrusion() bool { return j.AtLeast == "" }
