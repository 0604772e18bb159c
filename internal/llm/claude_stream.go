package llm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxStreamLine = 16 << 20

type object = map[string]any

// stream is our side of the claude program's stream-json protocol, and the MCP server that it carries.
type stream struct {
	task    *Task
	to      io.Writer
	silence *time.Timer
	timeout time.Duration

	confined bool
	replies  map[string]bool
	counted  Usage
	// stop ends the task once the current reply's calls have been answered.
	stop error
}

func newStream(task *Task, to io.Writer, silence *time.Timer, timeout time.Duration) *stream {
	return &stream{task: task, to: to, silence: silence, timeout: timeout, replies: map[string]bool{}}
}

// streamLine has the fields of every kind of line that is acted on.
type streamLine struct {
	RequestID string `json:"request_id"`
	Request   struct {
		Subtype string     `json:"subtype"`
		Message mcpMessage `json:"message"`
	} `json:"request"`
	Response struct {
		Subtype string `json:"subtype"`
		Error   string `json:"error"`
	} `json:"response"`

	Tools     []string `json:"tools"`
	KeySource string   `json:"apiKeySource"`

	Message struct {
		ID      string         `json:"id"`
		Usage   anthropicUsage `json:"usage"`
		Content []struct {
			Type  string         `json:"type"`
			Name  string         `json:"name"`
			Input jsontext.Value `json:"input"`
		} `json:"content"`
	} `json:"message"`
}

type mcpMessage struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"params"`
}

func (s *stream) send(line object) {
	text, _ := json.Marshal(line, jsontext.AllowInvalidUTF8(true))
	_, _ = s.to.Write(append(text, '\n')) // a program that has gone shows on its output
}

// mention is how a prompt asks the program to paste a file in. Evidence is full of such text, so it is spelled as in JSON.
var mention = regexp.MustCompile(`\B@`)

func (s *stream) follow(ctx context.Context, from io.Reader) (string, error) {
	s.send(object{"type": "control_request", "request_id": "start", "request": object{"subtype": "initialize"}})
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, maxStreamLine); lines.Scan(); s.silence.Reset(s.timeout) {
		var kind struct {
			Type    string `json:"type"`
			Subtype string `json:"subtype"`
		}
		_ = json.Unmarshal(lines.Bytes(), &kind, jsontext.AllowInvalidUTF8(true))
		if kind.Type == "result" {
			return s.finish(decode[claudeResult](lines.Bytes()))
		}
		if !slices.Contains([]string{"control_response", "control_request", "assistant"}, kind.Type) && (kind.Type != "system" || kind.Subtype != "init") {
			continue
		}
		var line streamLine
		err := json.Unmarshal(lines.Bytes(), &line, jsontext.AllowInvalidUTF8(true))
		switch {
		case err != nil:
			err = inClaudesWords("claude wrote a line that this release cannot read", err.Error())
		case kind.Type == "control_response":
			err = s.open(line)
		case kind.Type == "control_request":
			err = s.serve(ctx, line)
		case kind.Type == "system":
			err = s.checkConfinement(line)
		default:
			err = s.watch(ctx, line)
		}
		if err != nil {
			return "", err
		}
	}
	return "", cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}

func (s *stream) open(line streamLine) error {
	if line.Response.Subtype == "error" {
		return inClaudesWords("claude refused to start", line.Response.Error)
	}
	message := object{"role": "user", "content": mention.ReplaceAllLiteralString(s.task.Opening, `\u0040`)}
	s.send(object{"type": "user", "session_id": "", "parent_tool_use_id": nil, "client_composed": true, "message": message})
	return nil
}

func (s *stream) isOurs(name string) bool {
	return slices.ContainsFunc(s.task.Tools, func(tool Tool) bool { return toolPrefix+tool.Name == name })
}

// checkConfinement does not trust that the flags did what they should.
func (s *stream) checkConfinement(line streamLine) error {
	switch others := slices.DeleteFunc(slices.Clone(line.Tools), s.isOurs); {
	case len(others) > 0:
		return inClaudesWords("claude was stopped, because it has tools that do not pass the guard", strings.Join(others, ", "))
	case len(line.Tools) < len(s.task.Tools):
		return errors.New("claude did not load the evidence tools")
	case line.KeySource != "" && line.KeySource != "none":
		return inClaudesWords("claude was stopped, because it would bill an API key and not a subscription", line.KeySource)
	}
	s.confined = true
	return nil
}

var errUnconfined = errors.New("claude was stopped, because it did not say which tools it has")

// watch counts a reply, which comes as one line for each of its blocks.
func (s *stream) watch(ctx context.Context, line streamLine) error {
	if !s.confined {
		return errUnconfined
	}
	if !s.replies[line.Message.ID] {
		s.replies[line.Message.ID] = true
		s.counted.Add(line.Message.Usage.total())
		stop := s.stop
		if s.stop = s.task.Spend(1, line.Message.Usage.total()); stop != nil {
			return stop
		} else if len(s.replies) > s.task.MaxTurns {
			return ErrTooManyTurns
		}
	}
	for _, block := range line.Message.Content {
		// The program turns these down itself, but the attempt belongs in the log.
		if block.Type == "tool_use" && !s.isOurs(block.Name) {
			if _, err := s.task.Call(ctx, ToolCall{Name: strings.TrimPrefix(block.Name, toolPrefix), Arguments: string(block.Input)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stream) finish(result claudeResult) (string, error) {
	total := result.Usage.total()
	_ = s.task.Spend(0, Usage{max(0, total.Input-s.counted.Input), max(0, total.Output-s.counted.Output)})
	if err := result.err(); err != nil {
		return "", err
	}
	if !s.confined {
		return "", errUnconfined
	}
	return string(result.Result), nil
}

func (s *stream) serve(ctx context.Context, line streamLine) error {
	response := object{"subtype": "error", "request_id": line.RequestID, "error": "not supported"}
	if line.Request.Subtype == "mcp_message" {
		reply, err := s.answerMCP(ctx, line.Request.Message)
		if err != nil {
			return err
		}
		response = object{"subtype": "success", "request_id": line.RequestID, "response": object{"mcp_response": reply}}
	}
	s.send(object{"type": "control_response", "response": response})
	return nil
}

func (s *stream) answerMCP(ctx context.Context, message mcpMessage) (object, error) {
	reply := object{"jsonrpc": "2.0", "result": object{}}
	if len(message.ID) == 0 {
		return reply, nil // a notification, for which the program still waits
	}
	switch reply["id"] = message.ID; message.Method {
	case "initialize":
		reply["result"] = object{"protocolVersion": "2024-11-05", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": serverName, "version": "1"}}
	case "tools/list":
		var tools []object
		for _, tool := range s.task.Tools {
			tools = append(tools, object{
				"name": tool.Name, "description": tool.Description, "inputSchema": tool.schema(),
				// Otherwise a long result goes to a file, which the model cannot read.
				"_meta": object{"anthropic/maxResultSizeChars": 100_000},
			})
		}
		reply["result"] = object{"tools": tools}
	case "tools/call":
		if !s.confined {
			return nil, errUnconfined
		}
		s.silence.Stop() // the wait is ours
		answer, err := s.task.Call(ctx, ToolCall{Name: message.Params.Name, Arguments: string(message.Params.Arguments)})
		s.silence.Reset(s.timeout)
		reply["result"] = object{"content": []object{{"type": "text", "text": answer}}}
		return reply, err
	case "ping":
	default:
		delete(reply, "result")
		reply["error"] = object{"code": -32601, "message": fmt.Sprintf("no method %q", message.Method)}
	}
	return reply, nil
}
