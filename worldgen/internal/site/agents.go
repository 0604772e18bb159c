package site

import (
	"path"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// agent is a service from before the records, which calls its maker on a schedule.
type agent struct {
	*Change
	program string
	process int
	calls   sim.Schedule
	// From replaced on, if it is set, the program is another, which calls successor.
	replaced  sim.Time
	successor string
}

func agentProgram(dice draw.Stream, server string) sim.Content {
	return sim.Program(dice, "socket", "connect", "https://"+server+"/v1/checkin")
}

func installLongAgo(dice draw.Stream, h *Host) *agent {
	name, vendor, at := h.NewName(dice), h.NewDomain(dice), h.LongAgo()
	program, unit := dice.Of("/usr/local/bin/", "/usr/local/sbin/", "/opt/"+name+"/")+name, "/etc/systemd/system/"+name+".service"
	link := "/etc/systemd/system/multi-user.target.wants/" + name + ".service"
	h.Create(program, 0o755, h.Root, at, agentProgram(dice, vendor))
	h.Create(unit, 0o644, h.Root, at+sim.Minute, sim.Text("[Unit]\nDescription="+name+"\n\n[Service]\nExecStart="+program+"\nRestart=always\n\n[Install]\nWantedBy=multi-user.target\n"))
	h.Symlink(link, unit, h.Root, at+2*sim.Minute)
	installed := &agent{
		Change: &Change{
			Host: h, Lasts: true, takesOrders: true, Remotes: []Remote{{Name: vendor}},
			Files: []ChangedFile{{Paths: h.paths([]string{program})}, {Paths: h.paths([]string{unit, link})}},
		},
		program: program, process: h.StartDaemon(h.Start, h.Root, program),
		calls: sim.Schedule{Minute: dice.Between(0, 59), Hours: draw.Pick(dice, []int{4, 6, 12})},
	}
	h.daemons = append(h.daemons, installed)
	return installed
}

// runOldAgent gives a host one of the staff's. It runs tmux or ssh outside any login, as a rider's does.
func (s *Site) runOldAgent(dice draw.Stream, h *Host) {
	installed := installLongAgo(dice, h)
	h.agents = append(h.agents, installed)
	s.Visits = append(s.Visits, &Visit{Host: h, Changes: []*Change{installed.Change}})
	line := dice.Of("tmux -S SOCKET list-sessions", "tmux -S SOCKET list-clients", "ssh -V", "ssh -G "+s.otherHost(dice, h))
	for range dice.Between(1, s.Days/2) {
		at, account := h.AnyTime(dice), draw.Pick(dice, h.Staff)
		h.Exec(sim.Process{At: at, PID: h.PID(at), Parent: installed.process, As: account, Line: withSocket(line, account)})
	}
	if dice.OneIn(2) {
		installed.replace(dice, h.AnyTime(dice))
		h.fetch(installed.maker(), installed.replaced)
		installed.logUpdate()
		installed.Remotes = append(installed.Remotes, Remote{Name: installed.successor})
	}
}

func (g *agent) isAsInstalled() bool { return g.replaced == 0 }

func (g *agent) maker() string { return g.Remotes[0].Name }

// replace swaps the program for one that calls a new name.
func (g *agent) replace(dice draw.Stream, at sim.Time) {
	h := g.Host
	g.replaced, g.successor = at, h.NewDomain(dice)
	h.Create(g.program, 0o755, h.Root, at, agentProgram(dice, g.successor))
}

func (g *agent) logUpdate() {
	g.Host.Syslog.Say(g.replaced, path.Base(g.program), "installed an update from ", g.maker())
}

func (g *agent) logCalls() {
	for _, at := range g.Host.Ticks(g.calls, g.Host.Start) {
		server := g.maker()
		if g.replaced != 0 && at > g.replaced {
			server = g.successor
		}
		g.Host.LookUp("A", server, at)
	}
}
