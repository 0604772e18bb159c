package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// The intruder's address and login in seed 4 of noisy_entry, and the log that shows them.
const noisyAddress, noisyTime, noisyLog = "198.19.133.194", "2025-11-13T18:57:40Z", "/var/log/auth.log"

// charged asks the server itself which steps the tab's episode has taken.
func (b *tab) charged(running process) []*pb.TakenStep {
	b.Helper()
	id := b.eval(`JSON.parse(sessionStorage.game).episode`).(string)
	listed, err := dial(b.T, running.grpc).Replay.ListSteps(b.Context(), &pb.ListStepsRequest{EpisodeId: id})
	require.NoError(b, err)
	return listed.Steps
}

func TestACaseThatNeverArrivedIsNotSentInPlaceOfALaterAction(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	link := unreliable(t, running.url(""))
	submitOffline := func() {
		link.dropRequests()
		b.press("Submit the case")
		b.sees("The server cannot be reached")
		link.mend()
	}
	b.startPlaying(link.url+"#/play", "noisy_entry", "4")
	submitOffline()
	b.look("play-offline")
	b.act("search", "query", "Accepted")
	b.sees("49 actions left")
	assert.NotContains(t, b.text(), "cannot be reached")

	submitOffline()
	b.reload()
	b.addPivot(noisyAddress, noisyLog, "NETWORK_IP")
	b.press("Submit the case")
	b.sees("Score 0.600")
	assert.Len(t, b.charged(running), 2)
}

func TestAnActionWhoseReplyWasLostIsShownAndChargedOnce(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	link := unreliable(t, running.url(""))
	loseReplyTo := func(control string) {
		link.dropReplies()
		b.press(control)
		b.sees("The server cannot be reached")
		link.mend()
	}
	b.startPlaying(link.url+"#/play", "breach_easy", "4")
	b.spell("search", "query", "first")
	loseReplyTo("Go")
	b.spell("search", "query", "second")
	b.press("Go")
	b.hasTaken(2)
	b.sees("The server did take your earlier action (Search “first”)", `SEARCH "second"`)
	b.look("play-caught-up")

	b.spell("shell", "command", "cd site")
	loseReplyTo("Go")
	b.eval(`dispatchEvent(new Event("online"))`)
	b.sees("The server did take your earlier action (Shell cd site)")
	b.press("Go")
	b.sees("Step 3 already shows this")

	loseReplyTo("Submit the case")
	b.addPivot("192.0.2.99", "/site/hosts.txt", "NETWORK_IP")
	b.press("Submit the case")
	b.sees("Score 0.000", "The server did take your earlier action (Submit compromised, 0 pivots)", "Not submitted", "192.0.2.99")
	b.look("play-not-submitted")
	assert.Len(t, b.charged(running), 4)
}

func TestACaseIsSubmittedAfterAnActionWhoseReplyWasLost(t *testing.T) {
	t.Parallel()
	b, link := openTab(t), unreliable(t, serve(t).url(""))
	b.startPlaying(link.url+"#/play", "noisy_entry", "4")
	b.addPivot(noisyAddress, noisyLog, "NETWORK_IP")
	b.spell("read", "path", noisyLog)
	link.dropReplies()
	b.press("Go")
	b.sees("The server cannot be reached")
	link.mend()
	b.press("Submit the case")
	b.sees("Score 0.600", "2 actions of 50", "The server did take your earlier action (Read "+noisyLog+")")
	assert.NotContains(t, b.text(), "That ended the episode")
}

func TestEitherCopyOfATabCatchesUpWithTheOther(t *testing.T) {
	t.Parallel()
	first, running := openTab(t), serve(t)
	first.startPlaying(running.url("#/play"), "noisy_entry", "4")
	second := first.duplicate()
	second.act("read", "path", "/etc/passwd")
	second.act("read", "path", noisyLog)

	first.enter("ioc", "half typed")
	first.spell("search", "query", "Accepted")
	first.press("Go")
	first.hasTaken(3)
	first.sees("caught up with 2 actions", "READ /etc/passwd", "47 actions left")
	assert.Equal(t, "half typed", first.valueOf("ioc"))

	second.reload()
	second.sees(`SEARCH "Accepted"`)
	second.addPivot(noisyAddress, noisyLog, "NETWORK_IP")
	second.press("Submit the case")
	second.press("Play another")
	first.press("More")
	first.sees("Score 0.600", "That ended the episode", noisyAddress, "half typed")
	assert.Len(t, first.charged(running), 4)
}

