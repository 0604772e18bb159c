package taskpack

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/postmortem/postmortem/worldgen"
)

const (
	keyFormat     = 1
	defaultBudget = 100
	maxBudget     = 1000
	maxFacts      = 250
	// The first view must fit in a view, beside the instructions.
	maxAlert = 200
)

// Key is the answer key that a person writes.
type Key struct {
	Format  int    `yaml:"format"`
	Alert   string `yaml:"alert"`
	Context string `yaml:"context,omitempty"`
	Verdict string `yaml:"verdict"`
	Budget  int    `yaml:"budget,omitempty"`
	Facts   []Fact `yaml:"facts"`
}

// Fact is one value, and the file that shows it.
type Fact struct {
	ID    string `yaml:"id,omitempty"`
	Type  string `yaml:"type"`
	Value string `yaml:"value"`
	File  string `yaml:"file,omitempty"`
	// Role is node, supporting or honeypot.
	Role      string `yaml:"role,omitempty"`
	Also      list   `yaml:"also,omitempty"`
	After     list   `yaml:"after,omitempty"`
	Stage     string `yaml:"stage,omitempty"`
	Technique string `yaml:"technique,omitempty"`
	// Act is shared by the honeypots that one piece of harmless work left.
	Act  string `yaml:"act,omitempty"`
	Note string `yaml:"note,omitempty"`
}

// list may be written as one value by itself.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = list{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

var types = map[string]worldgen.IOCType{
	"address": worldgen.NetworkIP, "time": worldgen.EventTimestamp, "path": worldgen.PathToFile, "command": worldgen.CommandString,
	"account": worldgen.UserAccount, "hash": worldgen.FileHash, "domain": worldgen.DomainName,
}

var roles = map[string]worldgen.Role{"": worldgen.Node, "node": worldgen.Node, "supporting": worldgen.Supporting, "honeypot": worldgen.Honeypot}

// ReadKey checks all that can be checked without the evidence.
func ReadKey(text []byte) (*Key, error) {
	key, decoder := new(Key), yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(key); err != nil && !errors.Is(err, io.EOF) {
		return nil, yamlError(err)
	}
	key.Alert, key.Budget = strings.Join(strings.Fields(key.Alert), " "), cmp.Or(key.Budget, defaultBudget)
	switch key.Verdict = cmp.Or(strings.ToLower(key.Verdict), "compromised"); {
	case key.Format > keyFormat:
		return nil, fmt.Errorf("format %d needs a newer postmortem", key.Format)
	case key.Verdict != "compromised" && key.Verdict != "clean":
		return nil, fmt.Errorf("the verdict is %q; write compromised or clean", key.Verdict)
	case len(key.Alert) > maxAlert || !utf8.ValidString(key.Alert):
		return nil, fmt.Errorf("the alert is over %d bytes; put the rest in context", maxAlert)
	case key.Budget < 1 || key.Budget > maxBudget:
		return nil, fmt.Errorf("the budget must be from 1 to %d", maxBudget)
	case len(key.Facts) == 0 || len(key.Facts) > maxFacts:
		return nil, fmt.Errorf("it needs from 1 to %d facts, each with a type, value and file; a clean host's are the account, time and file that explain its alert", maxFacts)
	}
	var problems []error
	for i := range key.Facts {
		if err := key.Facts[i].complete(i, key.Facts[:i]); err != nil {
			problems = append(problems, fmt.Errorf("fact %d (%.60q) %w", i+1, key.Facts[i].Value, err))
		}
	}
	return key, errors.Join(problems...)
}

func (f *Fact) kind() worldgen.IOCType {
	return cmp.Or(types[strings.ToLower(f.Type)], worldgen.IOCType(strings.ToUpper(f.Type)))
}

func (f *Fact) complete(index int, earlier []Fact) error {
	f.ID, f.Role, f.Value = cmp.Or(f.ID, fmt.Sprint("fact", index+1)), strings.ToLower(f.Role), strings.TrimSpace(f.Value)
	if f.kind() == worldgen.PathToFile {
		f.File = cmp.Or(f.File, f.Value)
	}
	switch _, knownRole := roles[f.Role]; {
	case !f.kind().Valid():
		return fmt.Errorf("has the type %q; use address, domain, time, account, path, command or hash", f.Type)
	case !knownRole:
		return fmt.Errorf("has the role %q; use node, supporting or honeypot", f.Role)
	case f.Value == "" || f.File == "":
		return errors.New("needs a value, and the file that shows it")
	case f.Act != "" && roles[f.Role] != worldgen.Honeypot:
		return errors.New("has an act, which only a honeypot may have; remove it, or add role: honeypot")
	case slices.ContainsFunc(earlier, func(other Fact) bool { return other.ID == f.ID }):
		return fmt.Errorf("repeats the id %q", f.ID)
	}
	f.Also = slices.DeleteFunc(f.Also, func(form string) bool { return strings.TrimSpace(form) == "" })
	return f.settleHost()
}

var (
	refanged   = strings.NewReplacer("[.]", ".", "(.)", ".", "[:]", ":")
	domainName = regexp.MustCompile(`^[\pL\d_-]+(\.[\pL\d_-]+)*\.?$`)
)

// settleHost gives an address or a name the type and the spelling under which an agent would report it.
func (f *Fact) settleHost() error {
	if f.kind() != worldgen.NetworkIP && f.kind() != worldgen.DomainName {
		return nil
	}
	f.Value, f.Type = refanged.Replace(f.Value), "domain"
	if _, err := netip.ParseAddr(f.Value); err == nil {
		f.Type = "address"
	} else if !domainName.MatchString(f.Value) || strings.Trim(f.Value, "0123456789.") == "" {
		return errors.New("is not a bare address or name; leave out any scheme, port or path")
	}
	return nil
}

func isKey(text string) bool {
	if len(text) > 1<<20 || !strings.Contains(text, "facts") {
		return false
	}
	key, _ := ReadKey([]byte(text))
	return key != nil
}
