package tests

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASitesTarHasItsLayoutItsBriefAndEachHostsOwnNames(t *testing.T) {
	t.Parallel()
	site := []string{"--task", "breach_medium", "--set", "hosts=2"}
	texts, headers := map[string]string{}, []*tar.Header(nil)
	for reader := tar.NewReader(strings.NewReader(onSite(t, "export", site, "--out", "-").stdout)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		texts[header.Name], headers = string(content), append(headers, header)
	}
	assert.Contains(t, texts, "site/")
	assert.Contains(t, texts[".case/brief.txt"], "remedies")

	hosts := map[string]bool{}
	for _, header := range headers {
		require.Regexp(t, `^(hosts/|site/|\.case/(brief\.txt)?$)`, header.Name)
		parts := strings.Split(header.Name, "/")
		if parts[0] != "hosts" || parts[1] == "" {
			continue
		}
		hosts[parts[1]] = true
		passwd := "\n" + texts["hosts/"+parts[1]+"/etc/passwd"]
		if number := fmt.Sprintf(":x:%d:", header.Uid); strings.Contains(passwd, number) {
			require.Contains(t, passwd, "\n"+header.Uname+number, header.Name)
		}
	}
	assert.Len(t, hosts, 2)
}

func TestGradeTakesASitesTruthAndACaseWithRemedies(t *testing.T) {
	t.Parallel()
	truth := t.TempDir() + "/truth.json"
	solution := workedSolution(t, breachedSite, "--truth", truth)
	submitted := solution[len(solution)-1]
	grade := func(args ...string) finished {
		return postmortem(t, append([]string{"grade", "--truth", truth, "--pivots", writeFile(t, encoded(t, submitted))}, args...)...)
	}
	graded := grade()
	assert.Contains(t, graded.stderr, "balanced rules")
	assert.Subset(t, graded.object(t), object{"score": 1.0, "findings": 1.0, "containment": 1.0, "evicted": true})
	assert.Equal(t, 2, grade("--rules", "strict").code)

	submitted["remedies"] = append(list(submitted["remedies"]), object{"do": "lock", "target": "nobody-at-all"})
	graded = grade("--min-score", "1")
	assert.Equal(t, 1, graded.code)
	assert.Subset(t, graded.object(t), object{"evicted": true, "needless_remedies": 1.0})

	submitted["remedies"] = []any{object{"do": "reboot", "target": "everything"}}
	assert.Equal(t, 2, grade().code)

	delete(submitted, "remedies")
	assert.Subset(t, grade().object(t), object{"score": 0.5, "containment": 0.0, "evicted": false})
}

func harborTasks(t *testing.T, site []string, args ...string) []string {
	t.Helper()
	return strings.Fields(onSite(t, "export", site, append(args, "--harbor", t.TempDir(), "--verifier-image", "postmortem:1")...).stdout)
}

func verifyInHarbor(t *testing.T, task string, answer any) object {
	t.Helper()
	return postmortem(t, "harbor-verify", "--key", task+"/tests/key.json.gz", "--answer", writeFile(t, encoded(t, answer)), "--logs", t.TempDir()).object(t)
}

func TestEveryHarborTaskOfASiteHasASolutionThatEarnsFullMarks(t *testing.T) {
	t.Parallel()
	tasks := slices.Concat(
		harborTasks(t, untouchedSite),
		harborTasks(t, []string{"--task", "breach_easy"}, "--seeds", "0-3"),
		harborTasks(t, []string{"--task", "breach_medium"}),
		harborTasks(t, []string{"--task", "breach_hard"}, "--split", "test"),
	)
	for _, task := range tasks {
		result := verifyInHarbor(t, task, decoded[object](t, readFile(t, task+"/solution/answer.json")))
		assert.Subset(t, result, object{"reward": 1.0, "findings": 1.0}, task)
	}
}

func TestAHarborTaskOfASiteAsksForRemediesAndGradesThemAsAnEpisodeDoes(t *testing.T) {
	t.Parallel()
	task := harborTasks(t, breachedSite)[0]
	instruction := readFile(t, task+"/instruction.md")
	assert.Regexp(t, `(?s)/evidence/hosts/NAME.*"remedies": \[.*eviction`, instruction)
	assert.NotRegexp(t, `\b(Search|Inspect|Inspected|Shell|SubmitCase)\b|timeline`, instruction)
	assert.Regexp(t, `(?s)rules = "balanced".*settings = "clean=0"`, readFile(t, task+"/task.toml"))

	solution := workedSolution(t, breachedSite)
	submitted := solution[len(solution)-1]
	asTheContainerSeesIt := strings.NewReplacer(`"/hosts/`, `"/evidence/hosts/`, `"/site/`, `"/evidence/site/`).Replace(encoded(t, submitted))
	assert.Subset(t, verifyInHarbor(t, task, decoded[object](t, asTheContainerSeesIt)), object{"reward": 1.0, "containment": 1.0, "evicted": true})

	submitted["remedies"] = []any{object{"do": "lock"}}
	assert.Contains(t, verifyInHarbor(t, task, submitted)["reason"], "malformed")
	delete(submitted, "remedies")
	assert.Subset(t, verifyInHarbor(t, task, submitted), object{"reward": 0.5, "evicted": false})
}
