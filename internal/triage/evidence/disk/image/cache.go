package image

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	cacheBytes   = 48 * mib
	cacheEntries = 16384
	tablePage    = 4096
)

// cache keeps the chunks and the pages of tables that an image used last.
type cache struct {
	mu     sync.Mutex
	blocks *simplelru.LRU[cacheKey, loaded]
	bytes  int
}

type cacheKey struct {
	owner *cached
	index int64
}

// loaded keeps a failure too, or every small read of a bad chunk would decompress it again.
type loaded struct {
	data []byte
	err  error
}

func newCache() *cache {
	c := &cache{}
	// NewLRU fails only for a size that is not positive.
	c.blocks, _ = simplelru.NewLRU(cacheEntries, func(_ cacheKey, block loaded) { c.bytes -= cap(block.data) })
	return c
}

// cached is one user's share of the cache.
type cached struct{ *cache }

// fill copies from a block, which must reach to the end of p. A block is loaded outside the lock, so
// that readers decompress side by side.
func (c *cached) fill(p []byte, index, within int64, load func() ([]byte, error)) error {
	key := cacheKey{c, index}
	block, ok := c.get(key)
	if !ok {
		block.data, block.err = load()
		c.add(key, block)
	}
	if block.err == nil {
		copy(p, block.data[within:])
	}
	return block.err
}

func (c *cache) get(key cacheKey) (loaded, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks.Get(key)
}

func (c *cache) add(key cacheKey, block loaded) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.blocks.Contains(key) {
		return
	}
	c.bytes += cap(block.data)
	c.blocks.Add(key, block)
	for c.bytes > cacheBytes {
		c.blocks.RemoveOldest()
	}
}

// paged returns a file whose small reads are served from the cache, for looking up tables.
func (c *cache) paged(file disk.Device) disk.Device {
	pages := &cached{c}
	return device.Blocks(file.Size(), tablePage, func(p []byte, page, within int64) error {
		return pages.fill(p, page, within, func() ([]byte, error) {
			start := page * tablePage
			return device.Read(file, start, min(tablePage, file.Size()-start))
		})
	})
}
