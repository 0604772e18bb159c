package tests

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
)

var soak = flag.Duration("soak", 10*time.Minute, "how long BenchmarkSoak runs")

// The actions of a step benchmark, in turn.
var benchActions = []*pb.ForensicAction{
	client.Search("Failed password"), client.Read("/var/log/auth.log", 0), client.Inspect("/etc/passwd"), client.Read("/var/log/syslog", 0), client.Tag("a", "b"),
}

const stepsPerEpisode = 40

func resetMany(tb testing.TB, c *client.Client, count int) []*client.Episode {
	requests := make([]*pb.ResetRequest, count)
	for i := range requests {
		requests[i] = &pb.ResetRequest{Seed: new(int64(i))}
	}
	episodes, err := c.ResetMany(tb.Context(), requests)
	require.NoError(tb, err)
	return episodes
}

func stepAll(ctx context.Context, c *client.Client, episodes []*client.Episode, turn int) (err error) {
	action := benchActions[turn%len(benchActions)]
	if len(episodes) == 1 {
		_, err = episodes[0].Step(ctx, action)
		return err
	}
	moves := make([]client.Move, len(episodes))
	for i, episode := range episodes {
		moves[i] = client.Move{Episode: episode, Action: action}
	}
	_, err = c.StepMany(ctx, moves)
	return err
}

// BenchmarkStores has the callers, the server and the database on one machine. Resets are not timed.
func BenchmarkStores(b *testing.B) {
	for _, backend := range []struct{ name, url string }{{"memory", "memory"}, {"sqlite", "sqlite:" + b.TempDir() + "/db"}, {"postgres", pgtest.Start(b).NewDatabase()}} {
		c := dial(b, startReplica(b, backend.url).grpc)
		for _, load := range []struct{ callers, size, rounds int }{{32, 1, 6}, {4, 256, 2}} {
			b.Run(fmt.Sprintf("%s/batch=%d", backend.name, load.size), func(b *testing.B) {
				var spent time.Duration
				for range b.N * load.rounds {
					var callers sync.WaitGroup
					episodes, start := resetMany(b, c, load.callers*load.size), time.Now()
					for own := range slices.Chunk(episodes, load.size) {
						callers.Go(func() {
							for turn := range stepsPerEpisode {
								assert.NoError(b, stepAll(b.Context(), c, own, turn))
							}
						})
					}
					callers.Wait()
					spent += time.Since(start)
				}
				b.ReportMetric(float64(b.N*load.rounds*load.callers*load.size*stepsPerEpisode)/spent.Seconds(), "steps/s")
			})
		}
	}
}

// paced makes a call at a fixed rate, whether or not earlier ones have returned, and gives their latencies.
func paced(rate int, span time.Duration, call func(i int)) []time.Duration {
	var calls sync.WaitGroup
	latencies, start := make([]time.Duration, rate*int(span/time.Second)), time.Now()
	for i := range latencies {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		calls.Go(func() {
			began := time.Now()
			call(i)
			latencies[i] = time.Since(began)
		})
	}
	calls.Wait()
	return latencies
}

