package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// ReplicaCost is the CPU of a step when one replica takes an episode's every step, and when two take them in turn.
type ReplicaCost struct {
	Name string `json:"name"`
	One  Rate   `json:"one_replica"`
	Two  Rate   `json:"two_replicas"`
}

// newSQLiteStore gives the address of a store in a folder of its own.
func newSQLiteStore() (address string, remove func(), err error) {
	folder, err := os.MkdirTemp("", "postmortem-bench")
	return "sqlite:" + filepath.Join(folder, "store.db"), func() { _ = os.RemoveAll(folder) }, err
}

func (c Config) replicaCosts(ctx context.Context) (costs []ReplicaCost, _ error) {
	c.say("episodes on one replica and on two")
	file, remove, err := newSQLiteStore()
	if err != nil {
		return nil, err
	}
	defer remove()
	replicas := make([]*child, 2)
	for i := range replicas {
		if replicas[i], err = startChild(ctx, c.ChildCommand, setup{Store: cmp.Or(c.ReplicaStore, file)}); err != nil {
			return nil, err
		}
		defer replicas[i].stop()
	}
	hosts, hostsErr := recordGroups(ctx, hardHost, c.scaled(32))
	sites, sitesErr := recordGroups(ctx, hardSite, c.scaled(2))
	if err := cmp.Or(hostsErr, sitesErr); err != nil {
		return nil, err
	}
	for _, work := range []struct {
		name    string
		groups  []group
		perCall int
	}{
		{hardHost + ", batched", hosts, batchSize},
		{hardHost + ", a step a call", hosts[:c.scaled(4)], 1},
		{hardHost + ", 96 Searches, a step a call", searchesIn(hosts[0]), 1},
		{hardSite + ", batched", sites, batchSize},
	} {
		cost, err := c.replicaCost(ctx, replicas, work.groups, work.perCall)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", work.name, err)
		}
		cost.Name = work.name
		costs = append(costs, cost)
	}
	return costs, nil
}

// searchesIn searches the whole host at every step.
func searchesIn(g group) []group {
	return []group{{reset: g.reset, actions: slices.Repeat([]*pb.ForensicAction{client.Search("Accepted")}, 96)}}
}

// replicaCost counts neither the resets nor the second replica's making of the worlds.
func (c Config) replicaCost(ctx context.Context, replicas []*child, groups []group, perCall int) (ReplicaCost, error) {
	if _, _, err := (trainer{replicas: replicas[1:], callers: 1, perCall: batchSize}).start(ctx, groups); err != nil {
		return ReplicaCost{}, err
	}
	var totals [2]tally
	for range c.Rounds {
		for i := range totals {
			_, steps, err := trainer{replicas: replicas[:i+1], callers: 1, perCall: perCall}.playThrough(ctx, groups)
			if err != nil {
				return ReplicaCost{}, err
			}
			totals[i].add(steps)
		}
	}
	return ReplicaCost{One: totals[0].rate(), Two: totals[1].rate()}, nil
}
