package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// split keeps episodes outside a run in memory, and everything else in a database that it opens
// when first needed.
type split struct {
	*database
	plain *memory
	// exists, if set, says whether an earlier process has left something to expire.
	exists func() bool
}

func newSplit(open func(context.Context) (*connection, error), exists func() bool) *split {
	return &split{database: newDatabase(open), plain: newMemory(), exists: exists}
}

func (*split) KeepsEpisodes() bool { return false }

func (s *split) inUse() bool { return s.isOpen() || s.exists != nil && s.exists() }

func (s *split) Load(ctx context.Context, tenant string, ids []string, fresh bool) ([]Episode, error) {
	episodes, err := s.plain.Load(ctx, tenant, ids, fresh)
	if err != nil || !slices.ContainsFunc(ids, inRun) || !s.inUse() {
		return episodes, err
	}
	scored, err := s.database.Load(ctx, tenant, ids, fresh)
	for i := range scored {
		if inRun(ids[i]) {
			episodes[i] = scored[i]
		}
	}
	return episodes, err
}

func (s *split) Apply(ctx context.Context, tenant string, maxLive int, changes []*Change) error {
	scored := func(c *Change) bool { return inRun(c.Episode.ID) }
	if slices.ContainsFunc(changes, scored) && s.inUse() {
		if err := s.database.Apply(ctx, tenant, maxLive, slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return !scored(c) })); err != nil {
			return err
		}
		changes = slices.DeleteFunc(slices.Clone(changes), scored)
	}
	return s.plain.Apply(ctx, tenant, maxLive, changes)
}

func (s *split) Expire(ctx context.Context, idle, old time.Time) error {
	err := s.plain.Expire(ctx, idle, old)
	if s.inUse() {
		err = errors.Join(err, s.database.Expire(ctx, idle, old))
	}
	return err
}

func (s *split) SetDefault(ctx context.Context, owner, id string) error {
	return s.plain.SetDefault(ctx, owner, id)
}

func (s *split) Default(ctx context.Context, owner string, toPlay bool) (string, error) {
	return s.plain.Default(ctx, owner, toPlay)
}

func (s *split) Ping(ctx context.Context) error {
	if !s.isOpen() {
		return nil
	}
	return s.database.Ping(ctx)
}
