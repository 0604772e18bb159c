package message

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheQuickSearchForOddSpacingAgreesWithAPattern(t *testing.T) {
	odd := regexp.MustCompile(`  |[^ -\x7f]`)
	pieces := []string{"a", "!", "word", " ", " x", "~~~~~~~~~", "\t", "\u00a0"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[min(random.IntN(len(pieces)), random.IntN(len(pieces)))])
		}
		want := -1
		if found := odd.FindStringIndex(text.String()); found != nil {
			want = found[0]
		}
		require.Equal(t, want, firstOddity(text.String()), "%q", text.String())
	}
}
