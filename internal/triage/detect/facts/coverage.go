package facts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// anyLog is what a log may hold when nothing is known of it.
const anyLog = artifact.Logins | artifact.Commands | artifact.Requests

// addRow is the one way into the coverage table, so that whatever is not read says what that may cost.
func (h *Host) addRow(row finding.Coverage, gaps artifact.Kinds) *finding.Coverage {
	row.Gaps = gaps.Names()
	h.Gaps |= gaps
	h.Coverage = append(h.Coverage, row)
	return &h.Coverage[len(h.Coverage)-1]
}

// NoteGap says once what a limit left out, and which kinds that may hide.
func (h *Host) NoteGap(gaps artifact.Kinds, sentence string) {
	h.Gaps |= gaps
	if !slices.Contains(h.Assumptions, sentence) {
		h.Assumptions = append(h.Assumptions, sentence)
	}
}

// cover adds a file's row. If the file has a problem, or reading it gave one, the kinds at stake are gaps.
func (h *Host) cover(file *evidence.File, parser string, records int, err error, stake artifact.Kinds) *finding.Coverage {
	row := finding.Coverage{Path: file.Path, Parser: parser, Status: finding.Parsed, Records: records}
	if err = cmp.Or(file.Problem, err); err == nil {
		return h.addRow(row, 0)
	}
	h.disk.failed[file] = true
	row.Status, row.Detail = finding.PartlyRead, err.Error()
	if records == 0 {
		row.Status = finding.Unreadable
	}
	return h.addRow(row, stake)
}

func (h *Host) coverUnsupported(file *evidence.File, detail string, gaps artifact.Kinds) {
	h.addRow(finding.Coverage{Path: file.Path, Status: finding.Unsupported, Detail: detail}, gaps)
}

func (h *Host) couldNotRead(file *evidence.File, err error) {
	switch {
	case h.disk.failed[file] || errors.Is(err, evidence.ErrNotCollected):
	case evidence.IsNamedLikeContainer(file.Name()): // a host's own archives are not relied on, broken or whole
		h.cover(file, "", 0, err, 0)
	default:
		h.cover(file, "", 0, err, artifact.HostFiles)
	}
}

// atStake is what may lie in a file or folder that could not be opened, going by its name and place.
func atStake(file *evidence.File, kind config.Kind) artifact.Kinds {
	parser := formats.ByName(file.Paths()...)
	switch {
	case kind != "":
		return artifact.HostFiles
	case file.Mode.IsDir() && mayHoldLogs(file):
		return anyLog
	case file.Mode.IsDir():
		return artifact.HostFiles
	case parser != nil && formats.SuggestsLog(file.Path):
		return formats.Provided(parser, file)
	case mayHoldLogs(file):
		return anyLog
	}
	return artifact.HostFiles
}

// mayHoldLogs reports whether a file or folder was handed in loose, or lies where logs do.
func mayHoldLogs(file *evidence.File) bool {
	return file.Loose() || file.Path == "/var" || slices.ContainsFunc(file.Paths(), formats.InLogFolder)
}

func (h *Host) coverPackages() {
	for _, row := range h.Packages.Coverage {
		if row.Status == finding.Unreadable || row.Skipped > 0 {
			h.addRow(row, artifact.HostFiles)
		} else {
			h.addRow(row, 0)
		}
	}
}

// coverUncollected is silent on what a collector leaves out by design, and names a log that it should have taken.
func (h *Host) coverUncollected(file *evidence.File, kind config.Kind) {
	if kind != "" || !formats.MayBeLog(file) || file.Size == 0 {
		return
	}
	if parser := formats.ByName(file.Paths()...); parser != nil && formats.Provided(parser, file) != 0 {
		h.cover(file, parser.Name, 0, nil, formats.Provided(parser, file))
	}
}

