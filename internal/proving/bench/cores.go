package bench

import (
	"context"
	"runtime"
	"slices"
)

// CoreScaling is the rate of one caller who sends one batch at a time, to a server with one core and to one with two.
type CoreScaling struct {
	Task string    `json:"task"`
	One  BatchRate `json:"one_core"`
	Two  BatchRate `json:"two_cores"`
}

// BatchRate counts per second of wall time, the caller's own included.
type BatchRate struct {
	// Episodes counts their resets and their steps.
	Episodes float64 `json:"episodes_per_second"`
	Worlds   float64 `json:"worlds_per_second"`
	Steps    float64 `json:"steps_per_second"`
}

func (c Config) coreScalings(ctx context.Context) (scalings []CoreScaling, _ error) {
	if runtime.NumCPU() < 2 {
		return nil, nil
	}
	for _, size := range []struct {
		task          string
		worlds, waves int
	}{{hardHost, batchSize / groupSize, 4 * c.Rounds}, {hardSite, 8, (c.Rounds + 1) / 2}} {
		scaling, err := c.coreScaling(ctx, size.task, c.scaled(size.worlds), size.waves)
		if err != nil {
			return nil, err
		}
		scalings = append(scalings, scaling)
	}
	return scalings, nil
}

// coreScaling lets the two servers take turns, so that they meet the same noise.
func (c Config) coreScaling(ctx context.Context, task string, worlds, waves int) (CoreScaling, error) {
	c.say("one batch of " + task + " on one core and on two")
	groups, err := recordGroups(ctx, task, worlds*waves)
	if err != nil {
		return CoreScaling{}, err
	}
	var meters [2]loadMeter
	for i := range meters {
		if meters[i].server, err = startChild(ctx, c.ChildCommand, setup{Cores: i + 1}); err != nil {
			return CoreScaling{}, err
		}
		defer meters[i].server.stop()
	}
	for wave := range slices.Chunk(groups, worlds) {
		for i := range meters {
			// A wave fits one batch, so there is one call at a time.
			if err := meters[i].play(ctx, wave); err != nil {
				return CoreScaling{}, err
			}
		}
	}
	return CoreScaling{task, meters[0].batchRate(), meters[1].batchRate()}, nil
}

func (m *loadMeter) batchRate() BatchRate {
	episodes := float64(m.resets.units*groupSize) / (m.resets.wall + m.steps.wall).Seconds()
	return BatchRate{episodes, m.resets.rate().PerSecond, m.steps.rate().PerSecond}
}
