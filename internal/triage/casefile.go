package triage

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// paths is a list, or one path by itself.
type paths []string

func (p *paths) UnmarshalYAML(node *yaml.Node) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	for _, item := range items {
		var path string
		if err := item.Decode(&path); err != nil || path == "" {
			return fmt.Errorf("line %d: this key takes paths, and this is not one; put it in quotes if it is", item.Line)
		}
		*p = append(*p, path)
	}
	return nil
}

type caseFile struct {
	ID        string `yaml:"case_id"`
	Evidence  paths  `yaml:"evidence_scope"`
	Workspace string `yaml:"workspace"`
	Context   string `yaml:"context"`
	KnownGood string `yaml:"known_good"`
	Baseline  string `yaml:"baseline"`
	Intel     paths  `yaml:"intel"`
	YARA      paths  `yaml:"yara"`
	Sigma     paths  `yaml:"sigma"`
	// Unknown takes every other key.
	Unknown map[string]yaml.Node `yaml:",inline"`
}

func (f *caseFile) decode(text []byte) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for found := false; ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return f.checkKeys()
		case err != nil:
			return err
		case document.Content[0].Tag == "!!null":
			continue
		case found:
			return fmt.Errorf("a second document starts at line %d; put each case in a file of its own", document.Line)
		case document.Content[0].Kind != yaml.MappingNode:
			return errors.New("it is not a set of keys and values, such as \"case_id: web-1\"")
		}
		found = true
		if err := document.Decode(f); err != nil {
			return err
		}
	}
}

func (f *caseFile) checkKeys() error {
	if len(f.Unknown) == 0 {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(f.Unknown)))
	return fmt.Errorf("the key %q is unknown; the keys are case_id, evidence_scope, workspace, context, intel, yara, sigma, known_good and baseline", key)
}

// Load fills in a case from a case file, whose relative paths start at its own folder. An ID or a
// Workspace that is already set stays.
func (c *Case) Load(name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return InputError{err}
	}
	var file caseFile
	switch err = file.decode(text); {
	case err != nil:
	case file.ID == "":
		err = errors.New("it has no case_id")
	case len(file.Evidence) == 0:
		err = errors.New("it has no evidence_scope, the list of paths to examine")
	case file.Workspace == "" && c.Workspace == "":
		err = errors.New("it has no workspace, and --out was not given")
	}
	if err != nil {
		return InputError{fmt.Errorf("the case file %s: %w", name, err)}
	}
	beside := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(name), path)
	}
	for _, path := range file.Evidence {
		c.Evidence = append(c.Evidence, beside(path))
	}
	for _, path := range file.Sigma {
		c.Sigma = append(c.Sigma, beside(path))
	}
	for _, path := range file.Intel {
		c.Intel.Lists = append(c.Intel.Lists, beside(path))
	}
	for _, path := range file.YARA {
		c.YARA = append(c.YARA, beside(path))
	}
	if c.KnownGood == "" && file.KnownGood != "" {
		c.KnownGood = beside(file.KnownGood)
	}
	if c.Baseline == "" && file.Baseline != "" {
		c.Baseline = beside(file.Baseline)
	}
	c.ID, c.Context = cmp.Or(c.ID, file.ID), cmp.Or(c.Context, file.Context)
	if c.Workspace == "" {
		c.Workspace = beside(file.Workspace)
	}
	return nil
}
