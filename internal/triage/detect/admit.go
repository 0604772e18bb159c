package detect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Specialties lists those that the evidence gives something to do.
func (o *Outcome) Specialties() (wanted []string) {
	has := map[string]bool{}
	for _, examined := range o.Examined {
		has["disk"] = has["disk"] || examined.Root != "" || slices.ContainsFunc(examined.Files(), examined.isPlainFile)
		has["memory"] = has["memory"] || len(examined.Images) > 0
		for _, log := range examined.Logs {
			if log.Parser.Topic == artifact.Network {
				has["network"] = true
			} else {
				has["log"] = true
			}
		}
	}
	return filter(finding.Agents, func(agent string) bool { return has[agent] })
}

func (s ExaminedHost) logOf(file *evidence.File) *facts.Log {
	if i := slices.IndexFunc(s.Logs, func(log *facts.Log) bool { return log.File == file }); i >= 0 {
		return s.Logs[i]
	}
	return nil
}

func (s ExaminedHost) isPlainFile(file *evidence.File) bool {
	return file.Mode.IsRegular() && s.logOf(file) == nil && !slices.ContainsFunc(s.Images, func(image *facts.Image) bool { return image.File == file })
}

// sourceOf gives a nil file for a container, which belongs to no host.
func (o *Outcome) sourceOf(c finding.Citation) (ExaminedHost, *evidence.File) {
	for _, examined := range o.Examined {
		if c.Host == o.words.host(examined.Host.Host) {
			files := examined.Files()
			if i := slices.IndexFunc(files, func(file *evidence.File) bool { return finding.Text(file.Path) == c.Path }); i >= 0 {
				return examined, files[i]
			}
		}
	}
	return o.Examined[0], nil
}

// Situate gives a specialist's finding what no model is trusted with: its host, its time, and the
// lines of its quotations and around them. It returns each citation's time, or nil. It is safe for concurrent use.
func (o *Outcome) Situate(ctx context.Context, f *finding.Finding) (times []*time.Time) {
	times = make([]*time.Time, len(f.Citations))
	for i := range f.Citations {
		c := &f.Citations[i]
		examined, file := o.sourceOf(*c)
		if f.Host = cmp.Or(f.Host, finding.Text(examined.Label())); file == nil {
			continue
		}
		if around := *c; c.RenderedBy == "" {
			o.words.quote(file, []*finding.Citation{&around})
			c.Line = around.Line
			if around.Quote == c.Quote {
				*c = around
			}
		}
		times[i] = reportable(examined.timeOf(ctx, file, *c))
	}
	f.Time = cmp.Or(times...)
	return times
}

func (s ExaminedHost) timeOf(ctx context.Context, file *evidence.File, c finding.Citation) (at time.Time) {
	log := s.logOf(file)
	if c.RenderedBy == facts.MetadataParser || log == nil && !file.Loose() {
		return s.Changed(file)
	} else if log == nil {
		return at
	}
	log.Parser.Run(ctx, file, s.Clock, func(r *artifact.Record) bool {
		holds := r.Offset <= c.Offset && c.Offset < r.Offset+r.Length
		if holds {
			at = r.Time
		}
		return !holds
	})
	return at
}

// Admit concludes the case again, with specialists' findings beside the rules' own in place of any
// admitted before. They can raise the verdict, and never lower it.
func (o *Outcome) Admit(found []finding.Finding) {
	all := slices.Clone(o.byRules)
	for _, f := range found {
		all = append(all, o.asTrace(f))
	}
	o.Findings = append(filter(o.Findings, func(f finding.Finding) bool { return f.Rule != "" }), found...)
	slices.SortStableFunc(o.Findings, func(a, b finding.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	for i, examined := range o.Examined {
		own := filter(all, func(j *judged) bool { return j.host == examined.Host })
		o.Hosts[i].Verdict, o.Examined[i].periods = verdictOf(own, coverageOf(examined.Host)), periodsAround(own)
	}
	o.conclude(all)
	o.listIndicators(all)
	o.recommend(all)
}

// claimOf is a model's finding as a trace, on no host.
func claimOf(f finding.Finding) *judged {
	trace := &rules.Trace{Title: f.Title, Stage: f.Stage, Technique: f.Technique, Malware: f.Malware, IOCs: f.IOCs}
	j := &judged{Trace: trace, rule: &rules.Rule{}, id: f.ID, severity: f.Severity, confidence: f.Confidence}
	if f.Time != nil {
		j.At = *f.Time
	}
	for _, ioc := range f.IOCs {
		if ioc.Type == finding.Account && f.Stage == finding.Access {
			j.Accounts = append(j.Accounts, ioc.Value)
		}
	}
	return j
}

func (o *Outcome) asTrace(f finding.Finding) *judged {
	examined, file := o.sourceOf(f.Citations[0])
	j := claimOf(f)
	j.host = examined.Host
	if file != nil && examined.logOf(file) == nil {
		j.File = file
	}
	switch login := likeliest(examined.System.OpenAt(j.At), ""); {
	case f.Confidence == finding.Unverified:
		j.Title = "A model's claim that the auditor did not judge (" + f.ID + ")"
	case login != nil && login.Trust == facts.Intruder:
		j.link = "found by the " + f.Agent + " specialist, during " + login.String()
	case f.Severity.AtLeast(finding.High):
		j.link = "found by the " + f.Agent + " specialist, and confirmed by the auditor"
	}
	return j
}

// byRulesIfAny keeps a model from rewriting when and how the rules say that the intruder got in.
func byRulesIfAny(found []*judged) []*judged {
	if own := filter(found, func(j *judged) bool { return j.rule.Name != "" }); len(own) > 0 {
		return own
	}
	return found
}
