package worldgen

import (
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// A task's versions are adjacent, oldest first. A released entry never changes, nor does any value
// that it names. A new version names values of its own, which may start as copies of these.
var tasks = []*Task{
	{
		Name: "noisy_entry", Version: 1, Budget: 50, Classic: true,
		Summary:   "Find who guessed an SSH password, and when they got in.",
		generator: classicStory(noisyEntry), behaviour: classicBehaviourV1,
	},
	{
		Name: "stealthy_persistence", Version: 1, Budget: 50, Classic: true,
		Summary:   "Follow a disguised scheduled job to the address it calls.",
		generator: classicStory(stealthyPersistence), behaviour: classicBehaviourV1,
	},
	{
		Name: "timestomp_proxy", Version: 1, Budget: 50, Classic: true,
		Summary:   "Expose a replaced system program whose date was forged.",
		generator: classicStory(timestompProxy), behaviour: classicBehaviourV1,
	},
	{
		Name: "intrusion_easy", Version: 1, Budget: 50,
		Summary:   "Work out a short intrusion on a small host, or clear the host.",
		generator: &intrusions{materialV1, easyV1}, behaviour: intrusionBehaviourV1,
	},
	{
		Name: "intrusion_medium", Version: 1, Budget: 75,
		Summary:   "Four or five stages in a week of logs, each with a look-alike.",
		generator: &intrusions{materialV1, mediumV1}, behaviour: intrusionBehaviourV1,
	},
	{
		Name: "intrusion_hard", Version: 1, Budget: 100,
		Summary:   "Six to eight stages over several visits, with tracks covered.",
		generator: &intrusions{materialV1, hardV1}, behaviour: intrusionBehaviourV1,
	},
}

var (
	actionsV1 = []string{"Search", "Inspect", "Read", "Tag", "SubmitCase"}

	classicBehaviourV1 = &behaviour.Spec{
		Actions: actionsV1, ViewChars: 1000, TrimsQueries: true,
		Rules:          []behaviour.RuleSet{behaviour.ClassicRules, behaviour.StrictRules, behaviour.BalancedRules},
		DenseByDefault: true, Shaping: behaviour.Milestones,
	}
	// Task packs of format 1 are played this way too.
	intrusionBehaviourV1 = &behaviour.Spec{
		Actions: actionsV1, ViewChars: 1000, AsksVerdict: true, ShowsMatches: true, FullMetadata: true,
		Rules: []behaviour.RuleSet{behaviour.StrictRules, behaviour.BalancedRules}, Shaping: behaviour.Discoveries, SlowToMake: true,
	}
)

var materialV1 = story.Material{
	Techniques: technique.CatalogueV1,
	Distros:    []*sim.Distro{sim.Ubuntu2204, sim.Debian12, sim.Rocky9},
	Roles:      []sim.Role{sim.Web, sim.Database, sim.CIRunner, sim.Bastion},
	Renderers: []sim.Renderer{
		(*sim.Machine).RenderSessions,
		(*sim.Machine).RenderHistories,
		(*sim.Machine).RenderLoginRecords,
		(*sim.Machine).RenderAudit,
	},
}

var (
	easyV1 = story.Difficulty{
		Scale:  sim.Scale{Days: 2, Admins: 2, Developers: 1, Guesses: 6, Traffic: 120},
		Stages: [2]int{2, 3}, Visits: [2]int{1, 1}, LookAlikes: 2, CleanOneIn: 6,
	}
	mediumV1 = story.Difficulty{
		Scale:  sim.Scale{Days: 7, Rotates: true, Furnishing: 1, Admins: 3, Developers: 2, Guesses: 8, Traffic: 200},
		Stages: [2]int{4, 5}, Visits: [2]int{1, 2}, LookAlikes: 5, CleanOneIn: 6, OverlapOneIn: 2, NoHistoryOneIn: 3, LoudScanners: 1,
		SecondStageOneIn: 3, FalseAlarmOneIn: 6, Movers: 1,
	}
	hardV1 = story.Difficulty{
		Scale:  sim.Scale{Days: 14, Rotates: true, Furnishing: 2, Admins: 4, Developers: 3, Guesses: 10, Traffic: 350},
		Stages: [2]int{6, 8}, Visits: [2]int{2, 3}, LookAlikes: 9, CleanOneIn: 6, OverlapOneIn: 1, NoHistoryOneIn: 2, LoudScanners: 2,
		SecondStageOneIn: 2, FalseAlarmOneIn: 3, Movers: 2, AntiForensic: true, Instructions: true,
	}
)
