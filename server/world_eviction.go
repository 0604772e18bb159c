package server

import (
	"hash/maphash"
	"time"

	"github.com/postmortem/postmortem/internal/serving/memory"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	// maxSecondChances bounds the time that one eviction holds the lock.
	maxSecondChances = 1024
	// rebuildsToWarnAt is past what a few idle episodes cause.
	rebuildsToWarnAt = 1000
	// minWholeBytes stays for whole worlds however many are packed, so that new ones need not be packed at once.
	minWholeBytes = 32 << 20
	// evictionSample is how many packed worlds are compared. Evicting the oldest of all would miss on
	// every step of a trainer that takes its worlds in turn, and has one too many.
	evictionSample = 3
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

func (l cacheLimits) keptForWhole() int { return min(l.whole/4, minWholeBytes) }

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
	c.whole = append(c.whole, cached)
	c.wholeBytes += cached.bytes
	return c.shrinkWhole()
}

// shrinkWhole evicts by second chance, and gives the worlds that are to be packed instead.
func (c *worldCache) shrinkWhole() (toPack []*cachedWorld) {
	room := max(c.limits.whole-c.packedBytes, c.limits.keptForWhole())
	for chances := maxSecondChances; c.wholeBytes > room; {
		oldest := c.whole[0]
		c.whole[0], c.whole = nil, c.whole[1:]
		if oldest.used.Swap(false) && chances > 0 {
			c.whole = append(c.whole, oldest)
			chances--
			continue
		}
		c.wholeBytes -= oldest.bytes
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
	for c.packedBytes > c.limits.total-c.limits.keptForWhole() {
		victim := c.stalePacked()
		c.evicted.add(victim.name)
		c.dropPacked(victim)
	}
	return c.shrinkWhole()
}

// stalePacked gives the least recently used of a few. A map's order is random.
func (c *worldCache) stalePacked() (oldest *cachedWorld) {
	compared := 0
	for cached := range c.packed {
		if oldest == nil || cached.lastUsed.Load() < oldest.lastUsed.Load() {
			oldest = cached
		}
		if compared++; compared == evictionSample {
			break
		}
	}
	return oldest
}

func (c *worldCache) dropPacked(cached *cachedWorld) {
	delete(c.packed, cached)
	c.packedBytes -= cached.bytes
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
		c.logger.Warn("the worlds in play do not fit the cache, so steps pay to rebuild them; raise --world-cache-mib", "mib", c.limits.total>>20)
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
