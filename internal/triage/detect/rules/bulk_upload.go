package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const bulkBytes = 10 << 20

var bulkUpload = &Rule{
	Name: "bulk_upload", Agent: "network", Stage: finding.Exfiltration, Technique: "T1048",
	Looks: "10 MiB or more sent to one outside service, with far less received from it",
	Find: func(h *facts.Host) []*Trace {
		return collect(slices.Collect(h.Network.Pairs.All()), func(pair *facts.Pair) *Trace {
			if pair.Sent < bulkBytes || pair.Sent < 5*pair.Received || !intel.Outside(pair.Destination) {
				return nil
			}
			t := flowTrace(h, pair, shell.Odd, "%s sent %s to %s", pair.Source, facts.Size(pair.Sent), pair.Destination).About(pair.Sent).cite(pair.Largest.Mark).
				say("The transfer used %s to port %d, and %s came back.", facts.Count(pair.Count, "connection"), pair.Port, facts.Size(pair.Received))
			if t.At = pair.Largest.At; pair.Count > 2 && pair.Last.At.Sub(pair.First.At) > 47*time.Hour {
				t.Weight = shell.Routine
				t.say("The transfers are spread over %s, as backups would be.", facts.Lasting(pair.Last.At.Sub(pair.First.At)))
			}
			return t
		})
	},
}
