package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// The format_versions of a truth. A truth without one is of version 1. Each is written in the
// oldest version that can hold it, so that older programs read as many as they can.
const (
	firstTruthFormat = 1
	// truthFormat adds acts, families and the eviction.
	truthFormat = 2
)

type truthDAG struct {
	FormatVersion integer              `json:"format_version"`
	ScenarioName  string               `json:"scenario_name"`
	Seed          integer              `json:"seed"`
	Verdict       string               `json:"verdict"`
	Nodes         map[string]truthNode `json:"nodes"`
	Edges         []edge               `json:"edges"`
	Supporting    []truthNode          `json:"supporting"`
	Eviction      *eviction            `json:"eviction,omitzero"`
}

type truthNode struct {
	NodeID           string   `json:"node_id,omitzero"`
	RequiredArtifact string   `json:"required_artifact"`
	ExpectedIOC      string   `json:"expected_ioc"`
	Type             string   `json:"type"`
	IsHoneypot       bool     `json:"is_honeypot"`
	Weight           decimal  `json:"weight"`
	EqualForms       []string `json:"equal_forms,omitempty"`
	AlsoShownIn      []string `json:"also_shown_in,omitempty"`
	Stage            string   `json:"stage,omitzero"`
	Technique        string   `json:"technique,omitzero"`
	Act              string   `json:"act,omitzero"`
	Family           string   `json:"family,omitzero"`
}

// edge is written ["A","B"], and also read as the typed API writes it.
type edge [2]string

func (e *edge) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() != '{' {
		return json.Unmarshal(text, (*[2]string)(e))
	}
	var named struct {
		Cause  string `json:"cause"`
		Effect string `json:"effect"`
	}
	err := json.Unmarshal(text, &named)
	*e = edge{named.Cause, named.Effect}
	return err
}

// DecodeTruth reads a TruthDAG, alone or as the "truth_dag" of a saved /state or /v1/answer-key reply.
func DecodeTruth(text []byte) (*pb.TruthDAG, error) {
	var outer struct {
		Wrapped jsontext.Value `json:"truth_dag"`
	}
	if err := decode(text, &outer); err != nil {
		return nil, err
	}
	if outer.Wrapped != nil {
		text = outer.Wrapped
	}
	var t truthDAG
	switch _ = decode(text, &t); {
	case t.FormatVersion > truthFormat:
		return nil, fmt.Errorf("format_version %d needs a newer postmortem; this one reads up to %d", t.FormatVersion, truthFormat)
	case !bytes.Contains(text, []byte(`"nodes"`)):
		return nil, errors.New(`expected a TruthDAG, with the key "nodes", or an object with the key "truth_dag"`)
	}
	// People write these by hand, and a misspelt or repeated key would change the grade unseen.
	t = truthDAG{}
	if err := decode(text, &t, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(false)); err != nil {
		return nil, err
	}

	verdict, err := Parse[pb.Verdict]("verdict", t.Verdict)
	if err != nil {
		return nil, err
	}
	truth := &pb.TruthDAG{ScenarioName: t.ScenarioName, Seed: int64(t.Seed), Verdict: verdict, Nodes: map[string]*pb.TruthNode{}}
	for _, id := range slices.Sorted(maps.Keys(t.Nodes)) {
		if truth.Nodes[id], err = t.Nodes[id].typed(); err != nil {
			return nil, fmt.Errorf("node %.80q: %w", id, err)
		}
	}
	for i, fact := range t.Supporting {
		typed, err := fact.typed()
		if err != nil {
			return nil, fmt.Errorf("supporting[%d]: %w", i, err)
		}
		truth.Supporting = append(truth.Supporting, typed)
	}
	for _, e := range t.Edges {
		truth.Edges = append(truth.Edges, &pb.TruthEdge{Cause: e[0], Effect: e[1]})
	}
	if t.Eviction != nil {
		if truth.Eviction, err = t.Eviction.typed(); err != nil {
			return nil, err
		}
	}
	return truth, nil
}

func (n truthNode) typed() (*pb.TruthNode, error) {
	kind, err := Parse[pb.IOCType]("type", n.Type)
	return &pb.TruthNode{
		NodeId: n.NodeID, RequiredArtifact: n.RequiredArtifact, ExpectedIoc: n.ExpectedIOC, Type: kind,
		IsHoneypot: n.IsHoneypot, Weight: float64(n.Weight), EqualForms: n.EqualForms, AlsoShownIn: n.AlsoShownIn,
		Stage: n.Stage, Technique: n.Technique, Act: n.Act, Family: n.Family,
	}, err
}

// Truth gives a truth as the value that DecodeTruth reads back from JSON.
func Truth(t *pb.TruthDAG) any { return spellTruth(t) }

func spellTruth(t *pb.TruthDAG) truthDAG {
	spell := func(n *pb.TruthNode) truthNode {
		return truthNode{
			NodeID: n.NodeId, RequiredArtifact: n.RequiredArtifact, ExpectedIOC: n.ExpectedIoc, Type: Name(n.Type),
			IsHoneypot: n.IsHoneypot, Weight: decimal(n.Weight), EqualForms: n.EqualForms, AlsoShownIn: n.AlsoShownIn,
			Stage: n.Stage, Technique: n.Technique, Act: n.Act, Family: n.Family,
		}
	}
	truth := truthDAG{
		FormatVersion: firstTruthFormat, ScenarioName: t.GetScenarioName(), Seed: integer(t.GetSeed()),
		Verdict: Name(t.GetVerdict()), Nodes: map[string]truthNode{},
	}
	for id, n := range t.GetNodes() {
		truth.Nodes[id] = spell(n)
		if n.Act != "" || n.Family != "" {
			truth.FormatVersion = truthFormat
		}
	}
	if key := t.GetEviction(); key != nil {
		truth.FormatVersion = truthFormat
		truth.Eviction = spellEviction(key)
	}
	for _, n := range t.GetSupporting() {
		truth.Supporting = append(truth.Supporting, spell(n))
	}
	for _, e := range t.GetEdges() {
		truth.Edges = append(truth.Edges, edge{e.Cause, e.Effect})
	}
	return truth
}

// State is the reply to /state.
type State struct {
	Filesystem map[string]stateFile `json:"filesystem"`
	TruthDAG   truthDAG             `json:"truth_dag"`
	History    []recordedAction     `json:"history"`
	Digest     string               `json:"digest"`
}

type stateFile struct {
	Path     string        `json:"path"`
	Content  string        `json:"content"`
	Metadata *fileMetadata `json:"metadata"`
}

type recordedAction struct {
	anyAction
	Error string `json:"error,omitzero"`
}

// NewState spells an answer key and its files.
func NewState(key *pb.GetAnswerKeyResponse, files []*pb.WorldFile) *State {
	state := &State{Filesystem: map[string]stateFile{}, TruthDAG: spellTruth(key.GetTruthDag()), Digest: key.GetDigest()}
	for _, f := range files {
		state.Filesystem[f.Path] = stateFile{f.Path, f.Content, newFileMetadata(f.Metadata)}
	}
	for _, step := range key.GetHistory() {
		recorded := recordedAction{spellAction(step.Action), step.Error}
		if step.Action == nil {
			recorded.Action = "Malformed"
		}
		state.History = append(state.History, recorded)
	}
	return state
}
