package server

import (
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/postmortem/postmortem/internal/proving/stats"
)

// evictionCounts is how far a comparison of evictions has come. Intervals cannot be added up from
// pages, so the page token carries these counts, and each reply covers all the sites so far.
type evictionCounts struct {
	// Checked counts the sites gone through, clean or not.
	Checked int
	// Tasks counts each breach task's compromised sites, by whether A and then B evicted the intruder.
	Tasks [][2][2]int
}

func (c *evictionCounts) token() string {
	text, _ := json.Marshal(c) // it holds only integers
	return base64.RawURLEncoding.EncodeToString(text)
}

// parseEvictionCounts takes an empty token for the start.
func parseEvictionCounts(token string, tasks, worlds int) (*evictionCounts, error) {
	if token == "" {
		return &evictionCounts{Tasks: make([][2][2]int, tasks)}, nil
	}
	counts := new(evictionCounts)
	text, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(text, counts) != nil || !counts.fit(tasks, worlds) {
		return nil, invalid(errors.New("page_token is not one that this comparison gave"))
	}
	return counts, nil
}

// fit reports whether a suite with that many breach tasks, and worlds of each, could give these counts.
func (c *evictionCounts) fit(tasks, worlds int) bool {
	if len(c.Tasks) != tasks || c.Checked < 0 || c.Checked > tasks*worlds {
		return false
	}
	for i, task := range c.Tasks {
		left := min(max(c.Checked-i*worlds, 0), worlds)
		for _, sites := range []int{task[0][0], task[0][1], task[1][0], task[1][1]} {
			if sites < 0 || sites > left {
				return false
			}
			left -= sites
		}
	}
	return true
}

func (c *evictionCounts) pairs(tasks []string) []stats.Pairs {
	pairs := make([]stats.Pairs, len(tasks))
	for i, task := range tasks {
		pairs[i].Task = task
		for byA, row := range c.Tasks[i] {
			for byB, sites := range row {
				for range sites {
					pairs[i].Add(float64(byA), float64(byB))
				}
			}
		}
	}
	return pairs
}
