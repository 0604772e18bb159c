package client

import (
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Search looks for text on the whole host.
func Search(query string) *pb.ForensicAction { return SearchIn("", query, 0) }

// SearchIn looks for text in one folder or file, skipping the first offset results.
func SearchIn(path, query string, offset int64) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Search{Search: &pb.SearchAction{Query: sendable(query), Path: sendable(path), Offset: offset}}}
}

// Inspect shows a file's metadata.
func Inspect(path string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Inspect{Inspect: &pb.InspectAction{Path: sendable(path)}}}
}

// Read shows a window of a file, or of a folder's listing, from a byte offset.
func Read(path string, offset int64) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Read{Read: &pb.ReadAction{Path: sendable(path), Offset: offset}}}
}

// Shell runs a command line in the built-in shell. The episode must be of a breach task, or reset with Shell.
func Shell(command string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Shell{Shell: &pb.ShellAction{Command: sendable(command)}}}
}

// Tag notes a piece of evidence.
func Tag(label, value string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Tag{Tag: &pb.TagAction{Label: sendable(label), Value: sendable(value)}}}
}

// SubmitCase ends the episode with a verdict and the pivots that prove it.
func SubmitCase(verdict pb.Verdict, pivots ...*pb.ForensicPivot) *pb.ForensicAction {
	submission := &pb.SubmitCaseAction{Verdict: verdict, Pivots: make([]*pb.ForensicPivot, len(pivots))}
	for i, p := range pivots {
		submission.Pivots[i] = &pb.ForensicPivot{
			Artifact: sendable(p.GetArtifact()), Ioc: sendable(p.GetIoc()), Type: p.GetType(), Reason: sendable(p.GetReason()),
		}
	}
	return &pb.ForensicAction{Kind: &pb.ForensicAction_SubmitCase{SubmitCase: submission}}
}

// SubmitCaseWithRemedies ends a breach task's episode with a plan to evict the intruder, too.
func SubmitCaseWithRemedies(verdict pb.Verdict, pivots []*pb.ForensicPivot, remedies ...*pb.Remedy) *pb.ForensicAction {
	action := SubmitCase(verdict, pivots...)
	submission := action.GetSubmitCase()
	for _, r := range remedies {
		submission.Remedies = append(submission.Remedies, &pb.Remedy{Verb: r.GetVerb(), Host: sendable(r.GetHost()), Target: sendable(r.GetTarget())})
	}
	return action
}

// RawJSON passes a model's own text to the server, which charges it even if it does not decode.
func RawJSON(text string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: sendable(text)}}
}

// sendable replaces bytes that are not UTF-8, which protobuf refuses, and a whole batch with them.
func sendable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
