package worldgen

import (
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/story"
)

const timelineHeader = "# time, which of the file's times it is (modified, accessed, changed, born), owner, path\n"

// timeline lists every time of every file and link, as mactime does.
type timeline struct {
	text    string
	entries []timelineEntry
}

type timelineEntry struct {
	at         sim.Time
	file       *sim.File
	start, end int
}

func timesOf(f *sim.File) [4]sim.Time {
	return [4]sim.Time{f.MTime.Floor(sim.Second), f.ATime.Floor(sim.Second), f.CTime.Floor(sim.Second), f.Birth.Floor(sim.Second)}
}

func newTimeline(s *story.Story) timeline {
	// A key is a second, then the file's place in path order, because plain integers sort fastest.
	const placeBits = 30 // the seconds of any sim.Time fit in the other 33
	keys := make([]int64, 0, 2*len(s.Files))
	for place, f := range s.Files {
		times := timesOf(f)
		for i, at := range times {
			if !f.IsFolder && !slices.Contains(times[:i], at) {
				keys = append(keys, int64(at/sim.Second)<<placeBits|int64(place))
			}
		}
	}
	slices.Sort(keys)

	owners := s.Host.UserNames()
	text, entries := append(make([]byte, 0, 80*len(keys)), timelineHeader...), make([]timelineEntry, len(keys))
	for i, key := range keys {
		at, f, start := sim.Time(key>>placeBits)*sim.Second, s.Files[key&(1<<placeBits-1)], len(text)
		text = append(at.AppendUTC(text), " macb "...)
		for j, other := range timesOf(f) {
			if other != at {
				text[len(text)-5+j] = '.'
			}
		}
		if owner, known := owners[f.UID]; known {
			text = append(text, owner...)
		} else {
			text = strconv.AppendInt(text, int64(f.UID), 10)
		}
		text = append(append(append(text, ' '), f.Path...), '\n')
		entries[i] = timelineEntry{at, f, start, len(text)}
	}
	return timeline{string(text), entries}
}

func (t timeline) line(e timelineEntry) string { return t.text[e.start : e.end-1] }

// during lists a session's entries for some paths.
func (t timeline) during(s *sim.Session, paths ...string) (entries []timelineEntry) {
	for _, e := range t.entries {
		if e.at >= s.Start.Floor(sim.Second) && e.at <= s.Now && slices.Contains(paths, e.file.Path) {
			entries = append(entries, e)
		}
	}
	return entries
}
