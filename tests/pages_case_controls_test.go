package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveGuessedLogin serves cases of one small log, whose analysis ends at once.
func serveGuessedLogin(t *testing.T) (process, web) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(root+"/auth.log", []byte(guessedLogin), 0o600))
	running := serveCases(t, root, t.TempDir())
	return running, newWeb(t, "http://"+running.http[0])
}

func (b *tab) fillInIntake(client string) {
	b.Helper()
	b.enter("client_name", client)
	b.enter("paths", "auth.log")
}

func TestStartOpensOneCaseHoweverItIsPressed(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w := serveGuessedLogin(t)
	link := unreliable(t, running.url(""))
	opened := func() int { return len(list(w.object("GET /cases", "")["cases"])) }

	b.visit(link.url + "#/cases/new")
	b.resize(phoneWidth)
	b.fillInIntake("Clicked")
	b.enter("zone", "Mars/Olympus")
	b.press("Start the analysis")
	b.inSight(`Time zone must be a name such as UTC`)
	b.enter("zone", "")
	b.enter("year", "9999")
	b.press("Start the analysis")
	b.inSight("Year must be written in full and be from 1970 to 20")
	b.enter("year", "")
	b.doubleClick("Start the analysis")
	b.sees("Read the report")
	assert.Equal(t, 1, opened())

	b.visit(link.url + "#/cases/new")
	b.fillInIntake("Unanswered")
	link.dropReplies()
	b.press("Start the analysis")
	b.sees("The server cannot be reached")
	link.mend()
	b.press("Start the analysis")
	b.key(keyEnter)
	b.sees("Read the report")
	assert.Equal(t, 2, opened())

	b.visit(link.url + "#/cases/new")
	b.fillInIntake("Unanswered, then")
	link.dropReplies()
	b.press("Start the analysis")
	b.sees("The server cannot be reached")
	link.mend()
	b.fillInIntake("Changed")
	b.press("Start the analysis")
	b.sees("Your earlier try did open a case")
	assert.Equal(t, 3, opened())
}

func TestCancelAndRunAgainHaveOneEffectAndACancelledRerunLosesNothing(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		s := serveWithModels(t)
		id := s.openCase("shop01", "")
		s.caseIn(id, "done")
		places := `[...document.querySelectorAll(".heading button")].map(e => e.textContent + e.getBoundingClientRect().x).join()`

		s.hangs.Store(true)
		b.visit(s.running.url("#/cases/" + id + "/activity"))
		b.sees(trueTitle)
		before := b.eval(places)
		b.doubleClick("Run again")
		b.sees("Analysis 2 (running)", "Iteration 1", "They stay until analysis 2 has finished.")
		assert.Equal(t, before, b.eval(places))
		b.look("case-rerunning")
		b.doubleClick("Cancel")
		b.sees("The analysis was cancelled.", "are from analysis 1.", "Analysis 1, which wrote the report", trueTitle)
		b.key(keyEnter)
		b.inSight("Compromised", "The analysis was cancelled.")
		b.look("case-rerun-cancelled")
		assert.Subset(t, s.object("GET /case/"+id+"/status", ""), object{"phase": "cancelled", "attempts": 2.0})

		b.press("Run again")
		b.key(keyEnter)
		b.sees("Analysis 3 (running)")
		b.press("Cancel")
		b.key(keyEnter)
		b.press("Analysis 3 (cancelled)")
		b.sees("Rules")
		assert.NotContains(t, b.text(), trueTitle)
		b.press("Read the report")
		b.sees(trueTitle, "are from analysis 1.")
		assert.Subset(t, s.object("GET /case/"+id+"/status", ""), object{"phase": "cancelled", "attempts": 3.0})
	})
}

func TestASecondEnterOnRunAgainDoesNothingThoughTheAnalysisHasEnded(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w := serveGuessedLogin(t)
	link := unreliable(t, running.url(""))
	id := w.openCase("auth.log", "")
	b.visit(link.url + "#/cases/" + id + "/activity")
	b.sees("Read the report")
	b.press("Run again")
	b.sees("Analysis 2, which wrote the report", "Read the report")
	b.key(keyEnter)

	link.dropReplies()
	b.press("Run again")
	b.sees("No answer came to “Run again”")
	w.caseIn(id, "done")
	b.press("Run again")
	b.until(`!document.querySelector("[aria-busy]")`)
	link.mend()
	b.sees("Analysis 3, which wrote the report")
	assert.NotContains(t, b.text(), "No answer came")
	assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"phase": "done", "attempts": 3.0})
}

