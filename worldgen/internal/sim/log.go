package sim

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// Log takes lines in any order, and renders them in time order as a file and its rotated copies.
type Log struct {
	machine     *Machine
	path        string
	permissions uint32
	// rotations holds the times at which a new file was begun.
	rotations []Time
	erasures  []erasure
	// replaced is when a new file took the place of the one in use, if ever.
	replaced Time
	// keptFrom is the time before which the log has been lost, if any of it has.
	keptFrom Time
	// isJournal means that lines are drafted as journalEntry takes them.
	isJournal bool
	lines     []logLine
	*draft
}

// logLine places one line of a draft in time.
type logLine struct {
	// at is to the microsecond, as the logs show it.
	at     Time
	number int
	weight Weight
}

// draft holds the lines of all of a host's logs, as they were written.
type draft struct {
	text []byte
	// starts holds where each line begins in text.
	starts []int
	// room keeps each log's list of lines for the next host.
	room [][]logLine
	// unsorted is room for sortLines.
	unsorted []logLine
}

// Drafts are most of what a world would allocate, so a few are kept. A sync.Pool loses them
// too often, since a world's garbage alone may start a collection.
var spareDrafts = make(chan *draft, 8)

func newDraft() *draft {
	select {
	case d := <-spareDrafts:
		return d
	default:
		return new(draft)
	}
}

func (d *draft) release() {
	d.text, d.starts = d.text[:0], d.starts[:0]
	select {
	case spareDrafts <- d:
	default:
	}
}

type erasure struct {
	from, to Time
	holding  []byte
}

func (m *Machine) newLog(path string, permissions uint32, period Time) *Log {
	l := &Log{machine: m, path: path, permissions: permissions, draft: m.draft}
	if len(m.logs) < len(m.draft.room) {
		l.lines = m.draft.room[len(m.logs)][:0]
	}
	if m.Scale.Rotates && period > 0 {
		// The same weekday serves every weekly log.
		first := m.Zone.Midnight(m.Start) + min(period, Time(2+m.firstPID%4)*Day)
		for at := first; at < m.End; at += period {
			l.rotations = append(l.rotations, at)
		}
	}
	m.logs = append(m.logs, l)
	return l
}

func (m *Machine) openLogs() {
	m.draft, m.calendar = newDraft(), newCalendar(m.Zone, m.Start, m.End)
	if m.member != nil {
		m.openMemberLogs()
		return
	}
	m.Auth, m.Syslog = m.newLog(m.Distro.authLog, 0o640, week), m.newLog(m.Distro.syslog, 0o640, week)
	m.Resolver = m.newLog("/var/log/dnsmasq.log", 0o640, week)
	m.openPackageLogs()
	m.openCronLog()
}

func (m *Machine) openPackageLogs() {
	m.packageLog = m.newLog(m.Distro.Either("/var/log/dpkg.log", "/var/log/dnf.rpm.log"), 0o644, 0)
	if m.Distro.Debian {
		m.aptHistory = m.newLog("/var/log/apt/history.log", 0o644, 0)
	}
}

func (m *Machine) openCronLog() {
	m.cron = m.Syslog
	if !m.Distro.Debian {
		m.cron = m.newLog("/var/log/cron", 0o600, week)
	}
}

// Weight says whether a line can bear on a case. Only notable lines count as showing a fact,
// which spares a search of the rest.
type Weight int64

// The weights.
const (
	Noise Weight = iota
	Notable
)

// line begins a line, which the methods below extend.
func (l *Log) line(at Time, weight Weight) *Log {
	l.lines = append(l.lines, logLine{at - (at-l.machine.Start)%Microsecond, len(l.starts), weight})
	l.starts = append(l.starts, len(l.text))
	return l
}

// extendTo takes the result of appending to text. Storing only its length spares the collector's
// write barrier, which would be a tenth of a world's cost.
func (d *draft) extendTo(text []byte) {
	if cap(text) == cap(d.text) {
		d.text = d.text[:len(text)]
	} else {
		d.text = text
	}
}

func (l *Log) words(parts ...string) *Log {
	text := l.text
	for _, part := range parts {
		text = append(text, part...)
	}
	l.extendTo(text)
	return l
}

func (l *Log) number(n int) *Log {
	l.extendTo(strconv.AppendInt(l.text, int64(n), 10))
	return l
}

// say begins a line in syslog's layout. A pid of 0 is left out.
func (l *Log) say(at Time, weight Weight, process string, pid int, message ...string) *Log {
	if l.isJournal {
		return l.line(at, weight).words(process, journalSeparator).number(pid).words(journalSeparator).words(message...)
	}
	m, text := l.machine, l.line(at, weight).text
	if m.Distro.rfc3339 {
		text = m.calendar.appendRFC3339(text, at)
	} else {
		text = m.calendar.appendYearless(text, at)
	}
	text = append(append(append(append(text, ' '), m.Name...), ' '), process...)
	if pid != 0 {
		text = append(strconv.AppendInt(append(text, '['), int64(pid), 10), ']')
	}
	l.extendTo(append(text, ':', ' '))
	return l.words(message...)
}

