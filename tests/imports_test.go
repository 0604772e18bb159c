package tests

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/postmortem/postmortem/"

// mayImport is the architecture: which of this module's packages each one may use. Names that
// start with a slash are below internal.
var mayImport = map[string]string{
	// The proving ground.
	"/proving/behaviour":          "",
	"/proving/blocks":             "",
	"/proving/stage":              "",
	"worldgen/internal/draw":      "",
	"worldgen/internal/sim":       "worldgen/internal/draw",
	"worldgen/internal/technique": "worldgen/internal/draw worldgen/internal/sim /proving/stage",
	"worldgen/internal/story":     "worldgen/internal/draw worldgen/internal/sim worldgen/internal/technique /proving/stage",
	"worldgen/internal/site":      "worldgen/internal/draw worldgen/internal/sim worldgen/internal/technique /proving/stage",
	"worldgen":                    "worldgen/internal/site worldgen/internal/draw worldgen/internal/sim worldgen/internal/technique worldgen/internal/story /proving/stage /proving/behaviour /proving/blocks",
	"grader":                      "worldgen /proving/behaviour",
	"env":                         "grader worldgen /proving/behaviour /proving/hostfs /needle /shell /shell/command",
	"/proving/archive":            "worldgen",
	"/proving/hostfs":             "worldgen /proving/archive /shell/command",
	"/proving/solution":           "env grader worldgen",
	"/proving/dialect":            "gen",
	"/proving/harbor":             "env grader worldgen gen /proving/archive /proving/dialect",
	"/proving/stats":              "gen /proving/stage",
	"/proving/store":              "env grader worldgen /serving/inflight",
	"/proving/pgtest":             "",
	"server":                      "env grader worldgen gen /proving/archive /proving/solution /proving/store /proving/dialect /proving/stats /serving/rpc /serving/inflight /serving/memory /serving/retryinfo",
	"gateway":                     "gen /proving/dialect /serving/rpc /serving/inflight /serving/retryinfo",
	"client":                      "gen /serving/rpc /serving/retryinfo",

	// What serves both halves.
	"/serving/rpc":       "gen /serving/inflight",
	"/serving/inflight":  "/serving/retryinfo",
	"/serving/retryinfo": "",
	"/serving/memory":    "",
	"/serving/web":       "",
	"/serving/daemon":    "gateway /serving/web",
	"/llm":               "",
	"/needle":            "",

	// Where the halves meet.
	"/eval/policy": "client gen /proving/dialect /llm",
	"/eval":        "client gen /proving/dialect /proving/stats /llm /eval/policy /triage /triage/finding",
	"/taskpack":    "grader worldgen /triage /triage/finding",

	// The investigator as a service. The rest of it is held to triageLayers.
	"/triage/cases": "gen /triage /triage/evidence /triage/finding /triage/known /triage/report /triage/report/obsidian /triage/artifact/formats",
}

var (
	wiring = []string{"cmd/postmortem", "/proving/bench", "tests", "tests/release"}
	pure   = regexp.MustCompile(`^(worldgen|grader|env|/proving/stage|/proving/behaviour|/needle)(/|$)`)
)

// shortName spells one of this module's packages as mayImport does.
func shortName(path string) (name string, own bool) {
	name, own = strings.CutPrefix(path, module)
	return strings.TrimSuffix(strings.TrimPrefix(name, "internal"), "/go/postmortem/v1"), own
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	require.NoError(t, dependOnSources())
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name, _ := shortName(fields[0])
		allowed, hasRow := mayImport[name]
		switch {
		case slices.Contains(wiring, name) || name == "gen":
			continue
		case strings.HasPrefix(name, "/shell"):
			checkShellImports(t, name, fields[1:])
			continue
		case !hasRow && strings.HasPrefix(name, "/triage"):
			checkTriageImports(t, "internal"+name, fields[1:])
			continue
		}
		require.True(t, hasRow, "%s needs a row", name)
		for _, imported := range fields[1:] {
			if short, own := shortName(imported); own {
				assert.Contains(t, strings.Fields(allowed), short, "imported by "+name)
			} else if pure.MatchString(name) {
				assert.NotRegexp(t, `\.|^(os|io/fs|net|net/http|syscall|crypto/rand|math/rand)$`, imported, name+" must stay pure")
			}
		}
	}
}

// checkShellImports keeps the shell away from both halves, and from the machine that it runs on.
func checkShellImports(t *testing.T, name string, imports []string) {
	if strings.HasSuffix(name, "test") {
		return
	}
	for _, imported := range imports {
		if short, own := shortName(imported); own {
			assert.Regexp(t, `^/(shell|needle)(/|$)`, short, "imported by "+name)
			assert.NotRegexp(t, `test$`, short, "imported by "+name)
		} else if imported != "net/netip" { // it only spells addresses
			assert.NotRegexp(t, `^(os|net|syscall|path/filepath|crypto/rand|math/rand$|golang.org/x/sys|mvdan.cc/sh/v3/interp)`, imported, name+" must stay pure")
		}
	}
}

func TestTheServiceHoldsNoParserAndNoModelClient(t *testing.T) {
	t.Parallel()
	require.NoError(t, dependOnSources())
	listing, err := exec.Command("go", "list", "-deps", "../server", "../gateway", "../client").Output()
	require.NoError(t, err)
	require.Contains(t, string(listing), module+"env")
	assert.NotRegexp(t, regexp.QuoteMeta(module)+"internal/(triage|llm|eval|taskpack)", string(listing))
}

// The investigator's test helpers may start the programs that make evidence, so none may reach the binary.
func TestTheBinaryHoldsNoTestHelper(t *testing.T) {
	t.Parallel()
	require.NoError(t, dependOnSources())
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/postmortem").Output()
	require.NoError(t, err)
	require.Contains(t, string(listing), module+"internal/triage/evidence ")
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); strings.HasPrefix(fields[0], module) {
			assert.NotContains(t, fields[1:], "testing", fields[0])
		}
	}
}

func TestTheArchitecturePageNamesEveryPackage(t *testing.T) {
	t.Parallel()
	page := readFile(t, "../docs/architecture.md")
	for name := range mayImport {
		assert.Regexp(t, "[`/]"+path.Base(name)+"[`/]", page)
	}
	for _, named := range regexp.MustCompile("`(internal/[a-z/]+)`").FindAllStringSubmatch(page, -1) {
		assert.DirExists(t, "../"+named[1])
	}
}

// triageLayers go from the bottom up. The investigator shares nothing with the generator, or scoring one
// against the other would measure nothing.
var triageLayers = []string{"finding", "evidence", "artifact", "memory", "intel", "known", "yara", "sigma", "detect", "tools", "agents", "report", ""}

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
		} else if strings.HasPrefix(imported, module+"internal/shell") {
			assert.Equal(t, "internal/triage/tools", name, "the shell is reached in one place")
		} else if own, ok := strings.CutPrefix(imported, module); ok {
			assert.LessOrEqual(t, layer(own), layer(name), "%s imports %s", name, own)
		} else if imported == "os/exec" && !slices.Contains(imports, "testing") {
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
