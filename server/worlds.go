package server

import (
	"cmp"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/postmortem/postmortem/internal/store"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	defaultTask = "noisy_entry"
	defaultSeed = 42
)

// nameWorld checks a caller's choice of world and fills in the defaults.
func nameWorld(taskRef string, seed *int64, split string) (store.World, *worldgen.Task, error) {
	task, err := worldgen.FindTask(cmp.Or(taskRef, defaultTask))
	if err != nil {
		return store.World{}, nil, invalid(err)
	}
	id := worldgen.ID{Task: task, Split: cmp.Or(worldgen.Split(split), worldgen.Train), Seed: defaultSeed}
	if seed != nil {
		id.Seed = *seed
	}
	if err := id.Validate(); err != nil {
		return store.World{}, nil, invalid(err)
	}
	return store.World{Task: task.String(), Split: id.Split, Seed: id.Seed}, task, nil
}

// worldCache shares worlds between episodes, within a bound in bytes.
type worldCache struct {
	key      string
	maxBytes int

	mu     sync.Mutex
	bytes  int
	recent *simplelru.LRU[store.World, *cachedWorld]
}

type cachedWorld struct {
	// load generates on first use, so simultaneous resets of one world wait for one generation.
	load  func() (*worldgen.World, error)
	bytes int
}

func newWorldCache(key string, maxBytes int) *worldCache {
	c := &worldCache{key: key, maxBytes: maxBytes}
	// It fails only for a size below 1.
	c.recent, _ = simplelru.NewLRU(math.MaxInt, func(_ store.World, evicted *cachedWorld) { c.bytes -= evicted.bytes })
	return c
}

func (c *worldCache) get(name store.World) (*worldgen.World, error) {
	c.mu.Lock()
	cached, ok := c.recent.Get(name)
	if !ok {
		cached = c.reserve(name)
	}
	c.mu.Unlock()
	return cached.load()
}

func (c *worldCache) reserve(name store.World) *cachedWorld {
	cached := new(cachedWorld)
	cached.load = sync.OnceValues(func() (*worldgen.World, error) {
		task, err := worldgen.FindTask(name.Task)
		if err != nil {
			return nil, err
		}
		world, err := worldgen.Generate(worldgen.ID{Task: task, Split: name.Split, Seed: name.Seed, Key: c.key})
		if err == nil {
			c.account(name, cached, world.Footprint())
		}
		return world, err
	})
	c.recent.Add(name, cached)
	return cached
}

func (c *worldCache) account(name store.World, cached *cachedWorld, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.recent.Peek(name); current != cached {
		return // evicted while it was being generated
	}
	cached.bytes = bytes
	c.bytes += bytes
	for c.bytes > c.maxBytes {
		c.recent.RemoveOldest()
	}
}
