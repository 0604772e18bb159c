package tests

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (b *tab) chooseTask(name string) {
	b.Helper()
	b.until(`(choice => !!choice && (choice.click(), true))(document.querySelector("[name=task][value=" + %s + "]"))`, name)
}

// startPlaying starts an episode from the pages at a server's address, which may hold a token.
func (b *tab) startPlaying(address, task, seed string) {
	b.Helper()
	b.visit(address)
	b.chooseTask(task)
	b.enter("seed", seed)
	b.press("Start")
	b.sees("CASE " + task)
}

// spell fills in an action. The fields are pairs of a name and a value.
func (b *tab) spell(verb string, fields ...string) {
	b.Helper()
	b.enter("verb", verb)
	b.eval(`document.querySelectorAll(".actions input").forEach(field => field.value = "")`)
	for pair := range slices.Chunk(fields, 2) {
		b.enter(pair[0], pair[1])
	}
}

// act takes an action that is charged, and waits for its view.
func (b *tab) act(verb string, fields ...string) {
	b.Helper()
	b.spell(verb, fields...)
	views := b.eval(`document.querySelectorAll(".log figure").length`).(float64)
	b.press("Go")
	b.hasTaken(int(views))
}

// hasTaken waits until the page shows some steps, and has nothing on its way.
func (b *tab) hasTaken(steps int) {
	b.Helper()
	b.until(`document.querySelectorAll(".log figure").length === %s && !document.querySelector("[aria-busy]")`, 1+steps)
}

func (b *tab) addPivot(value, file, kind string) {
	b.Helper()
	b.enter("ioc", value)
	b.enter("artifact", file)
	b.enter("type", "IOC_TYPE_"+kind)
	b.press("Add pivot")
}

func (b *tab) valueOf(name string) any {
	b.Helper()
	return b.eval(`document.querySelector("[name=" + %s + "]").value`, name)
}

func TestAPersonPlaysAnEpisodeInTheBrowser(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, playAnEpisode)
}

func playAnEpisode(t *testing.T, b *tab) {
	running := serve(t, "GRADER_TOKEN="+graderToken)
	var solution []object
	require.NoError(t, json.Unmarshal([]byte(postmortem(t, "export", "--task", "intrusion_easy", "--seed", "4", "--solution", "-").stdout), &solution))
	b.visit(running.url("#/cases"))
	b.sees("Cases are off", "--evidence-root")
	b.look("cases-off")
	b.press("Play")
	b.chooseTask("intrusion_easy")
	b.enter("seed", "4")
	b.look("play-start")
	b.press("Start")
	b.sees("CASE intrusion_easy", "actions left")
	for i, action := range solution[:len(solution)-1] {
		b.spell(strings.ToLower(action["action"].(string)))
		for name, value := range action {
			if name != "action" {
				b.enter(name, fmt.Sprint(value))
			}
		}
		b.key(keyEnter)
		b.hasTaken(i + 1)
	}
	b.press("More")
	b.hasTaken(len(solution))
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
	b.hasTaken(len(solution))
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
	b.chooseTask("intrusion_easy")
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
	b.sees("The main tasks")
	assert.Equal(t, []any{"breach_easy", true}, b.eval(`(first => [first.value, first.checked])(document.querySelector("[name=task]"))`))
	b.press("Change the presets")
	b.sees("The percentage of sites that are clean")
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
	b.sees("Findings 0.000", "The intruder is evicted", "1 needless, 0 harmful", "Footholds", "The plan", "See: remove "+markup)
	assert.NotRegexp(t, `(?i)closed by`, b.text())

	b.visit(running.url("#token=" + graderToken))
	b.sees("The answer key", "The site was compromised", "Closed by", "It helps to close", "Nothing called for it")
	b.look("play-site-graded")
}
