package server

import (
	"maps"
	"time"
)

// membership is an episode's place among a cached world's players. Its zero value is none.
type membership struct {
	world  *cachedWorld
	joined int64
}

// addPlayer needs the lock.
func (c *worldCache) addPlayer(cached *cachedWorld, player string) {
	if player == "" || !cached.isLarge {
		return
	}
	if cached.players == nil {
		cached.players = map[string]int64{}
	}
	cached.players[player] = c.clock.Load()
}

// join notes that an episode plays in a world. It does so again now and then, since the cache is
// not told of an episode that expires, or that ends on another replica.
func (c *worldCache) join(cached *cachedWorld, player string, earlier membership) membership {
	now := c.clock.Load()
	if earlier.world == cached && now-earlier.joined < int64(c.idle/4) {
		return earlier
	}
	if cached.isLarge {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.addPlayer(cached, player)
	}
	return membership{cached, now}
}

// leave notes that an episode has ended. The handle may be nil.
func (c *worldCache) leave(cached *cachedWorld, player string) {
	if cached == nil || !cached.isLarge {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(cached.players, player)
	c.dropIfDeserted(cached)
}

func (c *worldCache) dropIfDeserted(cached *cachedWorld) {
	if _, isPacked := c.packed[cached]; isPacked && len(cached.players) == 0 {
		c.dropPacked(cached)
	}
}

// expire forgets the players that have gone idle, and the worlds that nobody has used for as long.
func (c *worldCache) expire(now time.Time) {
	// A live episode's last step may lie a quarter of the idle time after it joined, and the clock runs late.
	stale := now.Add(-c.idle * 3 / 2).UnixNano()
	c.clock.Store(now.UnixNano())
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cached := range c.byName {
		maps.DeleteFunc(cached.players, func(_ string, joined int64) bool { return joined < stale })
		c.dropIfDeserted(cached)
	}
	c.dropUnusedSince(&c.small, stale)
	c.dropUnusedSince(&c.large, stale)
}
