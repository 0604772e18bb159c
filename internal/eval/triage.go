package eval

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// TriagePolicy is the name under which the investigator plays.
const TriagePolicy = "triage"

const (
	maxPivots   = 256
	archiveName = "host.tar"
)

// Triaged is how the investigator did on one world.
type Triaged struct {
	// Clean is the truth, and Verdict the investigator's own word.
	Clean   bool            `json:"clean"`
	Verdict finding.Verdict `json:"verdict"`
	Nodes   int             `json:"nodes"`
	Found   int             `json:"found"`
	Wrong   int             `json:"wrong"`
	// AlarmRules are the rules that called a clean world compromised.
	AlarmRules []string `json:"alarm_rules,omitempty"`
}

// playTriage gives the investigator a world's tar and nothing else. Its case goes in through an episode, so that it is
// graded, recorded and replayed as any other.
func (r *Runner) playTriage(ctx context.Context, job Job) *Episode {
	world := r.Settings.world(job)
	host, err := client.Retry(ctx, r.Client, r.Client.Grader.GetArchive, &pb.GetArchiveRequest{World: world})
	if err != nil {
		return &Episode{Job: job, Err: err}
	}
	result, err := examine(ctx, host.Tar)
	if err != nil {
		return &Episode{Job: job, Err: err}
	}
	episode, live := start(ctx, r.Client, r.Settings, job)
	if live == nil {
		return episode
	}
	submit := submitting(result)
	if episode.Start.GetRemedies() {
		submit = submittingSite(result, host.Tar)
	}
	episode.playOn(ctx, live, r.Settings.MaxSteps, submit)
	key, err := client.Retry(ctx, r.Client, r.Client.Grader.GetAnswerKey, &pb.GetAnswerKeyRequest{World: world})
	if episode.Err = errors.Join(episode.Err, err); episode.Err != nil {
		return episode
	}
	episode.Triaged = &Triaged{Clean: key.TruthDag.Verdict == pb.Verdict_VERDICT_CLEAN, Verdict: result.Verdict, Wrong: int(episode.Report().GetWrongPivots())}
	if episode.Triaged.Clean {
		episode.Triaged.AlarmRules = alarmRules(result)
	}
	for _, node := range episode.Report().GetBreakdown() {
		if !node.IsHoneypot {
			episode.Triaged.Nodes++
			episode.Triaged.Found += int(indicator(node.Matched))
		}
	}
	return episode
}

// alarmRules names the rules behind the findings of the highest severity, if that makes a host compromised.
func alarmRules(result *finding.Result) (names []string) {
	for _, f := range result.Findings {
		if f.Severity.AtLeast(finding.High) && f.Severity == result.Findings[0].Severity {
			names = append(names, f.Rule)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func examine(ctx context.Context, tar []byte) (*finding.Result, error) {
	folder, err := os.MkdirTemp("", "postmortem-eval-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	name := filepath.Join(folder, archiveName)
	if err := os.WriteFile(name, tar, 0o600); err != nil {
		return nil, err
	}
	return triage.Examine(ctx, triage.Case{Evidence: []string{name}})
}

// submitting calls a host clean unless the verdict is compromised. It opens each file that it cites, as the strict rules demand.
func submitting(result *finding.Result) policy.Policy {
	return func(ctx context.Context, terminal policy.Terminal) error {
		verdict, opened := pb.Verdict_VERDICT_CLEAN, []string{}
		var pivots []*pb.ForensicPivot
		if result.Verdict == finding.Compromised {
			verdict = pb.Verdict_VERDICT_COMPROMISED
		}
		for _, fact := range result.Facts() {
			if !slices.Contains(opened, fact.File) && terminal.Left() > 1 {
				if _, err := terminal.Do(ctx, client.Inspect(fact.File)); err != nil {
					return err
				}
				opened = append(opened, fact.File)
			}
			if slices.Contains(opened, fact.File) && len(pivots) < maxPivots {
				pivots = append(pivots, &pb.ForensicPivot{Artifact: fact.File, Ioc: fact.Value, Type: pivotType(fact.Type), Reason: fact.From.Rule})
			}
		}
		_, err := terminal.Do(ctx, client.SubmitCase(verdict, pivots...))
		return err
	}
}

func pivotType(kind finding.IOCType) pb.IOCType {
	return pb.IOCType(pb.IOCType_value["IOC_TYPE_"+string(kind)])
}

// TriageSummary is nil in a figure that no host stands behind.
type TriageSummary struct {
	// Recall and Precision count over all the compromised hosts: nodes found of all nodes, and of those and the wrong pivots.
	Recall    *float64 `json:"recall"`
	Precision *float64 `json:"precision"`
	// DetectionRate is the share of those hosts that it called compromised.
	DetectionRate *float64 `json:"detection_rate"`
	CleanHosts    int      `json:"clean_hosts"`
	// FalseAlarmRate and DoubtRate are the shares of clean hosts that it called compromised and suspicious.
	FalseAlarmRate *float64 `json:"false_alarm_rate"`
	DoubtRate      *float64 `json:"doubt_rate"`
}

func summariseTriage(outcomes []Outcome) *TriageSummary {
	var nodes, found, wrong int
	var detected, alarms, doubts []float64
	for _, o := range outcomes {
		switch t := o.Triaged; {
		case t == nil:
		case t.Clean:
			alarms, doubts = append(alarms, indicator(t.Verdict == finding.Compromised)), append(doubts, indicator(t.Verdict == finding.Suspicious))
		default:
			nodes, found, wrong, detected = nodes+t.Nodes, found+t.Found, wrong+t.Wrong, append(detected, indicator(t.Verdict == finding.Compromised))
		}
	}
	return &TriageSummary{share(found, nodes), share(found, found+wrong), stats.MeanIfAny(detected), len(alarms), stats.MeanIfAny(alarms), stats.MeanIfAny(doubts)}
}