// coverDanglingLink names a link whose target would have been read.
func (h *Host) coverDanglingLink(link *evidence.File, kind config.Kind) {
	target := cmp.Or(h.Resolve(link.Path, true), link.Link)
	leadsInto := func(folders ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool {
			return strings.HasPrefix(target, folder) || strings.HasPrefix(link.Link, folder)
		})
	}
	parser := formats.ByName(link.Path)
	var stake artifact.Kinds
	switch {
	case kind != "":
		// Every distribution has links to packaged settings that were never installed, or that a collector skips.
		if leadsInto("/dev/", "/etc/", "/lib", "/run/", "/usr/", "/bin/", "/sbin/", "/proc/") {
			return
		}
		stake = artifact.HostFiles
	case parser != nil && formats.SuggestsLog(link.Path):
		stake = formats.Provided(parser, link)
		if leadsInto("/dev/") { // nothing was kept, which only for logins leaves the host unseen
			stake &= artifact.Logins
		}
	case link.Path == "/home" || link.Path == "/root" || path.Dir(link.Path) == "/home":
		stake = artifact.HostFiles | artifact.Commands
	case !mayHoldLogs(link) || leadsInto("/dev/", "/usr/share/") || strings.Contains(link.Link, "/usr/share/"):
		return
	default:
		stake = anyLog
	}
	h.cover(link, string(kind), 0, fmt.Errorf("it is a link to %s, which is not in the evidence", link.Link), stake)
}

// missedIn returns the kinds that a survey found lines of, and the first reason.
func missedIn(survey artifact.Outcome) (kinds artifact.Kinds, why string) {
	for _, doubt := range survey.Doubts {
		if doubt.Kinds != 0 {
			kinds, why = kinds|doubt.Kinds, cmp.Or(why, doubt.Why)
		}
	}
	return kinds, why
}

// coverUnknown looks through a file that no parser knows. An application's log is no gap; one with logins in it is.
func (h *Host) coverUnknown(ctx context.Context, file *evidence.File, head []byte) {
	survey := artifact.Survey.Run(ctx, file, h.Clock, nil)
	gaps, why := missedIn(survey)
	if gaps == 0 {
		gaps, why = hiddenIn(file, head)
	}
	isDocumentation := strings.HasPrefix(file.Path, "/usr/share/")
	switch err := cmp.Or(file.Problem, survey.Err); {
	case err != nil:
		h.cover(file, "", 0, err, gaps|atStake(file, ""))
	case gaps != 0:
		h.coverUnsupported(file, "no parser knows its format, and "+why, gaps)
	case mayHoldLogs(file) && !isDocumentation:
		h.coverUnsupported(file, "no parser knows its format", 0)
	}
}

// isFailedDelivery reports whether a file that nothing could read was handed in as an archive or an image.
func isFailedDelivery(file *evidence.File) bool {
	return file.Loose() && evidence.IsNamedLikeContainer(file.Name())
}

// hiddenIn is for content that a survey cannot see into.
func hiddenIn(file *evidence.File, head []byte) (_ artifact.Kinds, why string) {
	wasHandedIn := file.Loose() && !file.Output || formats.IsBesideCopy(file)
	named := formats.ByFirstName(file.Path)
	switch {
	case !wasHandedIn && !mayHoldLogs(file):
	case isFailedDelivery(file):
		return artifact.AllKinds, "it is named like an archive or a disk image, and is not one that can be read; ask for it again"
	case evidence.IsWideText(head):
		return anyLog, "it is UTF-16 or UTF-32 that was not decoded; convert it to UTF-8"
	case named != nil && !file.Output && !utf8.Valid(head[:bytes.LastIndexByte(head, '\n')+1]):
		return formats.Provided(named, file), "it is named like " + named.Name + " and is not text; decrypt or unpack it"
	case wasHandedIn && evidence.IsScrambled(head):
		return anyLog, "it looks compressed or encrypted; unpack it, or leave it out if it is not evidence"
	}
	return 0, ""
}

