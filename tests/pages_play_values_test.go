package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/worldgen"
)

// clickValue clicks the last value that fits a pattern in the last view, and gives it.
func (b *tab) clickValue(pattern string) any {
	b.Helper()
	return b.eval(`(value => (value.click(), value.textContent))(
		[...document.querySelectorAll(".log figure:last-child .value")].findLast(e => new RegExp(%s).test(e.textContent)))`, pattern)
}

// selectText selects the last place where the last view has a text.
func (b *tab) selectText(text string) {
	b.Helper()
	b.eval(`((view, text) => {
		const texts = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
		let found;
		while (texts.nextNode()) if (texts.currentNode.data.includes(text)) found = texts.currentNode;
		const start = found.data.lastIndexOf(text);
		getSelection().setBaseAndExtent(found, start, found, start + text.length);
		view.click();
		getSelection().removeAllRanges();
	})(document.querySelector(".log figure:last-child pre"), %s)`, text)
}

// leaveStaleFile fills in the pivot's file as an earlier click would, and not as typing would.
func (b *tab) leaveStaleFile() {
	b.Helper()
	b.eval(`document.querySelector("[name=artifact]").value = "/stale"`)
}

func (b *tab) valuesOf(names ...string) (values []any) {
	b.Helper()
	for _, name := range names {
		values = append(values, b.valueOf(name))
	}
	return values
}

func TestAClickedValueCitesTheFileOfItsSearchHit(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "noisy_entry", "4")
	b.act("read", "path", "etc//passwd")
	assert.Equal(t, "/etc/passwd", b.valueOf("artifact"))
	b.act("search", "query", "ssh")
	assert.Empty(t, b.valueOf("artifact"))
	assert.Equal(t, b.clickValue("^/"), b.valueOf("artifact"))
	assert.Equal(t, noisyLog, b.clickValue("auth.log$"))
	assert.Equal(t, noisyLog, b.valueOf("artifact"))

	b.act("search", "query", noisyTime)
	assert.Equal(t, []any{noisyTime, noisyLog}, []any{b.clickValue(`^\d`), b.valueOf("artifact")}, "the only hit shows what was sought")

	b.act("search", "query", noisyAddress, "path", noisyLog)
	b.leaveStaleFile()
	assert.Equal(t, noisyAddress, b.clickValue(`^\d`))
	assert.Equal(t, noisyLog, b.valueOf("artifact"))
	offset := b.clickValue("^offset=")
	assert.Equal(t, []any{"read", noisyLog, offset}, []any{b.valueOf("verb"), b.valueOf("path"), "offset=" + b.valueOf("offset").(string)})
}

func TestAClickedValueCitesTheFileThatTheShellShowedItFrom(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "breach_easy", "4")
	const passwd = "/hosts/data-45/etc/passwd"
	for _, row := range [][2]string{
		{"cat " + passwd, passwd},
		{"cat /hosts/*/etc/passwd", ""},
		{"grep -m 1 -e root " + passwd + " 2>/dev/null | cut -d : -f 7 | sort -u", passwd},
		{"cat /hosts/data-45/etc/group " + passwd, ""},
		{"grep -rn ^root:x:0:0 /hosts/data-45/etc", passwd},
		{"grep -rh ^root:x:0:0 /hosts/data-45/etc", ""},
		{"head -n 1 /hosts/data-45/etc/group " + passwd, passwd},
		{"echo /bin/bash", ""},
		{"find /hosts -name passwd -path '*/etc/passwd' | xargs grep -H bash", passwd},
		{"find /hosts -path '*/etc/passwd' -exec cat {} +", ""},
		{"cd /hosts/data-45 && awk -F: '{ print $7 }' etc/passwd", passwd},
		{"grep bash etc/group etc/passwd", passwd},
		{"cd etc; grep ^root:x:0:0 *; cd ..", ""},
		{"cd etc; grep ^root:x:0:0 *", passwd},
		{"grep -r ^root:x:0:0", passwd},
		{"grep ^root:x:0:0 * | cut -d: -f2-", ""},
		{"cd ..; cat etc/passwd", passwd},
		{"cat etc/passwd; echo /bin/bash", ""},
		{"sed -n 1p < etc/passwd", passwd},
	} {
		b.act("shell", "command", row[0])
		b.leaveStaleFile()
		b.selectText("/bin/bash") // grep's colon before a path hides it from a click
		assert.Equal(t, []any{"/bin/bash", row[1]}, []any{b.valueOf("ioc"), b.valueOf("artifact")}, row[0])
	}
	assert.Equal(t, []any{"/hosts/data-45/bin/bash", "/bin/bash", "data-45"}, []any{b.valueOf("path"), b.valueOf("target"), b.valueOf("host")},
		"a host's own path is read, and remedied, on that host")

	b.act("shell", "command", "sha256sum "+passwd+" /site/hosts.txt")
	b.clickValue("^[0-9a-f]{64}$")
	assert.Equal(t, "/site/hosts.txt", b.valueOf("artifact"))
	b.enter("ioc", "data-45")
	assert.Equal(t, "IOC_TYPE_DOMAIN_NAME", b.valueOf("type"), "the brief asks for a host as a domain name")
}

