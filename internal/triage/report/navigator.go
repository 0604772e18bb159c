package report

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// platforms are those whose techniques Navigator shows. Scanning belongs to PRE, and to no system.
var platforms = []string{"Linux", "PRE"}

// navigatorLayer scores each technique by its most severe finding, from 1 for info to 5 for critical.
func navigatorLayer(v *view) object {
	techniques, byID := []object{}, map[string]object{}
	cell := func(id string) object {
		if byID[id] == nil {
			byID[id] = object{"techniqueID": id, "enabled": true}
			techniques = append(techniques, byID[id])
		}
		return byID[id]
	}
	for _, s := range v.TechniquesUsed() {
		if parent, _, nested := strings.Cut(s.ID, "."); nested {
			cell(parent)["showSubtechniques"] = true // or the scored cell would be out of sight
		}
		cell(s.ID)["score"] = s.Entries[0].Level().Rank() + 1
		cell(s.ID)["comment"] = s.Entries[0].Title + " " + bracketed(ids(s.Entries))
	}
	metadata := []object{}
	for _, dismissal := range v.dismissals() {
		metadata = append(metadata, object{"name": "Dismissed by the analyst", "value": dismissal})
	}
	return object{
		"name":        "postmortem: " + v.CaseID,
		"description": verdictName(v.Verdict) + ". Scores give the most severe finding, from 1 (info) to 5 (critical).",
		"versions":    object{"attack": finding.AttackRelease, "navigator": "5.2.0", "layer": "4.5"},
		"domain":      "enterprise-attack",
		"filters":     object{"platforms": platforms},
		"gradient":    object{"colors": []string{"#e4e9f0", "#f5c66b", "#d9483b"}, "minValue": 1, "maxValue": 5},
		"techniques":  techniques,
		"metadata":    metadata,
	}
}
