package triage

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/report/timeline"
)

// The workspace's timeline has at most so many records and changed files.
const (
	maxRecordsAround = 100_000
	maxFilesAround   = 20_000
)

// timelineCut starts an assumption. Stored results are recognised by it, so it must not be reworded.
const timelineCut = "The workspace's timeline was cut short"

// TimelineWasCut tells from a result's assumptions whether its timeline lacks some of what happened around the findings.
func TimelineWasCut(assumptions []string) bool {
	return slices.ContainsFunc(assumptions, func(text string) bool { return strings.HasPrefix(text, timelineCut) })
}

// excerpt is the workspace's timeline, in both its formats.
type excerpt struct {
	jsonl, csv *timeline.Timeline
	order      int
	// namesHosts is set in a case of several hosts.
	namesHosts bool
}

func (e *excerpt) adders() []*timeline.Adder {
	e.order++
	return []*timeline.Adder{e.jsonl.Adder(e.order), e.csv.Adder(e.order)}
}

// writeTimelines writes the records and file changes that are nearest to the findings.
func (o *opened) writeTimelines(ctx context.Context, w *workspace) error {
	e := &excerpt{jsonl: timeline.New(timeline.JSONL, o.set.Scratch, o.ShowSecrets), csv: timeline.New(timeline.CSV, o.set.Scratch, o.ShowSecrets)}
	e.namesHosts = len(o.outcome.Examined) > 1
	defer e.jsonl.Close()
	defer e.csv.Close()
	ofLogs, err := e.addLogs(ctx, o.outcome.Examined)
	if err != nil {
		return err
	}
	ofFiles, err := e.addFiles(o.outcome.Examined)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(ofLogs, ofFiles), func(q quota) bool { return q.isShort() }) {
		o.outcome.Assumptions = append(o.outcome.Assumptions, timelineCut+", since so much happened around the findings. "+
			"It has what is nearest to them. The timeline command gives every record.")
	}
	return errors.Join(writeTo(w.staged("timeline.jsonl"), e.jsonl), writeTo(w.staged("timeline.csv"), e.csv))
}

func (e *excerpt) addLogs(ctx context.Context, hosts []detect.ExaminedHost) ([]quota, error) {
	type source struct {
		examined *detect.ExaminedHost
		log      *facts.Log
	}
	var sources []source
	var demands []demand
	for i := range hosts {
		for _, log := range hosts[i].LogsAround() {
			sources = append(sources, source{&hosts[i], log})
			demands = append(demands, demandOf(&hosts[i], log))
		}
	}
	quotas := allot(demands, maxRecordsAround)
	for i, s := range sources {
		if err := e.addLog(ctx, s.examined, s.log, &quotas[i]); err != nil {
			return nil, err
		}
	}
	return quotas, nil
}

// demandOf never takes a record for farther than it is, so a quota that is based on it is not overrun.
func demandOf(examined *detect.ExaminedHost, log *facts.Log) demand {
	d := demand{}
	for batch := range log.Batches() {
		if distance, around := examined.Distance(batch.From, batch.To); around {
			d[distance] += batch.Records
		}
	}
	return d
}

func (e *excerpt) addLog(ctx context.Context, examined *detect.ExaminedHost, log *facts.Log, q *quota) error {
	wanted := func(from, to time.Time) bool {
		distance, around := examined.Distance(from, to)
		return around && q.reaches(distance)
	}
	into, host := e.adders(), examined.Label()
	log.Reread(ctx, examined.Clock, wanted, func(r *artifact.Record) bool {
		if distance, around := examined.Distance(r.Time, r.Time); !around || !q.take(distance) {
			return true
		}
		if e.namesHosts {
			r = withEvidenceHost(*r, host)
		}
		return errors.Join(into[0].Add(examined.Name, r), into[1].Add(examined.Name, r)) == nil
	})
	return closeAll(into)
}

// withEvidenceHost tells hosts apart whose logs all give one name, such as "localhost".
func withEvidenceHost(r artifact.Record, host string) *artifact.Record {
	r.Extra = append([]artifact.Field{{Name: "evidence_host", Value: host}}, r.Extra...)
	return &r
}

func (e *excerpt) addFiles(hosts []detect.ExaminedHost) ([]quota, error) {
	demands := make([]demand, len(hosts))
	for i := range hosts {
		demands[i] = demand{}
		for _, file := range hosts[i].Files() {
			if distance, around := changedAround(&hosts[i], file); around {
				demands[i][distance]++
			}
		}
	}
	quotas := allot(demands, maxFilesAround)
	for i := range hosts {
		wanted := func(file *evidence.File) bool {
			distance, around := changedAround(&hosts[i], file)
			return around && quotas[i].take(distance)
		}
		if err := addFileTimes(hosts[i].Host.Host, wanted, e.adders()...); err != nil {
			return nil, err
		}
	}
	return quotas, nil
}

// changedAround gives the distance of the file's change that is nearest to a finding.
func changedAround(examined *detect.ExaminedHost, file *evidence.File) (nearest int64, found bool) {
	if examined.CopiedTimes || file.Loose() {
		return 0, false
	}
	for _, at := range [...]time.Time{file.Modified, file.Changed, file.Born} {
		if distance, around := examined.Distance(at, at); around && (!found || distance < nearest) {
			nearest, found = distance, true
		}
	}
	return nearest, found
}
