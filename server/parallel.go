package server

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/postmortem/postmortem/internal/proving/store"
)

const (
	// maxGroupSteps keeps one world's steps from holding a work slot for long.
	maxGroupSteps = 16
	// maxUnrelatedMoves is small, so that the cores finish together.
	maxUnrelatedMoves = 4
)

// planAll plans moves on every core.
func (e *episodes) planAll(ctx context.Context, who *caller, moves []*move) {
	if len(moves) == 1 {
		e.planGroup(ctx, who, moves)
		return
	}
	cores := runtime.GOMAXPROCS(0)
	groups := groupByWorld(who, moves, min(1+len(moves)/(4*cores), maxGroupSteps))
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(groups); i = int(taken.Add(1)) - 1 {
			e.planGroup(ctx, who, groups[i])
		}
	}
	var helpers sync.WaitGroup
	for range min(cores, len(groups)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// planGroup shares an access among neighbours in the same world. It leaves moves unplanned once ctx has ended.
func (e *episodes) planGroup(ctx context.Context, who *caller, moves []*move) {
	a := e.access(who, who.nameOf(moves[0].subject()))
	defer a.end()
	for _, m := range moves {
		if ctx.Err() != nil {
			return
		}
		if name := who.nameOf(m.subject()); name != a.name {
			a.end()
			*a = *e.access(who, name)
		}
		m.writes, m.Err = a.plan(ctx, m)
	}
}

func (m *move) subject() *store.Episode {
	if m.Kind == store.Create {
		return &m.asked
	}
	return &m.Episode
}

// mayShareWork is true if the move may have to make or unpack a large world.
func (m *move) mayShareWork() bool {
	memo, remembered := m.Episode.Memo.(*progress)
	switch {
	case m.Kind == store.Close:
		return false
	case m.Kind == store.Create:
		return isLarge(m.task)
	case !remembered || memo.world == nil:
		return true
	}
	return memo.world.isLarge && memo.world.whole.Load() == nil
}

// groupByWorld puts together the moves in each large world, which then share what is unpacked of it.
// Its resets are never split, since all but one would only wait for it to be made.
func groupByWorld(who *caller, moves []*move, maxSteps int) (groups [][]*move) {
	type key struct {
		world keyedWorld
		kind  store.ChangeKind
	}
	latest := map[key]int{}
	rest := make([]*move, 0, len(moves))
	for _, m := range moves {
		if !m.mayShareWork() {
			rest = append(rest, m)
			continue
		}
		k := key{who.nameOf(m.subject()), m.Kind}
		at, started := latest[k]
		if started && (m.Kind == store.Create || len(groups[at]) < maxSteps) {
			groups[at] = append(groups[at], m)
		} else {
			latest[k] = len(groups)
			groups = append(groups, []*move{m})
		}
	}
	return slices.AppendSeq(groups, slices.Chunk(rest, min(maxSteps, maxUnrelatedMoves)))
}
