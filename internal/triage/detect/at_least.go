package detect

import "github.com/postmortem/postmortem/internal/triage/finding"

// raiseToLeast gives a trace the severity that its rule asked for. In a usual login, that is at most low.
func (in *inquiry) raiseToLeast(j *judged) {
	least := j.AtLeast
	isCapped := j.explained() && least.AtLeast(finding.Medium)
	if isCapped {
		least = finding.Low
	}
	if !j.severity.AtLeast(least) {
		j.rate(least, in.sigmaGrounds(j, isCapped))
	}
}

// canBeginIntrusion is false for a Sigma rule of little weight, which may have matched the intruder's scan or a try that failed.
func (j *judged) canBeginIntrusion() bool { return j.AtLeast == "" }
