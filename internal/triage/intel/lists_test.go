package intel

import (
	"bufio"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func openList(t *testing.T, content string) *Local {
	return open(t, Options{Lists: []string{write(t, t.TempDir(), "a.txt", content)}})
}

func isListed(local *Local, value string) bool {
	_, listed := local.Listed(value)
	return listed
}

func TestEverySpellingOfARange(t *testing.T) {
	for _, content := range []string{
		"203.0.113.0-203.0.113.255", "203.0.113.0 - 203.0.113.255", "203.0.113.0 – 203.0.113.255", "203.0.113.0 to 203.0.113.255", "203.0.113.0-255",
		"203.0.113.*", "203.0.113.x", "203[.]0[.]113[.]*", "203.0.113.0/255.255.255.0", "203.0.113.0 255.255.255.0", "203.0.113.0 netmask 255.255.255.0",
		"deny ip 203.0.113.0 0.0.0.255", "203.000.113.000/24", "203.0.113.0 / 24", "::ffff:203.0.113.0/120", "Bad Net:203.000.113.000-203.000.113.255",
		"start_ip,end_ip,why\n203.0.113.0,203.0.113.255,x", "# Start\tEnd\n203.0.113.0\t203.0.113.255", "net;mask\n203.0.113.0;255.255.255.0",
		"203.0.113.0/24#seen", "203.0.113.0/24 ; SBL1", "# title\r203.0.113.0/24\r",
	} {
		local := openList(t, content)
		for value, want := range map[string]bool{
			"203.0.113.0": true, "203.0.113.47": true, "203.0.113.255": true, "203.0.112.255": false, "203.0.114.0": false, "255.255.255.0": false,
		} {
			assert.Equal(t, want, isListed(local, value), "%s in %q", value, content)
		}
		assert.Empty(t, local.Warnings, content)
	}
	local := openList(t, "2001:db8::10 - 2001:db8::20\n198.18.*.*\n010.000.002.008\nbücher.example")
	for value := range strings.FieldsSeq("2001:db8::15 198.18.9.9 10.0.2.8 xn--bcher-kva.example") {
		assert.True(t, isListed(local, value), value)
	}
}

func TestARangeHoldsExactlyItsAddresses(t *testing.T) {
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, byte(n >> 8), byte(n)}) }
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(0, 2000).Draw(t, "first")
		last, probe := rapid.IntRange(first, 2000).Draw(t, "last"), rapid.IntRange(0, 2000).Draw(t, "probe")
		own := list{name: "a", into: new(index)}
		own.readLine(1, fmt.Sprint(address(first), "-", address(last)))
		assert.Equal(t, first <= probe && probe <= last, own.into.find(address(probe).String()) != nil)
	})
}

func TestACommentListsNothing(t *testing.T) {
	for _, mark := range []string{" #", "#", "\t# ", ",#", " ; ", " // "} {
		local := openList(t, "192.0.2.7"+mark+"reported by 192.0.2.8")
		assert.True(t, isListed(local, "192.0.2.7"), mark)
		assert.False(t, isListed(local, "192.0.2.8"), mark)
		assert.Equal(t, []string{"In the list a.txt, line 1 had a further value in a comment, which was not listed."}, local.Warnings, mark)
	}
	for _, content := range []string{"http://a.example/x#y 192.0.2.8", "ticket,ip\ncase #4,192.0.2.8", "ticket,ip\n#4,192.0.2.8", "tag;ip\n;192.0.2.8"} {
		assert.True(t, isListed(openList(t, content), "192.0.2.8"), content)
	}
}

func TestARemarkMayHaveSeveralLines(t *testing.T) {
	local := openList(t, "ip,comment\n192.0.2.1,\"seen\nby 192.0.2.2\n\"\n192.0.2.3,\"never closed\n192.0.2.4,x\nnothing,x\n")
	for value, want := range map[string]bool{"192.0.2.1": true, "192.0.2.2": false, "192.0.2.3": true, "192.0.2.4": true} {
		assert.Equal(t, want, isListed(local, value), value)
	}
	require.Len(t, local.Warnings, 1)
	assert.Contains(t, local.Warnings[0], "line 7 ")
}

func FuzzList(f *testing.F) {
	f.Add("start,end,note\n192.0.2.1,192.0.2.9,\"a\nb\"\n192.0.2.0/255.255.255.0 #x\n::1/1.2.3.4\n1.2.*.*")
	f.Fuzz(func(t *testing.T, content string) {
		own := list{name: "a", into: new(index)}
		own.read(bufio.NewScanner(strings.NewReader(content)))
		assert.Equal(t, own.found, !own.into.empty())
	})
}

func TestLinesThatGaveNothingAreNumbered(t *testing.T) {
	local := openList(t, "Our list\n\n# fine\n192.0.2.7\n192.0.2.300\n192.0.2.9-192.0.2.1\n192.0.2.64/33\n192.0.2.8\n192.0.2.0/255.0.255.0\n,,\n192.0.2.10, 192.0.*.1\n192.0.2.7 - 203.0.113.1\n")
	require.Len(t, local.Warnings, 1)
	assert.Contains(t, local.Warnings[0], "a.txt, lines 1, 5-7, 9, 11-12 could not be read")
	assert.False(t, isListed(local, "192.0.2.64"))
}

func TestDatabasesOfOtherMakers(t *testing.T) {
	flat := mmdb(t, "flat.mmdb", 6, mmdbtype.Map{"country": mmdbtype.String("RT")})
	strange := mmdb(t, "strange.mmdb", 6, mmdbtype.Map{"country": mmdbtype.Slice{mmdbtype.Bool(true)}})
	good := mmdb(t, "asn.mmdb", 4, mmdbtype.Map{"autonomous_system_number": mmdbtype.Uint32(64496)})
	local := open(t, Options{GeoIP: []string{strange, flat, good}})
	place, err := local.Locate("192.0.2.7")
	require.NoError(t, err)
	assert.Equal(t, "RT, AS64496", place)
	require.Len(t, local.Warnings, 1)
	assert.Contains(t, local.Warnings[0], "strange.mmdb")
}
