// Package bench is the load generator behind the documented figures.
package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const (
	batchSize = 256
	// residentEpisodes is few enough that every episode's world stays in the default cache.
	residentEpisodes = 6000
)

// Config sizes a run.
type Config struct {
	Callers, Episodes, Rounds, LiveEpisodes int
	// Parts names what to measure, of those in Parts.
	Parts []string
	// ReplicaStore is the store that replicas share. Empty means a new SQLite file.
	ReplicaStore string
	// WholeEpisodes has each episode among the many sites take every action, which takes eight times as long.
	WholeEpisodes bool
	// ChildCommand must run ServeChild.
	ChildCommand []string
	Progress     io.Writer
}

// Report holds a run's figures.
type Report struct {
	Machine        string        `json:"machine"`
	Costs          []Cost        `json:"costs"`
	Memory         []Memory      `json:"memory"`
	Hosts          *TrainerLoad  `json:"hosts"`
	HostsScattered *TrainerLoad  `json:"hosts_scattered"`
	Sites          *TrainerLoad  `json:"sites"`
	Cores          []CoreScaling `json:"cores"`
	Replicas       []ReplicaCost `json:"replicas"`
	Abuses         []Abuse       `json:"abuses"`
}

// Cost is what one unit of work takes of the server, and of the empty handler where that applies.
type Cost struct {
	Name string `json:"name"`
	Rate
	Empty *Rate `json:"empty_handler,omitzero"`
}

// Rate is the server's CPU time per unit, and the units done per second of wall time.
type Rate struct {
	CPUMicros float64 `json:"cpu_us"`
	PerSecond float64 `json:"per_second"`
}

// Memory is what live episodes, each in a world of its own, take in bytes.
type Memory struct {
	Episodes         int     `json:"episodes"`
	HeapPerEpisode   float64 `json:"heap_bytes_per_episode"`
	MappedPerEpisode float64 `json:"process_bytes_per_episode"`
	// Step is the cost of then stepping all of them in turn, in batches.
	Step Rate `json:"batched_step"`
}

// Parts lists what can be measured.
var Parts = []string{"classic", "hosts", "sites", "cores", "replicas", "abuses"}

// Run measures the parts that the config names.
func Run(ctx context.Context, config Config) (report *Report, err error) {
	report = &Report{Machine: fmt.Sprintf("%s, %s/%s, %d cores, %d callers", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), config.Callers)}
	for _, part := range config.Parts {
		switch part {
		case "classic":
			report.Costs, report.Memory, err = config.classic(ctx)
		case "hosts":
			report.Hosts, report.HostsScattered, err = config.hostLoads(ctx)
		case "sites":
			report.Sites, err = config.siteLoad(ctx)
		case "cores":
			report.Cores, err = config.coreScalings(ctx)
		case "replicas":
			report.Replicas, err = config.replicaCosts(ctx)
		case "abuses":
			report.Abuses, err = config.abuses(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", part, err)
		}
	}
	return report, nil
}

func (c Config) classic(ctx context.Context) (costs []Cost, memories []Memory, err error) {
	if costs, err = c.costs(ctx); err != nil {
		return nil, nil, err
	}
	for _, episodes := range slices.Compact([]int{min(residentEpisodes, c.LiveEpisodes), c.LiveEpisodes}) {
		c.say(fmt.Sprintf("memory of %d live episodes", episodes))
		memory, err := c.memory(ctx, episodes)
		if err != nil {
			return nil, nil, err
		}
		memories = append(memories, memory)
	}
	return costs, memories, nil
}

func (c Config) say(what string) { _, _ = fmt.Fprintln(c.Progress, "measuring", what) }

func (c Config) costs(ctx context.Context) ([]Cost, error) {
	scripts, err := record(ctx, c.Episodes, job)
	if err != nil {
		return nil, err
	}
	served, err := startChild(ctx, c.ChildCommand, setup{})
	if err != nil {
		return nil, err
	}
	defer served.stop()
	empty, err := startChild(ctx, c.ChildCommand, setup{Empty: true})
	if err != nil {
		return nil, err
	}
	defer empty.stop()

	raw, err := asRawJSON(scripts)
	if err != nil {
		return nil, err
	}
	few := scripts[:max(len(scripts)/4, 1)]
	steps := func(scripts []script, over transport) roundFunc {
		return func(target *child, _ int) (Rate, error) { return c.stepRound(ctx, target, scripts, over) }
	}
	var costs []Cost
	for _, m := range []struct {
		name    string
		round   roundFunc
		targets []*child
	}{
		{"reset into a new world, batched", func(t *child, n int) (Rate, error) { return c.episodeRound(ctx, t, c.Rounds+n, nil) }, []*child{served}},
		{"JSON step", steps(few, overJSON), []*child{served, empty}},
		{"unary step", steps(few, overUnary), []*child{served, empty}},
		{"streamed step", steps(few, overStream), []*child{served, empty}},
		{"step in a batch of 256", steps(scripts, overBatch), []*child{served, empty}},
		{"the same as raw JSON", steps(raw, overBatch), []*child{served, empty}},
		{"ten-step episode, batched", func(t *child, n int) (Rate, error) { return c.episodeRound(ctx, t, n, tenSteps) }, []*child{served}},
	} {
		c.say(m.name)
		rates, err := c.medians(m.round, m.targets)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		cost := Cost{Name: m.name, Rate: rates[0]}
		if len(rates) > 1 {
			cost.Empty = &rates[1]
		}
		costs = append(costs, cost)
	}
	return costs, nil
}

