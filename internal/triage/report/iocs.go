package report

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/report/internal/sheet"
)

func indicatorTable(v *view) []byte {
	out := []byte("type,value,first_seen,findings,intel_verdict,intel_sources,intel_detail\n")
	for _, indicator := range v.Indicators {
		var firstSeen string
		if indicator.FirstSeen != nil {
			firstSeen = indicator.FirstSeen.UTC().Format(time.RFC3339)
		} else if dated := inTimeOrder(v.Find(indicator.Findings)); len(dated) > 0 {
			firstSeen = dated[0].Time.UTC().Format(time.RFC3339)
		}
		var intel finding.Intel
		if indicator.Intel != nil {
			intel = *indicator.Intel
		}
		for _, cell := range []string{
			string(indicator.Type), indicator.Value, firstSeen, strings.Join(indicator.Findings, " "),
			intel.Verdict, strings.Join(intel.Sources, ", "), intel.Detail,
		} {
			out = append(sheet.AppendCell(out, cell), ',')
		}
		out[len(out)-1] = '\n'
	}
	return out
}
