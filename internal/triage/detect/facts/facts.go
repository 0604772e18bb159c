// Package facts reads a host's evidence once, and keeps what rules need in bounded memory.
package facts

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/artifact/packages"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
	"github.com/postmortem/postmortem/internal/triage/memory"
	"github.com/postmortem/postmortem/internal/triage/yara"
)

// Options are what the analyst adds to the evidence.
type Options struct {
	Times  formats.Overrides
	Memory memory.Options
	Intel  *intel.Local
	// HasLists is set if Intel has any, since looking files up in them means hashing them.
	HasLists bool
	// Watchers each make a Watcher for a host, once its files and accounts are known.
	Watchers []func(*Host) Watcher
	// Scans are those of the analyst's YARA rules.
	Scans map[*evidence.Host]*yara.Result
	// Progress is told what is being done and, if total is not 0, how much of it is done.
	Progress func(doing string, done, total int64)
}

// Host is what is known of one machine. Only Gather is concurrent; the methods are not.
type Host struct {
	*evidence.Host
	Clock artifact.Clock
	// Intel is nil without lists.
	Intel    *intel.Local
	Packages *packages.Database

	// Logs are the files that were parsed, oldest rotation first.
	Logs    []*Log
	System  *System
	Web     *Web
	Network *Network
	Images  []*Image
	Live    *Live
	// YARAMatches are those of the analyst's rules.
	YARAMatches []yara.Match

	Coverage    []finding.Coverage
	Assumptions []string
	// Seen is the kinds of evidence that were read, and Gaps those of which some could not be.
	Seen, Gaps artifact.Kinds

	// ctx is that of Gather, for the rules that read a log again.
	ctx      context.Context
	settings map[config.Kind][]*evidence.File
	accounts accounts
	disk     disk
	watchers []Watcher
}

// Gather reads a host.
func Gather(ctx context.Context, host *evidence.Host, options Options) (*Host, error) {
	h := &Host{Host: host, ctx: ctx, Packages: &packages.Database{}}
	_ = host.Set.Contain("reading the package databases", func() error { // the set keeps the error
		h.Packages = packages.Load(ctx, host)
		return nil
	})
	if options.HasLists {
		h.Intel = options.Intel
		h.watchers = append(h.watchers, &IntelSweep{lists: options.Intel})
	}
	options.Progress("hashing and recognising files", 0, 0)
	clock, zone := formats.ClockOf(ctx, host, options.Times)
	h.Clock, h.Assumptions = clock, []string{zone, host.TimesFrom}
	h.Assumptions = append(h.Assumptions, host.Notes...)
	h.coverPackages()
	h.sortFiles(ctx)
	h.readAccounts()
	h.Live = newLive()
	h.System, h.Network, h.Web = newSystem(), newNetwork(), newWeb(h.webFileTimes())
	for _, newWatcher := range options.Watchers {
		h.watchers = append(h.watchers, newWatcher(h))
	}
	h.readLogs(ctx, options.Progress)
	h.readImages(ctx, options.Memory)
	h.settleLive()
	h.System.settle(h)
	h.coverLogs()
	h.takeScan(options.Scans[host])
	options.Progress("applying the rules", 0, 0)
	h.noteLimits()
	h.noteUncheckedPrograms()
	if h.hasSystemFiles() {
		h.Seen |= artifact.HostFiles
	}
	if h.isUnused() {
		h.Seen |= artifact.Logins
		h.Assumptions = append(h.Assumptions, "wtmp is empty and has not changed since the system was installed, so the analysis assumes that nobody has logged in.")
	}
	return h, ctx.Err()
}

func (h *Host) hasSystemFiles() bool {
	return h.Root != "" && len(h.Settings(config.Accounts)) > 0 && len(h.Settings(config.SystemCrontab, config.UserCrontab, config.Unit)) > 0
}

// isUnused tells a fresh image, whose login log was never written, from a host whose logs were emptied or left out.
func (h *Host) isUnused() bool {
	wtmp := h.Stat("/var/log/wtmp")
	if wtmp == nil || wtmp.Size > 0 || h.CopiedTimes || !h.hasSystemFiles() || len(h.System.packageRuns) == 0 {
		return false
	}
	hasRun := func(log *Log) bool {
		return log.Parser.Provides&artifact.Logins != 0 && log.File != wtmp && log.File.Name() != "btmp"
	}
	sinceInstall := wtmp.Modified.Sub(h.System.packageRuns[0].from)
	return sinceInstall.Abs() < time.Hour && !slices.ContainsFunc(h.Logs, hasRun)
}

// Label is the machine's name: that of its files, or else the one that its logs use most.
func (h *Host) Label() string {
	if h.Name != "" || len(h.System.hostNames) == 0 {
		return h.Name
	}
	best := ""
	for name, count := range h.System.hostNames {
		if most := h.System.hostNames[best]; count > most || count == most && name < best {
			best = name
		}
	}
	return best
}

