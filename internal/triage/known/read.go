package known

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format is the version of the file.
const Format = "1"

const (
	maxSize = 16 << 20
	// maxCompared bounds the accounts, the addresses and the paths, which are tried one by one.
	maxCompared = 2000
)

const whatItShouldBe = `write a YAML file that starts with "format: ` + Format + `", and then lists accounts, addresses, keys, paths, hashes or dismissed findings`

// Load reads a known-good file. Rules are the names that a dismissal may give.
func Load(name string, rules []string) (*File, error) {
	text, err := readAtMost(name)
	if err != nil {
		return nil, fmt.Errorf("the known-good file: %w", err)
	}
	file, err := Parse(text, rules)
	if err != nil {
		return nil, fmt.Errorf("the known-good file %s: %w", name, err)
	}
	file.Name = filepath.Base(name)
	return file, nil
}

func readAtMost(name string) ([]byte, error) {
	stored, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return io.ReadAll(io.LimitReader(stored, maxSize+1))
}

// Parse reads the text of a known-good file.
func Parse(text []byte, rules []string) (*File, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxSize>>20)
	}
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: keys and values belong here; %s", root.Line, whatItShouldBe)
	}
	names := slices.Sorted(maps.Keys(sections))
	top, err := mapping(root, append([]string{"format"}, names...))
	switch {
	case err != nil:
		return nil, err
	case top["format"] == nil:
		return nil, fmt.Errorf(`it has no format; start it with "format: %s"`, Format)
	case top["format"].Value != Format:
		return nil, fmt.Errorf("its format is %q, and this version reads only format %s", top["format"].Value, Format)
	}
	p := parser{rules: rules}
	p.file = &File{SHA256: fmt.Sprintf("%x", sha256.Sum256(text)), byKind: map[Kind][]*Entry{}, exact: map[exactKey]*Entry{}}
	for _, name := range names {
		if err := p.readSection(name, top[name]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(p.file.Entries, func(a, b *Entry) int { return a.Line - b.Line })
	return p.file, nil
}

func onlyDocument(text []byte) (root *yaml.Node, err error) {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("it is not valid YAML: %s; %s", strings.TrimPrefix(err.Error(), "yaml: "), whatItShouldBe)
		case isAbsent(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document starts here", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

func isAbsent(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

// mapping returns a node's values by key. It refuses keys that are unknown or repeated.
func mapping(node *yaml.Node, keys []string) (map[string]*yaml.Node, error) {
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: keys and values belong here; the keys are %s", node.Line, strings.Join(keys, ", "))
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if !slices.Contains(keys, key.Value) {
			return nil, fmt.Errorf("line %d: the key %q is unknown; the keys are %s", key.Line, key.Value, strings.Join(keys, ", "))
		}
		if values[key.Value] != nil {
			return nil, fmt.Errorf("line %d: the key %q is given twice", key.Line, key.Value)
		}
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		values[key.Value] = value
	}
	return values, nil
}

type parser struct {
	file  *File
	rules []string
}

func (p *parser) readSection(name string, list *yaml.Node) error {
	if isAbsent(list) {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		return fmt.Errorf(`line %d: %s takes a list, in which each entry starts with "- "`, list.Line, name)
	}
	s := sections[name]
	if s.isCompared && len(list.Content) > maxCompared {
		return fmt.Errorf("line %d: there are more than %d %s", list.Line, maxCompared, name)
	}
	for _, item := range list.Content {
		values, err := mapping(item, append(slices.Clone(s.keys), "reason"))
		if err != nil {
			return err
		}
		if err := p.readEntry(s, item.Line, values); err != nil {
			return fmt.Errorf("line %d: %w", item.Line, err)
		}
	}
	return nil
}

// fields are an entry's values, trimmed.
type fields map[string]string

func (p *parser) readEntry(s section, line int, values map[string]*yaml.Node) error {
	given := fields{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		node := values[key]
		given[key] = strings.TrimSpace(node.Value)
		if node.Kind != yaml.ScalarNode || isAbsent(node) || given[key] == "" {
			return fmt.Errorf("%s takes one value, which cannot be empty", key)
		}
	}
	entry := &Entry{Kind: s.kind, Reason: given["reason"], Line: line}
	if entry.Reason == "" {
		return errors.New("the entry has no reason; say why it is harmless")
	}
	if s.kind != Dismissal && given[s.keys[0]] == "" {
		return fmt.Errorf("the entry has no %s", s.keys[0])
	}
	if err := s.read(p, entry, given); err != nil {
		return err
	}
	p.file.Entries = append(p.file.Entries, entry)
	p.file.byKind[s.kind] = append(p.file.byKind[s.kind], entry)
	return nil
}
