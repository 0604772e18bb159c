package tests

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// openEpisode opens the first episode of a file that postmortem view serves.
func (b *tab) openEpisode(address, file string) {
	b.Helper()
	b.visit(address)
	b.sees("Runs")
	b.eval(`location.hash = %s`, "#/runs/"+file+"/0")
	b.sees("The grade")
}

func TestAMissingAnswerKeyGetsItsRealReason(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	keyed, plain := runFile(t, "keyed", "--task intrusion_easy --world-key k"), runFile(t, "plain", "--task intrusion_easy")
	unknown := writeFile(t, strings.ReplaceAll(readFile(t, plain), "intrusion_easy@1", "our_incident@1"))
	replaced := writeFile(t, strings.ReplaceAll(readFile(t, plain), "intrusion_easy@1", "noisy_entry@1"))
	for reason, args := range map[string][]string{
		"Start postmortem view again with --world-key.": {keyed},
		"played with another world key":                 {keyed, "--world-key", "wrong"},
		"The task our_incident@1 is not known here":     {unknown},
		"is not the one that was played":                {replaced},
	} {
		b.openEpisode(startView(t, args...), "file-1")
		b.inSight(reason)
		assert.NotContains(t, b.text(), "only to a grader")
	}
	b.look("episode-no-key")

	both := startView(t, keyed, plain, "--world-key", "k")
	for _, file := range []string{"file-1", "file-2"} {
		b.openEpisode(both, file)
		b.sees("The answer key")
	}
}

// currentStepIsInSight asks what is drawn in the middle of the step's entry in the list, and of its caption.
const currentStepIsInSight = `[".steps [aria-current]", ".view figcaption"].map(s => document.querySelector(s)).every(e => {
	const box = e?.getBoundingClientRect();
	return !!box && e.firstChild.textContent === %s && e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
})`

func TestTheCurrentStepStaysInSightAndInTheAddress(t *testing.T) {
	t.Parallel()
	address := startView(t, runFile(t, "run", "--task intrusion_hard"))
	inEachBrowser(t, func(t *testing.T, b *tab) {
		for _, width := range []int64{desktopWidth, phoneWidth} {
			b.resize(width)
			b.openEpisode(address, "file-1")
			entries := b.eval("history.length")
			for range 25 {
				b.press("Next")
			}
			b.until(currentStepIsInSight, "25")
			b.eval("scrollTo(0, document.body.scrollHeight)")
			b.key(keyLeft)
			b.until(currentStepIsInSight, "24")
			assert.Equal(t, []any{"#/runs/file-1/0/24", entries}, b.eval("[location.hash, history.length]"))

			b.reload()
			b.until(currentStepIsInSight, "24")
			b.key(keyUp)
			b.until(currentStepIsInSight, "23")
		}
		b.eval(`location.hash = "#/runs/file-1/0/999"`)
		b.until(currentStepIsInSight, "26")
		b.until(`location.hash === "#/runs/file-1/0/26"`)
	})
}

func TestLeftAndRightMoveWhereverTheFocusIs(t *testing.T) {
	t.Parallel()
	address := startView(t, runFile(t, "run", "--task intrusion_easy"))
	inEachBrowser(t, func(t *testing.T, b *tab) {
		b.openEpisode(address, "file-1")
		b.sees("A highlighted step's output has a value from the answer key.")
		b.key(keyRight)
		b.sees("Step 1 of")
		middle := list(b.eval(`(box => [box.x + 20, box.y + 20])(document.querySelector(".view pre").getBoundingClientRect())`))
		require.NoError(t, b.driver.clickAt(middle[0].(float64), middle[1].(float64), 1))
		b.key(keyRight)
		b.sees("Step 2 of")
		b.key(keyDown)
		b.until("scrollY > 0")
		b.key(keyLeft)
		b.sees("Step 1 of")

		b.press("Runs")
		b.sees("1 run")
		b.key(keyRight)
		assert.Equal(t, "#/runs", b.eval("location.hash"))
	})
}

func TestAnEpisodesVerdictAndEvictionAreInSightOnAPhone(t *testing.T) {
	t.Parallel()
	b, solution := openTab(t), workedSolution(t, breachedSite)
	solved, wrong := filepath.Join(t.TempDir(), "solved"), filepath.Join(t.TempDir(), "wrong")
	submitting(t, solution[len(solution)-1]).evalSite(breachedSite, "--out", solved)
	submitting(t, object{"verdict": "clean", "pivots": []any{}, "remedies": []any{}}).evalSite(breachedSite, "--out", wrong)
	address := startView(t, solved, wrong)
	b.openEpisode(address, "file-1")
	b.inSight("Right verdict", "Intruder evicted")
	b.openEpisode(address, "file-2")
	b.inSight("Wrong verdict", "Intruder not evicted")
	b.look("episode-verdict")
}

func TestTheKeyStandsBesideTheStepsAndMarksWhatEachShowed(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.openEpisode(startView(t, runFile(t, "run", "--task intrusion_medium")), "file-1")
	assert.Equal(t, true, b.eval(`((view, key) => key.left >= view.right && key.top <= view.top)(
		...[".view", ".answers"].map(s => document.querySelector(s).getBoundingClientRect()))`))

	b.click("Go to step")
	b.until(`document.querySelector(".facts li").classList.contains("shown")`)
	assert.Contains(t, b.eval(`[...document.querySelectorAll(".view mark")].map(e => e.textContent)`), b.eval(`document.querySelector(".facts code").textContent`))
	b.look("episode-key")
	b.click("Brief")
	b.key(keyEnd)
	b.sees("This step's output has none of these")
}

func TestAStepShowsAFactOnlyIfItsOutputHasTheWholeValue(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, runFile(t, "run", "--task noisy_entry")))
	const address, moment = "10.0.0.1", "2025-03-04T05:06:07Z"
	for _, row := range []struct {
		value, view string
		isShown     bool
	}{
		{address, "SEARCH\nfrom 10.0.0.1.", true},
		{address, "SEARCH\nfrom 10.0.0.12 and 110.0.0.1", false},
		{address, `SEARCH "10.0.0.1": no line matched`, false},
		{"/hosts/db-1/tmp/x", "SEARCH\n* * * * * /tmp/x", true},
		{"/hosts/db-1/tmp/x", "SEARCH\n/hosts/web-2/tmp/x /var/tmp/x", false},
		{moment, "SEARCH\nMar  4 05:06:07 web sshd", true},
		{moment, "SEARCH\n[04/Mar/2025:05:06:07 +0000]", true},
		{moment, "SEARCH\naudit(1741064767.120:9)", true},
		{moment, "SEARCH\nMar 14 05:06:07 web sshd", false},
	} {
		node := object{"expected_ioc": row.value, "equal_forms": []string{}, "type": map[string]string{moment: "IOC_TYPE_EVENT_TIMESTAMP"}[row.value]}
		step := object{"action": object{"search": object{}}, "result": object{"observation": object{"current_view": row.view}}}
		isShown := b.eval(`import("./static/facts.js").then(f => f.factsOf({nodes: {a: %s}}, [%s])[0].shownAt.length > 0)`, node, step)
		assert.Equal(t, row.isShown, isShown, row.view)
	}
}
