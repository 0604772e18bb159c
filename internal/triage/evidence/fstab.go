package evidence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

const maxFstab, maxMounts = 1 << 20, 1000

// mount is a line of /etc/fstab, or a mount unit.
type mount struct {
	source, point, kind string
	options             []string
	listedIn            string
	// backsBind is set if a place that rules read is bound to a folder in it.
	backsBind bool
}

var fstabEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`, `\x20`, " ", `\x2f`, "/", `"`, "")

// textOf gives what can be read of a list of mounts, which is better than nothing.
func textOf(file *File) string {
	if file == nil {
		return ""
	}
	text, _ := file.Head(maxFstab)
	return string(text)
}

func readFstab(file *File) (mounts []mount) {
	for line := range strings.Lines(textOf(file)) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[0][0] == '#' || !path.IsAbs(fields[1]) || len(mounts) == maxMounts {
			continue
		}
		m := mount{source: fstabEscapes.Replace(fields[0]), point: path.Clean(fstabEscapes.Replace(fields[1])), kind: fields[2], listedIn: "/etc/fstab"}
		if len(fields) > 3 {
			m.options = strings.Split(fields[3], ",")
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// readMounts lists the mounts in an fstab and in the units among some files, each after the one that it lies on.
func readMounts(fstab *File, files []*File) []mount {
	mounts := readFstab(fstab)
	for _, file := range files {
		if len(mounts) >= maxMounts || !isMountUnit(file) || file.set.layout == FirstLayout {
			continue
		}
		if m, ok := readMountUnit(file); ok {
			// systemd prefers such a unit to a line of fstab.
			mounts = append(slices.DeleteFunc(mounts, func(other mount) bool { return other.point == m.point }), m)
		}
	}
	for i, m := range mounts {
		mounts[i].backsBind = slices.ContainsFunc(mounts, func(bind mount) bool {
			return bind.isBind() && isReadByRules(bind.point) && Within(m.point, bind.source)
		})
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(a.point, b.point) })
	return mounts
}

func (h *Host) fstab() []mount { return readMounts(h.Stat("/etc/fstab"), h.Under(unitFolder)) }

func (m mount) isBind() bool {
	return slices.Contains(m.options, "bind") || slices.Contains(m.options, "rbind")
}

// isVolume reports whether the host mounts a part of one of its own disks here when it boots.
func (m mount) isVolume() bool {
	tag, _, _ := strings.Cut(m.source, "=")
	isDevice := strings.HasPrefix(m.source, "/dev/") || slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag)
	holdsFiles := !slices.Contains([]string{"swap", "vfat", "iso9660", "udf,iso9660", "udf"}, m.kind)
	return isDevice && holdsFiles && !m.isBind() && !slices.Contains(m.options, "noauto")
}

// holdsWhatRulesRead reports whether a host can be judged only with this mount.
func (m mount) holdsWhatRulesRead() bool {
	return isReadByRules(m.point) || m.backsBind && m.point != "/"
}

func isReadByRules(point string) bool {
	holds := func(folder string) bool { return Within(folder, point) }
	isWhole := slices.Contains([]string{"/home", "/root", "/usr", "/var", "/var/spool", "/var/www"}, point)
	return isWhole || path.Dir(point) == "/home" || slices.ContainsFunc([]string{"/etc", "/var/log", "/var/spool/cron"}, holds)
}

// isDispensable reports whether it is a disk for data or scratch, which the host boots without.
func (m mount) isDispensable() bool {
	isExtra := slices.Contains(m.options, "nofail") || Within("/mnt", m.point) || Within("/media", m.point)
	return isExtra && !m.holdsWhatRulesRead()
}

func (m mount) missing() error {
	return fmt.Errorf("%s mounts %s here, and that volume is not in the evidence or could not be read", m.listedIn, m.source)
}

// findEmptyMounts finds the volumes that a copy of the root file system alone has left behind.
func (h *Host) findEmptyMounts() {
	for _, m := range h.fstab() {
		at := h.Stat(m.point)
		isAccountedFor := at != nil && (at.mounted || at.Problem != nil)
		if !m.isVolume() || isAccountedFor || len(h.Under(m.point)) > 0 {
			continue
		}
		if m.isDispensable() {
			h.Notes = append(h.Notes, fmt.Sprintf("%s mounts %s at %s, and that volume is not in the evidence. The rules look for no logs or settings there.", m.listedIn, m.source, m.point))
		} else if at != nil && m.holdsWhatRulesRead() {
			at.Problem = m.missing()
		}
	}
}
