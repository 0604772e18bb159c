package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// commit is a change to one file of the configuration repository.
type commit struct {
	id, subject string
	at          sim.Time
	pusher
	// branch is not main while the commit waits to be merged.
	branch       string
	file         string
	added, taken string
	// credits holds the trailers of its message. Anyone who can push can write them.
	credits string
}

// pusher is whose token pushed a commit, and from where.
type pusher struct{ user, token, from string }

const mainBranch = "main"

func (m moment) pusher() pusher { return pusher{m.person.login, m.person.token, m.outside} }

func (s *Site) push(dice draw.Stream, c commit) *commit {
	c.id, c.branch = dice.Token(draw.Hex, 8), cmp.Or(c.branch, mainBranch)
	s.commits = append(s.commits, &c)
	s.pushes.Add(c.at, c.pushLine())
	return &c
}

func (c *commit) pushLine() string {
	return "push " + c.branch + " " + c.id + " user=" + c.user + " token=" + c.token + " from=" + c.from
}

func (c *commit) pushRecord() Proof { return Proof{PushesPath, c.token, c.pushLine()} }

// runDelay is more than a host takes to pick up a commit.
const runDelay = 8 * sim.Minute

// run has a host's agent apply a commit, and gives the time at which the file changes.
func (s *Site) run(dice draw.Stream, h *Host, c *commit, changed string) sim.Time {
	at := c.at + sim.During(dice, sim.Minute, runDelay-sim.Minute)
	s.runs.Add(at, h.Name, " ", c.id, " ok changed=", changed)
	h.Syslog.Say(at, "config-agent", "applied ", c.id, ": changed ", changed)
	return at
}

func (s *Site) writeRepository() {
	slices.SortStableFunc(s.commits, func(a, b *commit) int { return cmp.Compare(b.at, a.at) })
	var history strings.Builder
	for _, c := range s.commits {
		history.WriteString("commit " + c.id + " (" + c.branch + ") " + c.at.String() + " " + c.user + "\n    " + c.subject + c.credits + "\n--- " + c.file + "\n")
		if c.taken != "" {
			history.WriteString("-" + c.taken + "\n")
		}
		history.WriteString("+" + c.added + "\n\n")
	}
	s.writeRecord(HistoryPath, s.End, history.String())
	s.writeKeyList()
	for _, h := range s.Hosts {
		for _, f := range h.managed {
			s.writeManaged(h, f)
		}
	}
}

// creditsFor names a reviewer, and the author of a change that the robot merges.
func (s *Site) creditsFor(dice draw.Stream, c *commit) (credits string) {
	pushed := moment{&shift{person: pickAny(dice, s.staff, func(p *person) bool { return p.login == c.user })}, c.at}
	if c.user == RobotName {
		pushed.person = s.approverFor(dice, moment{&shift{}, c.at})
		credits = "\n    Merged-for: " + pushed.person.login
	}
	return credits + "\n    Reviewed-by: " + s.approverFor(dice, pushed).login
}
