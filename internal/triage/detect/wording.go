package detect

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// wording turns evidence into the strings of a result.
type wording struct{ showSecrets, nameHosts bool }

func (w wording) text(s string) string {
	if s = finding.Text(s); w.showSecrets {
		return s
	}
	return finding.Mask(s)
}

func (w wording) host(host *evidence.Host) string {
	if w.nameHosts {
		return finding.Text(host.Name)
	}
	return ""
}

const maxIOC = 2000

func (w wording) finding(j *judged, citations []finding.Citation) finding.Finding {
	f := finding.Finding{
		ID: j.id, Title: w.text(j.Title), Description: w.text(strings.TrimSpace(j.Detail)), Stage: j.Stage, Technique: j.Technique,
		Severity: j.severity, Confidence: j.confidence, HallucinationRisk: "none", Malware: j.Malware, Agent: j.rule.Agent, Rule: j.rule.Name,
		RequiresHumanReview: j.severity.AtLeast(finding.Medium) && (j.confidence != finding.Shown || j.severity == finding.Medium),
		Host:                finding.Text(j.host.Label()), Time: reportable(j.At), Citations: citations,
	}
	f.SeverityReason = w.text(j.severityReason())
	f.Sigma = j.Sigma
	f.Fingerprint = j.Fingerprint(j.rule)
	if j.actor != nil && j.actor.Machine != "" && j.host.Root == "" {
		f.Host = finding.Text(j.actor.Machine)
	}
	for _, ioc := range j.IOCs {
		if len(ioc.Value) <= maxIOC {
			f.IOCs = append(f.IOCs, finding.IOC{Type: ioc.Type, Value: w.text(ioc.Value)})
		}
	}
	return f
}

// reportable is nil for a time that is unknown, or that JSON cannot hold.
func reportable(at time.Time) *time.Time {
	if at.IsZero() || at.UTC().Year() > 9999 || at.UTC().Year() < 1 {
		return nil
	}
	return new(at.UTC().Truncate(time.Second))
}
