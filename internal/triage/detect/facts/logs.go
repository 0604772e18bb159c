package facts

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Log is a file that a parser read.
type Log struct {
	File   *evidence.File
	Parser *artifact.Parser
	artifact.Outcome
	// From and To are the earliest and latest times in it.
	From, To time.Time
	// First and Last are the records at those times.
	First, Last Moment
	// Silences are the longest between two neighbouring records, longest first.
	Silences []Silence
	// Activity counts its records by the hour.
	Activity map[int64]int

	// mixed is set if some of its records are of another topic, such as logins in a container's log.
	mixed           bool
	blocks          []block
	batches         []batch
	hour, count     int64
	shortestSilence time.Duration
}

// Silence lies between two records.
type Silence struct{ Before, After Moment }

// Length is how long nothing was logged.
func (s Silence) Length() time.Duration { return s.After.At.Sub(s.Before.At) }

// KeptSilences is the length of a full Log.Silences.
const KeptSilences = 6

func (l *Log) observe(r *artifact.Record) {
	if r.Time.IsZero() {
		return
	}
	l.index(r)
	if l.From.IsZero() || r.Time.Before(l.From) {
		l.From, l.First = r.Time, MomentOf(r)
	}
	if hour := r.Time.Unix() / 3600; hour != l.hour {
		l.countHour()
		l.hour = hour
	}
	l.count++
	if r.Time.Before(l.To) {
		return
	}
	now := MomentOf(r)
	if l.isAmongLongestSilences(r.Time) {
		l.Silences = append(l.Silences, Silence{l.Last, now})
		slices.SortStableFunc(l.Silences, func(a, b Silence) int { return cmp.Compare(b.Length(), a.Length()) })
		l.Silences = l.Silences[:min(len(l.Silences), KeptSilences)]
		l.shortestSilence = l.Silences[len(l.Silences)-1].Length()
	}
	l.To, l.Last = r.Time, now
}

func (l *Log) isAmongLongestSilences(until time.Time) bool {
	switch {
	case l.To.IsZero():
		return false
	case len(l.Silences) < KeptSilences:
		return true
	case until.Unix()-l.To.Unix() < int64(l.shortestSilence/time.Second): // spares nearly every record the exact sum
		return false
	}
	return until.Sub(l.To) > l.shortestSilence
}

// maxHours is over twenty years. Only forged times go past it.
const maxHours = 200_000

func (l *Log) countHour() {
	if l.count > 0 && (len(l.Activity) < maxHours || l.Activity[l.hour] > 0) {
		l.Activity[l.hour] += int(l.count)
	}
	l.count = 0
}

// readLogs reads each topic's files in turn, so that a collector needs no lock and sees the same
// order on every run. The topics run side by side.
func (h *Host) readLogs(ctx context.Context, progress func(doing string, done, total int64)) {
	slices.SortStableFunc(h.Logs, oldestFirst)
	var (
		wg          sync.WaitGroup
		mu          sync.Mutex
		done, total int64
	)
	advance := func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		progress("reading logs", done, total)
	}
	sizes := map[artifact.Topic]int64{}
	for _, log := range h.Logs {
		total += log.File.Size
		sizes[log.Parser.Topic] += log.File.Size
	}
	collectors := []func(*artifact.Record){
		artifact.System:  h.withoutReprints(h.watched(artifact.System, h.System.collect)),
		artifact.Web:     h.watched(artifact.Web, h.Web.collect),
		artifact.Network: h.watched(artifact.Network, h.Network.collect),
		artifact.Files:   h.watched(artifact.Files, func(*artifact.Record) {}),
		artifact.Live:    h.watched(artifact.Live, h.Live.collect),
	}
	for topic, collect := range collectors {
		wg.Go(func() {
			for _, log := range h.Logs {
				if log.Parser.Topic == artifact.Topic(topic) {
					log.read(ctx, h.Clock, sizes[log.Parser.Topic] > total/2, collect, advance)
				}
			}
		})
	}
	wg.Wait()
	// Reading these again costs less than holding their records back until the other topic is done.
	for _, log := range h.Logs {
		if log.mixed {
			log.readOtherTopics(ctx, h.Clock, collectors)
		}
	}
}

func (l *Log) read(ctx context.Context, clock artifact.Clock, ahead bool, collect func(*artifact.Record), advance func(bytes int64)) {
	var reported int64
	l.Activity = map[int64]int{}
	take := func(r *artifact.Record) {
		l.observe(r)
		if l.topicOf(r) == l.Parser.Topic {
			collect(r)
		} else {
			l.mixed = true
		}
		if r.Offset > reported+4<<20 && r.Offset < l.File.Size {
			advance(r.Offset - reported)
			reported = r.Offset
		}
	}
	// Running ahead costs a copy of each record, which pays only for the topic that has most to read.
	if ahead {
		l.Outcome = l.Parser.RunAhead(ctx, l.File, clock, take)
	} else {
		l.Outcome = l.Parser.Run(ctx, l.File, clock, func(r *artifact.Record) bool {
			take(r)
			return true
		})
	}
	l.countHour()
	advance(l.File.Size - reported)
}

func (l *Log) topicOf(r *artifact.Record) artifact.Topic {
	switch own := l.Parser.Topic; {
	case own == artifact.System && r.Action == artifact.Request:
		return artifact.Web
	case own == artifact.Web && r.Action != artifact.Request && r.Action != "":
		return artifact.System
	default:
		return own
	}
}

func (l *Log) readOtherTopics(ctx context.Context, clock artifact.Clock, collectors []func(*artifact.Record)) {
	l.Parser.Run(ctx, l.File, clock, func(r *artifact.Record) bool {
		if topic := l.topicOf(r); topic != l.Parser.Topic {
			collectors[topic](r)
		}
		return true
	})
}

var rotationNumber = regexp.MustCompile(`\.(\d{1,4})(\.\w+)?$|-(\d{8})`)

func oldestFirst(a, b *Log) int {
	age := func(l *Log) int {
		groups := rotationNumber.FindStringSubmatch(l.File.Name())
		if groups == nil {
			return 0
		}
		if date, err := strconv.Atoi(groups[3]); err == nil {
			return 1e8 - date
		}
		number, _ := strconv.Atoi(groups[1])
		return number + 1
	}
	return cmp.Or(cmp.Compare(a.Family(), b.Family()), cmp.Compare(age(b), age(a)))
}

// Family is the same for a log and its rotated copies.
func (l *Log) Family() string { return path.Dir(l.File.Path) + "/" + formats.BaseName(l.File) }
