package solution

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

func solveSite(world *worldgen.World) (*Solution, error) {
	p := &player{world: world}
	p.episode, p.last = env.Start(world, env.Defaults(world.Task))
	p.FirstView = p.last.View
	for _, lead := range world.Leads {
		p.why = lead.Why
		if lead.Command == "" {
			break
		}
		if shown, ok := p.readOutput(lead.Command); !ok || !holdsAll(shown, lead.Until) {
			return nil, p.failure("the command " + lead.Command + " does not show what it should")
		}
	}
	p.why += " File the case."
	p.do(env.Action{Kind: env.SubmitCase, Verdict: world.Truth.Verdict, Pivots: sitePivots(&world.Truth), Remedies: plan(&world.Truth)})
	if report := p.last.Report; report == nil || report.Score != 1 {
		return nil, p.failure(fmt.Sprintf("the case is graded %+v", report))
	}
	return &p.Solution, nil
}

// ErrBudget means that a site's settings leave too few actions to work through it.
var ErrBudget = errors.New("the budget is too small for a worked solution; set a larger one")

func (p *player) failure(problem string) error {
	cause := errors.New(problem)
	if p.last.Truncated || p.last.Remaining == 0 {
		cause = ErrBudget
	}
	return fmt.Errorf("%s, seed %d: %w", p.world.Task, p.world.Seed, cause)
}

// readOutput runs a command again for each further page.
func (p *player) readOutput(command string) (shown string, ok bool) {
	for line := command; ; {
		view, ok := p.do(env.Action{Kind: env.Shell, Command: line})
		page, _, isCut := strings.Cut(view, "[cut: ")
		shown += page
		if !ok || !isCut || !strings.Contains(page, "\n") {
			return shown, ok
		}
		line = "{\n" + command + "\n} 2>&1 | tail -n +" + strconv.Itoa(strings.Count(shown, "\n")+1)
	}
}

// sitePivots cites each node from its first artifact, which the leads open.
func sitePivots(truth *worldgen.Truth) (pivots []grader.Pivot) {
	for _, fact := range truth.Facts {
		if fact.Role != worldgen.Node {
			continue
		}
		reason := reasonFor(fact)
		if fact.Type == worldgen.EventTimestamp && truth.Verdict == worldgen.Compromised {
			reason = "one of the intruder's visits began then"
		}
		pivots = append(pivots, grader.Pivot{Artifact: fact.Artifacts[0], IOC: fact.Values[0], Type: fact.Type, Reason: reason})
	}
	return pivots
}

// plan meets each foothold's needs in the first way listed, and undoes every file that the case reports.
func plan(truth *worldgen.Truth) (remedies []worldgen.Remedy) {
	var needed []string
	for _, foothold := range truth.Eviction.Footholds {
		for _, need := range foothold.Needs {
			needed = append(needed, need[0])
		}
	}
	for _, known := range truth.Eviction.Remedies {
		remedy := known.Spellings[0]
		isReported := func(fact worldgen.Fact) bool { return fact.Role == worldgen.Node && fact.Values[0] == remedy.Target }
		if slices.Contains(needed, known.ID) || !known.Harmful && slices.ContainsFunc(truth.Facts, isReported) {
			host, _ := worldgen.SplitHostPath(remedy.Target)
			remedy.Host = cmp.Or(host, "site")
			remedies = append(remedies, remedy)
		}
	}
	return remedies
}
