package agents

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

const maxContradictions = 5

type review struct {
	Techniques     map[string]string `json:"techniques"`
	Contradictions []struct {
		Findings []string `json:"findings"`
		Question string   `json:"question"`
	} `json:"contradictions"`
	Reanalysis struct {
		Specialist string `json:"specialist"`
		Question   string `json:"question"`
	} `json:"reanalysis"`
}

// consultExpert is done once, so the re-analysis that it may ask for is bounded.
func (in *investigation) consultExpert(ctx context.Context) {
	findings := briefs(in.Findings, matters)
	if len(findings) == 0 {
		return
	}
	for _, indicator := range in.Indicators {
		if indicator.Intel != nil && (indicator.Intel.Verdict == "malicious" || indicator.Intel.Verdict == "suspicious") {
			in.note("intel_match", object{"indicator": indicator.Value, "verdict": indicator.Intel.Verdict, "sources": indicator.Intel.Sources})
			in.tell(expert, coordinator, "intel_match", indicator)
		}
	}
	said, err := consult[review](ctx, in.sharedState, expert, in.Prompts.join("expert", "knowledge"), object{
		"analysts_context": in.Context, "specialists": in.Specialties(), "findings": findings, "indicators": first(in.Indicators, 100), "answers": in.Answers,
	})
	if err != nil {
		in.fail(ctx, "the expert", "did not review the findings", err)
		return
	}
	for i, f := range in.found {
		if f.Technique == "" {
			in.found[i].Technique = finding.Techniques[said.Techniques[f.ID]].ID
		}
	}
	for _, c := range first(said.Contradictions, maxContradictions) {
		in.contradiction(in.clean(c.Question, maxNote), c.Findings...)
	}
	if agent, question := said.Reanalysis.Specialist, in.clean(said.Reanalysis.Question, maxNote); question != "" && slices.Contains(in.Specialties(), agent) {
		in.tell(expert, agent, "reanalysis_request", object{"question": question})
		in.learn(agent, "reanalysis", "The expert asked: %s", question)
		in.pending[agent] = append(in.pending[agent], question)
	}
}

// contradiction sends a question back to the specialties of the findings that disagree.
func (in *investigation) contradiction(question string, ids ...string) {
	var agents, known []string
	for _, f := range in.Findings {
		if slices.Contains(ids, f.ID) {
			agents, known = append(agents, f.Agent), append(known, f.ID)
		}
	}
	if len(known) < 2 || question == "" {
		return
	}
	for i, f := range in.found {
		in.found[i].RequiresHumanReview = f.RequiresHumanReview || slices.Contains(known, f.ID)
	}
	in.sendBack(fmt.Sprintf("%s disagree. %s", strings.Join(known, " and "), question), agents...)
}

func (in *investigation) sendBack(question string, agents ...string) {
	in.note("contradiction", object{"question": question, "agents": agents})
	for _, agent := range in.Specialties() {
		if slices.Contains(agents, agent) {
			in.learn(agent, "contradiction", "%s", question)
			in.pending[agent] = append(in.pending[agent], question)
		}
	}
}

// compareMemoryWithLogs finds addresses that only memory knows, which may have been cut from the logs.
func (in *investigation) compareMemoryWithLogs() {
	agentOf := map[string]string{}
	for _, f := range in.Findings {
		agentOf[f.ID] = f.Agent
	}
	var only []string
	for _, indicator := range in.Indicators {
		seenBy := func(agent string) bool {
			return slices.ContainsFunc(indicator.Findings, func(id string) bool { return agentOf[id] == agent })
		}
		if indicator.Type == finding.Address && seenBy("memory") && !seenBy("log") {
			only = append(only, indicator.Value)
		}
	}
	if len(only) > 0 && slices.Contains(in.Specialties(), "log") {
		in.sendBack("Memory shows "+strings.Join(first(only, 10), ", ")+", and no log finding does. Do the logs have it, or were they edited?", "log")
	}
}