var prettyName = regexp.MustCompile(`(?m)^PRETTY_NAME="?([^"\r\n]{1,100})`)

// Distribution is its name in /etc/os-release, or empty.
func (h *Host) Distribution() string {
	if groups := prettyName.FindStringSubmatch(h.Text(h.Stat("/etc/os-release"))); groups != nil {
		return groups[1]
	}
	return ""
}

// Forgot reports whether a limit was reached, so that counts are only the least there were.
func (h *Host) Forgot() bool {
	return h.System.LoginsDropped > 0 || h.System.failures.pruned || h.Web.Clients.pruned
}

func (h *Host) noteLimits() {
	h.Gaps |= h.System.lost
	if h.System.undatedDropped > 0 {
		h.Gaps |= artifact.Logins
	}
	h.noteWebLimits(h.Web)
	h.noteWebLimits(h.Network.Web)
	if h.Root == "" && len(h.System.hostNames) > 1 {
		h.Assumptions = append(h.Assumptions, "The logs name several machines ("+Some(slices.Sorted(maps.Keys(h.System.hostNames)), 5)+
			"), but were analysed as one host. For a verdict on each, put each machine's files in a folder of its own.")
	}
	droppedLogins := h.System.LoginsDropped + h.System.undatedDropped
	for _, limit := range []struct {
		reached bool
		what    string
	}{
		{droppedLogins > 0, fmt.Sprintf("%d logins were counted but not analysed", droppedLogins)},
		{h.System.crowded, fmt.Sprintf("a change was compared with at most %d of the logins that were open", maxOpen)},
		{h.System.eventsDropped > 0, fmt.Sprintf("%d commands and events were counted but not analysed", h.System.eventsDropped)},
		{h.System.failures.pruned, "the sources with the fewest failed logins were left out"},
		{h.forgotContacts(), "the network flows and DNS names with the least traffic were left out"},
	} {
		if limit.reached {
			h.Assumptions = append(h.Assumptions, "To stay within a memory limit, "+limit.what+". The command postmortem timeline lists every record.")
		}
	}
}

// Mark is a place in the evidence that can be cited.
type Mark struct {
	File           *evidence.File
	Offset, Length int64
	// Rendering is set for what is not text.
	*Rendering
}

// Rendering is a parser's wording of a binary record.
type Rendering struct{ By, Text string }

// MetadataParser renders a file's metadata.
const MetadataParser = "filestat"

// Metadata marks a file's owner, mode and times.
func Metadata(file *evidence.File) Mark {
	return Mark{File: file, Rendering: &Rendering{MetadataParser, file.String()}}
}

// Access marks a file's access time. It is no part of Metadata, since any later reader may move it.
func Access(file *evidence.File) Mark {
	return Mark{File: file, Rendering: &Rendering{"fileaccess", file.Path + " atime=" + file.Accessed.UTC().Format(time.RFC3339)}}
}

// AtLine marks a line of a settings file or script.
func AtLine(file *evidence.File, line config.Line) Mark {
	return Mark{File: file, Offset: line.Offset, Length: line.Length}
}

// Around marks the line of a text that holds an index, or the part of a long line that starts there.
func Around(file *evidence.File, text string, index int) Mark {
	const reach = 200
	index = len(text) - len(strings.TrimLeft(text[index:], "\r\n"))
	start := strings.LastIndexAny(text[:index], "\r\n\x00") + 1
	if index-start > reach {
		start = index
	}
	line := text[start:min(len(text), index+reach)]
	if end := strings.IndexAny(line, "\r\n\x00"); end >= 0 {
		line = line[:end]
	}
	return Mark{File: file, Offset: int64(start), Length: int64(len(line))}
}

// Moment is a mark with its time.
type Moment struct {
	Mark
	At time.Time
}

// MomentOf marks a record.
func MomentOf(r *artifact.Record) Moment {
	m := Moment{Mark{File: r.File, Offset: r.Offset, Length: r.Length}, r.Time}
	if r.Rendered != "" {
		m.Rendering = &Rendering{r.Parser, r.Rendered}
	}
	return m
}

// TimeRange is the first and last of a number of records.
type TimeRange struct {
	First, Last Moment
	Count       int
}

func (s *TimeRange) add(r *artifact.Record) {
	if s.Count == 0 || r.Time.Before(s.First.At) {
		s.First = MomentOf(r)
	}
	if s.Count == 0 || !r.Time.Before(s.Last.At) {
		s.Last = MomentOf(r)
	}
	s.Count += r.Count
}

// Marks are its first and last records.
func (s *TimeRange) Marks() []Mark { return []Mark{s.First.Mark, s.Last.Mark} }
