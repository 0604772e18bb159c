package store

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/postmortem/postmortem/env"
)

// maxFinishedBytes bounds the episodes that are kept, after their end, only for retries.
const maxFinishedBytes = 128 << 20

// memory keeps episodes in the process.
type memory struct {
	mu        sync.Mutex
	byID      map[string]*entry
	byRequest map[request]*entry
	live      map[string]int
	// finished holds the entries that are not live, oldest first.
	finished      list.List
	finishedBytes int
	defaults      map[string]*defaultEpisode
}

type request struct{ tenant, id string }

type entry struct {
	Episode
	request
	used time.Time
	// bytes estimates the memory that the entry holds.
	bytes int
	// place is the entry's element of finished, or nil while it is live.
	place *list.Element
}

type defaultEpisode struct {
	id     string
	played bool
}

func newMemory() *memory {
	return &memory{byID: map[string]*entry{}, byRequest: map[request]*entry{}, live: map[string]int{}, defaults: map[string]*defaultEpisode{}}
}

func (m *memory) find(tenant, id string) *entry {
	if e := m.byID[id]; e != nil && e.tenant == tenant {
		return e
	}
	return nil
}

func (e *entry) snapshot() Episode {
	episode := e.Episode
	episode.Actions = slices.Clip(episode.Actions)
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
			m.remove(e)
		case change.Kind == Append && (e == nil || len(e.Actions) != len(change.Episode.Actions)):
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
	if m.live[by.tenant] >= maxLive {
		change.Err = ErrFull
		return
	}
	e := &entry{Episode: change.Episode, request: by, used: now, bytes: episodeBytes}
	m.byID[e.ID] = e
	if m.live[by.tenant]++; by.id != "" {
		m.byRequest[by] = e
	}
}

func (m *memory) append(e *entry, change *Change, now time.Time) {
	if e.Actions == nil {
		e.Actions = make([]env.Action, 0, 8) // most episodes then never regrow it
	}
	m.unfinish(e)
	e.bytes += actionBytes + change.Action.Bytes()
	e.Actions, e.Memo, e.used = append(e.Actions, change.Action), change.Memo, now
	if change.Finished {
		m.finish(e)
	}
}

func (m *memory) finish(e *entry) {
	m.unfinish(e)
	m.live[e.tenant]--
	e.place, m.finishedBytes = m.finished.PushBack(e), m.finishedBytes+e.bytes
	for m.finishedBytes > maxFinishedBytes {
		m.remove(m.finished.Front().Value.(*entry))
	}
}

func (m *memory) unfinish(e *entry) {
	if e.place != nil {
		m.finished.Remove(e.place)
		m.live[e.tenant]++
		e.place, m.finishedBytes = nil, m.finishedBytes-e.bytes
	}
}

func (m *memory) remove(e *entry) {
	m.unfinish(e)
	m.live[e.tenant]--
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
			m.finish(e)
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
