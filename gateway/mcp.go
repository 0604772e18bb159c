package gateway

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// JSON-RPC error codes.
const (
	parseError     = -32700
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
	atCapacity     = -32000
)

type rpcRequest struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Method  string         `json:"method"`
	Params  struct {
		SessionID       string         `json:"session_id"`
		Name            string         `json:"name"`
		Arguments       jsontext.Value `json:"arguments"`
		ProtocolVersion string         `json:"protocolVersion"`
		Meta            jsontext.Value `json:"_meta"`
	} `json:"params"`
}

// rpcReply has a result or an error and never both keys: OpenEnv's client tests for the key.
type rpcReply struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  any            `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code        int                 `json:"code"`
	Message     string              `json:"message"`
	Unsupported *unsupportedVersion `json:"data,omitzero"`
}

func newRPCError(code int, message string) *rpcError {
	return &rpcError{Code: code, Message: message}
}

func (e *rpcError) Error() string { return e.Message }

func (r *rpcReply) refusesVersion() bool { return r.Error != nil && r.Error.Unsupported != nil }

func newReply(id jsontext.Value, result any, err error) *rpcReply {
	reply := &rpcReply{Version: "2.0", ID: id}
	if id == nil {
		reply.ID = jsontext.Value("null")
	}
	if err == nil {
		reply.Result = result
		return reply
	}
	if coded, ok := errors.AsType[*rpcError](err); ok {
		reply.Error = coded
		return reply
	}
	reply.Error = newRPCError(internalError, status.Convert(err).Message())
	if _, full := errors.AsType[fullError](err); full || status.Code(err) == codes.ResourceExhausted {
		reply.Error.Code = atCapacity
	} else if status.Code(err) == codes.InvalidArgument {
		reply.Error.Code = invalidParams
	}
	return reply
}

// exchange is one JSON-RPC request, from a standard MCP client or from OpenEnv's, whose dialect
// has no handshake and names its session in the parameters.
type exchange struct {
	pool   *sessions
	sender *visitor
	// session is the socket's own, or the one that the Mcp-Session-Id header names, or nil.
	session  *session
	onSocket bool
	// world holds the URL's query, which picks the episode that initialize starts.
	world url.Values
	// version is what the MCP-Protocol-Version header names, if anything.
	version string
}

// answer gives nil for a notification.
func (x *exchange) answer(message []byte) *rpcReply {
	var request rpcRequest
	err := dialect.DecodeEnvelope(message, &request)
	if request.ID != nil && !slices.Contains([]jsontext.Kind{'"', '0', 'n'}, request.ID.Kind()) || !request.ID.IsValid() {
		request.ID = nil
	}
	switch {
	case err != nil && (jsontext.Value(message).Kind() != '{' || dialect.DecodeEnvelope(message, new(jsontext.Value)) != nil):
		return newReply(nil, nil, newRPCError(parseError, err.Error()))
	case err != nil:
		return newReply(request.ID, nil, newRPCError(invalidParams, err.Error()))
	case request.Version != "2.0" || request.Method == "":
		return newReply(request.ID, nil, newRPCError(invalidRequest, `a request needs "jsonrpc": "2.0" and a method`))
	}
	isNotification := request.ID == nil && strings.HasPrefix(request.Method, "notifications/")
	if isNotification && x.onSocket {
		return nil // a socket has no status with which to refuse one
	}
	// The handshake settles a version in its own parameters.
	if request.Method != "initialize" {
		if err := checkVersions(x.version, metaVersion(request.Params.Meta)); err != nil {
			return newReply(request.ID, nil, err)
		}
	}
	if isNotification {
		return nil
	}
	result, err := x.run(&request)
	return newReply(request.ID, result, err)
}

func (x *exchange) run(request *rpcRequest) (_ any, err error) {
	own := x.session
	if id := request.Params.SessionID; id != "" {
		if x.session, err = x.pool.find(x.sender, id); err != nil {
			return nil, newRPCError(invalidParams, err.Error())
		}
	}
	switch request.Method {
	case "initialize":
		return x.initialize(request.Params.ProtocolVersion)
	case "ping":
		return map[string]any{}, nil
	case "tools/list":
		brief := ""
		if x.session != nil {
			_, brief = x.session.look()
		}
		return map[string]any{"tools": listTools(x.offer(), brief, "inputSchema")}, nil
	case "tools/call":
		return x.callTool(request.Params.Name, string(request.Params.Arguments))
	case "openenv/session/create":
		if !x.onSocket {
			if x.session, err = x.pool.open(x.sender); err != nil {
				return nil, err
			}
		}
		return map[string]any{"session_id": x.session.id}, nil
	case "openenv/session/close":
		switch {
		case request.Params.SessionID == "":
			return nil, newRPCError(invalidParams, "session_id is missing")
		case x.onSocket && x.session == own:
			return nil, newRPCError(invalidRequest, "a socket's own session ends when the socket is closed")
		}
		x.session.end(errClosed)
		return map[string]any{"session_id": x.session.id, "closed": true}, nil
	}
	return nil, newRPCError(methodNotFound, fmt.Sprintf("unknown method %.80q", request.Method))
}

// ensureEpisode keeps the session's episode, or starts the one that the URL names. It opens a
// session if there is none.
func (x *exchange) ensureEpisode() (brief string, err error) {
	opening := x.session == nil
	if opening && x.sender.handed != "" {
		x.session, err = x.pool.open(x.sender)
		return "", err
	}
	if !opening {
		if _, brief = x.session.look(); brief != "" || x.session.owner.handed != "" {
			return brief, nil
		}
	}
	request, err := resetOfURL(x.world)
	if err != nil {
		return "", err
	}
	if opening {
		if x.session, err = x.pool.open(x.sender); err != nil {
			return "", err
		}
	}
	first, err := x.session.reset(request, nil)
	if err != nil && opening {
		x.session.end(errClosed)
		x.session = nil
	}
	return first.GetObservation().GetCurrentView(), err
}

func (x *exchange) initialize(wanted string) (_ any, err error) {
	// An episode that was handed over needs no session, so any replica can take the next call.
	var brief string
	if x.sender.handed == "" {
		brief, err = x.ensureEpisode()
	}
	return map[string]any{
		"protocolVersion": mcpVersions[max(slices.Index(mcpVersions, wanted), 0)],
		"capabilities":    map[string]any{"tools": map[string]any{}},
		"serverInfo":      map[string]string{"name": environmentName, "version": apiVersion},
		"instructions":    brief,
	}, err
}

func (x *exchange) offer() dialect.Offer {
	if x.session == nil {
		return x.offerOfURL()
	}
	return x.session.offer()
}

func (x *exchange) callTool(name, arguments string) (any, error) {
	if name == "" {
		return nil, newRPCError(invalidParams, "the tool's name is missing")
	}
	if _, err := x.offer().FindTool(name); err != nil {
		return nil, err
	}
	if x.session == nil {
		// As in OpenEnv, a call outside any session gets an episode that lasts for that call.
		if _, err := x.ensureEpisode(); err != nil {
			return nil, err
		}
		defer x.session.end(errClosed)
	}
	result, err := x.session.step(dialect.ToolCall(name, arguments))
	return toolResult(result), err
}

// listTools repeats the brief in the last tool, since not every client shows a server's instructions.
func listTools(offer dialect.Offer, brief, schemaKey string) []map[string]any {
	tools := make([]map[string]any, len(offer.Tools()))
	for i, tool := range offer.Tools() {
		if i == len(tools)-1 && brief != "" {
			tool.Description += " The case is:\n" + brief
		}
		tools[i] = map[string]any{"name": tool.Name, "description": tool.Description, schemaKey: tool.Schema()}
	}
	return tools
}

// toolResult has MCP's keys and OpenEnv's spelling of them.
func toolResult(stepped *pb.StepResult) map[string]any {
	result := dialect.NewResult(stepped).WithMetadata()
	text, failed := dialect.ForModel(result.Observation.CurrentView, int(result.Observation.RemainingBudget)), stepped.GetError() != ""
	if result.Done {
		text = result.Observation.CurrentView + "\n(the episode is over)"
	}
	structured := map[string]any{"result": text, "done": result.Done, "metadata": result.Metadata}
	return map[string]any{
		"content": []map[string]string{{"type": "text", "text": text}}, "data": text,
		"structuredContent": structured, "structured_content": structured, "isError": failed, "is_error": failed,
	}
}
