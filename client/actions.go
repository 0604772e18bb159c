package client

import (
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Search looks for text on the whole host.
func Search(query string) *pb.ForensicAction { return SearchIn("", query, 0) }

// SearchIn looks for text in one folder or file, skipping the first offset results.
func SearchIn(path, query string, offset int64) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Search{Search: &pb.SearchAction{Query: query, Path: path, Offset: offset}}}
}

// Inspect shows a file's metadata.
func Inspect(path string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Inspect{Inspect: &pb.InspectAction{Path: path}}}
}

// Read shows a window of a file, or of a folder's listing, from a byte offset.
func Read(path string, offset int64) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Read{Read: &pb.ReadAction{Path: path, Offset: offset}}}
}

// Tag notes a piece of evidence.
func Tag(label, value string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Tag{Tag: &pb.TagAction{Label: label, Value: value}}}
}

// SubmitCase ends the episode with a verdict and the pivots that prove it.
func SubmitCase(verdict pb.Verdict, pivots ...*pb.ForensicPivot) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_SubmitCase{SubmitCase: &pb.SubmitCaseAction{Verdict: verdict, Pivots: pivots}}}
}

// RawJSON passes a model's own text to the server, which charges it even if it does not decode.
func RawJSON(text string) *pb.ForensicAction {
	return &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: strings.ToValidUTF8(text, "\uFFFD")}}
}
