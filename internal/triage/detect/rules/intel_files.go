package rules

import (
	"crypto/md5"  //nolint:gosec // to match what lists hold
	"crypto/sha1" //nolint:gosec // to match what lists hold
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	maxHashedSize = 1 << 30
	maxSweptSize  = 1 << 20
)

// listedFiles looks up the hash of every file.
func listedFiles(h *facts.Host, reported map[string]bool) (traces []*Trace) {
	if !slices.ContainsFunc([]int{2 * md5.Size, 2 * sha1.Size, 2 * sha256.Size}, h.Intel.HasHashes) {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(h.Files()), func(file *evidence.File) bool { return !file.Readable() || file.Size == 0 })
	listed, errs := make([]intel.Mention, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, file := range files {
		group.Go(func() error {
			errs[i] = h.Set.Contain("hashing "+file.Path, func() (err error) {
				listed[i], err = listedHash(h.Intel, file)
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	var unhashed []string
	for i, file := range files {
		if errs[i] != nil {
			unhashed = append(unhashed, file.Path)
		} else if listed[i].Value != "" {
			reported[listed[i].Value] = true
			traces = append(traces, listedFile(h, file).listed(listed[i]))
		}
	}
	if len(unhashed) > 0 {
		h.Assumptions = append(h.Assumptions, "These are over 1 GiB or could not be read, so their hashes were not looked up: "+facts.Some(unhashed, 5)+".")
	}
	return traces
}

func listedFile(h *facts.Host, file *evidence.File) *Trace {
	t := fileTrace(h, file, shell.Grave, "Listed file: %s", file.Path).as(finding.Execution, "T1105").malware()
	// Lists have the hashes of ordinary tools that intruders used, but a package may also have been poisoned.
	if owned := h.Packages.Owner(file.Path); owned != nil && h.Origin(file) == facts.Stock {
		t.Weight = shell.Odd
		t.say("It is unchanged since the package %s installed it.", owned.Package)
	}
	return t
}

// listedHash works out only the kinds of hash that the lists have.
func listedHash(lists *intel.Local, file *evidence.File) (listed intel.Mention, err error) {
	if file.Size > maxHashedSize {
		return listed, evidence.ErrLimit
	}
	digest, err := file.SHA256()
	digests := []string{digest}
	for _, sum := range []hash.Hash{sha1.New(), md5.New()} { //nolint:gosec // to match what lists hold
		if err == nil && lists.HasHashes(2*sum.Size()) {
			digest, err = digestBy(sum, file)
			digests = append(digests, digest)
		}
	}
	for _, digest := range digests {
		if list, found := lists.Listed(digest); found {
			return intel.Mention{Value: digest, List: list}, nil
		}
	}
	return listed, err
}

func digestBy(sum hash.Hash, file *evidence.File) (string, error) {
	stored, err := file.Open()
	if err != nil {
		return "", err
	}
	defer stored.Close()
	_, err = io.Copy(sum, stored)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// listedInFiles sweeps the settings files, and the text that someone put on the host.
func listedInFiles(h *facts.Host) []*Trace {
	return collect(h.Files(), func(file *evidence.File) *Trace {
		if !isWorthSweeping(h, file) {
			return nil
		}
		text := h.Text(file)
		if h.Kind(file) == "" && isCompiled(text) {
			return nil
		}
		var mentions []intel.Mention
		h.Intel.Sweep(text, func(m intel.Mention) {
			if len(mentions) <= maxMarks {
				mentions = append(mentions, m)
			}
		})
		if len(mentions) == 0 || h.Origin(file) == facts.Stock {
			return nil
		}
		return mentionsTrace(h, file, text, mentions)
	})
}

func isWorthSweeping(h *facts.Host, file *evidence.File) bool {
	if h.Kind(file) != "" {
		return true
	}
	isPlaced := h.IsOwnFile(file) || file.Loose() || strings.HasPrefix(file.Path, "/etc/")
	return isPlaced && file.Readable() && file.Size <= maxSweptSize && !file.Bookkeeping && !h.HoldsRecords(file)
}

// mentionsTrace tells a file that reaches a listed host from a list of hosts to block.
func mentionsTrace(h *facts.Host, file *evidence.File, text string, mentions []intel.Mention) *Trace {
	t := fileTrace(h, file, shell.Odd, "A file reaches a listed host: %s", file.Path)
	if h.Kind(file) != "" || h.IsProgram(file) || strings.HasSuffix(file.Path, ".sh") {
		for _, command := range config.Commands(h.Kind(file), text) {
			h.Intel.Sweep(command.Run, func(m intel.Mention) {
				if len(t.Marks) < maxMarks && facts.Reaches(command.Run, m) {
					t.say("It runs %s.", brief(command.Run)).listed(m).line(file, command.Line)
				}
			})
		}
	}
	if len(t.Marks) > 0 {
		return t
	}
	t.Title, t.Weight = "A file names a listed value: "+file.Path, shell.Routine
	t.say("Nothing shows that the file is used to contact it. It may be a blocklist.")
	// A file with many listed values is itself a list.
	if len(mentions) > maxMarks || isBlockList(file) {
		t.rate(listOfBadValues).Weight = shell.Trivial
	}
	for _, m := range mentions[:min(len(mentions), maxMarks-1)] {
		t.listed(m).cite(facts.Around(file, text, m.Index))
	}
	return t
}

func isBlockList(file *evidence.File) bool {
	return firewallRules.MatchString(file.Path) || file.Name() == "hosts.deny" || strings.HasPrefix(file.Path, "/etc/fail2ban/")
}
