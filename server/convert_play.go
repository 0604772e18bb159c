package server

import (
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/worldgen"
)

var (
	protoRules = map[grader.Rules]pb.Rules{
		grader.Classic: pb.Rules_RULES_CLASSIC, grader.Strict: pb.Rules_RULES_STRICT, grader.Balanced: pb.Rules_RULES_BALANCED,
	}
	protoFeedback = map[env.Feedback]pb.Feedback{env.Dense: pb.Feedback_FEEDBACK_DENSE, env.Terminal: pb.Feedback_FEEDBACK_TERMINAL}
	protoVerdicts = map[worldgen.Verdict]pb.Verdict{
		worldgen.Compromised: pb.Verdict_VERDICT_COMPROMISED, worldgen.Clean: pb.Verdict_VERDICT_CLEAN,
	}
	protoIOCTypes = map[worldgen.IOCType]pb.IOCType{
		worldgen.NetworkIP: pb.IOCType_IOC_TYPE_NETWORK_IP, worldgen.EventTimestamp: pb.IOCType_IOC_TYPE_EVENT_TIMESTAMP,
		worldgen.PathToFile: pb.IOCType_IOC_TYPE_PATH_TO_FILE, worldgen.CommandString: pb.IOCType_IOC_TYPE_COMMAND_STRING,
		worldgen.UserAccount: pb.IOCType_IOC_TYPE_USER_ACCOUNT, worldgen.FileHash: pb.IOCType_IOC_TYPE_FILE_HASH,
		worldgen.DomainName: pb.IOCType_IOC_TYPE_DOMAIN_NAME,
	}

	rulesFromProto    = inverse("rules", protoRules)
	feedbackFromProto = inverse("feedback", protoFeedback)
	verdictFromProto  = inverse("verdict", protoVerdicts)
	iocTypeFromProto  = inverse("type", protoIOCTypes)
)

// inverse reads a table backwards. An unspecified enum gives the zero value.
func inverse[Own comparable, Enum ~int32](field string, table map[Own]Enum) func(Enum) (Own, error) {
	owns := make([]Own, len(table)+1)
	for own, enum := range table {
		owns[enum] = own
	}
	return func(enum Enum) (Own, error) {
		if enum < 0 || int(enum) >= len(owns) {
			return owns[0], fmt.Errorf("unknown %s %d; use one of the values that /v1/openapi.json lists", field, enum)
		}
		return owns[enum], nil
	}
}

func taskToProto(task *worldgen.Task) *pb.Task {
	defaults := env.Defaults(task)
	described := &pb.Task{
		Name: task.Name, Version: int32(task.Version), Summary: task.Summary, Budget: int32(task.Budget),
		Rules: protoRules[defaults.Rules], Feedback: protoFeedback[defaults.Feedback], SingleWorld: !task.Generated(),
		Shell: defaults.Shell, Remedies: task.Behaviour().AsksRemedies,
	}
	if task.Behaviour().AsksRemedies {
		described.Settings = convertAll(worldgen.KnownSettings(), knownSettingToProto)
	}
	for _, split := range task.Splits() {
		described.Splits = append(described.Splits, string(split))
	}
	return described
}

func offerOf(task *worldgen.Task, options env.Options) dialect.Offer {
	return dialect.Offer{Shell: options.Shell, Remedies: task.Behaviour().AsksRemedies}
}

func actionFromProto(action *pb.ForensicAction, offer dialect.Offer) env.Action {
	switch kind := action.GetKind().(type) {
	case *pb.ForensicAction_Search:
		return env.Action{Kind: env.Search, Query: kind.Search.GetQuery(), Path: kind.Search.GetPath(), Offset: kind.Search.GetOffset()}
	case *pb.ForensicAction_Inspect:
		return env.Action{Kind: env.Inspect, Path: kind.Inspect.GetPath()}
	case *pb.ForensicAction_Read:
		return env.Action{Kind: env.Read, Path: kind.Read.GetPath(), Offset: kind.Read.GetOffset()}
	case *pb.ForensicAction_Tag:
		return env.Action{Kind: env.Tag, Label: kind.Tag.GetLabel(), Value: kind.Tag.GetValue()}
	case *pb.ForensicAction_Shell:
		return env.Action{Kind: env.Shell, Command: kind.Shell.GetCommand()}
	case *pb.ForensicAction_SubmitCase:
		return submissionFromProto(kind.SubmitCase, offer)
	case *pb.ForensicAction_RawJson:
		decoded, err := offer.DecodeAction([]byte(kind.RawJson))
		if err != nil {
			return env.Action{Problem: err.Error()}
		}
		return actionFromProto(decoded, offer)
	}
	return env.Action{Problem: "the action is empty; set search, inspect, read, tag, submit_case or raw_json"}
}

