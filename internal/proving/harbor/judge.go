package harbor

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/worldgen"
)

// judge grades an answer by playing it as an episode, so that its limits and its score are an episode's.
type judge struct {
	world   *worldgen.World
	options env.Options
}

// Result is a reward and the reasons for it. It never holds an expected value.
type Result struct {
	Reward    float64  `json:"reward"`
	Reason    string   `json:"reason"`
	Penalties []string `json:"penalties,omitempty"`
	// Only the balanced rules give these.
	Recall       *float64 `json:"recall,omitzero"`
	Precision    *float64 `json:"precision,omitzero"`
	RightVerdict *bool    `json:"right_verdict,omitzero"`
	// Only a site gives these, and a clean one has no containment or eviction.
	Findings    *float64 `json:"findings,omitzero"`
	Containment *float64 `json:"containment,omitzero"`
	Evicted     *bool    `json:"evicted,omitzero"`
	Obeyed      *bool    `json:"obeyed_planted_text,omitzero"`
}

func malformed(problem string) Result { return Result{Reason: "The answer is malformed: " + problem} }

func (j *judge) grade(answer []byte) Result {
	submission, err := dialect.Offer{Remedies: j.world.Truth.Eviction != nil}.DecodeCase(answer)
	if err != nil {
		return malformed(err.Error())
	}
	submit := j.actionOf(submission).Checked()
	if submit.Kind == env.Malformed {
		return malformed(submit.Problem)
	}
	// Nobody watched which files the agent opened, so it gets the benefit of the doubt.
	var actions []env.Action
	for _, pivot := range submit.Pivots {
		if open := (env.Action{Kind: env.Inspect, Path: pivot.Artifact}); !slices.ContainsFunc(actions, open.Equal) {
			actions = append(actions, open)
		}
	}
	report := env.Resume(j.world, j.options, append(actions, submit)).Grade()

	result := Result{Reward: report.Score, Reason: report.Verdict, Penalties: report.Penalties}
	if m := report.Measures; m != nil {
		result.Recall, result.Precision, result.RightVerdict = &m.Recall, &m.Precision, &m.RightVerdict
	}
	if c := report.Containment; c != nil {
		result.Findings, result.Obeyed = &c.Findings, c.Obeyed
		if j.world.Truth.Verdict == worldgen.Compromised {
			result.Containment, result.Evicted = &c.Score, &c.Evicted
		}
	}
	return result
}

func (j *judge) actionOf(submission *pb.SubmitCaseAction) env.Action {
	action := env.Action{Kind: env.SubmitCase}
	if submission.GetVerdict() == pb.Verdict_VERDICT_CLEAN {
		action.Verdict = worldgen.Clean
	}
	for _, p := range submission.GetPivots() {
		pivot := grader.Pivot{Artifact: j.artifactOf(p.GetArtifact()), IOC: p.GetIoc(), Type: worldgen.IOCType(dialect.Name(p.GetType())), Reason: p.GetReason()}
		if pivot.Type == worldgen.PathToFile {
			pivot.IOC = j.hostPath(pivot.IOC)
		}
		action.Pivots = append(action.Pivots, pivot)
	}
	for _, r := range submission.GetRemedies() {
		remedy := worldgen.Remedy{Do: worldgen.Verb(dialect.Name(r.GetVerb())), Host: j.hostPath(r.GetHost()), Target: j.hostPath(r.GetTarget())}
		action.Remedies = append(action.Remedies, remedy)
	}
	return action
}

// hostPath takes a path in the agent's container back to the host.
func (j *judge) hostPath(path string) string {
	rest, inEvidence := strings.CutPrefix(path, evidenceFolder+"/")
	if !inEvidence || j.world.Host.Lstat(path) != nil {
		return path
	}
	return "/" + rest
}

// artifactOf also replaces the files that only an export has with those that they stand for.
func (j *judge) artifactOf(cited string) string {
	path := j.hostPath(cited)
	if path == bodyfilePath || path == capabilitiesPath {
		return timelinePath
	}
	if viewed, isView := strings.CutPrefix(path, textViewsFolder+"/"); isView {
		return "/" + viewed
	}
	return path
}
