package store_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/internal/store"
)

func create(t *testing.T, s store.Episodes, ids ...string) {
	for _, id := range ids {
		_, err := s.Create(t.Context(), store.Episode{ID: id, RequestID: "request " + id})
		require.NoError(t, err)
	}
}

func kept(t *testing.T, s store.Episodes, ids ...string) (found []string) {
	for _, id := range ids {
		if _, err := s.Get(t.Context(), id); err == nil {
			found = append(found, id)
		}
	}
	return found
}

func TestUseKeepsAnEpisodeFromExpiring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := store.NewMemory(10, 1<<20)
		create(t, s, "idle", "busy", "finished")
		require.NoError(t, s.Append(t.Context(), "finished", store.Step{Finished: true}))
		time.Sleep(time.Hour)
		kept(t, s, "busy")
		require.NoError(t, s.Expire(t.Context(), time.Now().Add(-time.Minute)))
		assert.Equal(t, []string{"busy"}, kept(t, s, "idle", "busy", "finished"))

		again, err := s.Create(t.Context(), store.Episode{ID: "new", RequestID: "request idle"})
		require.NoError(t, err)
		assert.Equal(t, "new", again.ID, "a request id goes with its episode")
	})
}

func TestTheOldestFinishedEpisodesMakeRoom(t *testing.T) {
	s := store.NewMemory(2, 250_000)
	create(t, s, "live")
	for _, id := range []string{"a", "b", "c"} {
		create(t, s, id)
		require.NoError(t, s.Append(t.Context(), id, store.Step{Finished: true, Action: env.Action{Value: strings.Repeat("x", 100_000)}}))
	}
	assert.Equal(t, []string{"live", "b", "c"}, kept(t, s, "live", "a", "b", "c"))
}

func TestAReplacedDefaultIsLiveWhileAnyoneCanStillPlayIt(t *testing.T) {
	s := store.NewMemory(2, 1<<20)
	hasRoom := func() bool {
		_, err := s.Create(t.Context(), store.Episode{ID: "probe"})
		require.NoError(t, s.Delete(t.Context(), "probe"))
		return err == nil
	}
	replace := func(played bool) {
		require.NoError(t, s.SetDefault(t.Context(), "first"))
		_, err := s.Default(t.Context(), played)
		require.NoError(t, err)
		require.NoError(t, s.SetDefault(t.Context(), "second"))
	}
	create(t, s, "first", "second")
	replace(false)
	assert.False(t, hasRoom(), "a grader only looked at it")
	replace(true)
	assert.True(t, hasRoom())
	require.NoError(t, s.Append(t.Context(), "first", store.Step{}))
	assert.False(t, hasRoom(), "its player knew the id after all")
}
