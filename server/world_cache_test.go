package server

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

func TestTheWorldCacheSharesWorldsAndKeepsThoseInUseWithinItsBound(t *testing.T) {
	const bound = 200_000
	cache := newWorldCache(Config{WorldCacheBytes: bound, Logger: slog.Default()})
	get := func(seed int64) *worldgen.World {
		name := keyedWorld{World: store.World{Task: "timestomp_proxy@1", Split: worldgen.Train, Seed: seed}}
		id, err := cache.idOf(name)
		require.NoError(t, err)
		_, form, _, err := cache.get("", name, id, "")
		require.NoError(t, err)
		return form.whole
	}
	busy, forgotten := get(0), get(1)
	for seed := range int64(100) {
		get(2 + seed)
		require.LessOrEqual(t, cache.size(), bound)
		require.Same(t, busy, get(0))
	}
	assert.NotSame(t, forgotten, get(1))
	assert.Len(t, cache.byName, len(cache.small.queue))
}

// crowd is groups of two episodes, each group in an easy world of about 230 KB, or 35 KB packed.
type crowd struct {
	*testing.T
	server   *Server
	client   *client.Client
	episodes []*client.Episode
}

func startCrowd(t *testing.T, config Config, worlds int) crowd {
	s, err := Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { s.Shutdown(context.Background()) })
	var requests []*pb.ResetRequest
	for i := range 2 * worlds {
		requests = append(requests, &pb.ResetRequest{Task: "intrusion_easy", Seed: new(int64(i / 2)), Shell: true})
	}
	c := client.New(s.Conn())
	episodes, err := c.ResetMany(t.Context(), requests)
	require.NoError(t, err)
	return crowd{t, s, c, episodes}
}

func (c crowd) step(action *pb.ForensicAction) []*pb.StepResult {
	moves := make([]client.Move, len(c.episodes))
	for i, episode := range c.episodes {
		moves[i] = client.Move{Episode: episode, Action: action}
	}
	results, err := c.client.StepMany(c.Context(), moves)
	require.NoError(c, err)
	return results
}

func bothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("memory", func(t *testing.T) { test(t, "memory") })
	t.Run("sqlite", func(t *testing.T) { test(t, "sqlite:"+t.TempDir()+"/store.db") })
}

func TestWorldsThatDoNotFitWholeArePackedAndPlayTheSame(t *testing.T) {
	bothStores(t, func(t *testing.T, store string) {
		const bound = 3 << 20
		tight, roomy := startCrowd(t, Config{Store: store, WorldCacheBytes: bound}, 30), startCrowd(t, Config{Store: "memory"}, 30)
		require.Positive(t, tight.server.worlds.packedSize())
		require.Zero(t, roomy.server.worlds.packedSize())
		for _, action := range []*pb.ForensicAction{
			client.Search("accepted"), client.Read("/var/log/wtmp", 0), client.Inspect("/usr/bin/ls"), client.Shell("ls -l /var/log; zgrep -rc root /var/log"),
			client.SubmitCase(pb.Verdict_VERDICT_CLEAN),
		} {
			assert.LessOrEqual(t, tight.server.worlds.size(), bound)
			want := roomy.step(action)
			for i, got := range tight.step(action) {
				require.True(t, proto.Equal(want[i], got), "%v\n%v", want[i], got)
			}
		}
		assert.Zero(t, tight.server.worlds.rebuilds.Load())
		assert.Zero(t, tight.server.worlds.packedSize(), "they go with their last episode")

		tight.step(client.Tag("after", "the end"))
		for _, cached := range tight.server.worlds.byName {
			assert.Empty(t, cached.players)
		}
	})
}

