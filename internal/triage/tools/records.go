package tools

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
)

// filters are the arguments that narrow any tool that reads records.
const filters = "since until user address text path host page"

type logFile struct {
	file   *evidence.File
	parser *artifact.Parser
	err    error
}

// hostLogs is what is worked out once for each host.
type hostLogs struct {
	clock  artifact.Clock
	zone   string
	byFile map[*evidence.File]logFile
}

func identify(file *evidence.File) logFile {
	parser, err := formats.Identify(file)
	return logFile{file, parser, err}
}

func findLogs(host *evidence.Host, times formats.Overrides) *hostLogs {
	logs := &hostLogs{byFile: map[*evidence.File]logFile{}}
	logs.clock, logs.zone = formats.ClockOf(context.Background(), host, times)
	for _, file := range host.Files() {
		if formats.MayBeLog(file) {
			logs.byFile[file] = identify(file)
		}
	}
	return logs
}

func parserNames() (names []string) {
	for _, parser := range formats.All {
		names = append(names, parser.Name)
	}
	return names
}

// parsedBy picks logs by a part of their parser's name.
func parsedBy(parts ...string) func(logFile) bool {
	return func(log logFile) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(log.parser.Name, part) })
	}
}

func about(topics ...artifact.Topic) func(logFile) bool {
	return func(log logFile) bool { return slices.Contains(topics, log.parser.Topic) }
}

// logFiles lists the logs of the call that a tool reads. A file that is named outright is tried wherever it lies.
func (r *request) logFiles(reads func(logFile) bool) (logs []logFile) {
	for _, file := range r.files() {
		log, known := r.logs[file.Host]().byFile[file]
		if !known && file == r.file && !file.Mode.IsDir() {
			log = identify(file)
		}
		if r.unread(file, log.err); file.Mode.IsDir() {
			r.unread(file, file.Problem)
		}
		if log.parser != nil && reads(log) && (r.Parser == "" || r.Parser == log.parser.Name) {
			logs = append(logs, log)
		}
	}
	if len(logs) == 0 {
		r.note("could not look: there is no log here in a format that this call reads")
	}
	return logs
}

// parse yields a log's records, and those within them, and notes what it could not read.
func (r *request) parse(log logFile, each func(*artifact.Record)) {
	outcome := log.parser.Run(r.ctx, log.file, r.logs[log.file.Host]().clock, func(record *artifact.Record) bool {
		each(record)
		for _, within := range record.Within {
			inner := *within
			inner.File, inner.Parser, inner.Count = record.File, record.Parser, 1
			if inner.Rendered == "" {
				inner.Offset, inner.Length, inner.Rendered = record.Offset, record.Length, record.Rendered
			}
			each(&inner)
		}
		return true
	})
	if r.unread(log.file, outcome.Err); outcome.Skipped > 0 {
		r.note("%s: %d records were skipped, first %s", r.nameOf(log.file), outcome.Skipped, outcome.FirstSkip)
	}
	if outcome.Assumption != "" && !r.assumed {
		r.assumed = true
		r.note("%s, and perhaps others: %s", r.nameOf(log.file), outcome.Assumption)
	}
}

type test = func(*artifact.Record) bool

func always(*artifact.Record) bool { return true }

func does(actions ...artifact.Action) test {
	return func(record *artifact.Record) bool { return slices.Contains(actions, record.Action) }
}

var actions = strings.Fields(`login login_failed unknown_user session_opened logout last_login erased boot shutdown sudo sudo_denied su
	account_added account_changed account_removed group_joined password_changed command exec cron_job cron_edited audit_stopped audit_started exploit crash
	promiscuous module_taint package package_run request flow dns credential transfer`)

// filter joins the call's filters into one test.
func (r *request) filter() (test, error) {
	var tests []test
	if r.Since != "" || r.Until != "" {
		since, _, err := scope.Period(cmp.Or(r.Since, "0001-01-01"))
		if err != nil {
			return nil, err
		}
		_, until, err := scope.Period(cmp.Or(r.Until, "9999-12-31"))
		if err != nil {
			return nil, err
		}
		tests = append(tests, func(record *artifact.Record) bool {
			if record.Time.IsZero() && !r.undated {
				r.undated = true
				r.note("records without a time were left out, as those of %s", r.nameOf(record.File))
			}
			return !record.Time.IsZero() && !record.Time.Before(since) && record.Time.Before(until)
		})
	}
	if r.Action != "" {
		tests = append(tests, does(artifact.Action(r.Action)))
	}
	if r.User != "" {
		tests = append(tests, func(record *artifact.Record) bool { return record.User == r.User || record.As == r.User })
	}
	for _, address := range []string{r.Address, r.FocusIP} {
		if is := addressTest(address); address != "" {
			tests = append(tests, func(record *artifact.Record) bool { return is(record.Source) || is(record.Destination) })
		}
	}
	if is := addressTest(r.DestIP); r.DestIP != "" {
		tests = append(tests, func(record *artifact.Record) bool { return is(record.Destination) })
	}
	if text := strings.ToLower(r.Text); text != "" {
		tests = append(tests, func(record *artifact.Record) bool { return mentions(record, text) })
	}
	return func(record *artifact.Record) bool {
		return !slices.ContainsFunc(tests, func(passes test) bool { return !passes(record) })
	}, nil
}

func addressTest(wanted string) func(string) bool {
	network, err := netip.ParsePrefix(wanted)
	if one, notOne := netip.ParseAddr(wanted); notOne == nil {
		network, err = one.Prefix(one.BitLen())
	}
	return func(text string) bool {
		if err != nil {
			return strings.EqualFold(text, wanted)
		}
		address, _ := netip.ParseAddr(text)
		return network.Contains(address.Unmap())
	}
}

func mentions(r *artifact.Record, lower string) bool {
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), lower) }
	return slices.ContainsFunc([]string{r.Message, r.Rendered, r.Program, r.Command, r.User, r.Source, r.Destination, r.Name, r.URL, r.Referrer, r.Agent}, holds) ||
		slices.ContainsFunc(r.Extra, func(field artifact.Field) bool { return holds(fmt.Sprint(field.Value)) })
}

// place is enough of a record to quote it later.
type place struct {
	file                        *evidence.File
	parser                      string
	offset, length              int64
	time                        time.Time
	action                      artifact.Action
	rendered, command, password string
}

func placeOf(r *artifact.Record) place {
	password, _ := r.Field("password").(string)
	return place{r.File, r.Parser, r.Offset, r.Length, r.Time, r.Action, strings.Clone(r.Rendered), strings.Clone(r.Command), strings.Clone(password)}
}
