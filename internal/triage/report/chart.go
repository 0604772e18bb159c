package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Across a chart is in percent and down it in pixels, so that text and marks keep their size at any width.
const (
	markGap   = 3.6
	rowHeight = 24
	laneSpace = 8
	laneRows  = 3
	barHeight = 72
	axisSpace = 26
	maxTicks  = 7
	// A longer chain is drawn as dots.
	maxNumbered = 60
)

type chart struct {
	Title, Note string
	Numbered    bool
	// Floor is where the axis lies.
	Floor, Height int
	Ticks         []tick
	Bars          []bar
	Lanes         []lane
	Marks         []*mark
	// Window shades the span that the next chart enlarges.
	Window *bar
}

type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

type tick struct {
	X     percent
	Label string
}

type bar struct {
	X, Width  percent
	Y, Height int
	Tip       string
}

type lane struct {
	Stage       finding.Stage
	Top, Middle int
}

// mark stands for findings that lie too close to draw apart. It links to the most severe.
type mark struct {
	X            percent
	Y            int
	Label        string
	First, Worst *entry
	Others       int
}

// Crowded reports whether its label needs smaller type.
func (m *mark) Crowded() bool { return utf8.RuneCountInString(m.Label) > 2 }

// scale is a span of Unix seconds; a time.Duration would overflow on a forged date.
type scale struct{ from, to int64 }

func (s scale) x(at int64) percent { return percent(100 * float64(at-s.from) / float64(s.to-s.from)) }

func spanOf(dated []*entry) scale {
	return scale{dated[0].Time.Unix(), dated[len(dated)-1].Time.Unix()}
}

func (s scale) padded() scale {
	margin := max((s.to-s.from)/25, 30)
	return scale{s.from - margin, s.to + margin}
}

func (s scale) String() string {
	from, to := time.Unix(s.from, 0).UTC(), time.Unix(s.to, 0).UTC()
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		return from.Format(time.DateTime) + " to " + to.Format(time.TimeOnly) + " UTC"
	}
	return from.Format("2006-01-02 15:04") + " to " + to.Format("2006-01-02 15:04") + " UTC"
}

// Charts are all of the evidence, then the chain, then its busiest stretch if that is still a blur.
func (v *view) Charts() (charts []*chart) {
	last, shown := v.overview()
	if last == nil {
		return nil
	}
	charts = append(charts, last)
	zoom := func(title string, steps []*entry) {
		s := spanOf(steps).padded()
		from, to := max(shown.x(s.from), 0), min(shown.x(s.to), 100)
		if to-from < 75 {
			last.Window = &bar{X: from, Width: max(to-from, 0.3)}
		}
		last, shown = stageChart(title, steps, s), s
		charts = append(charts, last)
	}
	steps := inTimeOrder(v.Steps)
	if len(steps) < 2 {
		return charts
	}
	zoom("The chain", steps)
	busiest, length := steps, func(steps []*entry) int64 { return spanOf(steps).to - spanOf(steps).from }
	for i, n := 0, max(3, (len(steps)+1)/2); i+n <= len(steps); i++ {
		if length(steps[i:i+n]) < length(busiest) {
			busiest = steps[i : i+n]
		}
	}
	if core := spanOf(busiest); length(busiest)*20 < length(steps) {
		reach := length(busiest) * 2
		zoom("Its busiest period", where(steps, func(e *entry) bool { return e.Time.Unix() >= core.from-reach && e.Time.Unix() <= core.to+reach }))
	}
	return charts
}

