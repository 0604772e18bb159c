package detect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// describeEvidence fills in the hosts, assumptions, coverage and activity.
func (o *Outcome) describeEvidence(set *evidence.Set, all []*judged, words wording) {
	hours := map[int64]int{}
	o.coverContainers(set, words)
	o.notePanics(set)
	for _, examined := range o.Examined {
		own := filter(all, func(j *judged) bool { return j.host == examined.Host })
		o.Hosts = append(o.Hosts, finding.Host{
			Name: finding.Text(examined.Label()), System: finding.Text(examined.Distribution()), Zone: examined.Clock.Zone.String(),
			Files: len(filter(examined.Files(), func(f *evidence.File) bool { return !f.Mode.IsDir() })), Verdict: verdictOf(own, coverageOf(examined.Host)),
		})
		slices.SortStableFunc(examined.Coverage, func(a, b finding.Coverage) int { return cmp.Compare(a.Path, b.Path) })
		for _, row := range examined.Coverage {
			row.Host, row.Path, row.Detail = words.host(examined.Host.Host), finding.Text(row.Path), words.text(row.Detail)
			o.Coverage = append(o.Coverage, row)
		}
		for _, log := range examined.Logs {
			if log.Parser.Topic == artifact.Files || log.Parser.Topic == artifact.Live {
				continue // files and processes may be years older than any log
			}
			for hour, count := range log.Activity {
				hours[hour] += count
			}
		}
	}
	o.Assumptions, o.Activity = append(o.assumptionsOfHosts(words), set.Caveats()...), spansOf(hours)
}

// assumptionsOfHosts says each once, after the names of the hosts that it holds for.
func (o *Outcome) assumptionsOfHosts(words wording) (sentences []string) {
	hosts := map[string][]string{}
	for _, examined := range o.Examined {
		for _, sentence := range examined.Assumptions {
			if hosts[sentence] == nil {
				sentences = append(sentences, sentence)
			}
			hosts[sentence] = append(hosts[sentence], examined.Name)
		}
	}
	for i, sentence := range sentences {
		switch names := slices.Compact(hosts[sentence]); {
		case !words.nameHosts:
		case len(names) == len(o.Examined):
			sentence = "All hosts: " + sentence
		default:
			sentence = facts.Some(names, len(names)) + ": " + sentence
		}
		sentences[i] = finding.Text(sentence)
	}
	return sentences
}

// notePanics makes the report partial. A rule or a parser that did not finish may have missed anything.
func (o *Outcome) notePanics(set *evidence.Set) {
	tasks := set.Panics()
	if len(tasks) == 0 {
		return
	}
	o.Partial = finding.Text("A fault in postmortem stopped it from " + facts.Some(tasks, 5) + ".")
	for _, examined := range o.Examined {
		examined.Gaps = artifact.AllKinds
	}
}

const maxSpans = 120

// spansOf leaves out the stray records of a clock that was not yet set, which would flatten the rest.
func spansOf(hours map[int64]int) []finding.Span {
	const from, to = 25 * 365 * 24, 130 * 365 * 24
	keys := filter(slices.Sorted(maps.Keys(hours)), func(hour int64) bool { return hour > from && hour < to })
	if len(keys) == 0 {
		return nil
	}
	first, last := keys[0], keys[len(keys)-1]
	width := (last-first)/maxSpans + 1
	spans := make([]finding.Span, (last-first)/width+1)
	for i := range spans {
		spans[i].Start = time.Unix((first+int64(i)*width)*3600, 0).UTC()
	}
	for _, hour := range keys {
		spans[(hour-first)/width].Records += hours[hour]
	}
	return spans
}
