// Package sigma runs an analyst's Sigma rules on records. It follows version 2.1 of the specification,
// at https://github.com/SigmaHQ/sigma-specification.
package sigma

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Rule is one document of a rule file.
type Rule struct {
	File, ID, Title, Author, Description string
	Level                                Level
	// Techniques and Tactics are the ATT&CK tags, as in "T1059.004" and "execution".
	Techniques, Tactics []string
	// FalsePositives are the innocent causes that its author knows of.
	FalsePositives []string
	// Source names its log source, as in "linux/process_creation".
	Source string
	// Problem says why it cannot run. It is empty for one that can.
	Problem string

	name      string
	logSource logSource
	table     *table
	service   services
	condition node
	// slots are the fields that it reads.
	slots []int
}

// Level is how much a match matters, by the word of the rule's author.
type Level string

// The levels.
const (
	Informational Level = "informational"
	Low           Level = "low"
	Medium        Level = "medium"
	High          Level = "high"
	Critical      Level = "critical"
)

// document is what is read of a rule or a filter. Other keys are ignored, as the specification asks.
type document struct {
	Title, ID, Name, Description, Level, Action string
	Author, Tags, FalsePositives                texts
	LogSource                                   logSource
	Detection, Filter, Correlation              yaml.Node
}

// texts is a list, or one text by itself. Anything else in it is left out, since it cannot change a match.
type texts []string

func (t *texts) UnmarshalYAML(n *yaml.Node) error {
	for _, item := range itemsOf(n) {
		if item.Kind == yaml.ScalarNode && !isNull(item) {
			*t = append(*t, item.Value)
		}
	}
	return nil
}

var (
	techniqueTag = regexp.MustCompile(`^t\d{4}(\.\d{3})?$`)
	namesNoCause = regexp.MustCompile(`(?i)^\W*(unknown|(very |highly )?unlikely|none( known| expected)?|n/a)?\W*$`)
)

func (d *document) describe(file string) *Rule {
	rule := &Rule{
		File: file, ID: d.ID, Title: strings.TrimSpace(d.Title), Author: strings.Join(d.Author, ", "), Description: d.Description,
		Level: Level(strings.ToLower(cmp.Or(d.Level, string(Medium)))), name: d.Name, logSource: d.LogSource.normal(),
		FalsePositives: slices.DeleteFunc(d.FalsePositives, namesNoCause.MatchString),
	}
	rule.Source = rule.logSource.String()
	for _, tag := range d.Tags {
		switch name, isAttack := strings.CutPrefix(strings.ToLower(tag), "attack."); {
		case !isAttack:
		case techniqueTag.MatchString(name):
			rule.Techniques = append(rule.Techniques, strings.ToUpper(name))
		default:
			rule.Tactics = append(rule.Tactics, strings.ReplaceAll(name, "_", "-"))
		}
	}
	return rule
}

func (s *Set) compile(rule *Rule, d *document) error {
	switch {
	case !d.Correlation.IsZero():
		return errors.New("correlation rules are not supported")
	case d.Detection.IsZero():
		return errors.New("it has no detection")
	case rule.Title == "":
		return errors.New("it has no title")
	case !slices.Contains([]Level{Informational, Low, Medium, High, Critical}, rule.Level):
		return fmt.Errorf("the level %q is unknown", d.Level)
	}
	kind, service, err := rule.logSource.resolve()
	if err != nil {
		return err
	}
	rule.table, rule.service = s.tableOf(kind), service
	rule.condition, err = compileDetection(rule, &d.Detection)
	return err
}

// applyFilter adds a filter's condition to each rule that it names, as pySigma does. So one that
// takes matches away says "not selection".
func (s *Set) applyFilter(filter *Rule, d *document) error {
	var body struct{ Rules texts }
	if err := d.Filter.Decode(&body); err != nil {
		return err
	}
	detection := withoutKey(resolved(&d.Filter), "rules")
	applied := false
	for _, rule := range s.Rules {
		if rule.Problem != "" || !rule.isAmong(body.Rules) || !filter.logSource.covers(rule.logSource) {
			continue
		}
		condition, err := compileDetection(rule, detection)
		if err != nil {
			return err
		}
		rule.condition, applied = allOf{rule.condition, condition}, true
	}
	if !applied {
		return errors.New("it names no rule of its log source that can run")
	}
	return nil
}

func (r *Rule) isAmong(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == "any" || name != "" && (strings.EqualFold(name, r.ID) || name == r.name)
	})
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// itemsOf takes anything but a list for a list of one.
func itemsOf(n *yaml.Node) []*yaml.Node {
	if n = resolved(n); n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = resolved(item)
	}
	return items
}

func withoutKey(mapping *yaml.Node, key string) *yaml.Node {
	rest := &yaml.Node{Kind: mapping.Kind}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value != key {
			rest.Content = append(rest.Content, pair...)
		}
	}
	return rest
}
