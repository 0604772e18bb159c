package harbor

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"math"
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

// RulesFor reads the name of a task's rules. Without one they are strict, or balanced for a site, which takes no others.
func RulesFor(task *worldgen.Task, name string) (Rules, error) {
	if !task.Behaviour().AsksRemedies {
		return ParseRules(cmp.Or(name, "strict"))
	}
	rules, err := ParseRules(cmp.Or(name, "balanced"))
	if err != nil || ruleSets[rules] != grader.Balanced {
		return "", fmt.Errorf("%s is graded under the balanced rules only", task.Name)
	}
	return rules, nil
}

// key is all that a verifier knows of its world. It does not name the world, since the world key
// that would rebuild this one would rebuild every other.
type key struct {
	FormatVersion int   `json:"format_version"`
	Rules         Rules `json:"rules"`
	// Task is NAME@VERSION, or empty for real evidence.
	Task  string         `json:"task"`
	Truth worldgen.Truth `json:"truth"`
	Files []keyFile      `json:"files"`
}

type keyFile struct {
	Path       string        `json:"path"`
	Mode       worldgen.Mode `json:"mode"`
	UID        uint32        `json:"uid,omitzero"`
	LinkTarget string        `json:"link,omitzero"`
	Text       string        `json:"text,omitzero"`
}

// packKey gives a world's key as compressed JSON.
func packKey(world *worldgen.World, rules Rules) ([]byte, error) {
	k := key{FormatVersion: keyFormat, Rules: rules, Truth: world.Truth}
	if world.Task.Generated() {
		k.Task = world.Task.String()
	}
	// The strict rules follow links, and read no file.
	needsText := ruleSets[rules] != grader.Strict
	for _, f := range world.Host.Files() {
		kept := keyFile{Path: f.Path, Mode: f.Mode, UID: f.UID, LinkTarget: f.LinkTarget}
		if needsText {
			kept.Text = f.Text
		}
		k.Files = append(k.Files, kept)
	}
	return compress(func(w io.Writer) error { return json.MarshalWrite(w, k) })
}

func openKey(packed []byte) (*judge, error) {
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	var k key
	// A field that this program does not know would change the grade unseen.
	err = json.UnmarshalRead(text, &k, json.RejectUnknownMembers(true))
	if k.FormatVersion > keyFormat {
		return nil, fmt.Errorf("format_version %d needs a newer postmortem; this one reads up to %d", k.FormatVersion, keyFormat)
	}
	if err != nil {
		return nil, err
	}
	return k.judge()
}

func (k *key) judge() (*judge, error) {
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

// world gives the world, with a budget that no answer can use up.
func (k *key) world() (*worldgen.World, error) {
	files := make([]worldgen.File, len(k.Files))
	for i, f := range k.Files {
		files[i] = worldgen.File{Path: f.Path, Mode: f.Mode, UID: f.UID, LinkTarget: f.LinkTarget, Text: f.Text}
	}
	host, err := worldgen.NewHost(files)
	if err != nil {
		return nil, err
	}
	task, err := k.task(host)
	if err != nil {
		return nil, err
	}
	unlimited := *task
	unlimited.Budget = math.MaxInt32
	return &worldgen.World{Task: &unlimited, Host: host, Truth: k.Truth}, nil
}

func (k *key) task(host *worldgen.Host) (*worldgen.Task, error) {
	if k.Task != "" {
		return worldgen.FindTask(k.Task)
	}
	return worldgen.Fixed(worldgen.Task{Name: "real-evidence", Version: 1}, "", host, k.Truth)
}
