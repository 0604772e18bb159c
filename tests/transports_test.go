package tests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// transport is one caller's way to the server. Its errors are gRPC statuses.
type transport interface {
	reset(*pb.ResetRequest) (*pb.ResetResponse, error)
	step(*pb.StepRequest) (*pb.StepResult, error)
}

var transports = map[string]func(*testing.T, *site) transport{
	"unary":  func(t *testing.T, s *site) transport { return unary{t, s.Client} },
	"stream": func(t *testing.T, s *site) transport { return stream(t, s.Client) },
	"batch": func(t *testing.T, s *site) transport {
		return operations(func(operation *pb.Operation) (*pb.Outcome, error) {
			// A failing neighbour must make no difference.
			reply, err := s.Environment.Batch(t.Context(), &pb.BatchRequest{Operations: []*pb.Operation{{}, operation}})
			if err != nil {
				return nil, err
			}
			return reply.Outcomes[1], nil
		})
	},
	"in-process stream": func(t *testing.T, s *site) transport { return stream(t, client.New(s.services.Conn())) },
	"JSON dialect":      func(t *testing.T, s *site) transport { return dialectJSON{newWeb(t, s.url)} },
	"typed JSON":        func(t *testing.T, s *site) transport { return typedJSON{newWeb(t, s.url)} },
}

type unary struct {
	t *testing.T
	*client.Client
}

func (u unary) reset(request *pb.ResetRequest) (*pb.ResetResponse, error) {
	return u.Environment.Reset(u.t.Context(), request)
}

func (u unary) step(request *pb.StepRequest) (*pb.StepResult, error) {
	reply, err := u.Environment.Step(u.t.Context(), request)
	return reply.GetResult(), err
}

type operations func(*pb.Operation) (*pb.Outcome, error)

func (send operations) do(operation *pb.Operation) (*pb.Outcome, error) {
	outcome, err := send(operation)
	if failure := outcome.GetError(); failure != nil {
		err = status.Error(codes.Code(failure.Code), failure.Message)
	}
	return outcome, err
}

func (send operations) reset(request *pb.ResetRequest) (*pb.ResetResponse, error) {
	outcome, err := send.do(&pb.Operation{Kind: &pb.Operation_ResetEpisode{ResetEpisode: request}})
	return outcome.GetResetEpisode(), err
}

func (send operations) step(request *pb.StepRequest) (*pb.StepResult, error) {
	outcome, err := send.do(&pb.Operation{Kind: &pb.Operation_Step{Step: request}})
	return outcome.GetStep().GetResult(), err
}

// stream keeps one stream, and opens another only if the server ended it.
func stream(t *testing.T, c *client.Client) operations {
	var open pb.EnvironmentService_PlayClient
	return func(operation *pb.Operation) (_ *pb.Outcome, err error) {
		if open == nil {
			if open, err = c.Environment.Play(t.Context()); err != nil {
				return nil, err
			}
		}
		_ = open.Send(&pb.PlayRequest{Operation: operation}) // Recv tells why it failed
		reply, err := open.Recv()
		if err != nil {
			open = nil
		}
		return reply.GetOutcome(), err
	}
}

type web struct {
	t      *testing.T
	client *http.Client
	url    string
}

func newWeb(t *testing.T, url string) web {
	connections := new(http.Transport)
	t.Cleanup(connections.CloseIdleConnections)
	return web{t, &http.Client{Transport: connections}, url}
}

