package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// rotation is a person's change to a new key.
type rotation struct {
	commit *commit
	key    *sim.Key
	// stale is a host on which the run failed, so that it accepts both keys. It may be nil.
	stale *Host
}

func (p *person) keyAt(at sim.Time) *sim.Key {
	if p.rotation != nil && at > p.rotation.commit.at+runDelay {
		return p.rotation.key
	}
	return p.key
}

func (p *person) keysFile() string { return "/home/" + p.login + "/.ssh/authorized_keys" }

func keyRow(owner string, key *sim.Key) string { return owner + " " + key.Fingerprint }

func (s *Site) rotateKeys(dice draw.Stream) {
	for _, p := range s.staff {
		inTheFirstHalf := func(m moment) bool { return m.at < (s.Start+s.End)/2 }
		if m, found := drawMoment(dice, []*person{p}, inTheFirstHalf); found && dice.OneIn(2) {
			// It is the day's last act, so that nobody logs in while the hosts are catching up.
			s.rotateKey(dice, moment{m.shift, m.to - sim.During(dice, 2*sim.Minute, 10*sim.Minute)})
		}
	}
}

func (s *Site) rotateKey(dice draw.Stream, m moment) {
	p, r := m.person, &rotation{key: sim.NewKey(dice)}
	r.commit = s.push(dice, commit{
		subject: dice.Of("New laptop, new key", "Rotate my key", "Yearly key change"), at: m.at, pusher: m.pusher(),
		file: strings.TrimPrefix(KeysPath, RepositoryPath+"/"), taken: keyRow(p.login, p.key), added: keyRow(p.login, r.key),
	})
	if !dice.OneIn(3) {
		r.stale = draw.Pick(dice, s.Hosts)
	}
	p.rotation = r
	line := r.key.Public + " " + sim.KeyComment(dice, p.login) + "\n"
	for _, h := range s.Hosts {
		keys, text := h.File(p.keysFile()), line
		if h == r.stale {
			text = keys.Text + line
		}
		keys.Rewrite(s.run(dice, h, r.commit, keys.Path), sim.Text(text))
	}
}

func (s *Site) writeKeyList() {
	rows := []string{keyRow(RobotName, s.robot.key)}
	for _, p := range s.staff {
		rows = append(rows, keyRow(p.login, p.keyAt(s.End)))
	}
	slices.Sort(rows)
	s.writeRecord(KeysPath, s.End-sim.Day, "# The current keys\n"+strings.Join(rows, "\n")+"\n")
}

// credentialOf is what an intruder must hold to have made a login in a person's name.
func (s *Site) credentialOf(p *person, key *sim.Key) Credential {
	stolen := Credential{Owner: p.login, Opens: s.Hosts}
	if key == nil {
		return stolen
	}
	stolen.Names = []string{key.Fingerprint}
	return stolen
}

// SecretsOf lists a person's current key and their token, each by its names. It gives nil for any other account.
func (s *Site) SecretsOf(login string) []Credential {
	for _, p := range those(s.staff, func(p *person) bool { return p.login == login }) {
		return []Credential{{Owner: login, Names: []string{p.keyAt(s.End).Fingerprint}}, {Owner: login, Names: []string{p.token}}}
	}
	return nil
}
