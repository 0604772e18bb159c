package evidence

import (
	"bytes"
	"slices"
	"strings"
)

// markSettingsCopies finds the trees that hold nothing but a copy of another host's /etc, as a backup or a configuration
// repository does. They keep their names and paths, so the layout is the same.
func markSettingsCopies(hosts []*Host) {
	var copies []*Host
	machines := map[string][]*Host{}
	for _, h := range hosts {
		switch {
		case h.Stray || h.Guest || !isTelling(h.Name):
		case h.holdsOnlySettings():
			copies = append(copies, h)
		default:
			machines[h.Name] = append(machines[h.Name], h)
		}
	}
	for _, h := range copies {
		if named := machines[h.Name]; len(named) == 1 && !haveOtherMachineIDs(h, named[0]) {
			h.SettingsOf = named[0]
			h.Notes = append(h.Notes, h.Root+" holds only files of /etc, under another host's name. It was examined as a copy of that host's settings, and needs no login log.")
		}
	}
}

func (h *Host) holdsOnlySettings() bool {
	isOther := func(file *File) bool {
		return file.Problem != nil || !file.Mode.IsDir() && !strings.HasPrefix(file.Path, "/etc/")
	}
	return h.Root != "" && !slices.ContainsFunc(h.files, isOther)
}

func haveOtherMachineIDs(a, b *Host) bool {
	const idLength = 32
	first := bytes.TrimSpace(peek(a.Stat("/etc/machine-id"), idLength))
	second := bytes.TrimSpace(peek(b.Stat("/etc/machine-id"), idLength))
	return len(first) > 0 && len(second) > 0 && !bytes.Equal(first, second)
}
