package triage

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// demand counts what one source has to offer, by its distance from the findings.
type demand map[int64]int

func (d demand) total() (sum int) {
	for _, count := range d {
		sum += count
	}
	return sum
}

// quota admits all that is nearer than its limit, and some spare ones at the limit itself.
type quota struct {
	limit int64
	spare int
}

func (q *quota) isShort() bool { return q.limit != math.MaxInt64 }

func (q *quota) reaches(distance int64) bool {
	return distance < q.limit || distance == q.limit && q.spare > 0
}

func (q *quota) take(distance int64) bool {
	if !q.reaches(distance) {
		return false
	}
	if distance == q.limit {
		q.spare--
	}
	return true
}

// allot divides room among sources. Half is shared equally, so that none crowds out another, and the
// rest goes to whatever is nearest.
func allot(demands []demand, room int) []quota {
	shares := equalShares(demands, room/2)
	type offer struct {
		distance      int64
		source, count int
	}
	var unmet []offer
	quotas := make([]quota, len(demands))
	for source, d := range demands {
		room -= shares[source]
		quotas[source].limit = math.MaxInt64
		for _, distance := range slices.Sorted(maps.Keys(d)) {
			met := min(d[distance], shares[source])
			shares[source] -= met
			if met < d[distance] {
				unmet = append(unmet, offer{distance, source, d[distance] - met})
			}
		}
	}
	slices.SortStableFunc(unmet, func(a, b offer) int { return cmp.Or(cmp.Compare(a.distance, b.distance), a.count-b.count) })
	for _, o := range unmet {
		missing := max(0, o.count-room)
		room -= o.count - missing
		if missing > 0 && !quotas[o.source].isShort() {
			quotas[o.source] = quota{limit: o.distance, spare: demands[o.source][o.distance] - missing}
		}
	}
	return quotas
}

// equalShares passes on to the larger sources what the smaller ones do not need.
func equalShares(demands []demand, room int) []int {
	shares, order := make([]int, len(demands)), make([]int, len(demands))
	for source, d := range demands {
		shares[source], order[source] = d.total(), source
	}
	slices.SortStableFunc(order, func(a, b int) int { return shares[a] - shares[b] })
	for i, source := range order {
		shares[source] = min(shares[source], room/(len(order)-i))
		room -= shares[source]
	}
	return shares
}
