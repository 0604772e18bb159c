package store

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/postmortem/postmortem/env"
)

// Memory keeps episodes in the process.
type Memory struct {
	maxLive, maxFinished int

	mu        sync.Mutex
	byID      map[string]*entry
	byRequest map[string]*entry
	// finished holds the entries that are not live, oldest first.
	finished list.List

	defaultID    string
	defaultAsked bool
}

type entry struct {
	Episode
	used time.Time
	// place is the entry's element of finished, or nil while it is live.
	place *list.Element
}

// NewMemory makes an empty store with caps on its live and its finished episodes.
func NewMemory(maxLive, maxFinished int) *Memory {
	return &Memory{maxLive: maxLive, maxFinished: maxFinished, byID: map[string]*entry{}, byRequest: map[string]*entry{}}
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
	e := &entry{Episode: episode}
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
	e.Actions, e.Memo = append(e.Actions, step.Action), step.Memo
	if step.Finished {
		m.finish(e)
	}
	return nil
}

func (m *Memory) finish(e *entry) {
	if e.place == nil {
		e.place = m.finished.PushBack(e)
	}
	if m.finished.Len() > m.maxFinished {
		m.remove(m.finished.Front().Value.(*entry))
	}
}

func (m *Memory) remove(e *entry) {
	if e.place != nil {
		m.finished.Remove(e.place)
	}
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
	if previous := m.byID[m.defaultID]; previous != nil && m.defaultAsked {
		m.finish(previous)
	}
	m.defaultID, m.defaultAsked = id, false
	return nil
}

// Default implements Episodes.
func (m *Memory) Default(context.Context) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[m.defaultID] == nil {
		return "", ErrNotFound
	}
	m.defaultAsked = true
	return m.defaultID, nil
}
