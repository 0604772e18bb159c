package story

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// plan is a story's outline. It is drawn before the verdict, so both verdicts have the same outlines.
type plan struct {
	distro *sim.Distro
	role   sim.Role
	// admin says whether a stolen login is an administrator's.
	admin        bool
	chain, twins []planned
}

// planned is a step, and the conditions that held when it was chosen.
type planned struct {
	technique.Step
	has technique.Need
}

type planner struct {
	Options
	dice    draw.Stream
	touched []string
}

func newPlan(dice draw.Stream, options Options) plan {
	wanted := "a story that these techniques and hosts allow"
	if len(options.Curriculum) > 0 {
		wanted += ", with " + strings.Join(options.Curriculum, " or ")
	}
	// Most outlines work. A curriculum's may need a certain role and foothold, which take some tries.
	return draw.Until(wanted, func() (plan, bool) {
		p := &planner{Options: options, dice: dice}
		return p.outline()
	})
}

func hostHas(distro *sim.Distro, role sim.Role) technique.Need {
	has := technique.OnRocky
	if distro.Debian {
		has = technique.OnDebian
	}
	return has | roleHas[role]
}

var roleHas = map[sim.Role]technique.Need{sim.Web: technique.OnWeb, sim.Database: technique.OnDatabase, sim.CIRunner: technique.OnCI}

func (p *planner) outline() (outline plan, ok bool) {
	outline = plan{distro: draw.Pick(p.dice, p.Distros), role: draw.Pick(p.dice, p.Roles), admin: !p.dice.OneIn(3)}
	has := hostHas(outline.distro, outline.role) | technique.Login
	if has&(technique.OnWeb|technique.OnCI) != 0 && p.dice.OneIn(2) {
		has ^= technique.Login | technique.Service
	}
	if has |= technique.NoRoot; outline.admin && has&technique.Login != 0 {
		has ^= technique.NoRoot | technique.Root
	}

	lessons := p.Curriculum.stages(p.dice, p.Techniques)
	if len(p.Curriculum) > 0 && len(lessons) == 0 {
		return outline, false
	}
	stages, complete := p.stages(lessons, has)
	if p.Narrowed && !complete {
		return outline, false
	}
	for _, next := range stages {
		step, found := p.choose(has, func(s technique.Step) bool { return s.Stage == next && p.Curriculum.includes(s) })
		if !found && (len(lessons) == 0 || next != lessons[0]) {
			step, found = p.choose(has, func(s technique.Step) bool { return s.Stage == next })
		}
		if !found {
			return outline, false
		}
		if outline.chain = append(outline.chain, step); step.Requires(technique.NoRoot) {
			has ^= technique.NoRoot | technique.Root
		}
	}
	if p.AntiForensic && !outline.chain[len(outline.chain)-1].AntiForensic {
		step, found := p.choose(has, func(s technique.Step) bool { return s.AntiForensic })
		if !found {
			return outline, false
		}
		outline.chain = append(outline.chain, step)
	}
	outline.twins = p.lookAlikes(outline.chain)
	return outline, true
}

// stages gives the chain's stages in story order: the wanted ones as far as there is room, then any.
// They are not complete if the techniques cover fewer stages than were drawn.
func (p *planner) stages(lessons []stage.Stage, has technique.Need) (chosen []stage.Stage, complete bool) {
	wanted, length := []stage.Stage{stage.Access}, p.dice.Between(p.Stages[0], p.Stages[1])
	if p.AntiForensic {
		wanted = append(wanted, stage.Evasion)
	}
	wanted = append(wanted, lessons...)
	if !p.dice.OneIn(3) {
		wanted = append(wanted, stage.Persistence)
	}
	if has&technique.NoRoot != 0 && !p.dice.OneIn(3) {
		wanted = append(wanted, stage.Escalation)
	}
	possible := p.Techniques.Stages()
	for _, next := range append(wanted, draw.Sample(p.dice, possible, len(possible))...) {
		if len(chosen) == length || slices.Contains(chosen, next) {
			continue
		}
		chosen = append(chosen, next)
		if next == stage.Evasion {
			// Covering tracks takes some to cover.
			length = max(length, 3)
		}
	}
	slices.SortFunc(chosen, stage.Compare)
	return chosen, len(chosen) == length
}

// choose draws a technique that has a variation to suit, then one such variation.
func (p *planner) choose(has technique.Need, suits func(technique.Step) bool) (planned, bool) {
	var options [][]technique.Step
	for _, t := range p.Techniques {
		var steps []technique.Step
		for i := range t.Variations {
			step := technique.Step{Technique: t, Variation: &t.Variations[i]}
			if !step.Requires(^has) && (p.HeldOut || !step.Variation.TestOnly) && suits(step) && !slices.Contains(p.touched, step.Variation.Touches) {
				steps = append(steps, step)
			}
		}
		if steps != nil {
			options = append(options, steps)
		}
	}
	if options == nil {
		return planned{}, false
	}
	step := draw.Pick(p.dice, draw.Pick(p.dice, options))
	if step.Variation.Touches != "" {
		p.touched = append(p.touched, step.Variation.Touches)
	}
	return planned{step, has}, true
}

// lookAlikes gives the steps that administrators take besides: one for the way in, then one for
// each further stage as far as the task allows. Half are of the chain's own technique.
func (p *planner) lookAlikes(chain []planned) (twins []planned) {
	models := slices.Concat(chain[:1], draw.Sample(p.dice, chain[1:], len(chain)-1))
	for _, model := range models[:min(len(models), p.LookAlikes)] {
		twin, found := planned{}, false
		if p.dice.OneIn(2) {
			twin, found = p.choose(model.has, func(s technique.Step) bool { return s.Technique == model.Technique })
		}
		if !found {
			twin, found = p.choose(model.has, func(s technique.Step) bool { return s.Stage == model.Stage })
		}
		if found {
			twins = append(twins, twin)
		}
	}
	slices.SortStableFunc(twins, func(a, b planned) int { return stage.Compare(a.Stage, b.Stage) })
	return twins
}