func TestAnEpisodeThatAnotherTabGaveUpSaysSo(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	b.startPlaying(running.url("#/play"), "noisy_entry", "4")
	_, err := dial(t, running.grpc).Environment.Close(t.Context(), &pb.CloseRequest{EpisodeId: b.eval(`JSON.parse(sessionStorage.game).episode`).(string)})
	require.NoError(t, err)
	b.reload()
	b.sees("The server no longer has this episode", "may have been restarted", "This episode cannot go on")
	b.spell("read", "path", noisyLog)
	b.press("Go")
	b.hasTaken(0)
	assert.Equal(t, 1, strings.Count(b.text(), "no longer has"))
	assert.NotContains(t, b.text(), "actions left")
	b.look("play-gone")
	b.eval(`window.confirm = () => false`)
	b.press("Start another")
	b.sees("The main tasks")
}

func TestThePageSaysThatItIsWaitingForASlowReply(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	link := unreliable(t, running.url(""))
	b.startPlaying(link.url+"#/play", "breach_easy", "4")
	release := link.holdRequests(t)
	b.enter("command", "echo first")
	b.key(keyEnter)
	b.sees("Waiting for the server")
	b.enter("command", "echo second")
	b.key(keyEnter)
	b.sees("nothing more was sent")
	b.look("play-waiting")
	release()
	b.hasTaken(1)
	assert.Equal(t, "echo second", b.valueOf("command"))
	assert.NotRegexp(t, "Waiting for|nothing more was sent", b.text())
}

func TestOneIntentIsOneAction(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	b.visit(running.url("#/play"))
	b.chooseTask("noisy_entry")
	b.enter("tools", "shell")
	b.doubleClick("Start")
	b.spell("read", "path", noisyLog)
	b.doubleClick("Go")
	b.hasTaken(1)
	assert.Len(t, b.eval(`performance.getEntriesByType("resource").map(request => request.name).filter(name => name.endsWith("/reset"))`), 1)
	b.press("Go")
	b.sees("Step 1 already shows this, so no action was spent")

	// The second Enter comes once before the reply, and once after it.
	b.press("More")
	b.key(keyEnter)
	b.hasTaken(2)
	b.key(keyEnter)
	b.doubleClick("More")
	b.hasTaken(3)
	assert.Equal(t, 1, strings.Count(b.text(), "Showing the next part"), "a used More is gone")

	b.act("shell", "command", "cd /var/log")
	b.spell("shell", "command", "cd ..")
	b.key(keyEnter)
	b.hasTaken(5)
	b.key(keyEnter)
	b.act("shell", "command", "pwd")
	b.enter("command", "pwd")
	b.press("Go")
	b.sees("Step 6 already shows this")
	b.act("shell", "command", "cd ..")
	b.act("shell", "command", "pwd") // in another directory, it is another action
	b.enter("command", "")
	b.key(keyUp)
	b.key(keyUp)
	assert.Equal(t, "cd ..", b.valueOf("command"))

	b.doubleClick("Submit the case")
	b.sees("Score 0.000", "9 actions of 50")
	assert.Len(t, b.charged(running), 9)
}

func TestWhatTheServerWouldChargeForAsMalformedIsRefusedFree(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	b.startPlaying(running.url("#/play"), "noisy_entry", "4")
	b.spell("search", "query", "  ")
	b.press("Go")
	b.sees("Text is empty")
	long := strings.Repeat("é", 2049)
	b.addPivot(long, noisyLog, "COMMAND_STRING")
	b.sees("Value is too long", "Your case: 0 pivots")
	assert.Equal(t, long, b.valueOf("ioc"))
	assert.Empty(t, b.charged(running))
}

func TestALongOutputOfTheShellCanBeContinued(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	b.startPlaying(running.url("#/play"), "breach_easy", "4")
	b.act("shell", "command", `cd site && awk 'BEGIN { for (i = 1; i <= 1500; i++) print "línea " i }' && pwd # a comment`)
	for steps := 2; steps <= 3; steps++ {
		b.press("More")
		b.hasTaken(steps)
	}
	b.look("play-continued")
	var got, want string
	for _, step := range b.charged(running) {
		shown, _, _ := strings.Cut(step.Result.Observation.CurrentView, "[cut:")
		got += shown
	}
	for i := range 1500 {
		want += fmt.Sprintln("línea", i+1)
	}
	assert.Equal(t, want+"/site\n", got)
	assert.NotContains(t, b.text(), "Showing the next part")
}

func TestAGameThatOutgrowsTheBrowsersStorageSurvivesAReload(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "breach_easy", "4")
	b.eval(`(() => {
		for (let size = 1 << 22, i = 0; size > 1000;) try { sessionStorage["filler" + i++] = "x".repeat(size); } catch { size >>= 1; }
	})()`)
	b.act("shell", "command", "cat /.case/brief.txt; echo the $((1 + 1))nd view")
	b.reload()
	b.sees("the 2nd view", "39 actions left")
	assert.NotContains(t, b.text(), "taken elsewhere")
}