func TestTheListFollowsItsCasesAndKeepsTheFocusAndTheScroll(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), serveWithModels(t)
	s.hangs.Store(true)
	oldest := s.openCase("shop01", "")
	s.awaitModels()
	for range 12 {
		s.caseIn(s.openCase("shop01/[root]/etc/hostname", `,"rules_only":true`), "done")
	}
	b.visit(s.running.url("#/cases"))
	b.sees("13 cases", "Running")
	b.eval(`(window.link = document.querySelector("tbody tr:last-child a"), link.focus(), window.scrolled = scrollY)`)
	require.Positive(t, b.eval("scrolled"))
	s.object("POST /case/"+oldest+"/cancel", "")
	b.sees("The analysis was cancelled.", "Compromised")
	assert.NotContains(t, b.text(), "Running")
	assert.Equal(t, true, b.eval("document.activeElement === link && scrollY === scrolled"))

	s.object("POST /case/"+s.object("GET /cases", "")["cases"].([]any)[0].(string)+"/delete", "")
	b.sees("12 cases")
	s.openCase("shop01", `,"rules_only":true`)
	b.sees("13 cases")
	assert.Equal(t, true, b.eval("document.activeElement === link"))
}

func TestTheVerdictAndTheErrorOfACaseAreInSightOnAPhone(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	name := strings.Repeat("a-long-name-", 15) + "auth.log"
	require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(guessedLogin), 0o600))
	running := serveCases(t, root, t.TempDir())
	w := newWeb(t, "http://"+running.http[0])
	id := w.object("POST /case/new", `{"client_name":"Example Shop","evidence_paths":["`+name+`"]}`)["case_id"].(string)
	w.caseIn(id, "done")
	require.NoError(t, os.Remove(filepath.Join(root, name)))
	w.object("POST /case/"+id+"/rerun", "")
	w.caseIn(id, "failed")
	for page, address := range map[string]string{"cases-failed": "#/cases", "case-failed": "#/cases/" + id} {
		b.visit(running.url(address))
		b.inSight("Compromised", "from analysis 1", "does not exist below the evidence root")
		b.look(page)
	}
}

func TestTheSettingsOfACaseAreShownAndChangedForARerun(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	require.NoError(t, os.WriteFile(root+"/auth.log", []byte(strings.NewReplacer("2026-03-06T", "Mar  6 ", "Z h", " h").Replace(guessedLogin)), 0o600))
	running := serveCases(t, root, t.TempDir())
	w := newWeb(t, "http://"+running.http[0])
	id := w.openCase("auth.log", `,"year":2024,"context":"Orders leaked."`)
	b.visit(running.url("#/cases/" + id + "/timeline"))
	b.sees("2024-03-06 02:00:01", "Time zone: the evidence's own · Year: 2024")
	other := b.duplicate()

	b.press("Settings")
	assert.Equal(t, "Orders leaked.", b.eval(`document.querySelector("[name=context]").value`))
	b.enter("context", "Orders leaked. "+markup)
	b.enter("year", "2021")
	b.enter("zone", "Berlin")
	b.press("Analyse with these settings")
	b.sees(`Time zone must be a name such as UTC, Europe/Berlin or Etc/GMT-2, and "Berlin" is not one`)
	b.look("case-settings")
	assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"attempts": 1.0, "context": "Orders leaked."})

	b.enter("zone", "Europe/Berlin")
	b.press("Run again") // which must not pass over what was typed
	b.sees("Time zone: Europe/Berlin · Year: 2021")
	other.sees("2021-03-06 01:00:01", "Time zone: Europe/Berlin · Year: 2021")
	assert.Equal(t, "Orders leaked. "+markup, other.eval(`document.querySelector("[name=context]").value`))
}

