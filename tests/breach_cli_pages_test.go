package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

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

func TestViewShowsARunsEvictionsFamiliesAndRemediesInTheBrowser(t *testing.T) {
	t.Parallel()
	b, file := openTab(t), filepath.Join(t.TempDir(), "run.jsonl")
	solution := workedSolution(t, breachedSite)
	submitted := solution[len(solution)-1]
	submitted["remedies"] = append(list(submitted["remedies"]), object{"do": "lock", "target": markup})
	submitting(t, submitted).evalSite(breachedSite, "--out", file)

	b.visit(startView(t, file))
	b.sees("clean=0")
	b.press("a model (")
	b.sees("Containment", "Evicted the intruder from 1 of 1 compromised sites", "Footholds closed")
	b.look("view-sites")
	b.press("seed 42")
	b.sees("Findings 1.000", "Closed by", "The answer key")
	b.press("Brief")
	b.do(chromedp.KeyEvent(kb.End))
	b.sees(markup)
	b.look("view-site")
}
