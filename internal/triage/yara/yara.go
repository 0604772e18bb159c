// Package yara scans a host's files with the analyst's rules, through an installed YARA or YARA-X.
package yara

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// engine is a program, and the flags that make it print namespaces, metadata, offsets and lengths.
type engine struct {
	name  string
	flags []string
}

// The first that is installed is used.
var engines = []engine{
	{"yara", []string{"--no-warnings", "--print-namespace", "--print-meta", "--print-string-length"}},
	{"yr", []string{"scan", "--print-namespace", "--print-meta", "--print-strings"}},
}

// Neither program's output tells a clean file from one that it gave up on, so a last rule matches every file.
const (
	markerNamespace = "scanned"
	markerRule      = "rule scanned { condition: true }\n"
)

// limits bound the scratch space and the time of a scan.
type limits struct {
	// batchBytes and batchFiles are what one process is given. A larger file is scanned in pieces that overlap.
	batchBytes, overlap int64
	batchFiles          int
	// fileBytes is the size past which only a memory image is scanned.
	fileBytes int64
	// perBatch is the time for batchBytes.
	perBatch time.Duration
}

var usualLimits = limits{batchBytes: 256 << 20, overlap: 1 << 20, batchFiles: 10_000, fileBytes: 2 << 30, perBatch: 10 * time.Minute}

// Scanner has rules that compile, and a program to run them.
type Scanner struct {
	set    *evidence.Set
	engine engine
	limits limits
	// sources are the absolute paths of the rule files. Each has a namespace, which ends in its index.
	sources []string
	marker  string
}

// Open finds the program, and has it compile the rules.
func Open(ctx context.Context, set *evidence.Set, ruleFiles []string) (*Scanner, error) {
	s := &Scanner{set: set, limits: usualLimits}
	for _, name := range ruleFiles {
		source, err := checkRuleFile(name)
		if err != nil {
			return nil, fmt.Errorf("YARA rules: %w", err)
		}
		if !slices.Contains(s.sources, source) {
			s.sources = append(s.sources, source)
		}
	}
	folder, err := set.CacheFolder()
	if err != nil {
		return nil, err
	}
	s.marker = filepath.Join(folder, "scanned.yar")
	if err := os.WriteFile(s.marker, []byte(markerRule), 0o600); err != nil {
		return nil, set.ScratchFailed(err)
	}
	for _, s.engine = range engines {
		err := s.try(ctx)
		if _, isMissing := errors.AsType[*evidence.UnavailableError](err); !isMissing {
			return s, err
		}
	}
	return nil, errors.New("YARA rules need the program yara or yr on PATH: install YARA (apt install yara) or YARA-X")
}

func checkRuleFile(name string) (string, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file; name each file of rules, or one that includes the others", name)
	case info.Size() == 0:
		return "", fmt.Errorf("%s is empty", name)
	}
	return filepath.Abs(name)
}

// try scans a small file of our own, which shows that the rules compile and that the output is understood.
func (s *Scanner) try(ctx context.Context) error {
	var printed strings.Builder
	err := s.run(ctx, s.marker, s.limits.perBatch, &printed)
	if failed, ok := errors.AsType[*evidence.ProgramError](err); ok {
		return fmt.Errorf("%s could not compile the YARA rules (%w): %s", s.engine.name, failed.Err, failed.Stderr)
	}
	if err == nil && !strings.Contains(printed.String(), markerNamespace+":scanned ") {
		return fmt.Errorf("%s ran, but did not print a match as YARA does", s.engine.name)
	}
	return err
}

func (s *Scanner) run(ctx context.Context, target string, limit time.Duration, output io.Writer) error {
	args := slices.Clone(s.engine.flags)
	for i, source := range s.sources {
		args = append(args, "file"+strconv.Itoa(i)+":"+source)
	}
	args = append(args, markerNamespace+":"+s.marker, target)
	return s.set.Run(ctx, evidence.Program{Name: s.engine.name, Install: "install it", Limit: limit}, output, args...)
}
