package config

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func isRun(name string) bool { return name == "run" }

var wrappings = []string{
	"a=run it", "a = 'run it'", `{"a": ["b", "run it"], "c": 1}`, `<a b="c">run it</a>`, "<a><![CDATA[run it]]></a>", "a:\n  - run it", `a(b="run it")`, "a b c |run it",
}

func TestACommandIsFoundWithItsBytesWhateverSurroundsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		wrapping, end := wrappings[random.IntN(len(wrappings))], []string{"\n", "\r\n"}[random.IntN(2)]
		text := "<?a?>\n" + strings.Repeat("# run not\n\nrun = no\n", random.IntN(4)) + strings.Repeat(" ", random.IntN(5)) + wrapping + "\n"
		text = strings.ReplaceAll(text, "\n", end)
		if found := EmbeddedIn(text, isRun); assert.Len(t, found, 1, text) {
			assert.Equal(t, "run it", found[0].Run, text)
			assert.Contains(t, text[found[0].Offset:][:found[0].Length], "run it")
		}
	}
}

func FuzzEmbeddedIn(f *testing.F) {
	for _, wrapping := range wrappings {
		f.Add(wrapping)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range EmbeddedIn(text, isRun) {
			assert.LessOrEqual(t, found.Offset+found.Length, int64(len(text)))
		}
		aliases := Aliases{}
		aliases.Add(text)
		for _, grant := range append(ParseGrants(text), ParseDoas(text)...) {
			assert.NotContains(t, aliases.Expand(grant).Users, "")
		}
	})
}

func BenchmarkEmbeddedIn(b *testing.B) {
	for _, unit := range []string{"key = /some/path\n", "<a>>>>", `["a",`, `\"`, "'a' "} {
		b.Run(unit, func(b *testing.B) {
			text := strings.Repeat(unit, 1<<20/len(unit))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				EmbeddedIn(text, isRun)
			}
		})
	}
}