// BenchmarkNoisyNeighbour times one tenant's steps, alone and while another sends ten times its limit.
func BenchmarkNoisyNeighbour(b *testing.B) {
	const limit, calmRate, span, rounds = 200, 100, 4 * time.Second, 4
	c := startCluster(b, pgtest.Start(b).NewDatabase())
	calm, noisy := c.as(c.token("calm", "runner")), c.as(c.token("noisy", "runner"))
	noisyEpisodes := resetMany(b, noisy, 200)
	c.admin("tenant", "set", "noisy", "--rate", strconv.Itoa(limit))
	time.Sleep(3 * time.Second)
	var refused, sent atomic.Int64
	stepper := func(c *client.Client, episodes []*client.Episode) func(int) {
		return func(i int) {
			_, err := c.Environment.Step(b.Context(), &pb.StepRequest{EpisodeId: episodes[i%len(episodes)].Start.EpisodeId, Action: benchActions[i%len(benchActions)]})
			if c != noisy {
				assert.NoError(b, err)
			} else if sent.Add(1); err != nil {
				refused.Add(1)
			}
		}
	}
	var quiet, flooded []time.Duration
	for range rounds {
		quiet = append(quiet, paced(calmRate, span, stepper(calm, resetMany(b, calm, 20)))...)
		var flood sync.WaitGroup
		flood.Go(func() { paced(10*limit, span, stepper(noisy, noisyEpisodes)) })
		flooded = append(flooded, paced(calmRate, span, stepper(calm, resetMany(b, calm, 20)))...)
		flood.Wait()
	}
	p99 := func(latencies []time.Duration) float64 {
		return slices.Sorted(slices.Values(latencies))[len(latencies)*99/100].Seconds() * 1000
	}
	b.ReportMetric(p99(quiet), "quiet-p99-ms")
	b.ReportMetric(p99(flooded), "flooded-p99-ms")
	b.ReportMetric(100*float64(refused.Load())/float64(sent.Load()), "%refused")
}

func (c *cluster) residentMB() float64 {
	kilobytes, err := strconv.ParseFloat(regexp.MustCompile(`VmRSS:\s+(\d+)`).FindStringSubmatch(readFile(c.tb, fmt.Sprintf("/proc/%d/status", c.Process.Pid)))[1], 64)
	require.NoError(c.tb, err)
	return kilobytes / 1000
}

// BenchmarkSockets opens 10,000 WebSockets with an episode each, and then steps every one.
func BenchmarkSockets(b *testing.B) {
	c := &cluster{tb: b, process: startReplica(b, "memory")}
	b.ReportMetric(c.residentMB(), "MB-before")
	say := func(socket *websocket.Conn, message string) {
		require.NoError(b, socket.Write(b.Context(), websocket.MessageText, []byte(message)))
		_, reply, err := socket.Read(b.Context())
		require.NoError(b, err)
		require.Contains(b, string(reply), "current_view")
	}
	sockets := make([]*websocket.Conn, 10_000)
	for i := range sockets {
		socket, _, err := websocket.Dial(b.Context(), "ws://"+c.http[0]+"/ws", nil) //nolint:bodyclose // Dial does
		require.NoError(b, err)
		b.Cleanup(func() { _ = socket.CloseNow() })
		sockets[i] = socket
		say(socket, fmt.Sprintf(`{"type":"reset","data":{"seed":%d}}`, i%100))
	}
	for _, socket := range sockets {
		say(socket, `{"type":"step","data":{"action":"Read","path":"/etc"}}`)
	}
	b.ReportMetric(c.residentMB(), "MB-held")
}

// BenchmarkSoak plays episodes in new worlds on PostgreSQL at a steady rate. It closes a third,
// finishes a third and walks away from the rest, and logs the server's memory at each tenth of the time.
func BenchmarkSoak(b *testing.B) {
	const episodesPerSecond = 60
	c := startCluster(b, pgtest.Start(b).NewDatabase(), "--idle-timeout", "20s", "--retention", "20s", "--world-cache-mib", "32")
	player, samples := c.as(c.token("team", "runner")), ""
	for tenth := range 10 {
		paced(episodesPerSecond, *soak/10, func(i int) {
			episode, err := player.Reset(b.Context(), &pb.ResetRequest{Seed: new(int64(tenth<<32 + i))})
			for turn := 0; turn < len(benchActions) && err == nil; turn++ {
				_, err = episode.Step(b.Context(), benchActions[turn])
			}
			if err == nil && i%3 == 0 {
				err = episode.Close(b.Context())
			} else if err == nil && i%3 == 1 {
				_, err = episode.Step(b.Context(), client.SubmitCase(pb.Verdict_VERDICT_CLEAN))
			}
			assert.NoError(b, err)
		})
		samples = fmt.Sprintf("%s %.0f", samples, c.residentMB())
	}
	b.Log("resident MB:" + samples)
}