type roundFunc func(target *child, round int) (Rate, error)

// medians lets the targets take turns, so that they meet the same noise.
func (c Config) medians(round roundFunc, targets []*child) ([]Rate, error) {
	rounds := make([][]Rate, len(targets))
	for n := range c.Rounds {
		for i, target := range targets {
			rate, err := round(target, n)
			if err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], rate)
		}
	}
	medians := make([]Rate, len(targets))
	for i, rates := range rounds {
		slices.SortFunc(rates, func(a, b Rate) int { return cmp.Compare(a.CPUMicros, b.CPUMicros) })
		medians[i] = rates[len(rates)/2]
	}
	return medians, nil
}

// timed times work that does a number of units, by the wall and by a CPU clock.
func timed(units int, cpu func() (time.Duration, error), work func() error) (tally, error) {
	before, beforeErr := cpu()
	started := time.Now()
	workErr := work()
	wall := time.Since(started)
	after, afterErr := cpu()
	return tally{units, after - before, wall}, cmp.Or(workErr, beforeErr, afterErr)
}

func measure(units int, cpu func() (time.Duration, error), work func() error) (Rate, error) {
	took, err := timed(units, cpu, work)
	return took.rate(), err
}

// stepRound replays the scripts. Their resets are not measured.
func (c Config) stepRound(ctx context.Context, target *child, scripts []script, over transport) (Rate, error) {
	episodes, err := target.client.ResetMany(ctx, resets(0, len(scripts)))
	if err != nil {
		return Rate{}, err
	}
	// Each caller takes turns among its episodes, as a trainer does.
	queues, steps := make([][]*pb.StepRequest, c.Callers), 0
	for turn, more := 0, true; more; turn++ {
		more = false
		for i, script := range scripts {
			if turn < len(script) {
				request := &pb.StepRequest{EpisodeId: episodes[i].Start.EpisodeId, Action: script[turn].Action, StepIndex: new(int32(turn))}
				queues[i%c.Callers], steps, more = append(queues[i%c.Callers], request), steps+1, true
			}
		}
	}
	rate, err := measure(steps, target.cpu, func() error {
		var callers errgroup.Group
		for _, queue := range queues {
			callers.Go(func() error { return over(ctx, target, queue) })
		}
		return callers.Wait()
	})
	return rate, cmp.Or(err, target.client.CloseMany(ctx, episodes))
}

// episodeRound plays whole episodes, from reset to close, each in a world not made before.
func (c Config) episodeRound(ctx context.Context, target *child, round int, actions []*pb.ForensicAction) (Rate, error) {
	return measure(c.Episodes, target.cpu, func() error {
		return inBatches(c.Callers, slices.Chunk(resets((round+1)*c.Episodes, c.Episodes), batchSize), func(batch []*pb.ResetRequest) error {
			episodes, err := playAll(ctx, target.client, batch, actions)
			if err != nil {
				return err
			}
			return target.client.CloseMany(ctx, episodes)
		})
	})
}

func (c Config) memory(ctx context.Context, episodes int) (Memory, error) {
	target, err := startChild(ctx, c.ChildCommand, setup{})
	if err != nil {
		return Memory{}, err
	}
	defer target.stop()
	before, beforeErr := target.ask(askMemory)
	var (
		mu   sync.Mutex
		live [][]*client.Episode
	)
	playErr := inBatches(c.Callers, slices.Chunk(resets(0, episodes), batchSize), func(batch []*pb.ResetRequest) error {
		started, err := playAll(ctx, target.client, batch, tenSteps[:len(tenSteps)-1])
		mu.Lock()
		defer mu.Unlock()
		live = append(live, started)
		return err
	})
	after, afterErr := target.ask(askMemory)
	if err := cmp.Or(playErr, beforeErr, afterErr); err != nil {
		return Memory{}, err
	}
	step, err := measure(episodes, target.cpu, func() error {
		return inBatches(c.Callers, slices.Values(live), func(batch []*client.Episode) error { return stepAll(ctx, target.client, batch, tenSteps[1]) })
	})
	each := float64(episodes)
	return Memory{episodes, (after.Heap - before.Heap) / each, (after.Mapped - before.Mapped) / each, step}, err
}
