package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	defaultTask = "noisy_entry@1"
	defaultSeed = 42
	// maxSecondChances bounds the time that one eviction holds the lock.
	maxSecondChances = 1024
	// rebuildsToWarnAt is past what a few idle episodes cause.
	rebuildsToWarnAt = 1000
)

// nameWorld checks a caller's choice of world and fills in the defaults.
func (c *worldCache) nameWorld(ref *pb.WorldRef) (store.World, *worldgen.Task, error) {
	task, err := c.tasks.Find(cmp.Or(ref.Task, defaultTask))
	if err != nil {
		return store.World{}, nil, invalid(err)
	}
	id := worldgen.ID{Task: task, Split: cmp.Or(worldgen.Split(ref.Split), worldgen.Train), Seed: defaultSeed}
	if ref.Seed != nil {
		id.Seed = *ref.Seed
	}
	var settingsErr error
	id.Curriculum, err = worldgen.NewCurriculumExcluding(ref.Techniques, ref.ExcludeTechniques)
	id.Settings, settingsErr = settingsFromProto(ref.Settings)
	if err := cmp.Or(err, settingsErr, id.Validate()); err != nil {
		return store.World{}, nil, invalid(err)
	}
	return store.World{Task: task.String(), Split: id.Split, Seed: id.Seed, Curriculum: id.Curriculum, Settings: id.Settings}, task, nil
}

// keyedWorld names a world in full.
type keyedWorld struct {
	store.World
	key string
}

var errUnknownTask = errors.New("this server does not have the task")

// worldCache shares worlds between episodes, within a bound in bytes. It evicts by second
// chance, so that using a cached world takes no lock.
type worldCache struct {
	tasks    worldgen.Catalogue
	maxBytes int
	logger   *slog.Logger
	// rebuilds counts the times that an episode has found its world evicted.
	rebuilds atomic.Int64

	mu     sync.Mutex
	bytes  int
	byName map[keyedWorld]*cachedWorld
	// queue holds the generated worlds, next to be considered for eviction first.
	queue []*cachedWorld
}

// cachedWorld is a handle that an episode may keep. It holds no world once evicted.
type cachedWorld struct {
	world    atomic.Pointer[worldgen.World]
	used     atomic.Bool
	name     keyedWorld
	digest   atomic.Pointer[string]
	bytes    int
	building sync.Mutex
}

func newWorldCache(extra []*worldgen.Task, maxBytes int, logger *slog.Logger) *worldCache {
	return &worldCache{tasks: append(worldgen.Tasks(), extra...), maxBytes: maxBytes, logger: logger, byName: map[keyedWorld]*cachedWorld{}}
}

// keyID is equal for equal keys, and tells nothing else of them.
func keyID(key string) string {
	if key == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("postmortem key id"))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

func (c *worldCache) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

func (c *worldCache) holds(name keyedWorld) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name] != nil
}

// get tries the handle first, which may point to nil, and leaves a current one in its place.
// A site that has to be made is charged to the caller.
func (c *worldCache) get(who *caller, name keyedWorld, handle **cachedWorld) (*worldgen.World, error) {
	if world := (*handle).use(); world != nil {
		return world, nil
	}
	if *handle != nil && c.rebuilds.Add(1) == rebuildsToWarnAt {
		c.logger.Warn("the worlds in play do not fit the cache, so steps pay to rebuild them; raise --world-cache-mib", "mib", c.maxBytes>>20)
	}
	c.mu.Lock()
	cached := c.byName[name]
	if cached == nil {
		cached = &cachedWorld{name: name}
		c.byName[name] = cached
	}
	c.mu.Unlock()
	*handle = cached

	// Simultaneous resets of one world wait for one generation.
	cached.building.Lock()
	defer cached.building.Unlock()
	if world := cached.use(); world != nil {
		return world, nil
	}
	world, err := c.generate(name)
	c.admit(cached, world)
	if err == nil {
		who.chargeForSite(world)
	}
	return world, err
}

func (c *worldCache) generate(name keyedWorld) (*worldgen.World, error) {
	task, err := c.tasks.Find(name.Task)
	if err != nil {
		return nil, errUnknownTask
	}
	return worldgen.Generate(worldgen.ID{
		Task: task, Split: name.Split, Seed: name.Seed, Curriculum: name.Curriculum, Settings: name.Settings, Key: name.key,
	})
}

// digestOf works out the digest of this handle's world once. It costs about as much as making the world.
func (w *cachedWorld) digestOf(world *worldgen.World) string {
	if w.digest.Load() == nil {
		w.digest.Store(new(world.Digest()))
	}
	return *w.digest.Load()
}

func (w *cachedWorld) use() *worldgen.World {
	if w == nil {
		return nil
	}
	world := w.world.Load()
	if world != nil && !w.used.Load() {
		w.used.Store(true)
	}
	return world
}

// admit takes nil for a world that could not be made.
func (c *worldCache) admit(cached *cachedWorld, world *worldgen.World) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.byName[cached.name] != cached:
		return // evicted while this caller waited for it
	case world == nil:
		delete(c.byName, cached.name)
		return
	}
	cached.bytes = world.Footprint()
	cached.world.Store(world)
	c.queue, c.bytes = append(c.queue, cached), c.bytes+cached.bytes

	for chances := maxSecondChances; c.bytes > c.maxBytes; {
		oldest := c.queue[0]
		c.queue = c.queue[1:]
		if oldest.used.Swap(false) && chances > 0 {
			c.queue, chances = append(c.queue, oldest), chances-1
			continue
		}
		oldest.world.Store(nil)
		delete(c.byName, oldest.name)
		c.bytes -= oldest.bytes
	}
}