func TestAFindingIsDismissedAndRestoredInTheBrowser(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		root := t.TempDir()
		require.NoError(t, os.CopyFS(root+"/host", hostWithBadJob))
		running := serveCases(t, root, t.TempDir())
		w := newWeb(t, "http://"+running.http[0])
		id := w.openCase("host", "")
		w.caseIn(id, "done")
		b.visit(running.url("#/cases/" + id + "/report/F-001"))
		b.press("Dismiss this finding")
		b.enter("reason", "  ")
		b.press("Dismiss the finding")
		b.sees("Reason is required")
		b.look("dismiss-asking")
		b.enter("reason", "Our own drill. "+markup)
		b.doubleClick("Dismiss the finding")
		b.sees("change at the next analysis. Reason: Our own drill. " + markup)
		b.key(keyEnter)
		b.sees("out of date")
		b.inSight("do not yet reflect 1 change")
		b.look("dismiss-pending")
		assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"attempts": 1.0, "pending_dismissals": 1.0})
		b.press("Cases")
		b.inSight("Compromised", "out of date")

		b.visit(running.url("#/cases/" + id))
		b.doubleClick("Apply the dismissals")
		b.sees("No evidence of compromise", "the verdict would be: compromised", "Our own drill. "+markup)
		assert.NotContains(t, b.text(), "not yet reflect")
		b.inSight("without dismissals: compromised")
		b.look("dismiss-applied")
		b.press("Cases")
		b.sees("1 case")
		b.inSight("No evidence of compromise", "without dismissals: compromised")
		b.look("cases-dismissed")
		b.visit(running.url("#/cases/" + id))

		b.press("Undo the dismissal")
		b.sees("The finding returns at the next analysis.", "out of date")
		b.key(keyEnter)
		b.press("Dismissals")
		b.look("dismiss-undone")
		b.press("Apply the dismissals")
		b.until(`document.querySelector(".verdict h2")?.textContent === "Compromised"`)
		assert.Subset(t, w.object("GET /case/"+id+"/status", ""), object{"attempts": 3.0, "pending_dismissals": 0.0, "dismissals": []any{}})
		assert.NotContains(t, b.text(), "without dismissals")
	})
}

func TestApplyingADismissalAsksBeforeItSpendsOnModels(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), serveWithModels(t)
	id := s.openCase("shop01", "")
	s.caseIn(id, "done")
	spent := s.crew.requests.Load()
	b.visit(s.running.url("#/cases/" + id + "/report/" + s.finding(id, trueTitle).ID))
	b.press("Dismiss this finding")
	b.enter("reason", "The administrator's own login")
	b.press("Dismiss the finding")
	b.sees("Apply with models", "leave out what the models found")
	b.look("dismiss-models")
	b.press("Apply with the rules alone")
	b.sees("Dismissals 1 in all, of which 1 matched no finding", "Rules alone", "No dismissal or known-good entry matched anything.")
	assert.NotContains(t, b.text(), "were applied")
	b.press("Dismissals")
	b.sees("It may have depended on another finding that you dismissed, or have been a model's.")
	b.look("dismiss-unmatched")
	assert.Equal(t, spent, s.crew.requests.Load())
}

func TestApplyingADismissalUsesTheReportsSettingsAndNotACancelledReruns(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), serveWithModels(t)
	id := s.openCase("shop01", `,"rules_only":true,"context":"Orders leaked."`)
	first := s.caseIn(id, "done")
	s.hangs.Store(true)
	s.object("POST /case/"+id+"/reanalyze", `{"zone":"Asia/Tokyo","year":2001,"context":"Wrong.","rules_only":false}`)
	s.object("POST /case/"+id+"/cancel", "")
	s.dismiss(id, s.result(id).Findings[0].Fingerprint, "Our drill")
	b.visit(s.running.url("#/cases/" + id))
	b.press("Apply the dismissals")
	b.sees("Analysis 3")
	assert.Subset(t, s.caseIn(id, "done"), object{"report_attempt": 3.0, "report_settings": first["report_settings"]})
}

func TestACaseIsDeletedInTheBrowserOnceThatIsConfirmed(t *testing.T) {
	t.Parallel()
	b, s := openTab(t), serveWithModels(t)
	s.hangs.Store(true)
	id := s.openCase("shop01", "")
	b.visit(s.running.url("#/cases/" + id))
	other := b.duplicate()
	b.press("Delete")
	b.inSight("Cancel the analysis before you delete it.")
	other.press("Cancel")
	b.sees("The analysis was cancelled.")

	b.doubleClick("Delete")
	b.sees("Delete this case?", "Notes that were copied to Obsidian stay there.")
	b.key(keyEnter)
	b.look("case-delete")
	b.press("Keep the case")
	s.caseIn(id, "cancelled")
	b.press("Delete")
	b.doubleClick("Delete for good")
	b.sees("No cases yet")
	other.sees("This case was deleted")
	code, _ := s.call("GET /case/"+id+"/status", "")
	assert.Equal(t, http.StatusNotFound, code)
}

func TestADamagedCaseCanBeDeletedInTheBrowser(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, w := serveGuessedLogin(t)
	id := w.openCase("auth.log", "")
	workspace := w.caseIn(id, "done")["workspace"].(string)
	require.NoError(t, os.WriteFile(workspace+"/case.json", []byte("{"), 0o600))
	b.visit(running.url("#/cases/" + id))
	b.sees("case.json is damaged")
	b.press("Delete for good")
	b.sees("No cases yet")
	assert.NoDirExists(t, workspace)
}
