package tests

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func TestAWorldIsFixedByTaskVersionSeedAndSplit(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		digest := func(request *pb.ResetRequest) string { return c.site.answerKey(c.T, c.startWith(request).id).Digest }
		usual := digest(&pb.ResetRequest{})
		assert.Equal(c, usual, digest(&pb.ResetRequest{Task: "noisy_entry@1", Seed: new(int64(42)), Split: "train", Rules: strict}))
		seen := map[string]bool{usual: true}
		for _, other := range []*pb.ResetRequest{
			{Seed: new(int64(0))}, {Seed: new(int64(math.MaxInt64))}, {Seed: new(int64(math.MaxInt64 - 1))}, {Split: "test"}, {Split: "validation"},
		} {
			seen[digest(other)] = true
		}
		assert.Len(c, seen, 6)
	})
}

func TestABadResetIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for request, cause := range map[*pb.ResetRequest]string{
			{Task: "nope"}:                        "valid tasks: noisy_entry, stealthy_persistence, timestomp_proxy",
			{Task: "noisy_entry@99"}:              "noisy_entry@1",
			{Seed: new(int64(-1))}:                "seed -1 is negative",
			{Split: "dev"}:                        "train validation test",
			{Rules: 9}:                            "unknown rules",
			{Feedback: 9}:                         "unknown feedback",
			{RequestId: strings.Repeat("x", 256)}: "255 bytes",
		} {
			_, err := c.reset(request)
			c.refuses(err, codes.InvalidArgument, cause)
		}
	})
}

func TestAStepNeedsAnEpisode(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		_, err := c.step(&pb.StepRequest{Action: client.Search("x")})
		c.refuses(err, codes.FailedPrecondition, "reset first")
		_, err = c.step(&pb.StepRequest{EpisodeId: "made-up", Action: client.Search("x")})
		c.refuses(err, codes.NotFound, "no such episode")

		e := c.start("noisy_entry")
		for range 2 {
			_, err = c.site.Environment.Close(c.Context(), &pb.CloseRequest{EpisodeId: e.id})
			require.NoError(c, err)
		}
		_, err = e.try(client.Search("x"))
		c.refuses(err, codes.NotFound, "closed")
	})
}

func TestAnOversizedRequestIsRefusedUnchargedAndHarmsNoEpisode(t *testing.T) {
	t.Parallel()
	pivots := slices.Repeat([]*pb.ForensicPivot{{Artifact: authLog, Ioc: "192.0.2.1", Type: pb.IOCType_IOC_TYPE_NETWORK_IP}}, 100_000)
	onEveryTransport(t, func(c *caller) {
		e, bystander := c.start("noisy_entry"), c.start("noisy_entry")
		for _, action := range []*pb.ForensicAction{client.Tag("a", strings.Repeat("x", 1<<20)), client.SubmitCase(compromised, pivots...)} {
			_, err := e.try(action)
			c.refuses(err, codes.ResourceExhausted, "limit of 1 MiB")
		}
		_, err := e.try(client.Tag("a", strings.Repeat("x", 50e6)))
		c.refuses(err, codes.ResourceExhausted, "")
		assert.Regexp(c, "limit of 1 MiB|larger than max", err.Error())

		for _, unharmed := range []*episode{e, bystander} {
			assert.EqualValues(c, 49, unharmed.submit("A", "B").Observation.RemainingBudget)
		}
	})
}

func TestRepeatingTheLastStepIsFreeAndAnyOtherIndexConflicts(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		_, err := e.tryAt(-1, client.Search("x"))
		c.refuses(err, codes.Aborted, "next step is 0")
		for i, action := range []*pb.ForensicAction{
			client.Read(authLog, 0), client.RawJSON(`{"action":"Dance"}`), client.SubmitCase(compromised, e.pivots("A")...),
		} {
			index := int32(i)
			first, err := e.tryAt(index, action)
			require.NoError(c, err)
			again, err := e.tryAt(index, action)
			require.NoError(c, err)
			sameMessage(c, first, again)
			assert.Equal(c, 49-index, again.Observation.RemainingBudget)

			_, err = e.tryAt(index, client.Search("other"))
			c.refuses(err, codes.Aborted, "different action")
			for _, wrong := range []int32{index - 1, index + 2} {
				_, err = e.tryAt(wrong, action)
				c.refuses(err, codes.Aborted, fmt.Sprint("next step is ", index+1))
			}
		}
	})
}

