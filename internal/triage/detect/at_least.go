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
