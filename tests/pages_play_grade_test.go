package tests

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// resultOf gives what the table of the case says of a pivot.
func (b *tab) resultOf(value string) any {
	b.Helper()
	return b.eval(`[...document.querySelectorAll("tr")].find(row => row.querySelector("td:first-child code")?.textContent === %s).lastChild.innerText`, value)
}

func TestAGradeSaysWhetherTheVerdictWasRightAndWhyItScoredNothing(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	submit := func(task, seed, verdict string) {
		b.startPlaying(running.url("#/play"), task, seed)
		b.enter("verdict", "VERDICT_"+verdict)
		b.press("Submit the case")
	}
	submit("intrusion_easy", "5", "COMPROMISED")
	b.sees("The verdict was wrong: the case said compromised. A wrong verdict scores 0.")
	b.press("Play another")
	submit("breach_easy", "4", "COMPROMISED")
	b.sees("The verdict was right, but a verdict alone earns nothing", "25% for eviction", "closes 0 of 3 footholds")
	b.press("Play another")
	submit("noisy_entry", "4", "CLEAN")
	b.sees("The verdict was wrong: the case said clean. The classic rules do not count that.")
	b.press("Play another")

	submit("intrusion_easy", "5", "CLEAN")
	b.inSight("Score 0.000", "The verdict was right, but a clean case must name")
	b.sees("The strict rules")
	assert.NotContains(t, b.text(), "The host was")
	b.visit(running.url("#token=" + graderToken))
	b.sees("The host was clean.", "Who made the change")
	b.look("play-clean-graded")
}

func TestAClassicGradeNamesItsNodesAndShowsAGraderWhichPivotHit(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	const lookAlike = "/tmp/ssh_credentials.txt"
	b.startPlaying(running.url("#/play"), "noisy_entry", "4")
	b.act("read", "path", noisyLog)
	b.addPivot(noisyTime, noisyLog, "EVENT_TIMESTAMP")
	b.addPivot("192.0.2.99", noisyLog, "NETWORK_IP")
	b.addPivot(noisyAddress, "/etc/passwd", "NETWORK_IP")
	b.addPivot(lookAlike, lookAlike, "PATH_TO_FILE")
	b.press("Submit the case")
	b.sees("The classic rules", "“The time of the login” was proved without “The intruder's address”", "cost more than its facts earned", "READ "+noisyLog)
	assert.NotRegexp(t, `strict|\b[AB]\b[^ ]|Node [AB]|HONEY|Matched nothing`, b.text())
	b.look("play-classic")

	b.visit(running.url("#token=" + graderToken))
	b.sees("The host was compromised.")
	for value, want := range map[string]string{
		noisyTime: `^Hit\s+The time of the login`, "192.0.2.99": "^Matched nothing", noisyAddress: `^Wrong file\s.*` + noisyLog, lookAlike: "^Look-alike",
	} {
		assert.Regexp(t, want, b.resultOf(value))
	}
	b.look("play-classic-graded")
}

func TestAGradeNamesFactsByWhatTheyAre(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	submit := func(clean string) {
		b.visit(running.url("#/play"))
		b.enter("set-clean", clean)
		b.enter("seed", "4")
		b.press("Start")
		b.press("Submit the case")
		b.sees("Fact by fact")
		assert.NotRegexp(t, `(?i)\bnodes?\b`, b.eval(`document.querySelector(".grade").innerText`))
	}
	b.visit(running.url("#token=" + graderToken))
	b.sees("Seed")
	submit("100")
	b.sees("The record that allowed the change")
	assert.NotRegexp(t, `T1\d{3}`, b.text(), "harmless work is no ATT&CK technique")
	b.press("Play another")
	submit("0")
	b.sees("Compromised host (", "Way back in (")

	names := map[string]string{
		"second_place.host1":            "Compromised host (login while its owner was elsewhere)",
		"stretched_ticket.time1":        "Time of entry (ticket for another host or time)",
		"ssh_key.file1":                 "Planted or changed file 1 (SSH key backdoor)",
		"ssh_key.file2":                 "Planted or changed file 2 (SSH key backdoor)",
		"pam_backdoor.file":             "Planted or changed file (PAM backdoor)",
		"cron_job.remote":               "Server contacted (cron job)",
		"look_alike.network_ip2":        "Look-alike address 2",
		"old_edit.secret.foothold3":     "Stolen secret (edit older than the records)",
		"a_name_from_real_evidence_2.x": "X (a name from real evidence 2)",
	}
	for id, want := range names {
		assert.Equal(t, want, b.eval(`import("./static/nodes.js").then(({nodeNamer}) => nodeNamer("", {nodes: %s})(%s))`, names, id))
	}
}

func TestAnEpisodeThatRanOutOfBudgetHasNoVerdict(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/play"))
	b.press("Change the presets")
	b.enter("set-budget", "10")
	b.press("Start")
	b.addPivot("192.0.2.99", "/site/hosts.txt", "NETWORK_IP")
	for _, word := range "abcdefghij" {
		b.act("shell", "command", "echo "+string(word))
	}
	b.sees("The budget ran out before a case was submitted, so there is no verdict", "Not submitted", "192.0.2.99")
	assert.NotContains(t, b.text(), "The verdict was")
}

func TestARunFilesGradeIsExplainedAndMarkedUnderItsOwnRules(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	for rules, sentence := range map[string]string{"classic": "The classic rules add", "strict": "The strict rules add", "balanced": "The balanced rules combine"} {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		done := postmortem(t, "eval", "--task", "noisy_entry", "--seeds", "4-4", "--rules", rules, "--feedback", "terminal", "--out", file)
		require.Zero(t, done.code, done.stderr)
		b.visit(startView(t, file))
		b.sees("run.jsonl")
		b.eval(`location.hash = "#/runs/file-1/0"`)
		b.sees(sentence, "The verdict was right.")
		assert.Regexp(t, `^Hit\s+The intruder's address`, b.resultOf(noisyAddress))
	}
	b.look("trajectory-marked")
}
