package dialect

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// action has the keys of the actions that every episode has.
type action struct {
	Action  string  `json:"action"`
	Query   string  `json:"query,omitzero"`
	Path    string  `json:"path,omitzero"`
	Offset  integer `json:"offset,omitzero"`
	Label   string  `json:"label,omitzero"`
	Value   string  `json:"value,omitzero"`
	Pivots  []pivot `json:"pivots,omitzero"`
	Verdict string  `json:"verdict,omitzero"`
}

type shellFields struct {
	Command string `json:"command,omitzero"`
}

// anyAction has the keys of every action.
type anyAction struct {
	action
	shellFields
	remedyFields
}

// An empty artifact or ioc is valid, and a missing one is not.
type pivot struct {
	Artifact *string `json:"artifact"`
	IOC      *string `json:"ioc"`
	Type     string  `json:"type"`
	Reason   string  `json:"reason"`
}

// DecodeAction reads an action such as {"action":"Read","path":"/etc/passwd"}. What it gives
// is never raw JSON. The episode checks the required fields and the limits.
func (o Offer) DecodeAction(text []byte) (*pb.ForensicAction, error) {
	a, fields, err := o.decodeFields(text)
	if err != nil {
		return nil, err
	}
	if o.Shell && a.Action == shellTool.action {
		return decodeShell(fields)
	}
	decoded := new(pb.ForensicAction)
	switch a.Action {
	case "Search":
		decoded.Kind = &pb.ForensicAction_Search{Search: &pb.SearchAction{Query: a.Query, Path: a.Path, Offset: int64(a.Offset)}}
	case "Inspect":
		decoded.Kind = &pb.ForensicAction_Inspect{Inspect: &pb.InspectAction{Path: a.Path}}
	case "Read":
		decoded.Kind = &pb.ForensicAction_Read{Read: &pb.ReadAction{Path: a.Path, Offset: int64(a.Offset)}}
	case "Tag":
		decoded.Kind = &pb.ForensicAction_Tag{Tag: &pb.TagAction{Label: a.Label, Value: a.Value}}
	case "SubmitCase":
		if a.Pivots == nil && !o.onlyKnownKeys(text) {
			return nil, errors.New(`SubmitCase needs "pivots", a list`)
		}
		submission, err := o.submission(a, fields)
		if err != nil {
			return nil, err
		}
		decoded.Kind = &pb.ForensicAction_SubmitCase{SubmitCase: submission}
	case "":
		return nil, errors.New(`the key "action" is missing; set it to ` + o.actionNames())
	default:
		return nil, fmt.Errorf("unknown action %.80q; use %s", a.Action, o.actionNames())
	}
	return decoded, nil
}

func decodeShell(text []byte) (*pb.ForensicAction, error) {
	var fields shellFields
	if err := decode(text, &fields); err != nil {
		return nil, err
	}
	return &pb.ForensicAction{Kind: &pb.ForensicAction_Shell{Shell: &pb.ShellAction{Command: fields.Command}}}, nil
}

// onlyKnownKeys tells a case that has no pivots on purpose from one whose key was misspelt.
func (o Offer) onlyKnownKeys(text []byte) bool {
	var known any = new(action)
	if o.Remedies {
		known = new(struct {
			action
			Remedies jsontext.Value `json:"remedies"`
		})
	}
	return decode(text, known, json.RejectUnknownMembers(true)) == nil
}

