package evidence

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

const maxFstab, maxMounts = 1 << 20, 1000

// mount is a line of /etc/fstab.
type mount struct {
	source, point, kind string
	options             []string
}

var fstabEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`, `\x20`, " ", `\x2f`, "/", `"`, "")

// readFstab lists the mounts, each after the one that it lies on.
func readFstab(file *File) (mounts []mount) {
	if file == nil {
		return nil
	}
	content, err := file.Content()
	if err != nil {
		return nil
	}
	defer content.Close()
	text, _ := io.ReadAll(io.LimitReader(content, maxFstab)) // what can be read is better than nothing
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[0][0] == '#' || !path.IsAbs(fields[1]) || len(mounts) == maxMounts {
			continue
		}
		m := mount{source: fstabEscapes.Replace(fields[0]), point: path.Clean(fstabEscapes.Replace(fields[1])), kind: fields[2]}
		if len(fields) > 3 {
			m.options = strings.Split(fields[3], ",")
		}
		mounts = append(mounts, m)
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return cmp.Compare(a.point, b.point) })
	return mounts
}

func (h *Host) fstab() []mount { return readFstab(h.Stat("/etc/fstab")) }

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
	return slices.Contains([]string{"/etc", "/home", "/root", "/usr", "/var", "/var/log", "/var/log/audit", "/var/log/journal", "/var/spool", "/var/www"}, m.point)
}

func (m mount) missing() error {
	return fmt.Errorf("/etc/fstab mounts %s here, and that volume is not in the evidence or could not be read", m.source)
}

// findEmptyMounts finds the volumes that a copy of the root file system alone has left behind.
func (h *Host) findEmptyMounts() {
	for _, m := range h.fstab() {
		if !m.isVolume() || !m.holdsWhatRulesRead() {
			continue
		}
		if at := h.Stat(m.point); at != nil && !at.mounted && at.Problem == nil && len(h.Under(m.point)) == 0 {
			at.Problem = m.missing()
		}
	}
}
