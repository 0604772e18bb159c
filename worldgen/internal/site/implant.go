package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// implant is something of an intruder's that runs as root and takes orders. What it does leaves no
// login and shares no name with it, and the host's records seem to explain it.
type implant struct {
	host *Host
	// from is when it may first act.
	from sim.Time
}

// runsAsRoot is true of a planted program that the system starts.
func (c *Change) runsAsRoot() bool {
	isSystemWide := func(f ChangedFile) bool {
		return strings.HasPrefix(f.Paths[0], c.Host.Path("/usr/local/")) || strings.HasPrefix(f.Paths[0], c.Host.Path("/opt/"))
	}
	startsSoon := c.Technique != nil && slices.Contains([]string{"cron_job", "systemd_service", "systemd_timer", "watchdog"}, c.Technique.Name)
	return c.takesOrders || startsSoon && len(c.Remotes) > 0 && isSystemWide(c.Files[0])
}

// withImplant tries each of those planted so far, and gives the first visit that one of them makes.
func (a *attempt) withImplant(act func(implant) *Visit) *Visit {
	for _, earlier := range draw.Shuffled(a.dice, a.Hostile()) {
		for _, c := range those(earlier.Changes, (*Change).runsAsRoot) {
			planted := slices.Max(append([]sim.Time{c.Host.LogsFrom}, c.Times...))
			if v := act(implant{c.Host, planted + sim.Day}); v != nil {
				return v
			}
		}
	}
	return nil
}

// fetchLead is how long before a program is replaced its successor is fetched.
const fetchLead = 2 * sim.Second

// fetch has a host look up the server of what it will write at a time, and gives the resolver's line.
func (h *Host) fetch(server string, at sim.Time) Proof {
	h.LookUp("A", server, at-fetchLead)
	return Proof{ResolverPath, minuteOf(at - fetchLead), server}
}

func minuteOf(at sim.Time) string { return at.String()[:len("2025-01-01T00:00")] }