func (h *Host) coverLogs() {
	families := map[string]int{}
	for _, log := range h.Logs {
		families[log.Family()]++
	}
	var assumptions []string
	files := map[string][]string{}
	for _, log := range h.Logs {
		h.coverLog(log, families[log.Family()] > 1)
		if log.Assumption != "" {
			if files[log.Assumption] == nil {
				assumptions = append(assumptions, log.Assumption)
			}
			files[log.Assumption] = append(files[log.Assumption], log.File.Path)
		}
	}
	for _, assumption := range assumptions {
		h.Assumptions = append(h.Assumptions, Some(files[assumption], 4)+": "+assumption)
	}
}

func (h *Host) coverLog(log *Log, isRotated bool) {
	provided := formats.Provided(log.Parser, log.File)
	stake := provided | log.Yielded
	h.Seen |= log.Yielded & (provided | ^artifact.Logins) // only a login log can show that nobody else logged in
	if log.Parser.Topic == artifact.Network && log.Records > 0 {
		h.Seen |= provided
	}
	if named := formats.ByName(log.File.Paths()...); named != nil {
		stake |= formats.Provided(named, log.File)
	}
	if log.Parser.Topic == artifact.Network && !mayHoldLogs(log.File) {
		stake = log.Yielded // a capture that lies about on the host was not handed in as evidence
	}
	var causes []string
	var gaps artifact.Kinds
	if err := cmp.Or(log.File.Problem, log.Err); err != nil {
		causes = append(causes, err.Error())
		gaps |= stake
	}
	for _, doubt := range log.Doubts {
		causes = append(causes, doubt.Why)
		switch {
		case doubt.Kinds != 0:
			gaps |= doubt.Kinds
		case doubt.OnlyText && mayHaveStrayText(log):
			gaps |= log.Yielded
		default:
			gaps |= stake
		}
	}
	for _, zeros := range log.Zeros {
		if !h.explains(zeros, isRotated) {
			causes = append(causes, fmt.Sprintf("it has %d zero bytes at offset %d, and no restart explains them", zeros.Length, zeros.Offset))
			gaps |= stake
			break
		}
	}
	if len(causes) == 0 && log.Skipped > 0 {
		causes = append(causes, "skipped "+log.FirstSkip)
	}
	if log.Err == nil && log.Records == 0 && log.Skipped > 0 {
		causes = slices.Insert(causes, 0, "it is named like "+log.Parser.Name+", but none of its lines is in that format")
	}
	var err error
	if len(causes) > 0 {
		err = errors.New(strings.Join(causes[:min(len(causes), 3)], "; "))
	}
	row := h.cover(log.File, log.Parser.Name, log.Records, err, gaps)
	row.Skipped, row.Events, row.BytesRead, row.Provides = log.Skipped, log.Events, log.Bytes, log.Yielded.Names()
}

// mayHaveStrayText reports whether a log is one that applications write to as they please: a catch-all,
// or one of their own that only shares its name with a system's log.
func mayHaveStrayText(log *Log) bool {
	isCatchAll := slices.Contains([]string{"syslog", "messages", "daemon.log", "user.log"}, formats.BaseName(log.File))
	systemFolders := []string{"/", "/var/log", "/var/log/audit", "/var/log/nginx", "/var/log/apache2", "/var/log/httpd"}
	isInPlace := func(name string) bool { return !path.IsAbs(name) || slices.Contains(systemFolders, path.Dir(name)) }
	isElsewhere := !slices.ContainsFunc(log.File.Paths(), isInPlace) && !formats.IsBesideCopy(log.File)
	// Less than a line cannot show whose log it was.
	const shortestLine = 16
	return isCatchAll && log.Records > 0 || isElsewhere && log.Bytes >= shortestLine
}

// explains knows the two innocent sources of zeros: a crash, and rotating a log by copying and truncating it.
func (h *Host) explains(zeros artifact.Zeros, isRotated bool) bool {
	if zeros.Resumed.IsZero() {
		return false
	}
	return zeros.Offset == 0 && isRotated || h.System.NearRestart(zeros.Resumed, zeros.Resumed)
}