func TestRepeatingAResetWithItsRequestIDGivesTheSameEpisode(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		first := c.startWith(&pb.ResetRequest{RequestId: "once"})
		first.waste(1)
		again := c.startWith(&pb.ResetRequest{RequestId: "once"})
		assert.Equal(c, first.id, again.id)
		sameMessage(c, first.first, again.first)
		_, err := c.reset(&pb.ResetRequest{RequestId: "once", Seed: new(int64(1))})
		c.refuses(err, codes.Aborted, "request_id")
	})
}

func TestAFullServerSaysSoUntilAnEpisodeEnds(t *testing.T) {
	t.Parallel()
	configured(t, server.Config{MaxEpisodes: 2}, func(c *caller) {
		first, _ := c.start("noisy_entry"), c.start("noisy_entry")
		_, err := c.reset(&pb.ResetRequest{})
		c.refuses(err, codes.ResourceExhausted, "--max-episodes")
		first.submit("A")
		c.start("noisy_entry")
		exactly(c, 0.6, first.submit().Report.Score, "a finished episode still answers")
	})
}

func TestAnIdleEpisodeExpiresAndFreesItsPlace(t *testing.T) {
	t.Parallel()
	configured(t, server.Config{MaxEpisodes: 1, IdleTimeout: 20 * time.Millisecond}, func(c *caller) {
		idle, err := c.reset(&pb.ResetRequest{})
		require.NoError(c, err)
		require.Eventually(c, func() bool {
			_, err := c.reset(&pb.ResetRequest{})
			return err == nil
		}, time.Minute, 10*time.Millisecond)
		_, err = c.step(&pb.StepRequest{EpisodeId: idle.EpisodeId, Action: client.Search("x")})
		c.refuses(err, codes.NotFound, "expired")
	})
}

func TestAnEpisodeOutlivesTheEvictionOfItsWorld(t *testing.T) {
	t.Parallel()
	configured(t, server.Config{WorldCacheBytes: 1}, func(c *caller) {
		e := c.startWith(&pb.ResetRequest{Rules: strict})
		exactly(c, 0.15, e.do(client.Read(authLog, 0)).Reward)
		exactly(c, -0.05, e.do(client.Read(authLog, 0)).Reward)
		exactly(c, 1, e.submit("A", "B").Report.Score)
	})
}

func TestTwoHundredClientsNeverSeeEachOthersEpisodes(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		episodes, ids := make([]*episode, 200), map[string]bool{}
		for i := range episodes {
			own := &caller{c.T, c.connect(c.T, c.site), c.site, c.connect}
			// Pairs share a world, so that leaks through it would show as well.
			episodes[i] = own.startWith(&pb.ResetRequest{Seed: new(int64(i / 2))})
			ids[episodes[i].id] = true
			assert.GreaterOrEqual(c, len(episodes[i].id), 26, "128 random bits")
		}
		assert.Len(c, ids, len(episodes))

		var clients sync.WaitGroup
		for i, e := range episodes {
			clients.Go(func() {
				var last *pb.StepResult
				for _, action := range []*pb.ForensicAction{
					client.Tag(fmt.Sprint("client ", i), e.id), client.Read(authLog, 0), client.SubmitCase(compromised, e.pivots("A", "B")...),
				} {
					var err error
					if last, err = e.try(action); !assert.NoError(c, err) {
						return
					}
					assert.Equal(c, map[string]string{fmt.Sprint("client ", i): e.id}, last.Observation.TaggedEvidence)
				}
				exactly(c, 1.05, last.EpisodeReward)
			})
		}
		clients.Wait()
	})
}

func TestRacingStepsOnOneEpisodeAreEachChargedOnce(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		race := func(index *int32) (counts []int32) {
			e := c.start("noisy_entry")
			var racers sync.WaitGroup
			counts = make([]int32, 20)
			for i := range counts {
				own := c.connect(c.T, c.site)
				racers.Go(func() {
					result, _ := own.step(&pb.StepRequest{EpisodeId: e.id, Action: client.Tag("racer", fmt.Sprint(i)), StepIndex: index})
					counts[i] = result.GetStepCount()
				})
			}
			racers.Wait()
			slices.Sort(counts)
			return counts
		}
		for i, count := range race(nil) {
			assert.EqualValues(c, i+1, count)
		}
		assert.Equal(c, append(make([]int32, 19), 1), race(new(int32(0))), "with an index, exactly one wins")
	})
}