func TestAPackedWorldGoesWhenItsEpisodesAreClosedOrIdle(t *testing.T) {
	bothStores(t, func(t *testing.T, store string) {
		c := startCrowd(t, Config{Store: store, WorldCacheBytes: 3 << 20}, 30)
		worlds := c.server.worlds
		all := worlds.packedSize()
		for i := 0; i < len(c.episodes); i += 2 {
			require.NoError(t, c.episodes[i].Close(t.Context()))
		}
		assert.Equal(t, all, worlds.packedSize(), "each has a player left")
		require.NoError(t, c.client.CloseMany(t.Context(), c.episodes[:30]))
		some := worlds.packedSize()
		assert.True(t, 0 < some && some < all, some)

		// The last group plays on, and the others are walked away from.
		c.episodes = c.episodes[len(c.episodes)-1:]
		now := time.Now()
		worlds.expire(now.Add(DefaultIdleTimeout))
		assert.Equal(t, some, worlds.packedSize())
		c.step(client.Read("/etc/passwd", 0))
		worlds.expire(now.Add(2 * DefaultIdleTimeout))
		require.Len(t, worlds.byName, 1)
		for _, cached := range worlds.byName {
			assert.Len(t, cached.players, 1)
		}
		worlds.expire(now.Add(3 * DefaultIdleTimeout))
		assert.Zero(t, worlds.size())
	})
}

func TestOnlyAnActionThatNeedsItsWorldRebuildsItAndAFirstStepCounts(t *testing.T) {
	bothStores(t, func(t *testing.T, store string) {
		c := startCrowd(t, Config{Store: store, WorldCacheBytes: 1}, 8)
		c.step(client.Read("/etc/passwd", 0))
		assert.EqualValues(t, 8, c.server.worlds.rebuilds.Load(), "a group in one batch shares one")
		c.step(client.Tag("a", "b"))
		c.step(client.RawJSON("nonsense"))
		assert.EqualValues(t, 8, c.server.worlds.rebuilds.Load())
	})
}

func TestAFewWorldsTooManyCostAFewRebuilds(t *testing.T) {
	const worlds, turns = 60, 5
	sized := startCrowd(t, Config{Store: "memory", WorldCacheBytes: 4 << 20}, worlds).server.worlds
	perWorld := sized.packedSize() / len(sized.packed)
	c := startCrowd(t, Config{Store: "memory", WorldCacheBytes: perWorld * (worlds - 8) * 4 / 3}, worlds)
	for range turns {
		c.step(client.Read("/etc/passwd", 0))
	}
	rebuilds := c.server.worlds.rebuilds.Load()
	assert.Positive(t, rebuilds)
	assert.Less(t, rebuilds, int64(worlds*turns/3), "evicting the oldest would rebuild at every step")
}

func TestACrowdOfLargeWorldsLeavesSmallOnesTheirPlace(t *testing.T) {
	s := New(Config{})
	defer s.Shutdown(context.Background())
	s.worlds.limits.whole = 1 << 20
	c := crowd{T: t, server: s, client: client.New(s.Conn())}
	for seed := range int64(60) {
		task := "intrusion_easy"
		if seed < 20 {
			task = "noisy_entry"
		}
		episode, err := c.client.Reset(t.Context(), &pb.ResetRequest{Task: task, Seed: &seed})
		require.NoError(t, err)
		c.episodes = append(c.episodes, episode)
	}
	require.Greater(t, s.worlds.packedSize(), s.worlds.limits.whole)
	c.step(client.Read("/var/log/auth.log", 0))
	assert.Zero(t, s.worlds.rebuilds.Load())
}

func TestATenantThatFillsTheCacheEvictsNoSmallerTenantAndMakesRoomForOne(t *testing.T) {
	cache := newWorldCache(Config{WorldCacheBytes: 4 << 20, IdleTimeout: time.Hour, Logger: slog.Default()})
	play := func(tenant string, worlds int64) (made int) {
		for seed := range worlds {
			name := keyedWorld{store.World{Task: "intrusion_easy@1", Split: worldgen.Train, Seed: seed}, tenant}
			id, err := cache.idOf(name)
			require.NoError(t, err)
			_, _, isNew, err := cache.get(tenant, name, id, "an episode")
			require.NoError(t, err)
			if isNew {
				made++
			}
		}
		return made
	}
	play("early", 5)
	play("flood", 150)
	play("late", 5)
	assert.Zero(t, play("early", 5))
	assert.Zero(t, play("late", 5))
	assert.Positive(t, play("flood", 150))
}
