package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reanalyze returns once the analysis has ended in a phase.
func (w web) reanalyze(id, settings, phase string) object {
	w.object("POST /case/"+id+"/reanalyze", settings)
	return w.caseIn(id, phase)
}

// serveExample gives a finished case of the example, by the rules alone.
func serveExample(t *testing.T) (process, web, string) {
	_, evidence, _ := exampleCase(t)
	running := serveCases(t, filepath.Dir(evidence), t.TempDir())
	w := newWeb(t, "http://"+running.http[0])
	id := w.openCase("shop01", "")
	w.caseIn(id, "done")
	return running, w, id
}

func TestARerunSendsOnlyTheSettingsThatWereChangedAndSeen(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w := serveGuessedLogin(t)
	id := w.openCase("auth.log", `,"context":"Old."`)
	w.caseIn(id, "done")
	b.visit(running.url("#/cases/" + id))
	b.press("Settings")
	b.enter("zone", "Asia/Tokyo")
	b.press("Settings")
	b.sees("Time zone: the evidence's own", "Typed but not applied: Time zone")
	w.reanalyze(id, `{"context":"New."}`, "done")
	b.sees("Analysis 2 Done")
	assert.Equal(t, "New.", b.valueOf("context"))

	b.press("Run again")
	b.inSight("Nothing was started.")
	b.look("settings-unapplied")
	b.key(keyEnter)
	assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"attempts": 2.0})
	b.press("Settings")
	b.press("Run again")
	b.sees("Analysis 3, which wrote the report", "Analysis 3 Done")
	assert.Subset(t, w.caseIn(id, "done")["settings"], object{"context": "New.", "zone": "Asia/Tokyo"})
	assert.NotRegexp(t, "not applied|Nothing was started", b.text())

	b.press("Settings")
	b.enter("context", "Mine.")
	w.reanalyze(id, fmt.Sprintf(`{"context":%q}`, "Theirs. "+markup), "done")
	b.sees("Analysis 4 Done", "“What is known” was changed elsewhere", "Theirs. "+markup)
	b.press("Run again")
	b.sees("Nothing was started.")
	b.look("settings-conflict")
	assert.Equal(t, "Mine.", b.valueOf("context"))
	b.press("Discard the changes")
	assert.Equal(t, "Theirs. "+markup, b.valueOf("context"))
	assert.NotRegexp(t, "not applied|Nothing was started|changed elsewhere", b.text())
	assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"attempts": 4.0})
}

func TestApplyingDismissalsKeepsTheSettingsThatWereTyped(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w := serveGuessedLogin(t)
	id := w.openCase("auth.log", "")
	w.caseIn(id, "done")
	w.dismiss(id, w.result(id).Findings[0].Fingerprint, "Our drill")
	b.visit(running.url("#/cases/" + id))
	b.press("Settings")
	b.enter("year", "2021")
	b.sees("What you typed under Settings will be kept there, but not applied.")
	b.look("dismiss-with-edits")
	b.press("Apply the dismissals")
	b.sees("Analysis 2")
	assert.Subset(t, w.caseIn(id, "done")["settings"], object{"year": 0.0})
	b.press("Timeline")
	b.sees("only the records around the findings", "Typed but not applied: Year")
	assert.Equal(t, "2021", b.valueOf("year"))
}

func TestARerunSaysThatTheEvidenceChangedAndFailsIfItIsGone(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	require.NoError(t, os.CopyFS(root+"/host", hostWithBadJob))
	running := serveCases(t, root, t.TempDir())
	w := newWeb(t, "http://"+running.http[0])
	id := w.openCase("host", "")
	workspace := w.caseIn(id, "done")["workspace"].(string)
	w.reanalyze(id, "", "done")
	assert.Empty(t, w.result(id).EvidenceChanges)

	require.NoError(t, os.Rename(root+"/host", root+"/unmounted"))
	require.NoError(t, os.Mkdir(root+"/host", 0o700))
	assert.Subset(t, w.reanalyze(id, "", "failed"), object{"verdict": "compromised", "report_attempt": 2.0})
	b.visit(running.url("#/cases/" + id))
	b.inSight("Compromised", "Every file that the earlier report was made from is missing or empty")
	b.look("evidence-gone")

	require.NoError(t, os.Remove(root+"/host"))
	require.NoError(t, os.Rename(root+"/unmounted", root+"/host"))
	require.NoError(t, os.Remove(root+"/host/etc/cron.d/drill"))
	b.press("Run again")
	b.sees("Analysis 4, which wrote the report", "No evidence of compromise · the evidence has changed")
	b.press("Read the report")
	b.sees("The evidence has changed since the previous report. Missing or empty: 1 of the 3 files read then (/etc/cron.d/drill).")
	b.look("evidence-changed")
	assert.Contains(t, readFile(t, workspace+"/report.html"), "The evidence has changed since the previous report.")
	assert.Contains(t, readFile(t, workspace+"/previous/002/findings.json"), `"verdict": "compromised"`)
}

