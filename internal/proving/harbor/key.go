package harbor

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

const keyFormat = 1

// Rules names a rule set that a task can be graded under.
type Rules string

// The classic rules are left out: they pay for unused actions, and an agent at a terminal has none.
var ruleSets = map[Rules]grader.Rules{"strict": grader.Strict, "balanced": grader.Balanced}

// ParseRules takes a name in any letter case.
func ParseRules(name string) (Rules, error) {
	rules := Rules(strings.ToLower(strings.TrimSpace(name)))
	if _, offered := ruleSets[rules]; !offered {
		return "", fmt.Errorf("a Harbor task is graded under the strict or the balanced rules, not %.80q", name)
	}
	return rules, nil
}

// key is all that a verifier knows of its world. Grading needs no file's content, but it follows links.
type key struct {
	FormatVersion int            `json:"format_version"`
	Rules         Rules          `json:"rules"`
	Truth         worldgen.Truth `json:"truth"`
	Files         []keyFile      `json:"files"`
}

type keyFile struct {
	Path       string        `json:"path"`
	Kind       worldgen.Mode `json:"kind"`
	LinkTarget string        `json:"link,omitzero"`
}

func keyOf(world *worldgen.World, rules Rules) key {
	k := key{FormatVersion: keyFormat, Rules: rules, Truth: world.Truth}
	for _, f := range world.Host.Files() {
		k.Files = append(k.Files, keyFile{f.Path, f.Mode.Kind(), f.LinkTarget})
	}
	return k
}

func openKey(text []byte) (*judge, error) {
	var k key
	// A field that this program does not know would change the grade unseen.
	err := json.Unmarshal(text, &k, json.RejectUnknownMembers(true))
	if k.FormatVersion > keyFormat {
		return nil, fmt.Errorf("format_version %d needs a newer postmortem; this one reads up to %d", k.FormatVersion, keyFormat)
	}
	if err != nil {
		return nil, err
	}
	rules, err := ParseRules(string(k.Rules))
	if err != nil {
		return nil, err
	}
	if err := grader.Validate(&k.Truth, ruleSets[rules]); err != nil {
		return nil, err
	}
	world, err := k.world()
	if err != nil {
		return nil, err
	}
	options, err := env.Options{Rules: ruleSets[rules], Feedback: env.Terminal}.For(world.Task)
	return &judge{world, options}, err
}

// world gives the world with its files empty, and a budget that cannot run out.
func (k *key) world() (*worldgen.World, error) {
	files := make([]worldgen.File, len(k.Files))
	for i, f := range k.Files {
		files[i] = worldgen.File{Path: f.Path, Mode: f.Kind, LinkTarget: f.LinkTarget}
	}
	host, err := worldgen.NewHost(files)
	if err != nil {
		return nil, err
	}
	task, err := worldgen.Fixed(worldgen.Task{Name: "harbor", Version: 1, Budget: maxAnswerBytes}, "", host, k.Truth)
	if err != nil {
		return nil, err
	}
	return worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train})
}
