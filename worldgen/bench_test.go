package worldgen_test

import (
	"testing"

	"github.com/postmortem/postmortem/worldgen"
)

func BenchmarkGenerate(b *testing.B) {
	for _, task := range worldgen.Tasks() {
		b.Run(task.Name, func(b *testing.B) {
			b.ReportAllocs()
			for seed := int64(0); b.Loop(); seed++ {
				if _, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
