package eval_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
)

// laterServer offers a new version, a new task and two versions of a pack besides the released tasks.
func laterServer() (offered []*pb.Task) {
	add := func(name string, version int32, rules pb.Rules) {
		offered = append(offered, &pb.Task{Name: name, Version: version, Rules: rules, Splits: []string{"train"}, SingleWorld: name == "pack"})
	}
	for _, name := range []string{"noisy_entry", "stealthy_persistence", "timestomp_proxy"} {
		add(name, 1, pb.Rules_RULES_CLASSIC)
	}
	for _, name := range []string{"intrusion_easy", "intrusion_medium", "intrusion_hard"} {
		add(name, 1, pb.Rules_RULES_STRICT)
	}
	add("intrusion_hard", 2, pb.Rules_RULES_STRICT)
	add("later", 1, pb.Rules_RULES_STRICT)
	add("pack", 1, pb.Rules_RULES_STRICT)
	add("pack", 2, pb.Rules_RULES_STRICT)
	return offered
}

func TestTaskSelection(t *testing.T) {
	const classic, intrusions = "noisy_entry@1 stealthy_persistence@1 timestomp_proxy@1 ", "intrusion_easy@1 intrusion_medium@1 "
	for rule, row := range map[string]struct {
		settings eval.Settings
		want     string
	}{
		"the default keeps the released tasks": {eval.Settings{}, classic + intrusions + "intrusion_hard@1 pack@2"},
		"all takes the newest of each":         {eval.Settings{Tasks: []string{"all"}}, classic + intrusions + "intrusion_hard@2 later@1 pack@2"},
		"many seeds leave out packs":           {eval.Settings{LastSeed: 9}, classic + intrusions + "intrusion_hard@1"},
		"the classic rules leave out the rest": {eval.Settings{Rules: "classic"}, classic},
		"a curriculum needs techniques":        {eval.Settings{Techniques: []string{"cron_job"}}, intrusions + "intrusion_hard@1"},
		"a task is played once":                {eval.Settings{Tasks: []string{" intrusion_hard", "intrusion_hard@2", "intrusion_hard@1"}}, "intrusion_hard@2 intrusion_hard@1"},
	} {
		row.settings.Split = "train"
		require.NoError(t, row.settings.SelectTasks(laterServer()), rule)
		assert.Equal(t, strings.Fields(row.want), row.settings.Tasks, rule)
	}
}

func TestSitesArePlayedOnlyWhenAskedForAndWithWhatTheyTake(t *testing.T) {
	site := &pb.Task{
		Name: "site", Version: 1, Rules: pb.Rules_RULES_BALANCED, Splits: []string{"train"},
		Shell: true, Remedies: true, Settings: []*pb.Setting{{Name: "hosts"}},
	}
	all, hosts := []string{"all"}, map[string]int32{"hosts": 2}
	selected := func(settings eval.Settings) []string {
		settings.Split = "train"
		require.NoError(t, settings.SelectTasks(append(laterServer(), site)))
		return settings.Tasks
	}
	assert.NotContains(t, selected(eval.Settings{}), "site@1")
	assert.Contains(t, selected(eval.Settings{Tasks: all}), "site@1")
	assert.Contains(t, selected(eval.Settings{Tasks: all, Rules: "balanced"}), "site@1")
	assert.NotContains(t, selected(eval.Settings{Tasks: all, Rules: "strict"}), "site@1")
	assert.NotContains(t, selected(eval.Settings{Tasks: all, Feedback: "dense"}), "site@1")
	assert.NotContains(t, selected(eval.Settings{Tasks: all, Policy: eval.TriagePolicy}), "site@1")
	assert.Contains(t, selected(eval.Settings{Tasks: all, Policy: eval.TriagePolicy, Rules: "balanced"}), "site@1")
	assert.Contains(t, selected(eval.Settings{Tasks: []string{"site"}, Policy: eval.TriagePolicy}), "site@1")
	assert.NotContains(t, selected(eval.Settings{Tasks: all, Techniques: []string{"cron_job"}}), "site@1")
	assert.Equal(t, []string{"site@1"}, selected(eval.Settings{Tasks: all, Overrides: hosts}))
}
