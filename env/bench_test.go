package env_test

import (
	"strings"
	"testing"

	"github.com/postmortem/postmortem/env"
	w "github.com/postmortem/postmortem/worldgen"
)

// BenchmarkSearch searches a whole intrusion_hard host, beside the plain way of doing it.
func BenchmarkSearch(b *testing.B) {
	task, _ := w.FindTask("intrusion_hard")
	var worlds []*w.World
	for seed := range int64(12) {
		world, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: seed})
		if err != nil {
			b.Fatal(err)
		}
		worlds = append(worlds, world)
	}
	for _, query := range []string{"198.51.100.177", "Accepted", "session", "curl", "/etc/cron.d", "10:00:01"} {
		b.Run(query, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				world := worlds[i%len(worlds)]
				episode, _ := env.Start(world, env.Defaults(task))
				episode.Step(world, env.Action{Kind: env.Search, Query: query})
			}
		})
	}
	b.Run("Accepted, packed", func(b *testing.B) {
		var packed []*w.Packed
		for _, world := range worlds {
			packed = append(packed, world.Pack())
		}
		for i := 0; b.Loop(); i++ {
			world := packed[i%len(packed)].UnpackWithoutTruth()
			episode, _ := env.Start(world, env.Defaults(task))
			episode.Step(world, env.Action{Kind: env.Search, Query: "Accepted"})
		}
	})
	b.Run("baseline, strings.ToLower and Count", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			for _, f := range worlds[i%len(worlds)].Host.Files() {
				strings.Count(strings.ToLower(f.Text), "accepted")
			}
		}
	})
}
