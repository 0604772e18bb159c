package server

import (
	"context"
	"fmt"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// visit is one goroutine's use of one world, for one call. It fetches and unpacks no more than it is asked for.
type visit struct {
	episodes *episodes
	who      *caller
	name     keyedWorld
	// forSteps means that the caller has not yet paid for making the world.
	forSteps bool
	hasTurn  bool

	cached *cachedWorld
	form   worldForm
	// world meets the need that it was opened for.
	world *worldgen.World
	meets env.Need
}

func (e *episodes) visit(who *caller, name keyedWorld) *visit {
	return &visit{episodes: e, who: who, name: name}
}

// worldOf gives the whole of an episode's world, to a caller that takes no step in it.
func (e *episodes) worldOf(ctx context.Context, record *store.Episode) (*worldgen.World, error) {
	who := callerOf(ctx)
	v := e.visit(who, who.nameOf(record))
	defer v.end()
	if err := v.fetch(ctx, "", nil); err != nil {
		return nil, err
	}
	return v.unpack(env.NeedsTruth), v.check(record)
}

func (v *visit) end() {
	if v.hasTurn {
		v.hasTurn = false
		v.who.turns.giveBack()
	}
}

// takeTurn waits for one of the tenant's turns, which the visit then has until its end.
func (v *visit) takeTurn(ctx context.Context) error {
	if v.hasTurn {
		return nil
	}
	err := v.who.turns.take(ctx)
	v.hasTurn = err == nil
	return err
}

// task gives the world's task, without the world.
func (v *visit) task() (*worldgen.Task, error) {
	id, err := v.episodes.worlds.idOf(v.name)
	if err != nil {
		return nil, errAnotherWorld
	}
	return id.TaskAsPlayed(), nil
}

// open gives enough of the world for an episode to play in, and counts the episode among its players.
func (v *visit) open(ctx context.Context, record *store.Episode, now *progress, need env.Need) (*worldgen.World, error) {
	if need == env.NeedsTask {
		return &worldgen.World{Task: now.task}, nil
	}
	if err := v.fetch(ctx, record.ID, now.world); err != nil {
		return nil, err
	}
	if now.world != v.cached {
		v.episodes.worlds.join(v.cached, record.ID)
		now.world = v.cached
	}
	return v.unpack(need), v.check(record)
}

// check makes sure that the world is the one that the episode began in.
func (v *visit) check(record *store.Episode) error {
	if record.Digest != "" && record.Digest != v.digest() {
		return errAnotherWorld
	}
	return nil
}

// fetch tries the handle first, which may be nil. The player is an episode's id, or empty.
func (v *visit) fetch(ctx context.Context, player string, handle *cachedWorld) error {
	if v.form.isHeld() {
		return nil
	}
	worlds := v.episodes.worlds
	if form := worlds.use(handle); form.isHeld() {
		v.cached, v.form = handle, form
		return v.waitIfLarge(ctx, handle.isLarge)
	}
	id, err := worlds.idOf(v.name)
	if err != nil {
		return errAnotherWorld
	}
	if err := v.waitIfLarge(ctx, isLarge(id.Task)); err != nil {
		return err
	}
	var made bool
	if v.cached, v.form, made, err = worlds.get(v.name, id, player); err != nil {
		return fmt.Errorf("make %s: %w", v.name.Task, err)
	}
	if made {
		v.who.chargeForSite(v.form.whole)
	}
	if made && v.forSteps {
		v.who.charge(worldCost)
		worlds.noteMadeForStep(v.name, handle != nil)
	}
	return nil
}

func (v *visit) waitIfLarge(ctx context.Context, large bool) error {
	if !large {
		return nil
	}
	return v.takeTurn(ctx)
}

func (v *visit) unpack(need env.Need) *worldgen.World {
	switch {
	case v.meets >= need:
	case v.form.whole != nil:
		v.world, v.meets = v.form.whole, env.NeedsTruth
	case need == env.NeedsTruth:
		v.world, v.meets = v.form.packed.Unpack(), need
	default:
		v.world, v.meets = v.form.packed.UnpackWithoutTruth(), need
	}
	return v.world
}

// digest is worked out once for each cached world, since it reads every file.
func (v *visit) digest() string {
	if v.cached.digest.Load() == nil {
		v.cached.digest.Store(new(v.unpack(env.NeedsTruth).Digest()))
	}
	return *v.cached.digest.Load()
}