// send takes a route such as "POST /step", and headers as names and values in turn.
func (w web) send(route string, body io.Reader, headers ...string) (code int, reply []byte, err error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.url+path, body)
	if err != nil {
		return 0, nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := w.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func (w web) call(route, body string, headers ...string) (code int, reply string) {
	w.t.Helper()
	code, text, err := w.send(route, strings.NewReader(body), headers...)
	require.NoError(w.t, err)
	return code, string(text)
}

// object expects a 200 and gives the reply's fields.
func (w web) object(route, body string, headers ...string) (fields map[string]any) {
	w.t.Helper()
	code, reply := w.call(route, body, headers...)
	require.Equal(w.t, http.StatusOK, code, reply)
	require.NoError(w.t, json.Unmarshal([]byte(reply), &fields))
	return fields
}

type typedJSON struct{ web }

func (j typedJSON) post(path string, request, reply proto.Message) error {
	body, err := protojson.Marshal(request)
	if err != nil {
		return err
	}
	code, text, err := j.send("POST "+path, bytes.NewReader(body))
	if err != nil || code == http.StatusOK {
		return cmp.Or(err, protojson.Unmarshal(text, reply))
	}
	failure := new(pb.OperationError)
	return cmp.Or(protojson.Unmarshal(text, failure), status.Error(codes.Code(failure.Code), failure.Message))
}

func (j typedJSON) reset(request *pb.ResetRequest) (*pb.ResetResponse, error) {
	reply := new(pb.ResetResponse)
	return reply, j.post("/v1/reset", request, reply)
}

func (j typedJSON) step(request *pb.StepRequest) (*pb.StepResult, error) {
	reply := new(pb.StepResponse)
	err := j.post("/v1/step", request, reply)
	return reply.Result, err
}

type dialectJSON struct{ web }

var dialectCodes = map[int]codes.Code{
	400: codes.InvalidArgument, 404: codes.NotFound, 409: codes.Aborted, 413: codes.ResourceExhausted, 429: codes.ResourceExhausted,
}

func (j dialectJSON) post(path string, body []byte) (*pb.ResetResponse, error) {
	code, text, err := j.send("POST "+path, bytes.NewReader(body))
	var reply struct {
		Detail      string
		EpisodeID   string `json:"episode_id"`
		Observation json.RawMessage
		Reward      float64
		Done        bool
		Info        struct {
			Return    float64 `json:"episode_reward_so_far"`
			StepCount int32   `json:"step_count"`
			Error     string
			Truncated bool
			Report    json.RawMessage `json:"grader_report"`
		}
	}
	if err := cmp.Or(err, json.Unmarshal(text, &reply)); err != nil {
		return nil, err
	}
	if code != http.StatusOK {
		return nil, status.Error(cmp.Or(dialectCodes[code], codes.Unknown), reply.Detail)
	}
	info := reply.Info
	result := &pb.StepResult{
		Observation: new(pb.ForensicObs), Reward: reply.Reward, Done: reply.Done,
		Truncated: info.Truncated, Error: info.Error, EpisodeReward: info.Return, StepCount: info.StepCount,
	}
	err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(reply.Observation, result.Observation)
	if info.Report != nil {
		result.Report = new(pb.GraderReport)
		err = cmp.Or(err, protojson.Unmarshal(info.Report, result.Report))
	}
	return &pb.ResetResponse{EpisodeId: reply.EpisodeID, Result: result}, err
}

func resetArguments(r *pb.ResetRequest) []byte {
	body, _ := json.Marshal(map[string]any{
		"task": r.Task, "seed": r.Seed, "split": r.Split, "request_id": r.RequestId,
		"rules": dialect.Name(r.Rules), "feedback": dialect.Name(r.Feedback), "shell": r.Shell,
		"techniques": r.Techniques, "exclude_techniques": r.ExcludeTechniques, "settings": r.Settings,
	})
	return body
}

func (j dialectJSON) reset(request *pb.ResetRequest) (*pb.ResetResponse, error) {
	return j.post("/reset", resetArguments(request))
}

func (j dialectJSON) step(request *pb.StepRequest) (*pb.StepResult, error) {
	action, err := dialect.EncodeAction(request.Action)
	if err != nil {
		return nil, err
	}
	index, _ := json.Marshal(request.StepIndex)
	reply, err := j.post("/step", fmt.Appendf(nil, `{"episode_id":%q,"step_index":%s,"action":%s}`, request.EpisodeId, index, action))
	return reply.GetResult(), err
}
