package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

const maxLabelBytes = 255

// frame is a message of OpenEnv's WebSocket protocol.
type frame struct {
	Type string `json:"type"`
	Data any    `json:"data"`
}

func errorFrame(code string, err error) frame {
	message := status.Convert(err).Message()
	data := map[string]any{"code": code, "message": message}
	if code == "VALIDATION_ERROR" {
		data["errors"] = []map[string]string{{"msg": message}}
	}
	if wait, given := retryinfo.Delay(err); given {
		data["retry_after"] = wait.Seconds()
	}
	if full, ok := errors.AsType[fullError](err); ok {
		data["code"], data["active_sessions"], data["max_sessions"] = "CAPACITY_REACHED", full.max, full.max
	}
	return frame{"error", data}
}

func (p *sessions) serveOpenEnv(w http.ResponseWriter, r *http.Request) {
	sender, known := p.identify(w, r)
	if !known {
		return
	}
	p.serveSocket(w, r, sender, protocol{answer: answerOpenEnv, refuse: func(err error) any {
		if errors.Is(err, errFrameTooLarge) {
			return errorFrame("VALIDATION_ERROR", err)
		}
		return errorFrame("SESSION_ERROR", err)
	}})
}

func answerOpenEnv(s *session, message []byte) (reply any, last bool) {
	var fields struct {
		Type    jsontext.Value            `json:"type"`
		Data    jsontext.Value            `json:"data"`
		Surplus map[string]jsontext.Value `json:",embed"` //nolint:staticcheck // an option of this JSON library
	}
	if err := dialect.DecodeEnvelope(message, &fields); err != nil || jsontext.Value(message).Kind() != '{' {
		if dialect.DecodeEnvelope(message, new(jsontext.Value)) == nil {
			return errorFrame("SESSION_ERROR", errors.New("a message must be a JSON object")), true
		}
		return errorFrame("INVALID_JSON", err), false
	}
	kind, _ := strconv.Unquote(string(fields.Type))
	data := fields.Data

	switch isObject := data.Kind() == '{'; {
	case kind != "reset" && kind != "step" && kind != "state" && kind != "mcp" && kind != "close":
		return errorFrame("UNKNOWN_TYPE", fmt.Errorf("unknown type %.80q; use reset, step, state, mcp or close", kind)), false
	case len(fields.Surplus) > 0:
		return errorFrame("VALIDATION_ERROR", errors.New(`a message has the keys "type" and "data" only`)), false
	case kind == "close":
		return nil, true
	case kind == "state":
		state, _ := s.look()
		return frame{"state", state}, false
	case kind == "reset":
		return observed(resetOpenEnv(s, data)), false
	case !isObject:
		return errorFrame("VALIDATION_ERROR", fmt.Errorf(`a %s message needs an object as its "data"`, kind)), false
	case kind == "mcp":
		return frame{"mcp", answerRPCOnSocket(s, data)}, false
	}
	return observed(stepOpenEnv(s, data)), false
}

func observed(result any, err error) frame {
	switch {
	case status.Code(err) == codes.ResourceExhausted:
		return errorFrame("CAPACITY_REACHED", err)
	case err != nil:
		return errorFrame("EXECUTION_ERROR", err)
	}
	return frame{"observation", result}
}

func spelled(result *pb.StepResult, err error) (*dialect.Result, error) {
	return dialect.NewResult(result).WithMetadata(), err
}

func resetOpenEnv(s *session, data jsontext.Value) (*dialect.Result, error) {
	request, err := dialect.DecodeReset(data)
	var chosen struct {
		Label *string `json:"episode_id"`
	}
	if err == nil && len(data) > 0 {
		err = dialect.DecodeEnvelope(data, &chosen)
	}
	if chosen.Label != nil && len(*chosen.Label) > maxLabelBytes {
		err = cmp.Or(err, fmt.Errorf("episode_id is over the limit of %d bytes", maxLabelBytes))
	}
	if err != nil {
		return nil, err
	}
	return spelled(s.reset(request, chosen.Label))
}

// stepOpenEnv takes an action, or one of the two tool steps.
func stepOpenEnv(s *session, data jsontext.Value) (any, error) {
	var step struct {
		Type     string         `json:"type"`
		ToolName string         `json:"tool_name"`
		Action   jsontext.Value `json:"action"`
	}
	// Most steps are plain actions, and are spared a second parse.
	if !bytes.Contains(data, []byte("_tool")) || dialect.DecodeEnvelope(data, &step) != nil || step.Action != nil {
		step.Type = ""
	}
	switch step.Type {
	case "list_tools":
		s.countStep()
		_, brief := s.look()
		return map[string]any{"observation": map[string]any{"tools": listTools(s.offer(), brief, "input_schema")}, "reward": 0.0, "done": false}, nil
	case "call_tool":
		return callToolStep(s, step.ToolName, data)
	}
	return spelled(s.step(string(data)))
}

func callToolStep(s *session, name string, data jsontext.Value) (any, error) {
	stepped, err := s.step(string(data))
	if err != nil {
		return nil, err
	}
	result := dialect.NewResult(stepped).WithMetadata()
	observation := map[string]any{"tool_name": name, "result": toolResult(stepped), "error": nil, "metadata": result.Metadata}
	if _, err := s.offer().FindTool(name); err != nil {
		observation["error"] = map[string]string{"error_type": "tool_not_found", "message": err.Error()}
	}
	return map[string]any{"observation": observation, "reward": result.Reward, "done": result.Done, "metadata": result.Metadata}, nil
}
