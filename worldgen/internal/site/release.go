package site

import (
	"cmp"
	"path"
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// ReleasesFolder holds the latest releases of a host's application.
const ReleasesFolder = "/srv/releases"

const (
	keptReleases = 4
	bundleFile   = "/app.bundle"
	manifestFile = "/manifest.json"
)

// deployHours is by the office's clock.
var deployHours = span{10 * sim.Hour, 17 * sim.Hour}

var otherReleaseFiles = []string{"/assets/main.css", "/assets/main.js", "/assets/vendor.js", "/migrations/schema.sql", "/templates/base.html"}

// release is one deploy of a host's application, from the time at which it was unpacked.
type release struct {
	*build
	id string
	// altered, if set, is what an implant put in the build's place.
	altered *build
}

func (r *release) folder() string { return ReleasesFolder + "/" + r.id }

// otherPaths lists what its folder holds besides the bundle.
func (r *release) otherPaths() []string {
	paths := []string{r.folder() + manifestFile}
	for _, name := range otherReleaseFiles {
		paths = append(paths, r.folder()+name, r.folder()+path.Dir(name))
	}
	return paths
}

// redeploy unpacks the build that a host already has under a new id. It is never the last release.
func (h *Host) redeploy(id string, at sim.Time) {
	next := slices.IndexFunc(h.releases, func(r *release) bool { return r.at > at })
	same := *h.releases[next-1].build
	same.at = at
	h.releases = slices.Insert(h.releases, next, &release{build: &same, id: id})
}

func (h *Host) isBetweenReleases(at sim.Time) bool {
	return at > h.releases[0].at && at < h.releases[len(h.releases)-1].at-sim.Hour
}

const releaseUnit = `[Unit]
Description=Unpack a release, and run it in place of the last

[Service]
ExecStartPre=/opt/deploy/bin/unpack %i
ExecStart=` + ReleasesFolder + "/%i" + bundleFile + "\n"

func (s *Site) deployTo(dice draw.Stream, h *Host) {
	h.Stock("/etc/systemd/system/release@.service", 0o644, releaseUnit)
	h.Create("/opt/deploy/bin/unpack", 0o755, h.Root, h.Installed+sim.Hour, sim.Program(dice, ReleasesFolder))
	server := h.NewDomain(dice)
	for day := range s.Days {
		if day != s.Days-1 && (s.isWeekend(day) || dice.OneIn(2)) {
			continue
		}
		// Now and then the application takes up with another provider.
		if dice.OneIn(3) {
			server = h.NewDomain(dice)
		}
		r := &release{build: &build{server: server, content: agentProgram(dice, server)}, id: dice.Token(draw.Hex, 7)}
		at := s.midnightOf(day, s.office.zone) + sim.During(dice, deployHours.from, deployHours.to)
		r.logged = "built " + r.id + " for=" + h.Name + " " + bundleFile[1:] + " sha256=" + shortHash(r.content)
		s.builds.Add(at-sim.During(dice, sim.Minute, 5*sim.Minute), r.logged)
		_, r.at = s.deploy(dice, h, r.id, at, s.robot.process)
		h.releases = append(h.releases, r)
	}
}

func (s *Site) isDeployTime(at sim.Time) bool {
	day := s.dayOf(at, s.office.zone)
	clock := at - s.midnightOf(day, s.office.zone)
	return !s.isWeekend(day) && deployHours.overlaps(span{clock, clock})
}

// deploy is a login with the robot's key, which some process on its machine starts.
func (s *Site) deploy(dice draw.Stream, h *Host, id string, at sim.Time, parent int) (_ *login, unpacked sim.Time) {
	if home := s.robot.home; home != nil {
		home.Exec(sim.Process{At: at - sim.Second/2, PID: home.PID(at), Parent: parent, As: home.Root, Line: "ssh -i " + robotKeyFile + " deploy@" + h.Name})
	}
	l := s.logIn(dice, h, RobotName, at, s.robot.address, s.robot.key)
	l.NoHistory = true
	unpacked = l.Run(h.Root, "systemctl start --no-block release@"+id) + sim.Minute
	l.Wait(sim.Second, 3*sim.Second)
	return l, unpacked
}

// writeReleases comes after the intrusion, since only then is it known what each holds.
func (s *Site) writeReleases(h *Host) {
	dice := s.source.Stream("release files/" + h.Name)
	for n, r := range h.releases {
		got := cmp.Or(r.altered, r.build)
		h.LookUp("A", got.server, r.at+20*sim.Second)
		if n < len(h.releases)-keptReleases {
			continue
		}
		for _, name := range otherReleaseFiles {
			h.Create(r.folder()+name, 0o644, h.Root, r.at, sim.Text(r.id+" "+dice.Token(draw.Hex, 24)+"\n"))
		}
		written := r.at + swapDelay
		h.Create(r.folder()+bundleFile, 0o755, h.Root, written, got.content)
		h.Create(r.folder()+manifestFile, 0o644, h.Root, written, sim.Text(`{"release": "`+r.id+`", "sha256": "`+shortHash(got.content)+"\"}\n"))
	}
}
