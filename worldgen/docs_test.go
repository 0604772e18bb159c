package worldgen_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/worldgen"
)

var update = flag.Bool("update", false, "rewrite the table in docs/techniques.md")

// everyTechnique gives each in its newest form.
func everyTechnique() (all []worldgen.Technique) {
	for _, task := range worldgen.Tasks() {
		for _, technique := range task.Techniques() {
			if at := slices.IndexFunc(all, func(known worldgen.Technique) bool { return known.Name == technique.Name }); at < 0 {
				all = append(all, technique)
			} else if task.Version > 1 {
				all[at] = technique
			}
		}
	}
	return all
}

func TestTheDocsListEveryTechnique(t *testing.T) {
	const page, heading = "../docs/techniques.md", "| Stage | Name | ATT&CK | Variations | Benign twin |\n"
	var rows strings.Builder
	for _, technique := range everyTechnique() {
		var ids, variations []string
		for _, v := range technique.Variations {
			if !slices.Contains(ids, v.ID) {
				ids = append(ids, v.ID)
			}
			if v.TestOnly {
				v.Summary = "*" + v.Summary + "*"
			}
			variations = append(variations, v.Summary)
		}
		fmt.Fprintf(&rows, "| %s | `%s` | %s | %s | %s |\n", technique.Stage, technique.Name, strings.Join(ids, ", "), strings.Join(variations, "; "), technique.Twin)
	}
	table := heading + "|---|---|---|---|---|\n" + rows.String()
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	prose, _, _ := strings.Cut(string(text), heading)
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(prose+table), 0o600))
		return
	}
	assert.Equal(t, prose+table, string(text), "run: go test ./worldgen -run Docs -update")
}
