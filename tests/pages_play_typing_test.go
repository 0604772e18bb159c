package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachActionKeepsItsOwnFields(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "noisy_entry", "4")
	b.act("read", "path", "/etc/passwd", "offset", "5")
	b.enter("verb", "search")
	b.enter("query", "Accepted")
	b.press("Go")
	b.hasTaken(2)
	assert.Equal(t, noisyLog, b.clickValue("auth.log$"))
	b.enter("verb", "search")
	assert.Equal(t, []any{"Accepted", "", ""}, b.valuesOf("query", "path", "offset"))
	b.enter("verb", "inspect")
	assert.Equal(t, noisyLog, b.valueOf("path"))

	b.act("read", "path", noisyLog, "offset", "5")
	b.enter("path", "/etc/group")
	assert.Empty(t, b.valueOf("offset"), "that offset was in another file")
}

func TestNeitherASelectionNorAReloadReplacesWhatWasTyped(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		b.startPlaying(serve(t).url("#/play"), "breach_easy", "4")
		b.act("shell", "command", "cat /hosts/data-45/etc/passwd")
		b.enter("command", "grep half")
		b.enter("type", "IOC_TYPE_FILE_HASH")
		b.enter("ioc", "my value")
		b.enter("target", "/my/target")
		names := []string{"verb", "command", "ioc", "type", "target"}
		typed := []any{"shell", "grep half", "my value", "IOC_TYPE_FILE_HASH", "/my/target"}
		for range 2 {
			b.selectText("/bin/bash")
			b.selectText("nologin")
			assert.Equal(t, typed, b.valuesOf(names...))
			b.reload()
			b.hasTaken(1)
			assert.Equal(t, typed, b.valuesOf(names...))
		}

		for _, name := range []string{"command", "ioc", "target"} {
			b.enter(name, "")
		}
		b.enter("artifact", "/my/file")
		b.enter("host", "my-host")
		b.selectText("/bin/bash")
		assert.Equal(t, []any{"read", "/bin/bash", "/my/file", "/bin/bash", "my-host"}, b.valuesOf("verb", "ioc", "artifact", "target", "host"))
	})
}

func TestTheSecondClickOnAButtonThatIsGoneSelectsNothing(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.startPlaying(serve(t).url("#/play"), "noisy_entry", "4")
	b.act("read", "path", noisyLog)
	// The button goes at once, as More does between the clicks of a slow double-click.
	b.eval(`(view => {
		const cover = Object.assign(document.createElement("button"), {textContent: "Cover", onclick: () => cover.remove()});
		const {x, y, width, height} = view.querySelector(".value").getBoundingClientRect();
		Object.assign(cover.style, {position: "fixed", left: x + "px", top: y + "px", width: width + "px", height: height + "px", minHeight: 0, padding: 0});
		document.body.append(cover);
	})(document.querySelector(".log figure:last-child pre"))`)
	b.doubleClick("Cover")
	require.NotContains(t, b.text(), "Cover")
	assert.Equal(t, []any{"", ""}, []any{b.eval("String(getSelection())"), b.valueOf("ioc")})
}
