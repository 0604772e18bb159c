package tests

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPersonPlaysAnEpisodeInTheBrowser(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	var solution []object
	require.NoError(t, json.Unmarshal([]byte(postmortem(t, "export", "--task", "intrusion_easy", "--seed", "4", "--solution", "-").stdout), &solution))
	b.visit(running.url("#/cases"))
	b.sees("Cases are off", "--evidence-root")
	b.look("cases-off")
	b.press("Play")
	b.enter("seed", "4")
	b.look("play-start")
	b.press("Start")
	b.sees("CASE intrusion_easy", "actions left")
	steps := func(n int) { b.until(`document.querySelectorAll(".log figure").length === %s`, 1+n) }
	for i, action := range solution[:len(solution)-1] {
		b.enter("verb", strings.ToLower(action["action"].(string)))
		b.eval(`document.querySelectorAll(".actions input").forEach(field => field.value = "")`)
		for name, value := range action {
			if name != "action" {
				b.enter(name, fmt.Sprint(value))
			}
		}
		b.key(keyEnter)
		steps(i + 1)
	}
	b.press("More")
	steps(len(solution))
	picked := b.eval(`(value => (value.click(), value.textContent))([...document.querySelectorAll(".value")].findLast(e => e.textContent[0] === "/"))`)
	assert.Equal(t, []any{picked, "IOC_TYPE_PATH_TO_FILE"}, b.eval(`["ioc", "type"].map(name => document.querySelector("[name=" + name + "]").value)`))
	submitted := solution[len(solution)-1]
	for _, pivot := range list(submitted["pivots"]) {
		b.enter("ioc", at(pivot, "ioc").(string))
		b.enter("artifact", at(pivot, "artifact").(string))
		b.enter("type", "IOC_TYPE_"+at(pivot, "type").(string))
		b.enter("reason", markup)
		b.press("Add pivot")
	}
	b.visit(running.url("#/play"))
	steps(len(solution))
	b.look("play")
	b.enter("verdict", "VERDICT_"+strings.ToUpper(submitted["verdict"].(string)))
	b.press("Submit the case")
	b.sees("Score 1.000", "shown only to a grader", markup)
	assert.NotContains(t, b.text(), "The answer key")

	b.visit(running.url("#token=" + graderToken))
	b.sees("The answer key", "Hit")
	b.look("play-graded")
}

func TestAPersonUsesTheShellInTheBrowser(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/play"))
	b.enter("tools", "shell")
	b.press("Start")
	b.sees("CASE intrusion_easy")
	b.enter("command", "echo '<b>' $((6 * 7))x")
	b.press("Go")
	b.sees("<b> 42x")
	b.look("play-shell")
}

func TestAPersonEvictsAnIntruderInTheBrowser(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	solution := workedSolution(t, breachedSite, "--seed", "4")
	b.visit(running.url("#/play"))
	b.sees("breach_easy")
	b.eval(`document.querySelector("[value=breach_easy]").click()`)
	b.press("Change the presets")
	b.enter("set-clean", "0")
	b.enter("seed", "4")
	b.look("play-site-start")
	b.press("Start")
	b.sees("breach_easy, seed 4, clean=0", "Your plan: 0 remedies")
	b.enter("command", "ls -d /hosts/*/etc | wc -l | sed 's/$/ roots/'")
	b.press("Go")
	b.sees("1 roots")

	addRemedy := func(verb, host, target string) {
		b.enter("do", "REMEDY_VERB_"+strings.ToUpper(verb))
		b.enter("host", host)
		b.enter("target", target)
		b.press("Add remedy")
	}
	for _, remedy := range list(solution[len(solution)-1]["remedies"]) {
		host, _ := at(remedy, "host").(string)
		addRemedy(at(remedy, "do").(string), host, at(remedy, "target").(string))
	}
	addRemedy("lock", "", "a slip")
	b.press("Take out a slip")
	addRemedy("remove", "", markup)
	b.visit(running.url("#/play"))
	b.sees(markup)
	b.look("play-site")
	b.press("Submit the case")
	b.sees("Findings 0.000", "The intruder is evicted", "1 needless, 0 harmful", "Footholds", "Your plan", markup)
	assert.NotRegexp(t, `(?i)closed by`, b.text())

	b.visit(running.url("#token=" + graderToken))
	b.sees("The answer key", "Closed by")
	b.look("play-site-graded")
}
