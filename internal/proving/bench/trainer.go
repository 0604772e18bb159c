package bench

import (
	"cmp"
	"context"
	"slices"
)

const (
	// trainerCallers send batches at once.
	trainerCallers = 4
	// fullTrainerEpisodes is how many episodes the largest load holds. A lower --live scales each load down.
	fullTrainerEpisodes = 4096 * groupSize
	// fewWorldsWaves is how many sets of few worlds are played, half before the many and half after.
	fewWorldsWaves = 16
)

// TrainerLoad compares a step among many live worlds with one among few, on the same server settings.
type TrainerLoad struct {
	Task string `json:"task"`
	// GroupsTogether means that a group's steps travel in the same batch. Otherwise they share no work.
	GroupsTogether bool `json:"groups_together"`
	Few            Load `json:"few"`
	Many           Load `json:"many"`
}

// Load is what some groups cost while they were all live.
type Load struct {
	Worlds int `json:"worlds"`
	// World is the cost of a group's resets, which make its world.
	World Rate `json:"world"`
	Step  Rate `json:"step"`
	// PeakBytes is the most memory that the server's process had resident.
	PeakBytes float64 `json:"peak_bytes"`
}

// scaled gives a number of worlds for this run.
func (c Config) scaled(worlds int) int {
	return max(worlds*min(c.LiveEpisodes, fullTrainerEpisodes)/fullTrainerEpisodes, 1)
}

// hostLoads measures groups that are sent together, and then scattered.
func (c Config) hostLoads(ctx context.Context) (together, apart *TrainerLoad, _ error) {
	c.say("groups in " + hardHost)
	groups, err := recordGroups(ctx, hardHost, c.scaled(4096))
	if err != nil {
		return nil, nil, err
	}
	if together, err = c.trainerLoad(ctx, groups, c.scaled(64), true); err != nil {
		return nil, nil, err
	}
	apart, err = c.trainerLoad(ctx, groups, c.scaled(64), false)
	return together, apart, err
}

func (c Config) siteLoad(ctx context.Context) (*TrainerLoad, error) {
	c.say("groups in " + hardSite)
	groups, err := recordGroups(ctx, hardSite, c.scaled(1024))
	if err != nil {
		return nil, err
	}
	for i := range groups {
		groups[i].shared = !c.WholeEpisodes
	}
	return c.trainerLoad(ctx, groups, c.scaled(16), false)
}

func (c Config) trainerLoad(ctx context.Context, groups []group, few int, groupsTogether bool) (*TrainerLoad, error) {
	many := len(groups)
	small, err := c.newLoadMeter(ctx, few, groupsTogether)
	if err != nil {
		return nil, err
	}
	defer small.server.stop()
	large, err := c.newLoadMeter(ctx, many, groupsTogether)
	if err != nil {
		return nil, err
	}
	defer large.server.stop()

	waves := slices.Collect(slices.Chunk(groups[:min(few*fewWorldsWaves, many)], few))
	if err := small.play(ctx, waves[:len(waves)/2]...); err != nil {
		return nil, err
	}
	if err := large.play(ctx, groups); err != nil {
		return nil, err
	}
	playErr := small.play(ctx, waves[len(waves)/2:]...)
	fewLoad, fewErr := small.load()
	manyLoad, manyErr := large.load()
	return &TrainerLoad{groups[0].reset.Task, groupsTogether, fewLoad, manyLoad}, cmp.Or(playErr, fewErr, manyErr)
}

// loadMeter sums what one server takes for sets of worlds.
type loadMeter struct {
	server         *child
	worlds         int
	groupsTogether bool
	resets, steps  tally
}

func (c Config) newLoadMeter(ctx context.Context, worlds int, groupsTogether bool) (*loadMeter, error) {
	server, err := startChild(ctx, c.ChildCommand, setup{})
	return &loadMeter{server: server, worlds: worlds, groupsTogether: groupsTogether}, err
}

func (m *loadMeter) play(ctx context.Context, waves ...[]group) error {
	for _, wave := range waves {
		resets, steps, err := trainer{[]*child{m.server}, trainerCallers, batchSize, m.groupsTogether}.playThrough(ctx, wave)
		if err != nil {
			return err
		}
		m.resets.add(resets)
		m.steps.add(steps)
	}
	return nil
}

func (m *loadMeter) load() (Load, error) {
	peak, err := m.server.peakBytes()
	return Load{m.worlds, m.resets.rate(), m.steps.rate(), peak}, err
}
