package sigma

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on the size of one rule file, and of all together.
const maxFile, maxTotal = 4 << 20, 64 << 20

// Set is the rules that an analyst gave. It does not change once it is loaded.
type Set struct {
	// Rules has those that cannot run too, and each filter that could not be applied.
	Rules []*Rule

	tables  map[string]*table
	filters []filter
}

type filter struct {
	*Rule
	document *document
}

// Load reads rule files, and the .yml and .yaml files below folders. A rule that is at fault is kept, with
// its Problem. It is an error if a path is missing or holds no such file.
func Load(paths []string) (*Set, error) {
	s := &Set{tables: map[string]*table{}}
	read, total := map[string]bool{}, 0
	for _, root := range paths {
		files, err := ruleFiles(root)
		if err != nil {
			return nil, fmt.Errorf("the Sigma rules: %w", err)
		}
		for _, file := range files {
			if identity := identityOf(file); !read[identity] {
				read[identity] = true
				total += s.addFile(file)
			}
			if total > maxTotal {
				return nil, fmt.Errorf("the Sigma rules are over %d MiB in all", maxTotal>>20)
			}
		}
	}
	s.finish()
	return s, nil
}

func identityOf(file string) string {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	absolute, _ := filepath.Abs(file)
	return absolute
}

func ruleFiles(root string) (files []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() { //nolint:gosec // the analyst names the path
		return []string{root}, err
	}
	// The separator makes the walk enter a root that is a link.
	start := root + string(filepath.Separator)
	err = filepath.WalkDir(start, func(name string, entry fs.DirEntry, err error) error { //nolint:gosec // the analyst names the path
		if err != nil || name == start {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case entry.IsDir() && hidden:
			return filepath.SkipDir
		case entry.IsDir() || hidden:
		case extension == ".yml" || extension == ".yaml":
			files = append(files, name)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .yml or .yaml file", root)
	}
	return files, err
}

func (s *Set) addFile(name string) (size int) {
	text, err := readFile(name)
	if err == nil {
		err = s.add(name, text)
	}
	if err != nil {
		s.Rules = append(s.Rules, &Rule{File: name, Problem: oneLine(err)})
	}
	return len(text)
}

func readFile(name string) ([]byte, error) {
	switch info, err := os.Stat(name); { //nolint:gosec // the analyst names the path
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxFile:
		return nil, fmt.Errorf("the file is over %d MiB", maxFile>>20)
	}
	return os.ReadFile(name) //nolint:gosec // the analyst names the path
}

// add takes in a file's documents. An error means that the rest could not be read.
func (s *Set) add(name string, text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for found := false; ; {
		var root yaml.Node
		switch err := decoder.Decode(&root); {
		case errors.Is(err, io.EOF) && found:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("the file holds no rule")
		case err != nil:
			return fmt.Errorf("bad YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		case isNull(root.Content[0]):
			continue
		}
		found = true
		d := &document{}
		err := root.Decode(d)
		rule := d.describe(name)
		switch {
		case d.Action != "":
			return errors.New("collections with the key action are no longer part of Sigma")
		case err != nil:
			err = fmt.Errorf("it is not laid out as a rule: %s", strings.TrimPrefix(oneLine(err), "yaml: unmarshal errors: "))
		case !d.Filter.IsZero():
			s.filters = append(s.filters, filter{rule, d})
			continue
		default:
			err = s.compile(rule, d)
		}
		if err != nil {
			rule.Problem = oneLine(err)
		}
		s.Rules = append(s.Rules, rule)
	}
}

func (s *Set) finish() {
	for _, f := range s.filters {
		if err := s.applyFilter(f.Rule, f.document); err != nil {
			f.Problem = "this filter was not applied: " + oneLine(err)
			s.Rules = append(s.Rules, f.Rule)
		}
	}
	s.filters = nil
	for _, rule := range s.Rules {
		if rule.Problem == "" {
			rule.table.rules = append(rule.table.rules, rule)
		}
		slices.Sort(rule.slots)
		rule.slots = slices.Compact(rule.slots)
	}
	for name, t := range s.tables {
		if len(t.rules) == 0 {
			delete(s.tables, name)
		} else {
			t.index()
		}
	}
}

func oneLine(err error) string {
	const most = 300
	text := strings.Join(strings.Fields(err.Error()), " ")
	return strings.ToValidUTF8(text[:min(len(text), most)], "")
}
