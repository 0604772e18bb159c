package store

import (
	"context"
	"sync"
	"time"
)

// recentEpisodes remembers the episodes whose every step this replica took, so that the next needs
// no read. One that moves between replicas is left out: a step from a stale state is refused by the
// database, and has to be worked out again. When the newer half is full or a minute old, the older
// goes, and with it the episodes that their players walked away from.
type recentEpisodes struct {
	mu           sync.Mutex
	newer, older map[string]remembered
	newerBytes   int
	newerSince   time.Time
}

type remembered struct {
	tenant string
	bytes  int
	Episode
}

const recentHalfBytes = 32 << 20

func (r *recentEpisodes) get(tenant, id string) Episode {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, ok := r.newer[id]
	if !ok {
		entry = r.older[id]
	}
	if entry.tenant != tenant {
		return Episode{}
	}
	return entry.Episode
}

func (r *recentEpisodes) forget(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(id)
}

func (r *recentEpisodes) remove(id string) {
	r.newerBytes -= r.newer[id].bytes
	delete(r.newer, id)
	delete(r.older, id)
}

func (r *recentEpisodes) note(tenant string, stored *Change) {
	entry := remembered{tenant: tenant, Episode: stored.Episode}
	tookEveryStep := entry.Remembered || entry.Actions.Len() == 0
	keeps := tookEveryStep && !stored.Finished
	if keeps && stored.Kind == Append {
		entry.Actions = entry.Actions.clipped().with(&stored.Action)
	}
	entry.Remembered, entry.Memo = true, stored.Memo
	entry.bytes = entry.footprint()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(entry.ID)
	if !keeps {
		return
	}
	if r.newerBytes > recentHalfBytes || time.Since(r.newerSince) > time.Minute {
		r.newer, r.older, r.newerBytes, r.newerSince = map[string]remembered{}, r.newer, 0, time.Now()
	}
	r.newer[entry.ID], r.newerBytes = entry, r.newerBytes+entry.bytes
}

// liveCount spares most creations a count. Between counts it adds this replica's creations and
// subtracts nothing, so it counts again before it refuses.
type liveCount struct {
	sync.Mutex
	// pending counts places that are reserved and not yet written, which a count does not see.
	live, pending int
	counted       time.Time
}

// reserve gives how many of the wanted new episodes there is room for. Call release once they are written.
func (d *database) reserve(ctx context.Context, tenant string, maxLive, wanted int) (room int, release func(), err error) {
	if wanted == 0 {
		return 0, func() {}, nil
	}
	count := &d.stateOf(tenant).live
	count.Lock()
	defer count.Unlock()
	if count.live+wanted > maxLive || time.Since(count.counted) > time.Second {
		live, err := queryOne(ctx, d, scanValue[int], `SELECT COUNT(*) FROM episodes WHERE tenant = $1 AND ended_at IS NULL`, tenant)
		if err != nil {
			return 0, func() {}, err
		}
		count.live, count.counted = live+count.pending, time.Now()
	}
	room = min(max(maxLive-count.live, 0), wanted)
	count.live, count.pending = count.live+room, count.pending+room
	return room, func() {
		count.Lock()
		defer count.Unlock()
		count.pending -= room
	}, nil
}
