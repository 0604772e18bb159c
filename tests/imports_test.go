package tests

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/postmortem/postmortem/"

// mayImport is the architecture: which of this module's packages each one may use.
var mayImport = map[string]string{
	"worldgen/internal/draw":      "",
	"worldgen/internal/sim":       "worldgen/internal/draw",
	"worldgen/internal/technique": "worldgen/internal/draw worldgen/internal/sim",
	"worldgen/internal/story":     "worldgen/internal/draw worldgen/internal/sim worldgen/internal/technique",
	"worldgen":                    "worldgen/internal/draw worldgen/internal/sim worldgen/internal/technique worldgen/internal/story",
	"internal/proving/archive":    "worldgen",
	"internal/proving/solution":   "env grader worldgen",
	"grader":                      "worldgen",
	"env":                         "grader worldgen",
	"internal/serving/rpc":        "",
	"internal/proving/dialect":    "gen",
	"internal/proving/store":      "env grader worldgen",
	"server":                      "env grader worldgen gen internal/proving/archive internal/proving/solution internal/proving/store internal/proving/dialect internal/serving/rpc internal/proving/stats internal/triage/cases",
	"gateway":                     "gen internal/proving/dialect internal/serving/rpc",
	"client":                      "gen internal/serving/rpc",
	"internal/serving/daemon":     "gateway internal/serving/web",
	"internal/taskpack":           "grader worldgen internal/triage internal/triage/finding",
	"internal/serving/web":        "",
	"internal/proving/stats":      "gen",
	"internal/triage/cases":       "gen internal/triage internal/triage/evidence internal/triage/finding internal/triage/report internal/triage/artifact/formats",
	"internal/eval/policy":        "client gen internal/proving/dialect internal/llm",
	"internal/proving/pgtest":     "",
	"internal/llm":                "",
	"internal/eval":               "client gen internal/proving/dialect internal/llm internal/proving/stats internal/eval/policy internal/triage internal/triage/finding",
}

var (
	wiring = []string{"cmd/postmortem", "internal/proving/bench", "tests"}
	pure   = []string{"worldgen", "grader", "env"}
)

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(fields[0], module)
		if slices.Contains(wiring, name) || strings.HasPrefix(name, "gen") {
			continue
		}
		if strings.HasPrefix(name, "internal/triage") {
			checkTriageImports(t, name, fields[1:])
			continue
		}
		require.Contains(t, mayImport, name, "a new package needs a row")
		for _, imported := range fields[1:] {
			if own, ok := strings.CutPrefix(imported, module); ok {
				assert.Contains(t, strings.Fields(mayImport[name]), strings.TrimSuffix(own, "/go/postmortem/v1"), "imported by "+name)
			} else if slices.Contains(pure, strings.Split(name, "/")[0]) {
				assert.NotRegexp(t, `\.|^(os|io/fs|net|net/http|syscall|crypto/rand|math/rand)$`, imported, name+" must stay pure")
			}
		}
	}
}

// triageLayers go from the bottom up. The investigator shares nothing with the generator, or scoring one
// against the other would measure nothing.
var triageLayers = []string{"finding", "evidence", "artifact", "memory", "intel", "detect", "tools", "agents", "report", ""}

func checkTriageImports(t *testing.T, name string, imports []string) {
	layer := func(name string) int {
		rest, ok := strings.CutPrefix(name+"/", "internal/triage/")
		require.True(t, ok, "the investigator imports "+name)
		index := slices.Index(triageLayers, strings.Split(rest, "/")[0])
		require.NotEqual(t, -1, index, name+" needs a layer")
		return index
	}
	for _, imported := range imports {
		if imported == module+"internal/llm" {
			assert.Equal(t, "internal/triage/agents", name, "models are reached in one place")
		} else if imported == "net/http" {
			assert.Contains(t, []string{"internal/triage/intel", "internal/triage/report/obsidian"}, name, "no other part may open a connection")
		} else if own, ok := strings.CutPrefix(imported, module); ok {
			assert.LessOrEqual(t, layer(own), layer(name), "%s imports %s", name, own)
		} else if imported == "os/exec" {
			assert.Equal(t, "internal/triage/evidence", name, "programs are started in one place")
		}
	}
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(content)
}
