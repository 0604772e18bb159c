package store

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/postmortem/postmortem/env"
)

// What an episode and an action take beyond their text, roughly.
const (
	episodeBytes = 2048
	actionBytes  = 160
)

// Memory keeps episodes in the process.
type Memory struct {
	maxLive, maxFinishedBytes int

	mu        sync.Mutex
	byID      map[string]*entry
	byRequest map[string]*entry
	// finished holds the entries that are not live, oldest first.
	finished      list.List
	finishedBytes int

	defaultID     string
	defaultPlayed bool
}

type entry struct {
	Episode
	used time.Time
	// bytes estimates the memory that the entry holds.
	bytes int
	// place is the entry's element of finished, or nil while it is live.
	place *list.Element
}

// NewMemory makes an empty store with caps on the number of live episodes and the bytes of finished ones.
func NewMemory(maxLive, maxFinishedBytes int) *Memory {
	return &Memory{maxLive: maxLive, maxFinishedBytes: maxFinishedBytes, byID: map[string]*entry{}, byRequest: map[string]*entry{}}
}

// Create implements Episodes.
func (m *Memory) Create(_ context.Context, episode Episode) (Episode, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier := m.byRequest[episode.RequestID]; earlier != nil {
		return earlier.use(), nil
	}
	if len(m.byID)-m.finished.Len() >= m.maxLive {
		return Episode{}, ErrFull
	}
	e := &entry{Episode: episode, bytes: episodeBytes}
	m.byID[e.ID] = e
	if e.RequestID != "" {
		m.byRequest[e.RequestID] = e
	}
	return e.use(), nil
}

func (e *entry) use() Episode {
	e.used = time.Now()
	episode := e.Episode
	episode.Actions = slices.Clip(episode.Actions)
	return episode
}

// Get implements Episodes.
func (m *Memory) Get(_ context.Context, id string) (Episode, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.byID[id]
	if e == nil {
		return Episode{}, ErrNotFound
	}
	return e.use(), nil
}

// Append implements Episodes.
func (m *Memory) Append(_ context.Context, id string, step Step) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.byID[id]
	switch {
	case e == nil:
		return ErrNotFound
	case step.Index != len(e.Actions):
		return ErrConflict
	}
	if e.Actions == nil {
		e.Actions = make([]env.Action, 0, 8) // most episodes then never regrow it
	}
	m.unfinish(e)
	e.bytes += actionBytes + step.Action.Bytes()
	e.Actions, e.Memo = append(e.Actions, step.Action), step.Memo
	if step.Finished {
		m.finish(e)
	}
	return nil
}

func (m *Memory) finish(e *entry) {
	m.unfinish(e)
	e.place, m.finishedBytes = m.finished.PushBack(e), m.finishedBytes+e.bytes
	for m.finishedBytes > m.maxFinishedBytes {
		m.remove(m.finished.Front().Value.(*entry))
	}
}

func (m *Memory) unfinish(e *entry) {
	if e.place != nil {
		m.finished.Remove(e.place)
		e.place, m.finishedBytes = nil, m.finishedBytes-e.bytes
	}
}

func (m *Memory) remove(e *entry) {
	m.unfinish(e)
	delete(m.byID, e.ID)
	delete(m.byRequest, e.RequestID)
}

// Delete implements Episodes.
func (m *Memory) Delete(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.byID[id]; e != nil {
		m.remove(e)
	}
	return nil
}

// Expire implements Episodes.
func (m *Memory) Expire(_ context.Context, usedBefore time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.byID {
		if e.used.Before(usedBefore) {
			m.remove(e)
		}
	}
	return nil
}

// SetDefault implements Episodes.
func (m *Memory) SetDefault(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if id == m.defaultID {
		return nil
	}
	if previous := m.byID[m.defaultID]; previous != nil && m.defaultPlayed {
		m.finish(previous)
	}
	m.defaultID, m.defaultPlayed = id, false
	return nil
}

// Default implements Episodes.
func (m *Memory) Default(_ context.Context, toPlay bool) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[m.defaultID] == nil {
		return "", ErrNotFound
	}
	m.defaultPlayed = m.defaultPlayed || toPlay
	return m.defaultID, nil
}
