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
