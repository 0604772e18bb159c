package store

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	// maxFinishedBytes bounds the episodes that are kept, after their end, only for retries.
	maxFinishedBytes = 128 << 20
	// usualActionBytes is a KiB for each step of the longest task.
	usualActionBytes = 128 << 10
	// MaxExcessBytes bounds what the actions of one tenant's live episodes take beyond the usual.
	MaxExcessBytes = 128 << 20
)

// memory keeps episodes in the process.
type memory struct {
	mu        sync.Mutex
	byID      map[string]*entry
	byRequest map[request]*entry
	live      map[string]*usage
	// finished holds the entries that are not live, oldest first.
	finished      list.List
	finishedBytes int
	defaults      map[string]*defaultEpisode
}

// usage is that of a tenant's live episodes.
type usage struct{ episodes, excessBytes int }

type request struct{ tenant, id string }

type entry struct {
	Episode
	request
	used time.Time
	// place is the entry's element of finished, or nil while it is live.
	place *list.Element
}

type defaultEpisode struct {
	id     string
	played bool
}

func newMemory() *memory {
	return &memory{byID: map[string]*entry{}, byRequest: map[request]*entry{}, live: map[string]*usage{}, defaults: map[string]*defaultEpisode{}}
}

func (m *memory) find(tenant, id string) *entry {
	if e := m.byID[id]; e != nil && e.tenant == tenant {
		return e
	}
	return nil
}

func (e *entry) snapshot() Episode {
	episode := e.Episode
	episode.Actions = episode.Actions.clipped()
	return episode
}

func (m *memory) Load(_ context.Context, tenant string, ids []string, _ bool) ([]Episode, error) {
	episodes := make([]Episode, len(ids))
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, id := range ids {
		if e := m.find(tenant, id); e != nil {
			episodes[i] = e.snapshot()
		}
	}
	return episodes, nil
}

func (m *memory) Apply(_ context.Context, tenant string, maxLive int, changes []*Change) error {
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range changes {
		switch e := m.find(tenant, change.Episode.ID); {
		case change.Kind == Create:
			m.create(request{tenant, change.RequestID}, maxLive, change, now)
		case change.Kind == Close && e != nil:
			change.Memo = e.Memo
			m.remove(e)
		case change.Kind == Append && (e == nil || e.Actions.Len() != change.Episode.Actions.Len()):
			change.Err = ErrConflict
		case change.Kind == Append:
			m.append(e, change, now)
		}
	}
	return nil
}

func (m *memory) create(by request, maxLive int, change *Change, now time.Time) {
	if earlier := m.byRequest[by]; earlier != nil {
		change.Episode = earlier.snapshot()
		return
	}
	if m.live[by.tenant] == nil {
		m.live[by.tenant] = new(usage)
	}
	if m.live[by.tenant].episodes >= maxLive {
		change.Err = ErrFull
		return
	}
	e := &entry{Episode: change.Episode, request: by, used: now}
	e.Memo = change.Memo
	m.byID[e.ID] = e
	if by.id != "" {
		m.byRequest[by] = e
	}
	m.countAsLive(e)
}

func (m *memory) append(e *entry, change *Change, now time.Time) {
	if !change.Finished && m.holdsTooMuch(e) {
		change.Err = ErrFull
		return
	}
	m.uncount(e)
	e.Actions, e.Memo, e.used = e.Actions.with(&change.Action), change.Memo, now
	if change.Finished {
		m.countAsFinished(e)
	} else {
		m.countAsLive(e)
	}
}

func (e *entry) excessBytes() int { return max(len(e.Actions.encoded)-usualActionBytes, 0) }

// holdsTooMuch is never true without tenants, where there is nobody else to protect.
func (m *memory) holdsTooMuch(e *entry) bool {
	return e.tenant != "" && e.excessBytes() > 0 && m.live[e.tenant].excessBytes >= MaxExcessBytes
}

func (m *memory) countAsLive(e *entry) {
	live := m.live[e.tenant]
	live.episodes++
	live.excessBytes += e.excessBytes()
}

func (m *memory) countAsFinished(e *entry) {
	e.place = m.finished.PushBack(e)
	m.finishedBytes += e.footprint()
	for m.finishedBytes > maxFinishedBytes {
		m.remove(m.finished.Front().Value.(*entry))
	}
}

// uncount undoes whichever of those two was done.
func (m *memory) uncount(e *entry) {
	if e.place != nil {
		m.finished.Remove(e.place)
		e.place = nil
		m.finishedBytes -= e.footprint()
		return
	}
	live := m.live[e.tenant]
	live.episodes--
	live.excessBytes -= e.excessBytes()
}

func (m *memory) remove(e *entry) {
	m.uncount(e)
	delete(m.byID, e.ID)
	delete(m.byRequest, e.request)
}

func (m *memory) Expire(_ context.Context, idle, _ time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.byID {
		if e.used.Before(idle) {
			m.remove(e)
		}
	}
	return nil
}

func (m *memory) SetDefault(_ context.Context, owner, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if previous := m.defaults[owner]; previous != nil {
		if previous.id == id {
			return nil
		}
		if e := m.byID[previous.id]; e != nil && previous.played {
			m.uncount(e)
			m.countAsFinished(e)
		}
	}
	m.defaults[owner] = &defaultEpisode{id: id}
	return nil
}

func (m *memory) Default(_ context.Context, owner string, toPlay bool) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.defaults[owner]
	if current == nil || m.byID[current.id] == nil {
		return "", ErrNotFound
	}
	current.played = current.played || toPlay
	return current.id, nil
}
