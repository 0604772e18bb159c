// Package memory fits a server to the memory that its process has.
package memory

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// minOtherBytes is left for episodes, calls in flight and the collector's headroom.
	minOtherBytes = 512 << 20
	// assumedMachineBytes is for a system that does not tell.
	assumedMachineBytes = 2 << 30
	// minHeadroomBytes keeps collections rare while large worlds are being made.
	minHeadroomBytes = 160 << 20
	paceInterval     = 250 * time.Millisecond
	usualGCPercent   = 100
)

// ForCache gives the bytes that a cache may take by default. A limit from a container or from GOMEMLIMIT
// is this process's own, so the cache gets most of it. A machine is shared, so it gets half of that.
func ForCache() int {
	machine, err := memlimit.FromSystem()
	if err != nil {
		machine = assumedMachineBytes
	}
	limit := uint64(debug.SetMemoryLimit(-1))
	if container, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, container)
	}
	return cacheShare(machine, limit)
}

func cacheShare(machine, limit uint64) int {
	if limit > machine {
		return int(min(machine/2, math.MaxInt))
	}
	quarter := limit / 4
	forTheRest := min(max(quarter, minOtherBytes), 3*quarter)
	return int(limit - forTheRest)
}

// Pace tunes the garbage collector until ctx ends. Go gives the heap as much headroom as it holds, so
// that a collection's cost is spread thin. Bytes without pointers cost a collection nothing, so here
// they get none. In a container, it also tells the collector the limit. It heeds GOGC and GOMEMLIMIT.
func Pace(ctx context.Context, pointerFreeBytes func() int) {
	_, _ = memlimit.Set() // outside a container there is nothing to tell
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(usualGCPercent)
	ticker := time.NewTicker(paceInterval)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	// The live heap is that of the last collection, so it is compared with the most that was pointer-free since the one before.
	var (
		lastLive, pointerFree int
		fall                  fallWatch
	)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := pointerFreeBytes()
		if fall.hasLasted(now) {
			debug.FreeOSMemory() // an idle process would take minutes to
		}
		pointerFree = max(pointerFree, now)
		metrics.Read(live)
		if nowLive := int(live[0].Value.Uint64()); nowLive != lastLive {
			debug.SetGCPercent(gcPercent(nowLive, pointerFree))
			lastLive, pointerFree = nowLive, now
		}
	}
}

// fallWatch notices when a size has fallen far below its peak.
type fallWatch struct{ peak, lowTicks int }

// hasLasted is true once for each fall, but not for the short one between two of a trainer's rounds.
func (w *fallWatch) hasLasted(size int) bool {
	const ticks = int(10 * time.Second / paceInterval)
	w.peak = max(w.peak, size)
	if size > w.peak/2 || w.peak < minHeadroomBytes {
		w.lowTicks = 0
		return false
	}
	w.lowTicks++
	if w.lowTicks < ticks {
		return false
	}
	*w = fallWatch{peak: size}
	return true
}

func gcPercent(live, pointerFree int) int {
	headroom := max(live-pointerFree, minHeadroomBytes)
	if headroom >= live {
		return usualGCPercent
	}
	return max(headroom/(live/100), 1)
}
