package release

import (
	"math"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// addSiteEpisodes plays every split under each key twice: by the worked solution, and with a flawed case and plan.
func (r *recorder) addSiteEpisodes() {
	for _, split := range r.task.Splits() {
		for _, key := range worldKeys {
			solved := recording{Split: string(split), Key: key, Seed: r.dice.Int64N(math.MaxInt64)}
			solved.Actions = r.solution(&solved)
			r.add(solved)
			r.addFlawedPlay(recording{Split: string(split), Key: key, Seed: r.dice.Int64N(math.MaxInt64)})
		}
	}
	r.addFlawedPlay(recording{Split: "train", Seed: 1, Settings: map[string]int32{"clean": 100}})
}

// addSiteVariants adds a world for the least of each setting, for a middling value, and for a few exclusions.
func (r *recorder) addSiteVariants() {
	for i, setting := range worldgen.KnownSettings() {
		for _, value := range []int{setting.Least, (setting.Least + setting.Most) / 2} {
			r.add(recording{Split: "test", Seed: int64(i), Settings: map[string]int32{setting.Name: int32(value)}})
		}
	}
	for seed := range int64(4) {
		r.add(recording{Split: "test", Seed: seed, Excluded: []string{pick(r, r.task.Techniques()).Name, "T1053"}})
	}
}

func (r *recorder) addFlawedPlay(line recording) {
	world := line.generate(r.t, r.task)
	line.Actions = r.encode(append(r.probes(world), r.flawedSiteCase(world)...))
	r.add(line)
}

// flawedSiteCase names most nodes and one fact of any kind, and opens what it cites in one command.
func (r *recorder) flawedSiteCase(world *worldgen.World) []object {
	isLeftOut := func(fact worldgen.Fact) bool { return fact.Role != worldgen.Node || r.dice.IntN(100) >= 85 }
	facts := append(slices.DeleteFunc(slices.Clone(world.Truth.Facts), isLeftOut), pick(r, world.Truth.Facts))
	var pivots []object
	var cited []string
	for _, fact := range facts {
		pivots = append(pivots, object{"artifact": fact.Artifacts[0], "ioc": pick(r, fact.Values), "type": fact.Type})
		cited = append(cited, fact.Artifacts[0])
	}
	return []object{
		{"action": "Shell", "command": "stat -c '%z %n' " + strings.Join(cited, " ")},
		{"action": "SubmitCase", "pivots": pivots, "verdict": world.Truth.Verdict.String(), "remedies": r.flawedPlan(world.Truth.Eviction)},
	}
}

// flawedPlan has a needless remedy, half of the warranted ones, and sometimes a harmful one.
func (r *recorder) flawedPlan(key *worldgen.Eviction) []object {
	plan := []object{{"do": "remove", "host": key.Hosts[0], "target": "/no/such/file"}}
	isHarmless := r.dice.IntN(2) == 0
	for _, known := range key.Remedies {
		if r.dice.IntN(2) == 0 || known.Harmful && isHarmless {
			continue
		}
		remedy := pick(r, known.Spellings)
		plan = append(plan, object{"do": remedy.Do, "host": remedy.Host, "target": remedy.Target})
	}
	return plan
}
