package site

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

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

// build is one version of a program, from the time at which it was put in its place.
type build struct {
	at      sim.Time
	server  string
	content sim.Content
	// logged is the site's record of it.
	logged string
}

type toolInstall struct {
	host         *Host
	at           sim.Time
	program, job string
	schedule     sim.Schedule
	change       *Change
	// swapped, if set, is what an implant put in the build's place.
	swapped *build
}

func (t *tool) path() string { return ShareFolder + "/tools/" + t.name }

func (t *tool) buildAt(at sim.Time) *build {
	earlier := those(t.builds, func(b *build) bool { return b.at < at })
	return slices.MaxFunc(earlier, func(a, b *build) int { return cmp.Compare(a.at, b.at) })
}

func (s *Site) drawBuild(dice draw.Stream, at sim.Time) *build {
	server := s.records.NewDomain(dice)
	return &build{at: at, server: server, content: agentProgram(dice, server)}
}

func (s *Site) newBuild(dice draw.Stream, t *tool, at sim.Time) *build {
	b := s.drawBuild(dice, at)
	t.builds = append(t.builds, b)
	return b
}

func (s *Site) stockShare(dice draw.Stream) {
	for range 2 + len(s.Hosts) {
		t := &tool{name: s.records.NewName(dice)}
		first := s.newBuild(dice, t, s.Start-sim.During(dice, 20*sim.Day, 60*sim.Day))
		t.logWrite(first, draw.Pick(dice, s.admins()).login, draw.Pick(dice, s.Hosts))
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
	t.logWrite(b, session.Account.Name, h)
	return b
}

func (t *tool) logWrite(b *build, account string, client *Host) {
	b.logged = "write tools/" + t.name + " by=" + account + " client=" + client.Address + " sha256=" + shortHash(b.content)
}

func shortHash(content sim.Content) string {
	sum := sha256.Sum256([]byte(content.Bytes()))
	return hex.EncodeToString(sum[:6])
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
	s.writeShareLog()
	for _, t := range s.tools {
		latest := t.buildAt(s.End)
		s.records.Create(t.path(), 0o755, s.records.Root, latest.at, latest.content)
		for _, i := range t.installs {
			h, got := i.host, cmp.Or(i.swapped, t.buildAt(i.at))
			h.Create(i.program, 0o755, h.Root, i.at+swapDelay, got.content)
			runs := h.Ticks(i.schedule, i.at+sim.Minute)
			h.CronRan(runs, h.Root, i.program)
			h.LookUp("A", got.server, runs...)
			i.change.Remotes = []Remote{{Name: got.server}}
		}
	}
}

// writeShareLog goes back further than the other logs, to the first build of each tool.
func (s *Site) writeShareLog() {
	var rows []string
	var latest sim.Time
	for _, t := range s.tools {
		for _, b := range t.builds {
			rows, latest = append(rows, b.at.String()+" "+b.logged+"\n"), max(latest, b.at)
		}
	}
	slices.Sort(rows)
	s.writeRecord(ShareLogPath, latest, strings.Join(rows, ""))
}
