package site

import (
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// RobotName is the account that deploys the applications.
const RobotName = "deploy"

const (
	robotKeyFile   = "/etc/deploy/id_ed25519"
	robotTokenFile = "/etc/deploy/git-token" //nolint:gosec // a path
	keptReleases   = 4
)

// robot is the site's automation. It has one key and one token, and uses them from one machine.
type robot struct {
	// home is nil if that machine is a provider's.
	home              *Host
	homeName, address string
	// outside is the address that the internet sees of any host.
	outside string
	key     *sim.Key
	token   string
	process int
}

func (s *Site) setUpRobot(dice draw.Stream) {
	provided := s.records.Peers[4]
	r := robot{homeName: provided.Name, address: provided.Address, outside: s.records.NewAddress(dice), key: sim.NewKey(dice), token: newTokenID(dice)}
	if len(s.Hosts) > 1 {
		h := draw.Pick(dice, s.Hosts)
		r.home, r.homeName, r.address = h, h.Name, h.Address
		h.Create(robotKeyFile, 0o600, h.Root, h.LongAgo(), sim.Text(sim.PrivateKey(dice)))
		h.Create(robotTokenFile, 0o600, h.Root, h.LongAgo(), sim.Text(r.token+":"+dice.Token(draw.Mixed, 32)+"\n"))
		r.process = h.StartDaemon(h.Start, h.Root, "/opt/deploy/bin/deployd")
		h.Create("/opt/deploy/bin/deployd", 0o755, h.Root, h.Installed+sim.Hour, sim.Program(dice, robotKeyFile, robotTokenFile))
	}
	s.robot = r
	for _, h := range s.Hosts {
		account := h.Account(RobotName)
		h.Create(account.Home+"/.ssh/authorized_keys", 0o600, account, h.Installed+sim.Hour, sim.Text(r.key.Public+" deploy@"+r.homeName+"\n"))
		s.deployTo(s.source.Stream("deploys/"+h.Name), h)
	}
}

func (r *robot) pusher() pusher { return pusher{RobotName, r.token, r.outside} }

// credential is the robot's key or its token, by its name and its file.
func (r *robot) credential(name, file string) Credential {
	stolen := Credential{Owner: RobotName, Names: []string{name}}
	if r.home != nil {
		stolen.Names = append(stolen.Names, r.home.Path(file))
	}
	return stolen
}

// RobotSecrets lists those that the robot keeps on a host.
func (s *Site) RobotSecrets(h *Host) []Credential {
	if h != s.robot.home {
		return nil
	}
	return []Credential{s.robot.credential(s.robot.key.Fingerprint, robotKeyFile), s.robot.credential(s.robot.token, robotTokenFile)}
}

var releaseFiles = []string{"app.bundle", "manifest.json", "assets/main.css", "assets/main.js", "assets/vendor.js", "migrations/schema.sql", "templates/base.html", "VERSION"}

func (s *Site) deployTo(dice draw.Stream, h *Host) {
	var times []sim.Time
	for day := range s.Days {
		if day == s.Days-1 || !s.isWeekend(day) && dice.OneIn(2) {
			times = append(times, s.midnightOf(day, s.office.zone)+sim.During(dice, 10*sim.Hour, 17*sim.Hour))
		}
	}
	for i, at := range times {
		release := dice.Token(draw.Hex, 7)
		if home := s.robot.home; home != nil {
			home.Exec(sim.Process{At: at - sim.Second/2, PID: home.PID(at), Parent: s.robot.process, As: home.Root, Line: "ssh -i " + robotKeyFile + " deploy@" + h.Name})
		}
		l := s.logIn(dice, h, RobotName, at, s.robot.address, s.robot.key)
		l.NoHistory = true
		unpacked := l.Run(h.Root, "systemctl start --no-block release@"+release) + sim.Minute
		l.Wait(sim.Second, 3*sim.Second)
		if i < len(times)-keptReleases {
			continue
		}
		for _, name := range releaseFiles {
			h.Create("/srv/releases/"+release+"/"+name, 0o644, h.Root, unpacked, sim.Text(release+" "+dice.Token(draw.Hex, 24)+"\n"))
		}
	}
}
