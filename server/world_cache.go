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
	logger *slog.Logger
	// rebuilds counts the times that a step has had to make an evicted world again.
	rebuilds atomic.Int64
	// clock is the time in nanoseconds, as of the last world made or the last expiry.
	clock atomic.Int64

	mu     sync.Mutex
	byName map[keyedWorld]*cachedWorld
	// whole has the next to be considered for eviction first.
	whole                   []*cachedWorld
	packed                  map[*cachedWorld]struct{}
	wholeBytes, packedBytes int
	evicted                 evictedNames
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
	building sync.Mutex

	// The cache's lock guards the rest.
	bytes int
	// players has the ids of the episodes that are not known to have ended, if the world is large.
	players map[string]struct{}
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

func newWorldCache(extra []*worldgen.Task, limits cacheLimits, logger *slog.Logger) *worldCache {
	return &worldCache{
		tasks: append(worldgen.Tasks(), extra...), limits: limits, logger: logger,
		byName: map[keyedWorld]*cachedWorld{}, packed: map[*cachedWorld]struct{}{},
	}
}

func (c *worldCache) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wholeBytes + c.packedBytes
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
func (c *worldCache) get(name keyedWorld, id worldgen.ID, player string) (_ *cachedWorld, _ worldForm, made bool, _ error) {
	c.mu.Lock()
	cached := c.byName[name]
	if cached == nil {
		cached = &cachedWorld{name: name, isLarge: isLarge(id.Task)}
		c.byName[name] = cached
	}
	cached.add(player)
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
	if form = c.use(cached); form.isHeld() {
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

func (w *cachedWorld) add(player string) {
	if player == "" || !w.isLarge {
		return
	}
	if w.players == nil {
		w.players = map[string]struct{}{}
	}
	w.players[player] = struct{}{}
}

// join notes that an episode plays in a world.
func (c *worldCache) join(cached *cachedWorld, player string) {
	if !cached.isLarge {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	cached.add(player)
}

// leave notes that an episode has ended. A packed world goes with its last player. The handle may be nil.
func (c *worldCache) leave(cached *cachedWorld, player string) {
	if cached == nil || !cached.isLarge {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(cached.players, player)
	if _, isPacked := c.packed[cached]; isPacked && len(cached.players) == 0 {
		c.dropPacked(cached)
	}
}

// expire drops the packed worlds whose players have all gone idle, or have ended on another replica.
func (c *worldCache) expire(now time.Time, idle time.Duration) {
	// A world that was used just before this tick still has the time of the one before.
	stale := c.clock.Swap(now.UnixNano()) - int64(idle)
	c.mu.Lock()
	defer c.mu.Unlock()
	for cached := range c.packed {
		if cached.lastUsed.Load() < stale {
			c.dropPacked(cached)
		}
	}
}
