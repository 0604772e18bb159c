package stats

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stage"
)

// Tally counts the nodes of one stage, or of one technique in it, and those that were found.
type Tally struct {
	Stage string `json:"stage"`
	// Technique is an ATT&CK id, and Name what the task calls it.
	Technique string `json:"technique,omitzero"`
	Name      string `json:"name,omitzero"`
	Nodes     int    `json:"nodes"`
	Found     int    `json:"found"`
}

// Compare orders by stage, as in a story, then by technique.
func (t Tally) Compare(other Tally) int {
	return cmp.Or(
		stage.Compare(stage.Stage(t.Stage), stage.Stage(other.Stage)),
		cmp.Compare(t.Technique, other.Technique),
		cmp.Compare(t.Name, other.Name),
	)
}

// AddTally keeps a list in order, with each stage and technique once.
func AddTally(tallies []Tally, more Tally) []Tally {
	at, found := slices.BinarySearchFunc(tallies, more, Tally.Compare)
	if !found {
		return slices.Insert(tallies, at, more)
	}
	tallies[at].Nodes += more.Nodes
	tallies[at].Found += more.Found
	return tallies
}

// TallyOf counts a grade's nodes.
func TallyOf(report *pb.GraderReport) (tallies []Tally) {
	for id, node := range report.GetBreakdown() {
		one := Tally{Stage: node.GetStage(), Technique: node.GetTechnique(), Nodes: 1, Found: oneIf(node.GetMatched())}
		if one.Technique != "" {
			one.Name, _, _ = strings.Cut(id, ".")
		}
		if one.Stage != "" && !node.GetIsHoneypot() {
			tallies = AddTally(tallies, one)
		}
	}
	return tallies
}

// TallyReply is a page of a run's tallies.
func TallyReply(tallies []Tally, episodes int, nextPageToken string) *pb.TallyRunResponse {
	reply := &pb.TallyRunResponse{Episodes: int32(episodes), NextPageToken: nextPageToken}
	for _, t := range tallies {
		reply.Tallies = append(reply.Tallies, &pb.Tally{Stage: t.Stage, Technique: t.Technique, Name: t.Name, Nodes: int32(t.Nodes), Found: int32(t.Found)})
	}
	for _, name := range stage.Order {
		reply.StageOrder = append(reply.StageOrder, string(name))
	}
	return reply
}
