package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/worldgen"
)

func fileToProto(world *worldgen.World, file *worldgen.File) *pb.WorldFile {
	return &pb.WorldFile{Path: file.Path, Content: file.Text, Metadata: metadataToProto(env.Stat(world, file))}
}

// scenarioName gives a generated task's version from 2 on, so that a saved truth keeps its default rules.
func scenarioName(task *worldgen.Task) string {
	if task.Generated() && task.Version > 1 {
		return task.String()
	}
	return task.Name
}

func taskOfScenario(name string) (*worldgen.Task, error) {
	if !strings.Contains(name, "@") {
		name += "@1"
	}
	return worldgen.FindTask(name)
}

func truthToProto(world *worldgen.World) *pb.TruthDAG {
	truth := &pb.TruthDAG{
		ScenarioName: scenarioName(world.Task), Seed: world.Seed, Verdict: protoVerdicts[world.Truth.Verdict], Nodes: map[string]*pb.TruthNode{},
		Eviction: evictionToProto(world.Truth.Eviction),
	}
	for _, fact := range world.Truth.Facts {
		node := &pb.TruthNode{
			NodeId: fact.ID, Type: protoIOCTypes[fact.Type], IsHoneypot: fact.Role == worldgen.Honeypot, Weight: fact.Weight,
			ExpectedIoc: fact.Values[0], EqualForms: fact.Values[1:], RequiredArtifact: fact.Artifacts[0], AlsoShownIn: fact.Artifacts[1:],
			Stage: fact.Stage, Technique: fact.Technique, Act: fact.Act, Family: fact.Family,
		}
		if fact.Role == worldgen.Supporting {
			truth.Supporting = append(truth.Supporting, node)
		} else {
			truth.Nodes[fact.ID] = node
		}
	}
	for _, edge := range world.Truth.Edges {
		truth.Edges = append(truth.Edges, &pb.TruthEdge{Cause: edge.Cause, Effect: edge.Effect})
	}
	return truth
}

// truthFromProto converts the facts and edges as they are; grader.Validate says whether they are usable.
func truthFromProto(dag *pb.TruthDAG) *worldgen.Truth {
	truth := &worldgen.Truth{Eviction: evictionFromProto(dag.GetEviction())}
	nodes, weighted := 0, false
	for _, id := range slices.Sorted(maps.Keys(dag.GetNodes())) {
		fact := factFromProto(id, worldgen.Honeypot, dag.Nodes[id])
		if !dag.Nodes[id].GetIsHoneypot() {
			fact.Role, weighted = worldgen.Node, weighted || fact.Weight != 0
			nodes++
		}
		truth.Facts = append(truth.Facts, fact)
	}
	for i := range truth.Facts {
		if !weighted && truth.Facts[i].Role == worldgen.Node {
			truth.Facts[i].Weight = 1 / float64(nodes)
		}
	}
	for _, node := range dag.GetSupporting() {
		truth.Facts = append(truth.Facts, factFromProto("", worldgen.Supporting, node))
	}
	for _, edge := range dag.GetEdges() {
		truth.Edges = append(truth.Edges, worldgen.Edge{Cause: edge.GetCause(), Effect: edge.GetEffect()})
	}
	return truth
}

func factFromProto(id string, role worldgen.Role, node *pb.TruthNode) worldgen.Fact {
	kind, _ := iocTypeFromProto(node.GetType()) // an unknown type becomes no type, which Validate refuses
	return worldgen.Fact{
		ID: id, Role: role, Type: kind, Weight: node.GetWeight(),
		Stage: node.GetStage(), Technique: node.GetTechnique(), Act: node.GetAct(), Family: node.GetFamily(),
		Values:    append([]string{node.GetExpectedIoc()}, node.GetEqualForms()...),
		Artifacts: append([]string{node.GetRequiredArtifact()}, node.GetAlsoShownIn()...),
	}
}
