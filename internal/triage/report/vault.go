package report

import (
	"bytes"
	_ "embed"
	"path"
	"text/template"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

//go:embed templates/vault.md.tmpl
var vaultSource string

// notes are each made by the template of their base name.
var notes = []string{
	"report", "analysis-polished", "Report/compromise-answers", "Report/ioc-ttp", "Report/recommendations",
	"Persona/attacker-profile", "Persona/timeline", "Persona/narrative",
}

// analysis is the findings of one specialty.
type analysis struct {
	Agent   string
	Entries []*entry
}

// Analyses leave out the specialties that found nothing.
func (v *view) Analyses() (analyses []analysis) {
	for _, agent := range finding.Agents {
		if entries := where(v.Entries, func(e *entry) bool { return e.Agent == agent }); len(entries) > 0 {
			analyses = append(analyses, analysis{agent, entries})
		}
	}
	return analyses
}

// Confident counts the findings of a group that have one confidence.
func (g group) Confident(confidence finding.Confidence) int {
	return len(where(g.Entries, func(e *entry) bool { return e.Confidence == confidence }))
}

func addVault(files map[string][]byte, v *view) error {
	parsed, err := template.New("vault").Funcs(wording).Funcs(template.FuncMap{
		"prose": prose, "code": code, "fence": fence,
	}).Parse(vaultSource + knownVaultSource + fleetVaultSource)
	add := func(note, name string, data any) {
		var out bytes.Buffer
		if err == nil {
			err = parsed.ExecuteTemplate(&out, name, data)
		}
		files["vault/"+note+".md"] = append(bytes.TrimSpace(out.Bytes()), '\n')
	}
	for _, note := range notes {
		add(note, path.Base(note), v)
	}
	for _, a := range v.Analyses() {
		add("analysis-"+a.Agent, "analysis", a)
	}
	return err
}
