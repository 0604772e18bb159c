package facts

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// sortFiles decides what reads each file, and puts in the coverage table those that nothing can.
func (h *Host) sortFiles(ctx context.Context) {
	h.settings, h.disk = map[config.Kind][]*evidence.File{}, newDisk()
	covered := map[string]bool{}
	for _, row := range h.Coverage {
		covered[row.Path] = true
	}
	evidence.HashAhead(slices.DeleteFunc(slices.Clone(h.Files()), func(file *evidence.File) bool { return !formats.MayBeLog(file) }))
	for _, file := range h.Files() {
		if covered[file.Path] {
			continue
		}
		err := file.Set().Contain("reading "+file.Path, func() error {
			h.sortFile(ctx, file)
			return nil
		})
		if err != nil {
			h.cover(file, "", 0, err, artifact.AllKinds)
		}
	}
}

func (h *Host) sortFile(ctx context.Context, file *evidence.File) {
	kind, isLog := config.KindOf(file), formats.MayBeLog(file)
	aliasKind := config.KindByAlias(file)
	if kind == "" && aliasKind != "" {
		h.addSettings(aliasKind, file)
	}
	switch {
	case errors.Is(file.Problem, evidence.ErrNotCollected):
		h.coverUncollected(file, kind)
	case file.Problem != nil && !file.Readable():
		h.cover(file, string(kind), 0, nil, atStake(file, kind))
	case file.Mode&fs.ModeSymlink != 0:
		h.addLink(file, cmp.Or(kind, aliasKind))
	case file.Bookkeeping && file.Readable():
		h.coverUnsupported(file, "it is the collector's record of its own run", 0)
	case isLog && memory.IsImage(file):
		h.Images = append(h.Images, &Image{File: file})
	case kind != "":
		h.addSettings(kind, file)
		if isLog {
			h.addIfAlsoLog(ctx, file)
		}
	case isLog:
		h.addLog(ctx, file)
	case file.Problem != nil:
		h.cover(file, "", 0, nil, artifact.HostFiles)
	case file.ReplacedBy != nil && aliasKind == "":
		h.coverUnsupported(file, "it is an earlier copy of "+file.ReplacedBy.Path+", which the rules cannot judge under this name", artifact.HostFiles)
	case file.Loose() && !file.Mode.IsDir():
		h.coverUnsupported(file, "not a regular file, so it was not opened", 0)
	}
}

// addLink follows a link, since what runs is its target. A packaged target is judged as itself. A log needs
// no following, since the link's path is among its aliases.
func (h *Host) addLink(link *evidence.File, kind config.Kind) {
	target := h.Stat(link.Path)
	switch {
	case target == nil || target == link.ReplacedBy || target.Mode&fs.ModeDevice != 0:
		h.coverDanglingLink(link, kind)
	case kind != "" && config.KindOf(target) != kind:
		h.addSettings(kind, target)
	}
}

func (h *Host) addSettings(kind config.Kind, file *evidence.File) {
	if !file.Readable() || h.disk.kinds[file] != "" {
		return
	}
	h.settings[kind], h.disk.kinds[file] = append(h.settings[kind], file), kind
	text, err := config.Read(file)
	h.cover(file, string(kind), len(config.Entries(kind, text)), err, artifact.HostFiles)
}

func (h *Host) addLog(ctx context.Context, file *evidence.File) {
	head, _ := file.Head(artifact.HeadSize) // Identify meets any error again
	if err := evidence.Unopened(head); err != nil && (mayHoldLogs(file) || formats.IsBesideCopy(file)) {
		h.coverUnsupported(file, err.Error(), anyLog)
		return
	}
	parser, err := formats.Identify(file)
	switch {
	case err != nil:
		h.cover(file, "", 0, err, atStake(file, ""))
	case parser != nil && parser.Topic == artifact.Live && !isHandedIn(file):
		h.coverUnknown(ctx, file, head) // a listing that lies on the host may be of any time, or of another machine
	case parser != nil:
		h.Logs = append(h.Logs, &Log{File: file, Parser: parser})
	case file.Size == 0 && file.Problem == nil && !isFailedDelivery(file):
		if file.Loose() {
			h.coverUnsupported(file, "it is empty", 0)
		}
	default:
		h.coverUnknown(ctx, file, head)
	}
}

func isHandedIn(file *evidence.File) bool {
	return file.Loose() || formats.IsBesideCopy(file)
}

// addIfAlsoLog keeps a log that is named like a settings file, such as ssh.service.txt, from passing for one and no more.
func (h *Host) addIfAlsoLog(ctx context.Context, file *evidence.File) {
	head, _ := file.Head(artifact.HeadSize) // an error is in its row already
	if parser, _ := formats.Identify(file); parser != nil && parser.Matches(head) {
		h.Logs = append(h.Logs, &Log{File: file, Parser: parser})
	} else if gaps, why := missedIn(artifact.Survey.Run(ctx, file, h.Clock, nil)); gaps != 0 {
		h.coverUnsupported(file, why, gaps)
	}
}

// Settings lists the readable files of some kinds.
func (h *Host) Settings(kinds ...config.Kind) (files []*evidence.File) {
	for _, kind := range kinds {
		files = append(files, h.settings[kind]...)
	}
	return files
}

// Kind is that of a settings file, and empty for any other.
func (h *Host) Kind(file *evidence.File) config.Kind { return h.disk.kinds[file] }

// Text returns a small file's content. It is empty for nil, for a large file, and for one that cannot
// be read, which is then named in the coverage table.
func (h *Host) Text(file *evidence.File) string {
	if file == nil || !file.Readable() || file.Size > config.MaxSize && h.Kind(file) == "" {
		return ""
	}
	text, err := config.Read(file)
	if err != nil && text == "" {
		h.couldNotRead(file, err)
	}
	return text
}
