package intel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const sweptHash = "0123456789abcdef0123456789abcdef"

func sweeper(t testing.TB, more string) *Local {
	name := filepath.Join(t.TempDir(), "bad.txt")
	text := "192.0.2.7\n2001:db8::/64\nevil.example\nhxxps://code.example/mallory/kit\n" + sweptHash + "\n" + more
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	lists, err := Open(Options{Lists: []string{name}})
	require.NoError(t, err)
	return lists
}

func swept(lists *Local, text string) (values []string) {
	lists.Sweep(text, func(m Mention) {
		if m.OnlyHost {
			m.Value += "?"
		}
		values = append(values, m.Value)
	})
	return values
}

func TestASweepFindsWholeValuesOnly(t *testing.T) {
	lists := sweeper(t, "")
	for text, want := range map[string]string{
		"from 192.0.2.7.":                      "192.0.2.7",
		"/dev/tcp/192.0.2.7/80":                "192.0.2.7",
		"[::ffff:192.0.2.7]:22":                "192.0.2.7",
		"192.0.2.70 1.192.0.2.7 192.0.2.7.1":   "",
		"[2001:DB8:0::5]:443 at 10:20:30":      "2001:db8::5",
		"std::cout 2001:db9::5":                "",
		"u=http%3A%2F%2FCDN.Evil.example%2Fa":  "cdn.evil.example",
		"notevil.example evil.example.com":     "",
		"https://code.example:443/Mallory/kit": "code.example",
		"code.example/mallory/kit/a.sh|sh":     "code.example",
		"https://code.example/mallory/kitchen": "code.example?",
		"git@code.example":                     "code.example?",
		"x=" + strings.ToUpper(sweptHash):      sweptHash,
		sweptHash + "00":                       "",
	} {
		assert.Equal(t, want, strings.Join(swept(lists, text), " "), text)
	}
	assert.Equal(t, []string{"code.example"}, swept(sweeper(t, "code.example\n"), "git@code.example"))
}

func TestASweepFindsAValueWhereverItStands(t *testing.T) {
	lists := sweeper(t, "")
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.StringMatching(`[a-h0-3.:%/ ]{0,90}`)
		before, after := noise.Draw(t, "before")+" ", " "+noise.Draw(t, "after")
		value := rapid.SampledFrom([]string{"192.0.2.7", "2001:db8::1", "a.evil.example", sweptHash}).Draw(t, "value")
		var mentions []Mention
		lists.Sweep(before+value+after, func(m Mention) { mentions = append(mentions, m) })
		assert.Equal(t, []Mention{{Value: value, List: "bad.txt", Index: len(before)}}, mentions)
	})
}

func FuzzSweep(f *testing.F) {
	lists := sweeper(f, "")
	f.Add("%2Fevil.example 192.0.2.7 code.example:1/mallory/kit 2001:db8::1 " + sweptHash)
	f.Fuzz(func(t *testing.T, text string) {
		lists.Sweep(text, func(m Mention) {
			_, listed := lists.Listed(m.Value)
			require.True(t, listed, m.Value)
			require.Less(t, m.Index, len(text))
		})
	})
}

func BenchmarkSweep(b *testing.B) {
	var list strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&list, "10.%d.%d.%d\nhost%d.example\n", i>>16, i>>8&255, i&255, i)
	}
	lists := sweeper(b, list.String())
	const line = "Failed password for invalid user admin from 203.0.113.9 port 50412 ssh2 (see auth.example.org)"
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		lists.Sweep(line, func(Mention) {})
	}
}
