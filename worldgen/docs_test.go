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

// newestTechniques gives those of a task's newest version.
func newestTechniques(t *testing.T, name string) []worldgen.Technique {
	task, err := worldgen.FindTask(name)
	require.NoError(t, err)
	return task.Techniques()
}

func tableOf(techniques []worldgen.Technique) string {
	var rows strings.Builder
	for _, technique := range techniques {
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
		stage := technique.Stage
		if technique.Family != "" {
			stage += " (" + technique.Family + ")"
		}
		fmt.Fprintf(&rows, "| %s | `%s` | %s | %s | %s |\n", stage, technique.Name, strings.Join(ids, ", "), strings.Join(variations, "; "), technique.Twin)
	}
	return tableHeading + "|---|---|---|---|---|\n" + rows.String()
}

const (
	tableHeading = "| Stage | Name | ATT&CK | Variations | Benign twin |\n"
	sitesHeading = "\n## On sites\n\n" +
		"These are the techniques of the breach tasks. Each way in is followed, in brackets, by its [family](breaches.md#what-decides): the kind of evidence that exposes it. " +
		"From the table above, these tasks use only the techniques whose benign twins a well-run company would allow.\n\n"
)

func TestTheDocsListEveryTechnique(t *testing.T) {
	const page = "../docs/techniques.md"
	tables := tableOf(newestTechniques(t, "intrusion_hard")) + sitesHeading + tableOf(newestTechniques(t, "breach_hard"))
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	prose, _, _ := strings.Cut(string(text), tableHeading)
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(prose+tables), 0o600))
		return
	}
	assert.Equal(t, prose+tables, string(text), "run: go test ./worldgen -run Docs -update")
}
