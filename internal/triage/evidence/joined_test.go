package evidence

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func padded(archive []byte) []byte {
	return append(archive, make([]byte, (recordSize-len(archive)%recordSize)%recordSize)...)
}

func TestEveryByteOfAnArchiveIsReadOrNamed(t *testing.T) {
	first := padded(tarOf(t, regular("etc/passwd", "root")))
	second := tarOf(t, regular("var/log/big", noise(5000)), regular("var/log/last", "last"))
	whole := tarOf(t, regular("etc/passwd", "root"), regular("var/log/big", noise(5000)), regular("var/log/last", "last"))
	over := func(with []byte) []byte { return slices.Concat(whole[:1024], with, whole[1024+len(with):]) }
	zipped := zipOf(t, regular("etc/passwd", "root"), regular("var/log/last", "last"))
	for name, c := range map[string]struct {
		content []byte
		readsOn bool
		problem string
	}{
		"joined.tar":       {slices.Concat(first, second), true, ""},
		"joined.tgz":       {slices.Concat(gz(first), make([]byte, 99), gz(second)), true, ""},
		"unpadded.tar":     {slices.Concat(whole[:1024], make([]byte, 1024), second), true, "the zeros hide one"},
		"zeroed.tar":       {over(make([]byte, 1024)), true, "belong to no member"},
		"zeroed.tgz":       {gz(over(make([]byte, 512))), true, "belong to no member"},
		"overwritten.tgz":  {gz(over([]byte(noise(300)))), true, "belong to no member"},
		"headless.tar":     {slices.Concat(make([]byte, 1024), whole[1024:]), true, "the zeros hide one"},
		"zeroed tail.tar":  {append(bytes.Clone(whole[:1024]), make([]byte, 50_000)...), false, "more than tar pads with"},
		"large record.tar": {append(bytes.Clone(whole), make([]byte, 1<<17-len(whole))...), true, ""},
		"boundary.tar":     {whole[:1024], false, "cut short"},
		"boundary.tgz":     {gz(whole[:1024]), false, "cut short"},
		"padding.tar":      {whole[:900], false, "cut short"},
		"text after.tar":   {append(bytes.Clone(whole), "a log"...), true, "belong to no member"},
		"text after.tgz":   {append(gz(whole), "a log"...), true, "data follows"},
		"joined.zip":       {slices.Concat(zipOf(t, regular("a", "lost")), zipped), true, "belongs to no member"},
		"text after.zip":   {append(bytes.Clone(zipped), strings.Repeat("a log\n", 50)...), true, "belongs to no member"},
		"whole.zip":        {zipped, true, ""},
	} {
		set := openBytes(t, name, c.content)
		if c.problem == "" {
			require.NoError(t, set.Containers[0].Problem, name)
		} else {
			require.ErrorContains(t, set.Containers[0].Problem, c.problem, name)
		}
		if c.readsOn {
			assert.Equal(t, "last", read(t, only(t, set).Stat("/var/log/last")), name)
		}
	}
}

func TestAnEarlierCopyIsKeptOnlyIfItAddsSomething(t *testing.T) {
	host := only(t, openBytes(t, "a.tar", tarOf(t,
		regular("var/log/grown", "one\n"), regular("var/log/grown", "one\ntwo\n"),
		regular("var/log/emptied", "one\n"), regular("var/log/emptied", "two\n"), regular("var/log/emptied", ""))))
	assert.Equal(t, []string{"/var/log/emptied", "/var/log/emptied.~1~", "/var/log/emptied.~2~", "/var/log/grown"}, paths(host.Under("/var/log")))
	assert.Equal(t, "two\n", read(t, host.Stat("/var/log/emptied.~2~")))
}

func TestAnEarlierCopyIsKnownByTheLinksToItsName(t *testing.T) {
	entries := []entry{regular("data/current", "lines"), symlink("var/log/secure", "/data/current"), regular("data/current", "")}
	host := only(t, openBytes(t, "a.tar", tarOf(t, entries...)))
	assert.Equal(t, []string{"/data/current", "/var/log/secure"}, host.Stat("/data/current.~1~").Aliases)
}

func TestTheFirstLayoutKeepsItsListing(t *testing.T) {
	first := tarOf(t, regular("etc/passwd", "old"), regular("etc/passwd", "new"))
	later := tarOf(t, regular("etc/later", ""))
	for _, joined := range [][]byte{slices.Concat(first, later), slices.Concat(gz(first[:len(first)-1024]), make([]byte, 9), gz(later))} {
		set, err := OpenInLayout(t.Context(), FirstLayout, write(t, t.TempDir(), "a.tar", joined))
		require.NoError(t, err)
		assert.Equal(t, []string{"/", "/etc", "/etc/passwd"}, paths(only(t, set).Files()))
		set.Close()
	}
}

func TestAHostIsNoBomb(t *testing.T) {
	const lastlog = "mkdir -p h/etc h/var/log; echo root > h/etc/passwd; truncate -s 292000000 h/var/log/lastlog; echo slot >> h/var/log/lastlog; "
	for name, script := range map[string]string{"tar": "tar czf out h", "zip": "zip -qr - h > out"} {
		folder := t.TempDir()
		shell(t, folder, name, lastlog+script)
		set := open(t, folder+"/out")
		require.NoError(t, set.Containers[0].Problem, name)
		assert.NoError(t, drain(only(t, set).Stat("/var/log/lastlog")), name)
	}
	sessions := many(70_000, func(name string) entry { return regular("var/spool/"+name, "") })
	assert.Len(t, only(t, openBytes(t, "a.tgz", gz(tarOf(t, sessions...)))).Under("/var/spool"), 70_000)
}

func TestABombIsRefusedBeforeMostOfItIsRead(t *testing.T) {
	bomb := only(t, openBytes(t, "a.gz", bytes.Repeat(gz(bytes.Repeat([]byte("\n"), 1<<20)), 5000))).Files()[0]
	require.ErrorIs(t, drain(bomb), errBomb)
	assert.LessOrEqual(t, bomb.expanded.Load(), int64(freeExpansion))
}
