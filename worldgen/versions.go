package worldgen

import (
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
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
	{
		Name: "breach_easy", Version: 1, Budget: 40,
		Summary:   "One host and three days: find the intruder among the staff, and evict them.",
		generator: &breaches{siteMaterialV1, easySiteV1}, behaviour: breachBehaviourV1,
	},
	{
		Name: "breach_medium", Version: 1, Budget: 80,
		Summary:   "Two or three hosts and ten days, with a foothold that the alert does not lead to.",
		generator: &breaches{siteMaterialV1, mediumSiteV1}, behaviour: breachBehaviourV1,
	},
	{
		Name: "breach_hard", Version: 1, Budget: 120,
		Summary:   "Four to six hosts and a month of incomplete records, with footholds that share nothing.",
		generator: &breaches{siteMaterialV1, hardSiteV1}, behaviour: breachBehaviourV1,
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
	breachBehaviourV1 = &behaviour.Spec{
		Actions: append([]string{"Shell"}, actionsV1...), ViewChars: 8000, AsksVerdict: true, AsksRemedies: true, ShowsMatches: true, FullMetadata: true,
		Rules: []behaviour.RuleSet{behaviour.BalancedRules}, SlowToMake: true,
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

var siteMaterialV1 = siteMaterial{
	techniques: site.CatalogueV1(),
	distros:    []*sim.Distro{sim.Ubuntu2204, sim.Debian12, sim.Rocky9},
	// The first three are all the ways in of two families, lease and rider.
	testTechniques: []string{"borrowed_lease", "forwarded_agent", "terminal_socket", "forged_ticket", "leaking_job", "altered_release", "boot_script", "motd_script", "ssh_authority"},
	testDistro:     sim.Rocky9,
}

var (
	easySiteV1 = site.Size{
		Hosts: [2]int{1, 1}, Days: 3, Admins: 2, Developers: 2, Intruders: [2]int{1, 1}, Footholds: [2]int{1, 2},
		Changes: 14, Looks: 20, Commits: 7, Excuses: 4, Vendors: 2, Agents: 2, Chains: 2, Traffic: 500, CleanPercent: 17,
	}
	mediumSiteV1 = site.Size{
		Hosts: [2]int{2, 3}, Days: 10, Admins: 4, Developers: 3, Intruders: [2]int{1, 1}, Footholds: [2]int{4, 6}, Unrelated: 1,
		Changes: 8, Looks: 10, Commits: 3, Excuses: 5, Vendors: 2, Agents: 3, Chains: 4, Traffic: 700,
		FalseAlarmPercent: 20, QuietPercent: 40, ForgeryPercent: 30, LossPercent: 25, CleanPercent: 17,
	}
	hardSiteV1 = site.Size{
		Hosts: [2]int{4, 6}, Days: 30, Admins: 7, Developers: 4, Intruders: [2]int{1, 2}, Footholds: [2]int{18, 21}, Unrelated: 2,
		Changes: 5, Looks: 6, Commits: 2, Excuses: 6, Vendors: 3, Agents: 5, Chains: 10, Traffic: 450,
		FalseAlarmPercent: 33, QuietPercent: 85, ForgeryPercent: 65, LossPercent: 50, CleanPercent: 17,
	}
)
