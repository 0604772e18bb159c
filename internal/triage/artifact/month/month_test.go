package month

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestNamesAreReadAsLocalesPrintThem(t *testing.T) {
	for name, want := range map[string]time.Month{
		"Mar": 3, "MARCH": 3, "Sept": 9, "Mär": 3, "Mrz": 3, "M\xe4r": 3, "Jän": 1, "févr.": 2, "d\xe9c.": 12, "AOÛT": 8,
		"ene": 1, "mag": 5, "out.": 10, "mrt.": 3, "maj": 5, "kesä\u00a0\u00a0": 6, "marras": 11, "paź": 10, "pa\xbc": 10,
		"čvc": 7, "мая": 5, "Дек": 12, "\xc4\xc5\xcb": 12, "Şub": 2, "KASIM": 11, "NİS": 4, " 3月": 3, "12月": 12, " 9월": 9,
	} {
		got, rest, ok := Cut(name + " 14")
		require.True(t, ok, name)
		assert.Equal(t, want, got, name)
		assert.Equal(t, " 14", rest, name)
	}
}

func TestOtherWordsAndAmbiguousNamesAreLeftAlone(t *testing.T) {
	for _, text := range []string{"", "Ma", "Marker 3", "Mon 3", "13月", "0月", "月", "3 Mar", "lip 3", "srp 3", "listopad 3", strings.Repeat("mar", 20)} {
		_, rest, ok := Cut(text)
		assert.False(t, ok, text)
		assert.Equal(t, text, rest)
	}
}

func TestEveryLanguageHasTwelveMonths(t *testing.T) {
	for language, year := range languages {
		assert.Len(t, strings.Split(year, ","), 12, language)
	}
}

func TestAnyTextGivesARealMonthOrNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "Mar", "1", "d\xe9c"}).Draw(t, "start") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "rest"))
		m, rest, ok := Cut(text)
		assert.Equal(t, ok, m >= time.January && m <= time.December)
		assert.True(t, strings.HasSuffix(text, rest))
	})
}