func TestAProvidersErrorIsSaidOnce(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), serveWithModels(t)
	s.refuses.Store(true)
	id := s.openCase("shop01", "")
	s.caseIn(id, "partial")
	b.visit(s.running.url("#/cases"))
	b.sees("The disk specialist, the log specialist, ", " and the reporter did not finish: ")
	assert.Equal(t, 1, strings.Count(b.text(), "answered 401"))
	b.visit(s.running.url("#/cases/" + id))
	b.sees("This result is partial.")
	assert.Equal(t, 1, strings.Count(b.text(), "answered 401"))
	b.look("case-bad-key")

	s.refuses.Store(false)
	s.hangs.Store(true)
	s.object("POST /case/"+id+"/rerun", "")
	b.sees("This result is partial. The disk specialist")
}

func TestTheTimelinesFilterAndATypedReasonOutlastBackAndAReload(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		running, w, id := serveExample(t)
		b.visit(running.url("#/cases/" + id + "/report/F-001"))
		b.press("Dismiss this finding")
		b.enter("reason", "Half a reas")
		b.press("Timeline around it")
		const text = "Failed password for deploy"
		b.enter("text", text)
		b.enter("start_time", "2026-03-06T03:00:00+01:00")
		b.press("Show")
		b.until(`location.hash.includes("text=")`)
		rows := b.eval(`document.querySelector("tbody").innerText`)
		isFiltered := func() {
			b.until(`document.querySelector(".timeline tbody")?.innerText === %s`, rows)
			assert.Equal(t, text, b.valueOf("text"))
			assert.Equal(t, "2026-03-06T03:00:00+01:00", b.valueOf("start_time"))
		}
		b.eval("history.back()")
		b.until(`document.querySelector("details[open] [name=reason]")?.value === "Half a reas"`)
		b.eval("history.forward()")
		isFiltered()
		b.reload()
		isFiltered()
		w.reanalyze(id, "", "done")
		b.sees("Analysis 2")
		isFiltered()

		b.visit(running.url("#/cases/" + id + "/timeline?text=sysupdate&offset=9000"))
		b.sees("1 to ", "new user: name=sysupdate")
	})
}

func TestANewReportKeepsTheReadersPlaceAndEndsTheOldOnesWatches(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		running, w, id := serveExample(t)
		findings := w.result(id).Findings
		read := findings[len(findings)/2]
		b.visit(running.url("#/cases/" + id + "/report/" + read.ID))
		b.until(`document.querySelector(".finding[open] .citation") !== null`)
		b.eval(`(document.querySelector(".finding[open] .citation").open = true, window.old = document.querySelector(".finding[open]"), 0)`)
		b.press("Dismiss this finding")
		b.enter("reason", "Half a reas")
		const top = `Math.round(document.querySelector(".finding[open]").getBoundingClientRect().top)`
		before := b.eval(top)

		w.dismiss(id, w.finding(id, "Second account with uid 0").Fingerprint, "Ours")
		w.reanalyze(id, "", "done")
		b.until(`!old.isConnected`)
		renumbered := w.finding(id, read.Title).ID
		require.NotEqual(t, read.ID, renumbered)
		b.until(`location.hash.endsWith(%s)`, renumbered)
		assert.InDelta(t, before, b.eval(top), 2)
		assert.Equal(t, []any{renumbered, true, "Half a reas"}, b.eval(
			`(f => [f.id, f.querySelector(".citation").open, document.activeElement.value])(document.querySelector(".finding[open]"))`))

		b.key(keyEnter)
		b.sees("change at the next analysis. Reason: Half a reas")
		assert.NotContains(t, b.eval("old.textContent"), "change at the next analysis")
		b.sees("Compromised · out of date: dismissals have changed")
	})
}

func TestAFindingThatADismissedOneHadHiddenSaysSo(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w, id := serveExample(t)
	const login = "Login as deploy from 203.0.113.47"
	first := w.finding(id, login)
	assert.NotContains(t, first.Description, "was hidden by")
	w.dismiss(id, first.Fingerprint, "A stale keychain")
	w.reanalyze(id, "", "done")
	second := w.finding(id, login)
	b.visit(running.url("#/cases/" + id + "/report/" + second.ID))
	explanation := "This finding was hidden by “" + first.Title + "”"
	b.sees(explanation)
	b.look("finding-uncovered")

	w.dismiss(id, second.Fingerprint, "Our VPN")
	w.reanalyze(id, "", "done")
	b.sees("Our VPN", "such as a finding that a dismissed one had hidden")
	assert.Contains(t, w.finding(id, login).Description, explanation)
}
