package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// clickValue clicks the last value that fits a pattern in the last view, and gives it.
func (b *tab) clickValue(pattern string) any {
	b.Helper()
	return b.eval(`(value => (value.click(), value.textContent))(
		[...document.querySelectorAll(".log figure:last-child .value")].findLast(e => new RegExp(%s).test(e.textContent)))`, pattern)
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
	b.enter("artifact", "/stale")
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
		{"cat etc/passwd; echo /bin/bash", ""},
		{"sed -n 1p < etc/passwd", passwd},
	} {
		b.act("shell", "command", row[0])
		b.enter("artifact", "/stale")
		// grep's colon before a path hides it from a click, so this selects it.
		b.eval(`(view => {
			const texts = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
			let found;
			while (texts.nextNode()) if (texts.currentNode.data.includes("/bin/bash")) found = texts.currentNode;
			const start = found.data.lastIndexOf("/bin/bash");
			getSelection().setBaseAndExtent(found, start, found, start + "/bin/bash".length);
			view.click();
			getSelection().removeAllRanges();
		})(document.querySelector(".log figure:last-child pre"))`)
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
