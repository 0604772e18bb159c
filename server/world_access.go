package server

import (
	"context"
	"fmt"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// worldAccess is one goroutine's use of one world, for one call. It fetches and unpacks no more than it is asked for.
type worldAccess struct {
	episodes *episodes
	who      *caller
	name     keyedWorld
	// forSteps means that the caller has not yet paid for making the world.
	forSteps bool
	hasSlot  bool

	cached *cachedWorld
	form   worldForm
	// world meets the need that it was opened for.
	world *worldgen.World
	meets env.Need
}

func (e *episodes) access(who *caller, name keyedWorld) *worldAccess {
	return &worldAccess{episodes: e, who: who, name: name}
}

// worldOf gives the whole of an episode's world, to a call that takes no step in it. The call keeps
// its work slot, since it may go on to copy every file.
func (e *episodes) worldOf(ctx context.Context, record *store.Episode) (*worldgen.World, error) {
	current := callOf(ctx)
	a := e.access(current.who, current.who.nameOf(record))
	a.hasSlot = current.hasSlot
	defer func() { current.hasSlot = a.hasSlot }()
	if err := a.fetch(ctx, "", nil); err != nil {
		return nil, err
	}
	return a.unpack(env.NeedsTruth), a.check(record)
}

func (a *worldAccess) end() {
	if a.hasSlot {
		a.hasSlot = false
		a.who.underWay.freeSlot()
	}
}

// takeSlot waits for one of the tenant's work slots, which the access then has until its end.
func (a *worldAccess) takeSlot(ctx context.Context) error {
	if a.hasSlot {
		return nil
	}
	err := a.who.underWay.takeSlot(ctx)
	a.hasSlot = err == nil
	return err
}

// task gives the world's task, without the world.
func (a *worldAccess) task() (*worldgen.Task, error) {
	id, err := a.episodes.worlds.idOf(a.name)
	if err != nil {
		return nil, err
	}
	return id.TaskAsPlayed(), nil
}

// open gives enough of the world for an episode to play in, and counts the episode among its players.
func (a *worldAccess) open(ctx context.Context, record *store.Episode, now *progress, need env.Need) (*worldgen.World, error) {
	if need == env.NeedsTask {
		return &worldgen.World{Task: now.task}, nil
	}
	if err := a.fetch(ctx, record.ID, now.world); err != nil {
		return nil, err
	}
	now.membership = a.episodes.worlds.join(a.cached, record.ID, now.membership)
	return a.unpack(need), a.check(record)
}

// check makes sure that the world is the one that the episode began in.
func (a *worldAccess) check(record *store.Episode) error {
	if record.Digest != "" && record.Digest != a.digest() {
		return errAnotherWorld
	}
	return nil
}

// fetch tries the handle first, which may be nil. The player is an episode's id, or empty.
func (a *worldAccess) fetch(ctx context.Context, player string, handle *cachedWorld) error {
	if a.form.isHeld() {
		return nil
	}
	worlds := a.episodes.worlds
	if form := worlds.use(handle); form.isHeld() {
		a.cached, a.form = handle, form
		return a.waitIfLarge(ctx, handle.isLarge)
	}
	id, err := worlds.idOf(a.name)
	if err != nil {
		return err
	}
	if err := a.waitIfLarge(ctx, isLarge(id.Task)); err != nil {
		return err
	}
	var made bool
	if a.cached, a.form, made, err = worlds.get(a.who.Name, a.name, id, player); err != nil {
		return fmt.Errorf("generate a world of %s: %w", a.name.Task, err)
	}
	if made {
		a.who.chargeForSite(a.form.whole)
	}
	if made && a.forSteps {
		a.who.charge(worldCost)
		worlds.noteMadeForStep(a.name, handle != nil)
	}
	return nil
}

func (a *worldAccess) waitIfLarge(ctx context.Context, large bool) error {
	if !large {
		return nil
	}
	return a.takeSlot(ctx)
}

func (a *worldAccess) unpack(need env.Need) *worldgen.World {
	switch {
	case a.meets >= need:
	case a.form.whole != nil:
		a.world, a.meets = a.form.whole, env.NeedsTruth
	case need == env.NeedsTruth:
		a.world, a.meets = a.form.packed.Unpack(), need
	default:
		a.world, a.meets = a.form.packed.UnpackWithoutTruth(), need
	}
	return a.world
}

// digest is worked out once for each cached world, since it reads every file.
func (a *worldAccess) digest() string {
	if a.cached.digest.Load() == nil {
		a.cached.digest.Store(new(a.unpack(env.NeedsTruth).Digest()))
	}
	return *a.cached.digest.Load()
}
