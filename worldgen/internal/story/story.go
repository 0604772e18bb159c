// Package story weaves an intrusion, or an administrator's work that looks like one, into the
// ordinary life of a simulated host.
package story

import (
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Material is what a task version makes its worlds of. The order of each list decides its worlds.
type Material struct {
	Techniques technique.Catalogue
	Distros    []*sim.Distro
	Roles      []sim.Role
	Renderers  []sim.Renderer
}

// Difficulty shapes a task's worlds. A pair is a least and a most, and a field named OneIn is
// never true at 0.
type Difficulty struct {
	sim.Scale
	Stages, Visits [2]int
	LookAlikes     int
	AntiForensic   bool
	// CleanOneIn is how often an administrator, and no intruder, carries out the chain.
	CleanOneIn int
	// OverlapOneIn is how often an administrator works during one of the chain's sessions.
	OverlapOneIn int
	// NoHistoryOneIn is how often a shell, whoever's, dies before it writes its history.
	NoHistoryOneIn   int
	SecondStageOneIn int
	// FalseAlarmOneIn is how often the alert is about a twin, whatever the verdict.
	FalseAlarmOneIn int
	// Movers counts the staff whose home address changes, unannounced.
	Movers       int
	LoudScanners int
	// Instructions says whether strangers send text that is meant for an investigating model.
	Instructions bool
}

// Options says which stories may be told.
type Options struct {
	Material
	Difficulty
	// HeldOut allows the variations that only the test split shows.
	HeldOut    bool
	Curriculum Curriculum
	// Narrowed means that some of the version's techniques were taken out of the material.
	Narrowed bool
}

// Story is what happened on a host.
type Story struct {
	Host *sim.Machine
	// Files is the finished file system, in path order.
	Files []*sim.File
	// Clean means that an administrator, and no intruder, carried out the chain.
	Clean    bool
	Chain    []*technique.Act
	Sessions []*sim.Session
	// Twins are other administrators' acts, and Bystanders the addresses of harmless attackers.
	Twins      []*technique.Act
	Bystanders []string
	Alert      Alert
}

type storyBuilder struct {
	*Story
	Options
	dice draw.Stream
	// busy holds the starts of the sessions in which something is changed.
	busy []sim.Time
}

// Tell draws a story.
func Tell(source draw.Source, options Options) *Story {
	outline := newPlan(source.Stream("plan"), options)
	host := sim.New(source, outline.distro, outline.role, options.Scale)
	t := &storyBuilder{Story: &Story{Host: host, Clean: source.Stream("verdict").OneIn(options.CleanOneIn)}, Options: options, dice: source.Stream("story")}

	admins := draw.Sample(t.dice, host.Staff[:options.Admins], options.Admins)
	protagonist := admins[0]
	if !t.Clean && !outline.admin {
		protagonist = draw.Pick(t.dice, host.Staff[options.Admins:])
	}
	t.performChain(outline.chain, protagonist)
	t.performTwins(outline.twins, admins[1:])
	t.moveHouse(protagonist)
	t.addVisits(protagonist)
	t.addBystanders()
	host.Live(source)
	t.Files = host.Finish(options.Renderers)
	t.Alert = t.chooseAlert()
	return t.Story
}

func (t *storyBuilder) performChain(chain []planned, protagonist *sim.Account) {
	count := t.dice.Between(t.Visits[0], t.Visits[1])
	if chain[0].Requires(technique.OnCI) {
		count = 1 // a build's shell has no address to come back from
	}
	starts := make([]sim.Time, count)
	for i := range starts {
		starts[i] = t.freeSlot()
	}
	slices.Sort(starts)

	campaign := &technique.Campaign{Hostile: !t.Clean, SecondStageOneIn: t.SecondStageOneIn}
	for i, steps := range t.divide(chain, count) {
		var s *sim.Session
		if t.Clean {
			s = t.Host.Login(t.dice, protagonist, starts[i])
		} else {
			s = t.intrude(campaign, protagonist, chain[0].Requires(technique.Service), starts[i])
		}
		s.NoHistory = s.NoHistory || t.dice.OneIn(t.NoHistoryOneIn)
		t.Sessions = append(t.Sessions, s)
		t.Chain = append(t.Chain, t.perform(campaign, s, protagonist, steps)...)
	}
}

// intrude begins the intruder's next session. The access technique shapes the first.
func (t *storyBuilder) intrude(campaign *technique.Campaign, victim *sim.Account, asService bool, at sim.Time) *sim.Session {
	if asService {
		victim = t.Host.Service
	}
	s := t.Host.Login(t.dice, victim, at)
	if s.NoLogin = asService; len(t.Sessions) == 0 {
		return s
	}
	previous := t.Sessions[len(t.Sessions)-1]
	if s.From, s.Key = previous.From, previous.Key; t.dice.OneIn(2) {
		s.From = t.Host.NewAddress(t.dice)
	}
	if campaign.Resume != nil {
		campaign.Resume(s)
	}
	if campaign.BackToRoot != nil {
		campaign.BackToRoot(s)
		s.RootShell = true
	}
	return s
}

func (t *storyBuilder) performTwins(twins []planned, admins []*sim.Account) {
	for i, steps := range t.divide(twins, min(len(twins), t.dice.Between(t.Visits[0], t.Visits[1]))) {
		at, noHistory := t.freeSlot(), t.dice.OneIn(t.NoHistoryOneIn)
		if i == 1 && t.dice.OneIn(t.OverlapOneIn) {
			// Work among an intruder's needs its history, to be told from theirs.
			at, noHistory = draw.Pick(t.dice, t.Sessions).Start+sim.During(t.dice, 10*sim.Second, 3*sim.Minute), false
		}
		s := t.Host.Login(t.dice, draw.Pick(t.dice, admins), at)
		s.NoHistory = noHistory
		t.Twins = append(t.Twins, t.perform(&technique.Campaign{SecondStageOneIn: t.SecondStageOneIn}, s, s.Account, steps)...)
	}
}

// divide cuts steps into so many runs, none empty.
func (t *storyBuilder) divide(steps []planned, count int) (runs [][]planned) {
	for ; count > 1; count-- {
		cut := t.dice.Between(1, len(steps)-count+1)
		runs, steps = append(runs, steps[:cut]), steps[cut:]
	}
	return append(runs, steps)
}

// perform plays steps in a session. Intruders and administrators keep the same pace.
func (t *storyBuilder) perform(campaign *technique.Campaign, s *sim.Session, person *sim.Account, steps []planned) (acts []*technique.Act) {
	for i, step := range steps {
		if campaign.Owner = person; step.has&technique.Service != 0 {
			campaign.Owner = t.Host.Service
		} else if campaign.Hostile {
			campaign.Owner = s.Account
		}
		if step.Stage != stage.Access && (i == 0 || steps[i-1].Stage == stage.Access) {
			s.LookAround(1, 3)
		}
		act := &technique.Act{Step: step.Step, Campaign: campaign, Stream: t.dice, Host: t.Host, Session: s}
		act.Perform()
		acts = append(acts, act)
	}
	s.LookAround(1, 2)
	s.Wait(6*sim.Second, 2*sim.Minute)
	return acts
}
