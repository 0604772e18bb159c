package known

import (
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var ruleNames = []string{"cron_job", "beacon"}

func example(t testing.TB) string {
	page, err := os.ReadFile("../../../docs/knowledge.md")
	require.NoError(t, err)
	return regexp.MustCompile("(?s)```yaml\n(format.*?)```").FindStringSubmatch(string(page))[1]
}

func TestTheExampleIsReadHoweverItIsSaved(t *testing.T) {
	text := example(t)
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n"} {
		file, err := Parse([]byte(saved), ruleNames)
		require.NoError(t, err)
		assert.Len(t, file.Entries, 7)
		assert.NotNil(t, file.Login("deploy", "::ffff:10.20.3.4"))
		assert.Nil(t, file.Login("deploy", "10.21.3.4"))
		assert.NotNil(t, file.Path("/opt/monitor/bin/.agent"))
		assert.Nil(t, file.Path("/opt/monitor2/agent"))
		assert.NotNil(t, file.DismissedValue("beacon", "updates.example.com"))
		assert.Nil(t, file.DismissedValue("cron_job", "updates.example.com"))
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	const v = "format: 1\n"
	for text, want := range map[string]string{
		"":                                       "it is empty",
		"accounts: []":                           "it has no format",
		"format: 2":                              "reads only format 1",
		v + "acounts: []":                        `line 2: the key "acounts" is unknown`,
		v + "paths:\npaths:":                     `line 3: the key "paths" is given twice`,
		v + "---\n" + v:                          "a second document",
		v + "accounts: ann":                      "accounts takes a list",
		v + "accounts: [ann]":                    "the keys are name, from, reason",
		v + "accounts:\n- name: ann":             "line 3: the entry has no reason",
		v + "accounts: [{reason: r}]":            "the entry has no name",
		v + "accounts: [{name: a, reason: ' '}]": "cannot be empty",
		v + "accounts: [{name: a, from: , reason: r}]":                                    "from takes one value",
		v + "addresses: [{address: vpn.example, reason: r}]":                              "is not an address",
		v + "addresses: [{address: 0.0.0.0/0, reason: r}]":                                "every address",
		v + "paths: [{path: opt/x, reason: r}]":                                           "does not start with /",
		v + "paths: [{path: /opt/, reason: r}]":                                           "write /opt/**",
		v + "paths: [{path: '/opt/[', reason: r}]":                                        "not closed",
		v + "keys: [{key: 'SHA256:abc', reason: r}]":                                      "neither a public key",
		v + "hashes: [{sha256: abcd, reason: r}]":                                         "not a SHA-256",
		v + "dismissed: [{fingerprint: F-001, reason: r}]":                                "change between runs",
		v + "dismissed: [{rule: beacon, reason: r}]":                                      "or a rule and a value",
		v + "dismissed: [{rule: x, value: y, reason: r}]":                                 `no rule named "x"`,
		v + "dismissed:\n" + strings.Repeat("- {rule: beacon, value: y, reason: r}\n", 2): "repeats the entry at line 3",
		v + "paths:\n" + strings.Repeat("- {path: /a, reason: r}\n", maxCompared+1):       "more than 2000 paths",
	} {
		_, err := Parse([]byte(text), ruleNames)
		assert.ErrorContains(t, err, want)
	}
}

func TestARangeHoldsWhatLiesBetweenItsEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := func(n uint16) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}) }
		first, probe := rapid.Uint16().Draw(t, "first"), rapid.Uint16().Draw(t, "probe")
		last := rapid.Uint16Min(first).Draw(t, "last")
		file, err := Parse(fmt.Appendf(nil, "format: 1\naddresses: [{address: %s - %s, reason: r}]", at(first), at(last)), nil)
		require.NoError(t, err)
		assert.Equal(t, first <= probe && probe <= last, file.Address(at(probe).String()) != nil)
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example(f)))
	f.Add([]byte("format: 1\naccounts: &a [{name: *a, reason: r}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := Parse(text, ruleNames)
		if err != nil {
			return
		}
		file.Path("/etc/passwd")
		for _, entry := range file.Entries {
			require.NotEmpty(t, entry.Reason)
			require.NotEmpty(t, entry.Value)
		}
	})
}
