package worldgen_test

import (
	"strings"
	"testing"

	"github.com/postmortem/postmortem/worldgen"
)

func BenchmarkGenerate(b *testing.B) {
	for _, task := range worldgen.Tasks() {
		b.Run(task.Name, func(b *testing.B) {
			b.ReportAllocs()
			kept, lines := 0, 0
			for seed := int64(0); b.Loop(); seed++ {
				world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed})
				if err != nil {
					b.Fatal(err)
				}
				kept, lines = kept+world.Footprint(), lines+logLines(world)
			}
			b.ReportMetric(float64(kept)/float64(b.N), "B/world")
			b.ReportMetric(float64(lines)/b.Elapsed().Seconds(), "lines/s")
		})
	}
}

func BenchmarkPack(b *testing.B) {
	for _, task := range worldgen.Tasks() {
		if task.Classic {
			continue
		}
		b.Run(task.Name, func(b *testing.B) {
			kept := 0
			for seed := int64(0); b.Loop(); seed++ {
				b.StopTimer()
				world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed})
				if err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
				kept += world.Pack().Footprint()
			}
			b.ReportMetric(float64(kept)/float64(b.N), "B/world")
		})
	}
}

func logLines(world *worldgen.World) (lines int) {
	for _, f := range world.Host.Files() {
		isLog := strings.Contains(f.Path, "/var/log/") || strings.HasPrefix(f.Path, worldgen.SiteFolder) && strings.HasSuffix(f.Path, ".log")
		if isLog && f.Mode.Kind() == worldgen.Regular {
			lines += strings.Count(f.Text, "\n")
		}
	}
	return lines
}
