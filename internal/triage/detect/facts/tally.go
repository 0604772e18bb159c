package facts

import (
	"iter"
	"slices"
)

// maxTally bounds every tally. Real hosts stay far below it, but for their scanners.
const maxTally = 50_000

// Tally keeps a value per key, in order of arrival. When it is full it forgets its lighter half.
type Tally[K comparable, V any] struct {
	weight  func(*V) int64
	byKey   map[K]*V
	entries []tallied[K, V]
	pruned  bool
	// onDrop, if set, is told of each value that is forgotten.
	onDrop func(*V)
}

type tallied[K comparable, V any] struct {
	key   K
	value *V
}

func newTally[K comparable, V any](weight func(*V) int64) *Tally[K, V] {
	return &Tally[K, V]{weight: weight, byKey: map[K]*V{}}
}

// Get returns a key's value, or nil.
func (t *Tally[K, V]) Get(key K) *V { return t.byKey[key] }

// All yields the values.
func (t *Tally[K, V]) All() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for _, entry := range t.entries {
			if !yield(entry.value) {
				return
			}
		}
	}
}

// put adds a key, whose strings must not be parts of a line: they would keep it alive.
func (t *Tally[K, V]) put(key K, value *V) *V {
	if len(t.entries) == maxTally {
		t.prune()
	}
	t.byKey[key], t.entries = value, append(t.entries, tallied[K, V]{key, value})
	return value
}

// prune drops all that are lighter than the median, and of those that weigh the same, the older.
func (t *Tally[K, V]) prune() {
	weights := make([]int64, len(t.entries))
	for i, entry := range t.entries {
		weights[i] = t.weight(entry.value)
	}
	slices.Sort(weights)
	median := weights[len(weights)/2]
	lighter, _ := slices.BinarySearch(weights, median)
	ties := len(weights)/2 - lighter
	t.pruned, t.entries = true, slices.DeleteFunc(t.entries, func(entry tallied[K, V]) bool {
		weight := t.weight(entry.value)
		if weight == median {
			ties--
		}
		drop := weight < median || weight == median && ties >= 0
		if drop {
			delete(t.byKey, entry.key)
			if t.onDrop != nil {
				t.onDrop(entry.value)
			}
		}
		return drop
	})
}
