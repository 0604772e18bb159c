package regex_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

func drawPattern(t *rapid.T, depth int) string {
	var pattern strings.Builder
	for range rapid.IntRange(1, 4).Draw(t, "parts") {
		part := rapid.SampledFrom([]string{"a", "b", "B", "ab", "1", `1\.`, " ", "é", ".", "[ab]", "[^a]", `\d`, `\b`, `\B`, "^", "$", "(?m:^)", "(?i:b)", "("}).Draw(t, "part")
		if part == "(" && depth > 0 {
			part = drawPattern(t, depth-1) + "|" + drawPattern(t, depth-1)
		} else if part == "(" {
			part = "a.{9}"
		}
		pattern.WriteString("(?:" + part + ")" + rapid.SampledFrom([]string{"", "", "", "*", "+", "?", "{2}"}).Draw(t, "repeat"))
	}
	return pattern.String()
}

// Clues and the DFA answer before package regexp is asked, and must say what it would.
func TestMatchAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			pattern, ignoreCase := drawPattern(t, 2), rapid.Bool().Draw(t, "ignore case")
			meter := command.NewMeter(command.Limits{Work: 1e12, Memory: 1e9}, nil)
			ours, err := regex.Compile(meter, regex.Options{Syntax: regex.Perl, IgnoreCase: ignoreCase}, pattern)
			require.NoError(t, err)
			theirs := regexp.MustCompile(map[bool]string{false: "(?s)", true: "(?is)"}[ignoreCase] + pattern)
			texts := rapid.StringOfN(rapid.SampledFrom([]rune("aaabbB11. \né")), 0, 30, -1)
			for _, text := range rapid.SliceOfN(texts, 60, 60).Draw(t, "texts") {
				require.Equal(t, theirs.MatchString(text), ours.Match(text), "%s in %q", pattern, text)
				require.Len(t, ours.FindAll(text, 1), len(theirs.FindAllString(text, 1)), "%s in %q", pattern, text)
			}
		}
	})
}
