package facts

import (
	"slices"
	"time"
)

// habitDays is on how many days a thing must be done to be a habit.
const habitDays = 3

// Habits learns what is done again and again, from records that span a period.
type Habits[K comparable] struct {
	seen     map[K]*habit
	from, to time.Time
}

type habit struct {
	first time.Time
	days  []int64
}

// NewHabits starts with none.
func NewHabits[K comparable]() *Habits[K] { return &Habits[K]{seen: map[K]*habit{}} }

// Cover notes that the records reach a time.
func (h *Habits[K]) Cover(at time.Time) {
	if at.IsZero() {
		return
	}
	if h.from.IsZero() || at.Before(h.from) {
		h.from = at
	}
	h.to = Latest(h.to, at)
}

// Add notes that a thing was done.
func (h *Habits[K]) Add(thing K, at time.Time) {
	if at.IsZero() {
		return
	}
	h.Cover(at)
	known := h.seen[thing]
	if known == nil {
		known = &habit{first: at}
		h.seen[thing] = known
	}
	if at.Before(known.first) {
		known.first = at
	}
	if day := at.Unix() / 86400; len(known.days) < habitDays && !slices.Contains(known.days, day) {
		known.days = append(known.days, day)
	}
}

// Has reports whether a thing is a habit. It must have begun in the first third of the records, or
// an intruder would make one by coming back.
func (h *Habits[K]) Has(thing K) bool {
	known := h.seen[thing]
	return known != nil && len(known.days) == habitDays && known.first.Sub(h.from) <= h.to.Sub(h.from)/3
}

// Established reports whether the records are long enough to show habits.
func (h *Habits[K]) Established() bool { return h.to.Sub(h.from) >= habitDays*24*time.Hour }
