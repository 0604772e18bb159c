package taskpack

import (
	"crypto/md5" //nolint:gosec // Inspect shows it
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/worldgen"
)

// maxShownIn bounds the other files from which a fact may be cited.
const maxShownIn = 200

// exhibits is a host, and the times of each of its logs' records.
type exhibits struct {
	*worldgen.Host
	times map[string][]time.Time
}

func parseTime(text string) (at time.Time, err error) {
	text = strings.ReplaceAll(strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1), " ", "")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if at, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return at, err
}

// hints say why a value may seem to be in a file and not be.
var hints = map[worldgen.IOCType]string{
	worldgen.EventTimestamp: "; a time with no zone is UTC, whatever zone the log is in",
	worldgen.CommandString:  "; agents see passwords masked, so give a part that has none",
	worldgen.UserAccount:    "; letter case counts",
}

// named finds the file that a key means. A loose one may go by its name alone.
func (e exhibits) named(name string) *worldgen.File {
	if file := e.Lstat(path.Clean(placeOf(name))); file != nil {
		return file
	}
	alike := slices.DeleteFunc(slices.Clone(e.Under(path.Clean(looseFolder))), func(f worldgen.File) bool { return path.Base(f.Path) != path.Base(name) })
	if len(alike) != 1 {
		return nil
	}
	return &alike[0]
}

func (e exhibits) shows(f *worldgen.File, kind worldgen.IOCType, value string) bool {
	switch kind {
	case worldgen.EventTimestamp:
		at, err := parseTime(value)
		near := func(other time.Time) bool { return other.Sub(at).Abs() <= 2*time.Second }
		return err == nil && (slices.ContainsFunc(e.times[f.Path], near) || strings.Contains(f.Text, at.UTC().Format("2006-01-02T15:04:05Z")) ||
			slices.ContainsFunc([]time.Time{f.MTime.UTC(), f.ATime.UTC(), f.CTime.UTC(), f.BirthTime.UTC()}, near) || strings.Contains(f.Text, value))
	case worldgen.FileHash:
		content := []byte(f.Bytes())
		if strings.EqualFold(value, fmt.Sprintf("%x", sha256.Sum256(content))) || strings.EqualFold(value, fmt.Sprintf("%x", md5.Sum(content))) { //nolint:gosec // as above
			return true
		}
	case worldgen.UserAccount:
		if !strings.Contains(f.Text, value) {
			return false
		}
	case worldgen.PathToFile:
		if f.Path == value || f.Path == path.Dir(value) && e.Lstat(value) != nil || f.LinkTarget == value {
			return true
		}
	}
	return finding.Mentions(f.Text, value)
}

func (e exhibits) fact(given *Fact) (worldgen.Fact, error) {
	fact := worldgen.Fact{
		ID: given.ID, Role: roles[given.Role], Type: given.kind(), Values: append([]string{given.Value}, given.Also...),
		Stage: given.Stage, Technique: given.Technique, Act: given.Act,
	}
	named := e.named(given.File)
	if named != nil && fact.Type != worldgen.PathToFile {
		named = e.Stat(named.Path)
	}
	if _, err := parseTime(given.Value); err != nil && fact.Type == worldgen.EventTimestamp {
		return fact, errors.New("is not a time such as 2024-03-01T14:00:00Z")
	} else if named == nil {
		return fact, fmt.Errorf("names the file %q, which is not in the evidence", given.File)
	} else if !e.shows(named, fact.Type, given.Value) {
		return fact, fmt.Errorf("is not in %s%s", given.File, hints[fact.Type])
	}
	if at, err := parseTime(given.Value); err == nil && fact.Type == worldgen.EventTimestamp {
		fact.Values[0] = at.UTC().Format(time.RFC3339Nano)
	}
	fact.Artifacts = []string{named.Path}
	for _, other := range e.Files() {
		if other.Path != named.Path && len(fact.Artifacts) <= maxShownIn && slices.ContainsFunc(fact.Values, func(value string) bool { return e.shows(&other, fact.Type, value) }) {
			fact.Artifacts = append(fact.Artifacts, other.Path)
		}
	}
	if fact.Role == worldgen.Supporting {
		fact.ID = ""
	}
	return fact, nil
}

// truth holds each fact to the file that it names, and adds the other files that show it.
func (e exhibits) truth(key *Key) (truth worldgen.Truth, err error) {
	if key.Verdict == "clean" {
		truth.Verdict = worldgen.Clean
	}
	var problems []error
	nodes := 0
	for i := range key.Facts {
		fact, err := e.fact(&key.Facts[i])
		if err != nil {
			problems = append(problems, fmt.Errorf("fact %d (%.60q) %w", i+1, key.Facts[i].Value, err))
		}
		if truth.Facts = append(truth.Facts, fact); fact.Role == worldgen.Node {
			nodes++
		}
		for _, cause := range key.Facts[i].After {
			truth.Edges = append(truth.Edges, worldgen.Edge{Cause: cause, Effect: key.Facts[i].ID})
		}
	}
	for i, fact := range truth.Facts {
		if fact.Role == worldgen.Node {
			truth.Facts[i].Weight = 1 / float64(nodes)
		}
	}
	if problems != nil {
		return truth, errors.Join(problems...)
	}
	if err := grader.Validate(&truth, grader.Strict); err != nil {
		return truth, err
	} else if least := filesToOpen(&truth) + 1; key.Budget < least {
		return truth, fmt.Errorf("a budget of %d is too small: opening the files of the facts and submitting takes %d", key.Budget, least)
	}
	number(&truth)
	return truth, nil
}

func filesToOpen(truth *worldgen.Truth) int {
	files := map[string]bool{}
	for _, fact := range truth.Facts {
		if fact.Role == worldgen.Node {
			files[fact.Artifacts[0]] = true
		}
	}
	return len(files)
}

// number replaces the author's ids, which a grade shows and which may give the answers away.
func number(truth *worldgen.Truth) {
	numbers := map[string]string{}
	for i := range truth.Facts {
		if fact := &truth.Facts[i]; fact.ID != "" {
			numbers[fact.ID] = fmt.Sprintf("fact%d", i+1)
			fact.ID = numbers[fact.ID]
		}
	}
	for i, edge := range truth.Edges {
		truth.Edges[i] = worldgen.Edge{Cause: numbers[edge.Cause], Effect: numbers[edge.Effect]}
	}
}
