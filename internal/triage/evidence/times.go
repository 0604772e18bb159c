package evidence

import (
	"strings"
	"time"
)

// settleTimes keeps the times that describe the host, and forgets those that describe a copy of it.
func (h *Host) settleTimes() {
	if h.Root != "" && (h.applyAnyBodyfile() || h.applyResults()) {
		return
	}
	var witnesses, untouched int
	var modified, changed span
	from := "the file system"
	for _, file := range h.files {
		if file.Born.After(file.Changed) {
			file.Born = time.Time{} // the file system was filled from another
		}
		if file.Loose() {
			file.Changed, file.Born = time.Time{}, time.Time{}
		}
		if !file.Mode.IsRegular() || file.Loose() || file.unpacked || file.Modified.IsZero() {
			continue
		}
		if file.outermost != nil {
			from = "the archive or image"
		}
		modified.add(file.Modified)
		changed.add(file.Changed)
		if !file.Changed.IsZero() && writtenInPlace(file.Path) {
			if witnesses++; file.Changed.Sub(file.Modified).Abs() < 2*time.Second {
				untouched++
			}
		}
	}
	switch {
	case h.Root == "":
		h.TimesFrom = "These files were given without the host's file system, so their file times were not used to date findings."
	case h.CopiedTimes:
		h.forgetChangeTimes()
		h.TimesFrom = "The files bear the time at which they were exported, so their times were not used."
	case modified.allAtOnce():
		h.CopiedTimes = true
		h.forgetChangeTimes()
		h.TimesFrom = "Every file was written within one minute, so the file times are those of a copy and were not used."
	case witnesses == 0 && changed.count > 0 && !changed.allAtOnce(), untouched*2 >= witnesses && witnesses > 0:
		h.TimesFrom = "File times come from " + from + "."
	case changed.count == 0:
		h.TimesFrom = "File times come from " + from + ", which records no change times. Modification times were used, and those can be forged."
	default:
		h.forgetChangeTimes()
		h.TimesFrom = "The files seem to have been copied here from the host's own disk: their change times (ctime) are those of a copy, and were not used. " +
			"Modification times come from " + from + ", and those can be forged, so a backdated file may be missed. " +
			"If you can, get an image of the original disk, or a bodyfile that was made on the host."
	}
}

// adopt takes metadata from a listing that was made on the live host. What it does not list has only the times of a copy.
func (h *Host) adopt(listed map[*File]Stat) {
	kept := 0
	for file, stat := range listed {
		if file.Modified.Sub(stat.Modified).Abs() <= 2*time.Second {
			kept++
		}
		file.Stat = stat
	}
	timesWereLost := kept*2 < len(listed)
	for _, file := range h.files {
		if _, ok := listed[file]; ok {
			continue
		}
		file.Changed, file.Born = time.Time{}, time.Time{}
		if timesWereLost && !file.Loose() && file.set.layout != FirstLayout {
			file.Modified = time.Time{}
		}
	}
	h.CopiedTimes = false
}

// span is the range of some times.
type span struct {
	count       int
	first, last time.Time
}

func (s *span) add(at time.Time) {
	if at.IsZero() {
		return
	}
	if s.count++; s.count == 1 || at.Before(s.first) {
		s.first = at
	}
	if at.After(s.last) {
		s.last = at
	}
}

func (s *span) allAtOnce() bool { return s.count > 1 && s.last.Sub(s.first) < time.Minute }

// writtenInPlace names files whose ctime equals their mtime on the host that wrote them.
func writtenInPlace(name string) bool {
	return name == "/etc/passwd" || name == "/etc/group" || name == "/var/lib/dpkg/status" || strings.HasSuffix(name, "_history") ||
		strings.HasPrefix(name, "/var/log/") && !strings.ContainsAny(name[len(name)-2:], "0123456789z")
}

func (h *Host) forgetChangeTimes() {
	for _, file := range h.files {
		file.Changed, file.Born = time.Time{}, time.Time{}
	}
}
