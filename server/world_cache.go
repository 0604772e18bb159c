package server

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/postmortem/postmortem/worldgen"
)

// worldCache shares worlds between episodes, within a bound in bytes. It keeps the latest whole. A
// large one that no longer fits whole is packed for as long as episodes play in it. Using a cached
// world takes no lock.
type worldCache struct {
	tasks  worldgen.Catalogue
	limits cacheLimits
	// idle is how long an episode may go unused.
	idle   time.Duration
	logger *slog.Logger
	// rebuilds counts the times that a step has had to make an evicted world again.
	rebuilds atomic.Int64
	// clock is the time in nanoseconds, as of the last world made or the last expiry.
	clock atomic.Int64

	mu     sync.Mutex
	byName map[keyedWorld]*cachedWorld
	// Small worlds have a queue of their own, so that a crowd of large ones does not push them out.
	small, large   wholeWorlds
	packed         map[*cachedWorld]struct{}
	packedBytes    int
	packedByTenant map[string]int
	evicted        evictedNames
}

// cachedWorld is a handle that an episode may keep. It holds no world once evicted.
type cachedWorld struct {
	// whole is cleared only once packed is set, or on eviction.
	whole    atomic.Pointer[worldgen.World]
	packed   atomic.Pointer[worldgen.Packed]
	digest   atomic.Pointer[string]
	used     atomic.Bool
	lastUsed atomic.Int64
	isLarge  bool
	name     keyedWorld
	// tenant is whoever first asked for it.
	tenant   string
	building sync.Mutex

	// The cache's lock guards the rest.
	bytes int
	// players says when each episode that is not known to have ended last joined, if the world is large.
	players map[string]int64
}

// worldForm has one of the two, or neither once the world is evicted.
type worldForm struct {
	whole  *worldgen.World
	packed *worldgen.Packed
}

func (f worldForm) isHeld() bool { return f != worldForm{} }

func (w *cachedWorld) form() worldForm {
	if whole := w.whole.Load(); whole != nil {
		return worldForm{whole: whole}
	}
	return worldForm{packed: w.packed.Load()}
}

func newWorldCache(config Config) *worldCache {
	c := &worldCache{
		tasks: append(worldgen.Tasks(), config.Tasks...), limits: cacheLimitsFor(config.WorldCacheBytes), idle: config.IdleTimeout, logger: config.Logger,
		byName: map[keyedWorld]*cachedWorld{}, packed: map[*cachedWorld]struct{}{}, packedByTenant: map[string]int{},
	}
	c.clock.Store(time.Now().UnixNano())
	return c
}

func (c *worldCache) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.small.bytes + c.large.bytes + c.packedBytes
}

func (c *worldCache) packedSize() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.packedBytes
}

// use takes a handle that may be nil.
func (c *worldCache) use(cached *cachedWorld) (form worldForm) {
	if cached != nil {
		form = cached.form()
	}
	if !form.isHeld() {
		return form
	}
	// Reading first spares the cores a write to shared memory at every step.
	if !cached.used.Load() {
		cached.used.Store(true)
	}
	if now := c.clock.Load(); cached.lastUsed.Load() != now {
		cached.lastUsed.Store(now)
	}
	return form
}

// get finds or makes a world. The player, unless empty, joins it.
func (c *worldCache) get(tenant string, name keyedWorld, id worldgen.ID, player string) (_ *cachedWorld, _ worldForm, made bool, _ error) {
	c.mu.Lock()
	cached := c.byName[name]
	if cached == nil {
		cached = &cachedWorld{name: name, tenant: tenant, isLarge: isLarge(id.Task)}
		c.byName[name] = cached
	}
	c.addPlayer(cached, player)
	c.mu.Unlock()

	form, toPack, made, err := c.build(cached, id)
	for len(toPack) > 0 {
		toPack = append(toPack[1:], c.pack(toPack[0])...)
	}
	return cached, form, made, err
}

// build has simultaneous resets of one world wait for one generation.
func (c *worldCache) build(cached *cachedWorld, id worldgen.ID) (form worldForm, toPack []*cachedWorld, made bool, err error) {
	cached.building.Lock()
	defer cached.building.Unlock()
	form = c.use(cached)
	if form.isHeld() {
		return form, nil, false, nil
	}
	world, err := worldgen.Generate(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.forget(cached)
		return form, nil, false, err
	}
	return worldForm{whole: world}, c.admit(cached, world), true, nil
}