// Say writes a notable line in syslog's layout, from a process that has just started.
func (l *Log) Say(at Time, process string, message ...string) {
	pid := l.machine.PID(at)
	switch process {
	case "systemd":
		pid = 1
	case "kernel":
		pid = 0
		uptime := strconv.Itoa(int((at-l.machine.Start)/Microsecond) + 1e6)
		if l.machine.Distro.Debian {
			message = append([]string{"[", uptime[:len(uptime)-6], ".", uptime[len(uptime)-6:], "] "}, message...)
		}
	}
	l.say(at, Notable, process, pid, message...)
}

// Path gives the name of the file in use.
func (l *Log) Path() string { return l.path }

// PathAt gives the name that the file in use at the time has by the end.
func (l *Log) PathAt(at Time) string { return l.nameOf(l.generationAt(at)) }

func (l *Log) generationAt(at Time) int {
	generation, _ := slices.BinarySearch(l.rotations, at+1)
	return generation
}

func (l *Log) nameOf(generation int) string {
	age := len(l.rotations) - generation
	if age == 0 {
		return l.path
	}
	name := l.path + "." + strconv.Itoa(age)
	if !l.machine.Distro.Debian {
		name = l.path + "-" + l.machine.Zone.Format(l.rotations[generation], "20060102")
	}
	if age > 1 {
		name += ".gz"
	}
	return name
}

// Erase replaces the file in use with a copy that lacks the lines since a time that hold some text.
func (l *Log) Erase(at, since Time, holding string) {
	if generation := l.generationAt(at); generation > 0 {
		since = max(since, l.rotations[generation-1])
	}
	l.erasures, l.replaced = append(l.erasures, erasure{since, at, []byte(holding)}), at
}

// Holds reports whether a line with this text, written at the time, survives.
func (l *Log) Holds(at Time, line string) bool { return !l.erased(at, []byte(line)) }

func (l *Log) erased(at Time, line []byte) bool {
	return slices.ContainsFunc(l.erasures, func(e erasure) bool { return at >= e.from && at <= e.to && bytes.Contains(line, e.holding) })
}

func (d *draft) textOf(line logLine) []byte {
	return d.text[d.starts[line.number]:d.starts[line.number+1]]
}

func (m *Machine) renderLogs() {
	d := m.draft
	d.starts = append(d.starts, len(d.text))
	d.room = d.room[:0]
	for _, log := range m.logs {
		log.render()
		d.room = append(d.room, log.lines)
		log.lines, log.draft = nil, nil
	}
	m.draft = nil
	d.release()
}

func (l *Log) render() {
	l.sortLines()
	if l.isJournal {
		l.renderJournal()
		return
	}
	rest, begun := l.lines, l.machine.Start
	for generation, ended := range append(l.rotations, l.machine.End) {
		count, sizes := 0, [2]int{}
		for ; count < len(rest) && rest[count].at < ended; count++ {
			sizes[rest[count].weight] += len(l.textOf(rest[count])) + 1
		}
		if ended > l.keptFrom {
			l.renderFile(generation, begun, rest[:count], sizes)
		}
		rest, begun = rest[count:], ended
	}
}

func (l *Log) renderFile(generation int, begun Time, lines []logLine, bytesByWeight [2]int) {
	var text, notable strings.Builder
	text.Grow(bytesByWeight[Noise] + bytesByWeight[Notable])
	notable.Grow(bytesByWeight[Notable])
	records, written := new(Records), begun
	for _, entry := range lines {
		at, line := entry.at, l.textOf(entry)
		if l.erasures != nil && l.erased(at, line) {
			continue
		}
		text.Write(line)
		text.WriteByte('\n')
		written = at
		if entry.weight == Notable {
			notable.Write(line)
			notable.WriteByte('\n')
			records.Times = append(records.Times, at)
		}
	}
	records.Text = notable.String()

	m, name := l.machine, l.nameOf(generation)
	if l.replaced != 0 && l.generationAt(l.replaced) == generation {
		begun = l.replaced
	}
	f := m.Create(name, l.permissions, m.Root, begun, Text(text.String()))
	f.MTime, f.CTime, f.Records, f.Gzip = max(written, begun), max(written, begun), records, strings.HasSuffix(name, ".gz")
	if m.Distro.Debian && l.permissions == 0o640 {
		f.GID = admGroup
	}
	if last := len(l.rotations) - 1; generation <= last {
		// Debian renames every copy at each rotation. A compressed copy is a new file.
		if f.Gzip {
			f.Birth, f.ATime = l.rotations[generation+1], l.rotations[generation+1]
		}
		if f.CTime = max(l.rotations[generation], f.Birth); m.Distro.Debian {
			f.CTime = l.rotations[last]
		}
	}
}