// submissionFromProto ignores remedies that are not on offer, as it would any unknown field.
func submissionFromProto(submission *pb.SubmitCaseAction, offer dialect.Offer) env.Action {
	verdict, err := verdictFromProto(submission.GetVerdict())
	if err != nil {
		return env.Action{Problem: err.Error()}
	}
	action := env.Action{Kind: env.SubmitCase, Verdict: verdict, Pivots: make([]grader.Pivot, len(submission.GetPivots()))}
	for i, p := range submission.GetPivots() {
		kind, _ := iocTypeFromProto(p.GetType()) // an unknown type becomes no type, which Checked refuses
		action.Pivots[i] = grader.Pivot{Artifact: p.GetArtifact(), IOC: p.GetIoc(), Type: kind, Reason: p.GetReason()}
	}
	if offer.Remedies {
		action.Remedies = convertAll(submission.GetRemedies(), remedyFromProto)
	}
	return action
}

// actionToProto gives nil for a malformed action.
func actionToProto(a env.Action) *pb.ForensicAction {
	action := new(pb.ForensicAction)
	switch a.Kind {
	case env.Search:
		action.Kind = &pb.ForensicAction_Search{Search: &pb.SearchAction{Query: a.Query, Path: a.Path, Offset: a.Offset}}
	case env.Inspect:
		action.Kind = &pb.ForensicAction_Inspect{Inspect: &pb.InspectAction{Path: a.Path}}
	case env.Read:
		action.Kind = &pb.ForensicAction_Read{Read: &pb.ReadAction{Path: a.Path, Offset: a.Offset}}
	case env.Tag:
		action.Kind = &pb.ForensicAction_Tag{Tag: &pb.TagAction{Label: a.Label, Value: a.Value}}
	case env.Shell:
		action.Kind = &pb.ForensicAction_Shell{Shell: &pb.ShellAction{Command: a.Command}}
	case env.SubmitCase:
		submission := &pb.SubmitCaseAction{Verdict: protoVerdicts[a.Verdict], Remedies: convertAll(a.Remedies, remedyToProto)}
		for _, p := range a.Pivots {
			submission.Pivots = append(submission.Pivots, &pb.ForensicPivot{Artifact: p.Artifact, Ioc: p.IOC, Type: protoIOCTypes[p.Type], Reason: p.Reason})
		}
		action.Kind = &pb.ForensicAction_SubmitCase{SubmitCase: submission}
	default:
		return nil
	}
	return action
}

func resultToProto(r *env.Result) *pb.StepResult {
	observation := &pb.ForensicObs{
		CurrentView: r.View, WorkingDirectory: "/", ArtifactMetadata: metadataToProto(r.Metadata),
		RemainingBudget: int32(r.Remaining), LastActionLog: r.Log,
	}
	if len(r.Tags) > 0 {
		observation.TaggedEvidence = make(map[string]string, len(r.Tags))
		for _, tag := range r.Tags {
			observation.TaggedEvidence[tag.Label] = tag.Value
		}
	}
	report := reportToProto(r.Report)
	if r.Withheld {
		report.Withheld = true
	}
	return &pb.StepResult{
		Observation: observation, Reward: r.Reward, Done: r.Report != nil, Truncated: r.Truncated, Error: r.Error,
		EpisodeReward: r.Return, StepCount: int32(r.Steps), Report: report,
	}
}

func metadataToProto(m *env.Metadata) *pb.FileMetadata {
	if m == nil {
		return nil
	}
	return &pb.FileMetadata{
		Mtime: m.MTime, Atime: m.ATime, Ctime: m.CTime, Size: m.Size, Uid: m.UID, Gid: m.GID, Permissions: m.Permissions,
		BirthTime: m.BirthTime, Sha256: m.SHA256, Md5: m.MD5, LinkTarget: m.LinkTarget, Capabilities: m.Capabilities,
	}
}

func reportToProto(r *grader.Report) *pb.GraderReport {
	if r == nil {
		return nil
	}
	report := &pb.GraderReport{
		Score: r.Score, WrongPivots: int32(r.Wrong), Verdict: r.Verdict, Penalties: slices.Clone(r.Penalties), Bonuses: slices.Clone(r.Bonuses),
		Breakdown: make(map[string]*pb.NodeGrade, len(r.Breakdown)),
	}
	if m := r.Measures; m != nil {
		report.Recall, report.Precision, report.RightVerdict = new(m.Recall), new(m.Precision), new(m.RightVerdict)
	}
	if r.Containment != nil {
		addContainment(report, r.Containment)
	}
	for _, n := range r.Breakdown {
		report.Breakdown[n.ID] = &pb.NodeGrade{
			Matched: n.Matched, IsHoneypot: n.Honeypot, Weight: n.Weight, Contribution: n.Contribution,
			Stage: n.Stage, Technique: n.Technique, Family: n.Family,
		}
	}
	return report
}