// decodeFields also reads an action that is spelt as a call of a tool. It gives the object that held the fields too.
func (o Offer) decodeFields(text []byte) (_ *action, fields []byte, _ error) {
	var either struct {
		action
		ToolName  string         `json:"tool_name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	if err := decode(text, &either); err != nil || either.Action != "" || either.ToolName == "" {
		return &either.action, text, err
	}
	tool, err := o.FindTool(either.ToolName)
	if err != nil {
		return nil, nil, err
	}
	switch either.Arguments.Kind() {
	case '{':
		fields = either.Arguments
	case 0, 'n':
		fields = []byte("{}")
	default:
		return nil, nil, errors.New("a tool's arguments must be one valid JSON object")
	}
	var called action
	err = decode(fields, &called)
	called.Action = tool.action
	return &called, fields, err
}

// DecodeCase reads a list of pivots, or an object with "pivots" and perhaps "verdict" and "remedies".
func (o Offer) DecodeCase(text []byte) (*pb.SubmitCaseAction, error) {
	var a action
	var into any = &a
	fields := text
	if jsontext.Value(text).Kind() == '[' {
		into, fields = &a.Pivots, []byte("{}")
	}
	if err := decode(text, into); err != nil {
		return nil, err
	}
	if a.Pivots == nil {
		return nil, errors.New(`expected a list of pivots, or an object with the key "pivots"`)
	}
	return o.submission(&a, fields)
}

// submission takes the object that a was read from, for its remedies.
func (o Offer) submission(a *action, fields []byte) (*pb.SubmitCaseAction, error) {
	verdict, err := Parse[pb.Verdict]("verdict", a.Verdict)
	if err != nil {
		return nil, err
	}
	submission := &pb.SubmitCaseAction{Verdict: verdict, Pivots: make([]*pb.ForensicPivot, len(a.Pivots))}
	for i, p := range a.Pivots {
		if p.Artifact == nil || p.IOC == nil || p.Type == "" {
			return nil, fmt.Errorf("pivots[%d] needs an artifact, an ioc and a type", i)
		}
		kind, err := Parse[pb.IOCType]("type", p.Type)
		if err != nil {
			return nil, fmt.Errorf("pivots[%d]: %w", i, err)
		}
		submission.Pivots[i] = &pb.ForensicPivot{Artifact: *p.Artifact, Ioc: *p.IOC, Type: kind, Reason: p.Reason}
	}
	if o.Remedies {
		if submission.Remedies, err = decodeRemedies(fields); err != nil {
			return nil, err
		}
	}
	return submission, nil
}

// EncodeAction writes an action as the dialect spells it. Raw JSON is given back as it is,
// valid or not.
func EncodeAction(typed *pb.ForensicAction) ([]byte, error) {
	if raw, ok := typed.GetKind().(*pb.ForensicAction_RawJson); ok {
		return []byte(raw.RawJson), nil
	}
	return Marshal(spellAction(typed))
}

// ActionName gives "Search", "Inspect", "Read", "Tag", "Shell" or "SubmitCase", and "" for anything else.
func ActionName(typed *pb.ForensicAction) string { return spellAction(typed).Action }

func spellAction(typed *pb.ForensicAction) anyAction {
	return anyAction{
		spellCommonFields(typed),
		shellFields{typed.GetShell().GetCommand()},
		remedyFields{spellRemedies(typed.GetSubmitCase().GetRemedies())},
	}
}

func spellCommonFields(typed *pb.ForensicAction) action {
	switch kind := typed.GetKind().(type) {
	case *pb.ForensicAction_Search:
		return action{Action: "Search", Query: kind.Search.GetQuery(), Path: kind.Search.GetPath(), Offset: integer(kind.Search.GetOffset())}
	case *pb.ForensicAction_Inspect:
		return action{Action: "Inspect", Path: kind.Inspect.GetPath()}
	case *pb.ForensicAction_Read:
		return action{Action: "Read", Path: kind.Read.GetPath(), Offset: integer(kind.Read.GetOffset())}
	case *pb.ForensicAction_Tag:
		return action{Action: "Tag", Label: kind.Tag.GetLabel(), Value: kind.Tag.GetValue()}
	case *pb.ForensicAction_Shell:
		return action{Action: shellTool.action}
	case *pb.ForensicAction_SubmitCase:
		spelled := action{Action: "SubmitCase", Verdict: Name(kind.SubmitCase.GetVerdict()), Pivots: []pivot{}}
		for _, p := range kind.SubmitCase.GetPivots() {
			spelled.Pivots = append(spelled.Pivots, pivot{new(p.GetArtifact()), new(p.GetIoc()), Name(p.GetType()), p.GetReason()})
		}
		return spelled
	}
	return action{}
}
