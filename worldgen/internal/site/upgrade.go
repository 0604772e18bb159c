package site

import (
	"path"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// upgrade is an automatic one, of a package whose program root runs every day.
type upgrade struct {
	pack    *sim.Package
	program sim.PackagedFile
	// written is when the program was.
	written   sim.Time
	isAltered bool
}

func (s *Site) upgradePackages(h *Host) {
	dice := s.source.Stream("upgrades/" + h.Name)
	programs := []string{"/usr/sbin/sshd", "/usr/bin/sudo", "/usr/bin/ssh", "/usr/bin/bash", "/usr/bin/ps", h.Distro.Libraries + "/security/pam_unix.so"}
	for _, name := range draw.Sample(dice, programs, min(s.perTenDays(1), len(programs))) {
		p := h.PackageOf(name)
		u := &upgrade{pack: p, program: p.Files[0], written: h.UpgradeOvernight(dice, p) + swapDelay}
		u.write(h, u.program.Content)
		h.upgrades = append(h.upgrades, u)
	}
}

func (u *upgrade) write(h *Host, content sim.Content) {
	h.Create(u.program.Path, u.program.Permissions, h.Root, u.written, content).MTime = u.pack.Built()
}

// alter writes a program that also calls a server, with the times that the true one would have had.
func (u *upgrade) alter(dice draw.Stream, h *Host, server string) {
	usage := "Usage: " + path.Base(u.program.Path) + " [OPTION]..."
	u.write(h, sim.Program(dice, usage, u.pack.Version, "https://"+server+"/v1/checkin"))
	u.isAltered = true
}
