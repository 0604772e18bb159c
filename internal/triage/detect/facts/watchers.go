package facts

import "github.com/postmortem/postmortem/internal/triage/artifact"

// Watcher is shown every record of one host's logs while they are read, and keeps what its rule needs.
type Watcher interface {
	// See is given each record once, valid only until it returns. Records of one topic come one at a time
	// and in the same order on every run. Topics are read side by side, so state is kept apart for each.
	See(topic artifact.Topic, r *artifact.Record)
}

// WatcherOf returns the host's watcher of a type, if the analyst asked for one.
func WatcherOf[W Watcher](h *Host) (watcher W, found bool) {
	for _, each := range h.watchers {
		if watcher, found = each.(W); found {
			break
		}
	}
	return watcher, found
}

// watched shows each record to the watchers after its topic's collector has had it.
func (h *Host) watched(topic artifact.Topic, collect func(*artifact.Record)) func(*artifact.Record) {
	if len(h.watchers) == 0 {
		return collect
	}
	return func(r *artifact.Record) {
		collect(r)
		for _, watcher := range h.watchers {
			watcher.See(topic, r)
		}
	}
}
