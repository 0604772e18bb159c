package site

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// The share holds tools. Administrators put new builds there, and install them on any host.

const shareMount = "/mnt/share"

type tool struct {
	name     string
	builds   []*build
	installs []*toolInstall
	poisoned bool
}

// build is one version of a tool, from the time at which it was put on the share.
type build struct {
	at      sim.Time
	server  string
	content sim.Content
	// logged is the share's record of it.
	logged string
}

type toolInstall struct {
	host         *Host
	at           sim.Time
	program, job string
	schedule     sim.Schedule
	change       *Change
}

func (t *tool) path() string { return ShareFolder + "/tools/" + t.name }

func (t *tool) buildAt(at sim.Time) *build {
	earlier := those(t.builds, func(b *build) bool { return b.at < at })
	return slices.MaxFunc(earlier, func(a, b *build) int { return cmp.Compare(a.at, b.at) })
}

func (s *Site) newBuild(dice draw.Stream, t *tool, at sim.Time) *build {
	server := s.records.NewDomain(dice)
	b := &build{at: at, server: server, content: agentProgram(dice, server)}
	t.builds = append(t.builds, b)
	return b
}

func (s *Site) stockShare(dice draw.Stream) {
	for range 2 + len(s.Hosts) {
		t := &tool{name: s.records.NewName(dice)}
		s.newBuild(dice, t, s.Start-sim.During(dice, 20*sim.Day, 60*sim.Day))
		s.tools = append(s.tools, t)
	}
	for _, h := range s.Hosts {
		h.Stock("/etc/fstab", 0o644, "/dev/vda1 / ext4 defaults 0 1\n"+s.records.Peers[5].Name+":/share "+shareMount+" nfs4 rw,nosuid 0 0\n")
		h.Folder(shareMount, 0o755, h.Root, h.Installed)
	}
}

// publish puts a new build on the share, from a login.
func (s *Site) publish(dice draw.Stream, t *tool, h *Host, session *sim.Session) *build {
	b := s.newBuild(dice, t, 0)
	url := "https://" + b.server + "/releases/" + t.name
	h.LookUp("A", b.server, session.Run(session.Account, "curl -fsS -O "+url+" -O "+url+".sha256"))
	session.Run(session.Account, "sha256sum -c "+t.name+".sha256")
	b.at = session.Run(session.Account, "cp "+t.name+" "+shareMount+"/tools/")
	sum := sha256.Sum256([]byte(b.content.Bytes()))
	b.logged = "write tools/" + t.name + " by=" + session.Account.Name + " client=" + h.Address + " sha256=" + hex.EncodeToString(sum[:6])
	s.share.Add(b.at, b.logged)
	return b
}

// installTool does nothing if the host has every tool.
func (s *Site) installTool(w worker, v *Visit) {
	h := w.host
	t := pickAny(w.dice, s.tools, func(t *tool) bool {
		return !slices.ContainsFunc(t.installs, func(i *toolInstall) bool { return i.host == h })
	})
	if t == nil {
		return
	}
	i := &toolInstall{host: h, program: "/usr/local/bin/" + t.name, job: "/etc/cron.d/" + t.name, schedule: sim.Schedule{Minute: w.dice.Between(0, 59), Hours: 12}}
	i.at = w.session.Run(h.Root, "install -m 755 "+shareMount+"/tools/"+t.name+" "+i.program)
	scheduled := w.session.Run(h.Root, "tee "+i.job)
	h.Create(i.job, 0o644, h.Root, scheduled, sim.Text(i.schedule.String()+" root "+i.program+"\n"))
	i.change = &Change{Host: h, Lasts: true, Times: []sim.Time{i.at, scheduled}, Files: []ChangedFile{{Paths: h.paths([]string{i.program, i.job})}}}
	t.installs, v.Changes = append(t.installs, i), append(v.Changes, i.change)
}

// writeShare comes last, since only then is it known which build each host got.
func (s *Site) writeShare() {
	for _, t := range s.tools {
		latest := t.buildAt(s.End)
		s.records.Create(t.path(), 0o755, s.records.Root, latest.at, latest.content)
		for _, i := range t.installs {
			h, got := i.host, t.buildAt(i.at)
			h.Create(i.program, 0o755, h.Root, i.at, got.content)
			runs := h.Ticks(i.schedule, i.at+sim.Minute)
			h.CronRan(runs, h.Root, i.program)
			h.LookUp("A", got.server, runs...)
			i.change.Remotes = []Remote{{Name: got.server}}
		}
	}
}
