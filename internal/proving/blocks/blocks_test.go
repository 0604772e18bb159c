package blocks_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/proving/blocks"
)

func TestEveryTextComesBackInAnyOrder(t *testing.T) {
	anyText := rapid.Custom(func(t *rapid.T) string {
		part := string(rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "part"))
		return strings.Repeat(part, rapid.SampledFrom([]int{1, 1, 100, 4096, 4097, 50_000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(anyText, 1, 12).Draw(t, "texts")
		writer, ends := blocks.NewWriter(), []uint32{0}
		for _, text := range texts {
			ends = append(ends, writer.Add(text))
		}
		reader := writer.Finish().NewReader()
		kept := map[int]string{}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(texts)-1), 1, 30).Draw(t, "order") {
			if rapid.Bool().Draw(t, "lent") {
				lent := "never called"
				reader.Lend(ends[i], ends[i+1], func(text string) { lent = strings.Clone(text) })
				require.Equal(t, texts[i], lent)
			} else {
				kept[i] = reader.Text(ends[i], ends[i+1])
			}
		}
		for i, text := range kept {
			require.Equal(t, texts[i], text, "a later loan must not overwrite it")
		}
	})
}
