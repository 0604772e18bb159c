package server

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/serving/memory"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	// maxSecondChances bounds the time that one eviction holds the lock.
	maxSecondChances = 1024
	// rebuildsToWarnAt is past what a few idle episodes cause.
	rebuildsToWarnAt = 1000
	// minWholeBytes stays for each queue of whole worlds, however many are packed.
	minWholeBytes = 32 << 20
	// evictionSample is how many packed worlds are looked at, when one must go.
	evictionSample = 8
)

// cacheLimits are in bytes. Worlds are kept whole for as long as all of them take less than whole.
type cacheLimits struct{ total, whole int }

// cacheLimitsFor takes 0 for the default, which is large. Only packed worlds in play may fill that.
func cacheLimitsFor(given int) cacheLimits {
	if given > 0 {
		return cacheLimits{given, given}
	}
	total := memory.ForCache()
	return cacheLimits{total, min(total, DefaultWorldCacheBytes)}
}

func (l cacheLimits) keptForWhole() int { return min(l.whole/8, minWholeBytes) }

// wholeWorlds has the next to be considered for eviction first.
type wholeWorlds struct {
	queue []*cachedWorld
	bytes int
}

// The caller of each function below holds the lock, but for pack and noteMadeForStep.

// admit keeps a new world, and gives the older ones that must now be packed.
func (c *worldCache) admit(cached *cachedWorld, world *worldgen.World) (toPack []*cachedWorld) {
	if c.byName[cached.name] != cached {
		return nil // evicted while this caller waited for it
	}
	c.clock.Store(time.Now().UnixNano())
	cached.lastUsed.Store(c.clock.Load())
	cached.bytes = world.Footprint()
	cached.whole.Store(world)
	whole := &c.small
	if cached.isLarge {
		whole = &c.large
	}
	whole.queue = append(whole.queue, cached)
	whole.bytes += cached.bytes
	return c.shrinkWhole()
}

// shrinkWhole gives the worlds that are to be packed.
func (c *worldCache) shrinkWhole() (toPack []*cachedWorld) {
	floor := c.limits.keptForWhole()
	toPack = c.shrink(&c.large, max(c.limits.whole-c.packedBytes-c.small.bytes, floor))
	c.shrink(&c.small, min(c.limits.whole, max(c.limits.total-c.packedBytes-c.large.bytes, floor)))
	return toPack
}

// shrink evicts by second chance, and gives the worlds that are to be packed instead.
func (c *worldCache) shrink(whole *wholeWorlds, room int) (toPack []*cachedWorld) {
	for chances := maxSecondChances; whole.bytes > room; {
		oldest := whole.queue[0]
		whole.queue[0], whole.queue = nil, whole.queue[1:]
		if oldest.used.Swap(false) && chances > 0 {
			whole.queue = append(whole.queue, oldest)
			chances--
			continue
		}
		whole.bytes -= oldest.bytes
		if len(oldest.players) > 0 {
			toPack = append(toPack, oldest)
		} else {
			c.evict(oldest)
		}
	}
	return toPack
}

// pack takes a world that is no longer counted as whole. Steps go on using it meanwhile.
// It gives any more that must now be packed.
func (c *worldCache) pack(cached *cachedWorld) (toPack []*cachedWorld) {
	packed := cached.whole.Load().Pack()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(cached.players) == 0 {
		c.forget(cached)
		return nil
	}
	cached.packed.Store(packed)
	cached.whole.Store(nil)
	cached.bytes = packed.Footprint()
	c.packed[cached] = struct{}{}
	c.packedBytes += cached.bytes
	c.packedByTenant[cached.tenant] += cached.bytes
	for c.packedBytes > c.limits.total-2*c.limits.keptForWhole() {
		victim := c.victimFor(cached)
		c.evicted.add(victim.name)
		c.dropPacked(victim)
	}
	return c.shrinkWhole()
}

// victimFor looks among a few packed worlds for one that has lain unused, or else for the tenant that
// holds most. If that is the newcomer's, the newcomer goes itself: a trainer takes its worlds in turn,
// so evicting one that is in play would only move the next miss. A map's order is random.
func (c *worldCache) victimFor(newcomer *cachedWorld) *cachedWorld {
	unusedSince := c.clock.Load() - int64(c.idle/10)
	victim, left := newcomer, evictionSample
	for cached := range c.packed {
		if cached.lastUsed.Load() < unusedSince {
			return cached
		}
		if c.packedByTenant[cached.tenant]-cached.bytes > c.packedByTenant[victim.tenant] {
			victim = cached
		}
		left--
		if left == 0 {
			break
		}
	}
	return victim
}

func (c *worldCache) dropUnusedSince(whole *wholeWorlds, stale int64) {
	whole.queue = slices.DeleteFunc(whole.queue, func(cached *cachedWorld) bool {
		if cached.lastUsed.Load() >= stale {
			return false
		}
		whole.bytes -= cached.bytes
		c.forget(cached)
		return true
	})
}

func (c *worldCache) dropPacked(cached *cachedWorld) {
	delete(c.packed, cached)
	c.packedBytes -= cached.bytes
	c.packedByTenant[cached.tenant] -= cached.bytes
	c.forget(cached)
}

func (c *worldCache) evict(cached *cachedWorld) {
	c.evicted.add(cached.name)
	c.forget(cached)
}

func (c *worldCache) forget(cached *cachedWorld) {
	cached.whole.Store(nil)
	cached.packed.Store(nil)
	cached.players = nil
	if c.byName[cached.name] == cached {
		delete(c.byName, cached.name)
	}
}

// noteMadeForStep counts a rebuild, unless this replica is making the world for the first time.
func (c *worldCache) noteMadeForStep(name keyedWorld, hadIt bool) {
	c.mu.Lock()
	hadIt = hadIt || c.evicted.has(name)
	c.mu.Unlock()
	if hadIt && c.rebuilds.Add(1) == rebuildsToWarnAt {
		c.logger.Warn("the worlds in play do not fit the cache, so steps pay to rebuild them; give the process more memory, or raise --world-cache-mib", "mib", c.limits.total>>20)
	}
}

// evictedNames remembers most of the last tens of thousands, by their hashes.
type evictedNames [1 << 16]uint32

var nameSeed = maphash.MakeSeed()

func (e *evictedNames) place(name keyedWorld) (slot *uint32, mark uint32) {
	hash := maphash.Comparable(nameSeed, name)
	return &e[hash%uint64(len(e))], uint32(hash>>32) | 1
}

func (e *evictedNames) add(name keyedWorld) {
	slot, mark := e.place(name)
	*slot = mark
}

func (e *evictedNames) has(name keyedWorld) bool {
	slot, mark := e.place(name)
	return *slot == mark
}
