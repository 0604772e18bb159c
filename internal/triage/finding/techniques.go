package finding

import (
	_ "embed"
	"strings"
)

// AttackRelease is the release of MITRE ATT&CK Enterprise in which every one of Techniques is current.
const AttackRelease = "20"

// Technique is an entry of that release.
type Technique struct {
	ID, Name string
	// Tactic is the short name that ATT&CK uses, as in "credential-access".
	Tactic string
}

//go:embed techniques.tsv
var techniqueTable string

// Techniques holds, by id, those that findings can name.
var Techniques = func() map[string]Technique {
	byID := map[string]Technique{}
	for line := range strings.Lines(techniqueTable) {
		if cells := strings.Split(strings.TrimSpace(line), "\t"); len(cells) == 3 {
			byID[cells[0]] = Technique{ID: cells[0], Tactic: cells[1], Name: cells[2]}
		}
	}
	return byID
}()
