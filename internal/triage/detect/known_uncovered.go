package detect

import "fmt"

// explainUncovered says why a finding is listed that a dismissed one had hidden. The dismissal does not cover it:
// that a login's failed passwords were harmless does not show that its address is the owner's.
func explainUncovered(with, without *Outcome) {
	type record struct {
		host, path string
		offset     int64
	}
	hiddenBy := map[record]string{}
	for _, suppressed := range with.Known.AllSuppressed() {
		if suppressed.LoweredTo != "" {
			continue
		}
		for _, c := range suppressed.Finding.Citations {
			if at := (record{c.Host, c.Path, c.Offset}); hiddenBy[at] == "" {
				hiddenBy[at] = suppressed.Finding.Title
			}
		}
	}
	wasListed := map[string]bool{}
	for _, f := range without.Findings {
		wasListed[f.Fingerprint] = true
	}
	for i, f := range with.Findings {
		if wasListed[f.Fingerprint] || len(f.Citations) == 0 {
			continue
		}
		first := f.Citations[0]
		if title := hiddenBy[record{first.Host, first.Path, first.Offset}]; title != "" {
			with.Findings[i].Description += fmt.Sprintf(" This finding was hidden by “%s”, which cites the same record and has been set aside."+
				" It makes a different claim, so it needs a dismissal of its own.", title)
		}
	}
}