func (v *view) overview() (*chart, scale) {
	dated, width, most := v.Dated(), int64(1), 1
	if len(v.Activity) > 1 {
		width = max(v.Activity[1].Start.Unix()-v.Activity[0].Start.Unix(), 1)
	}
	var times []int64
	for _, span := range v.Activity {
		times, most = append(times, span.Start.Unix(), span.Start.Unix()+width), max(most, span.Records)
	}
	for _, e := range dated {
		times = append(times, e.Time.Unix())
	}
	if len(times) == 0 {
		return nil, scale{}
	}
	whole := scale{slices.Min(times), slices.Max(times)}
	s := whole.padded()
	c := &chart{Title: "All of the evidence", Note: whole.String()}
	// Lesser findings get a row of their own, where they cannot bury the ones that matter.
	top := 0
	for _, notable := range []bool{true, false} {
		marks, rows := place(where(dated, func(e *entry) bool { return e.Severity.AtLeast(finding.Medium) == notable }), s, top, 1)
		c.Marks, top = append(c.Marks, marks...), top+rows*rowHeight
	}
	for _, m := range c.Marks {
		if m.Others >= 99 {
			m.Label = "99+"
		} else if m.Others > 0 {
			m.Label = "×" + strconv.Itoa(m.Others+1)
		}
	}
	c.finish(s, top+laneSpace+barHeight)
	for _, span := range v.Activity {
		if start := span.Start.Unix(); span.Records > 0 {
			height := max(2, int(barHeight*math.Sqrt(float64(span.Records)/float64(most))))
			c.Bars = append(c.Bars, bar{
				X: s.x(start), Width: max((s.x(start+width)-s.x(start))*0.8, 0.1), Y: c.Floor - height, Height: height,
				Tip: fmt.Sprintf("%s from %s", count(span.Records, "record"), when(&span.Start)),
			})
		}
	}
	return c, s
}

func stageChart(title string, steps []*entry, s scale) *chart {
	c := &chart{Title: title, Note: spanOf(steps).String() + ", " + lasting(*steps[0].Time, *steps[len(steps)-1].Time)}
	top, maxRows := 0, laneRows
	if c.Numbered = len(steps) <= maxNumbered; !c.Numbered {
		maxRows = 1
	}
	for _, stage := range byStage(steps) {
		marks, rows := place(stage.Entries, s, top+laneSpace/2, maxRows)
		for _, m := range marks {
			if c.Numbered && m.Others > 0 {
				m.Label = strconv.Itoa(m.First.Step) + "+"
			} else if c.Numbered {
				m.Label = strconv.Itoa(m.First.Step)
			}
		}
		height := rows*rowHeight + laneSpace
		c.Marks, c.Lanes = append(c.Marks, marks...), append(c.Lanes, lane{stage.Stage, top, top + height/2})
		top += height
	}
	slices.SortFunc(c.Marks, func(a, b *mark) int { return a.First.Step - b.First.Step }) // the order of the Tab key
	c.finish(s, top)
	return c
}

// place puts each finding in the first row with room, or else adds it to the mark before it.
func place(dated []*entry, s scale, top, maxRows int) (marks []*mark, rows int) {
	var ends []percent
	for _, e := range dated {
		x := s.x(e.Time.Unix())
		row := slices.IndexFunc(ends, func(end percent) bool { return x-end >= markGap })
		if row < 0 && len(ends) < maxRows {
			row, ends = len(ends), append(ends, x)
		}
		if row >= 0 {
			ends[row], marks = x, append(marks, &mark{X: x, Y: top + row*rowHeight + rowHeight/2, First: e, Worst: e})
			continue
		}
		m := marks[len(marks)-1]
		if m.Others++; e.Severity.Rank() > m.Worst.Severity.Rank() {
			m.Worst = e
		}
	}
	return marks, len(ends)
}

func (c *chart) finish(s scale, floor int) {
	const minute, hour, day = 60, 3600, 86400
	c.Floor, c.Height = floor, floor+axisSpace
	for _, step := range []int64{10, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, day, 2 * day, 4 * day, 7 * day, 14 * day} {
		if s.to-s.from > step*maxTicks {
			continue
		}
		for at := time.Unix(s.from+step, 0).Truncate(time.Duration(step) * time.Second).UTC(); at.Unix() <= s.to; at = at.Add(time.Duration(step) * time.Second) {
			layout := "15:04"
			if step < minute {
				layout = time.TimeOnly
			} else if at.Unix()%day == 0 {
				layout = "Jan 2"
			}
			c.Ticks = append(c.Ticks, tick{s.x(at.Unix()), at.Format(layout)})
		}
		return
	}
	months, layout := int((s.to-s.from)/(30*day*maxTicks))+1, "Jan 2006"
	if months > 6 {
		months, layout = (months+11)/12*12, "2006"
	}
	for at := time.Date(time.Unix(s.from, 0).UTC().Year(), 1, 1, 0, 0, 0, 0, time.UTC); at.Unix() <= s.to; at = at.AddDate(0, months, 0) {
		if at.Unix() >= s.from {
			c.Ticks = append(c.Ticks, tick{s.x(at.Unix()), at.Format(layout)})
		}
	}
}