func TestAClickedPathIsOnTheHostThatTheCommandRead(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "breach_easy", "4")
	b.act("shell", "command", "grep -h ^root /hosts/*/etc/passwd | tr : ' '")
	b.clickValue("^/bin/bash$")
	assert.Equal(t, []any{"search", "/bin/bash", ""}, b.valuesOf("verb", "query", "target"), "with no host, a Read would fail and a remedy be for all")

	b.act("shell", "command", "cd /hosts/data-45/etc; cat passwd group | grep ^root | tr : ' '")
	b.clickValue("^/bin/bash$")
	assert.Equal(t, []any{"read", "/hosts/data-45/bin/bash", "", "data-45"}, b.valuesOf("verb", "path", "artifact", "host"))

	b.act("shell", "command", "cd /site/office; grep -m 1 : *")
	b.clickValue(`^\d{4}-`)
	assert.Empty(t, b.valueOf("artifact"), "the start of a time is no file's name")
}

func TestAClickedValuePreparesTheRemedyAndTypeThatFitIt(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "breach_easy", "3")
	b.act("shell", "command", "sha256sum /site/hosts.txt; echo deploy")
	b.clickValue("^[0-9a-f]{64}$")
	assert.Equal(t, []any{"IOC_TYPE_FILE_HASH", ""}, b.valuesOf("type", "target"))
	b.selectText("deploy")
	assert.Equal(t, []any{"IOC_TYPE_USER_ACCOUNT", ""}, b.valuesOf("type", "target"))

	b.act("shell", "command", "tail -n 2 /site/config/keys.txt")
	fingerprint := b.clickValue("^SHA256:")
	assert.Equal(t, []any{"IOC_TYPE_FILE_HASH", "REMEDY_VERB_ROTATE", fingerprint, ""}, b.valuesOf("type", "do", "target", "host"))

	b.act("shell", "command", "ls /hosts/*/etc/passwd /site/config/keys.txt; echo deploy")
	path := b.clickValue("passwd$")
	assert.Equal(t, []any{"REMEDY_VERB_REMOVE", path}, b.valuesOf("do", "target"))
	path = b.clickValue("keys.txt$")
	assert.Equal(t, []any{"REMEDY_VERB_RESTORE", path}, b.valuesOf("do", "target"))
	b.enter("do", "REMEDY_VERB_LOCK")
	b.selectText("deploy")
	b.clickValue("passwd$")
	assert.Equal(t, []any{"REMEDY_VERB_LOCK", "deploy"}, b.valuesOf("do", "target"), "a chosen verb stays, and takes only what fits it")
}

func TestAMistypedHostIsPointedOutBeforeAndAfterTheGrade(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	b.startPlaying(running.url("#/play"), "breach_easy", "4")
	b.act("shell", "command", "ls /hosts/data45/etc")
	addRemedy := func(host string) {
		b.enter("host", host)
		b.enter("target", "/root/.ssh/authorized_keys")
		b.press("Add remedy")
	}
	for i, host := range []string{"", "site", "DATA-45.internal", "/hosts/data-45"} {
		addRemedy(host)
		b.sees(fmt.Sprintf("Your plan: %d remed", i+1))
	}
	assert.NotContains(t, b.text(), "No output so far")
	addRemedy("data45")
	b.sees("No output so far names a host data45. It names data-45.")
	assert.Equal(t, []any{"data-45"}, b.eval(`[...document.querySelector("[name=host]").list.options].map(option => option.value)`))
	b.look("play-unknown-host")
	b.eval(`window.confirm = question => !!(window.asked = question)`)
	b.press("Submit the case")
	b.sees("remove /root/.ssh/authorized_keys on data45")
	assert.Contains(t, b.eval("asked"), "names a host data45")
	b.visit(running.url("#token=" + graderToken))
	b.sees("The site has no host data45. It has data-45.")
}

func TestEachWayOfListingASitesHostsOffersThem(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t)
	task, err := worldgen.FindTask("breach_medium")
	require.NoError(t, err)
	world := siteOf(t, task, 3, nil)
	for _, action := range [][]string{
		{"shell", "command", "ls /hosts"},
		{"shell", "command", "cd hosts; ls -l"},
		{"shell", "command", "cat /site/hosts.txt"},
		{"read", "path", "/hosts"},
	} {
		b.startPlaying(running.url("#/play"), "breach_medium", "3")
		b.act(action[0], action[1:]...)
		assert.ElementsMatch(t, world.Truth.Eviction.Hosts, b.eval(`[...document.querySelector("#hosts").options].map(option => option.value)`), action)
		b.press("Give up")
	}
}

func TestThePagesReadTheRealShellsDirectoryAndKnowOnlyItsPrograms(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/play"))
	b.chooseTask("noisy_entry") // its dense feedback adds to the log that tells the directory
	b.enter("seed", "4")
	b.enter("tools", "shell")
	b.press("Start")
	for _, command := range []string{"cd /var/log; cat auth.log | head -n 1", "cd nowhere", "(cd /tmp)", "cd /etc/cron.d", "cd /"} {
		b.act("shell", "command", command+"; pwd")
		assert.Equal(t, b.eval(`document.querySelector(".log figure:last-child pre").textContent.trim().split("\n").at(-1)`),
			b.eval(`import("./static/followups.js").then(({directoryAfter}) => (steps => directoryAfter(steps, steps.length - 1))(JSON.parse(sessionStorage.game).steps))`), command)
	}
	b.act("shell", "command", "help")
	assert.Subset(t, b.eval(`document.querySelector(".log figure:last-child pre").textContent.split(/\W+/)`),
		b.eval(`import("./static/commands.js").then(module => module.knownPrograms)`))
}
