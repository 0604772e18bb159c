package cases

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	// eventsFile outlives an analysis that is cut off, whose audit log is never put in place.
	eventsFile = "events.jsonl"
	maxEvents  = 1000
)

// writeEvent passes over the entries of the audit log that a person watching has no use for.
func writeEvent(w io.Writer, entry map[string]any) {
	text := func(name string) string {
		if entry[name] == nil {
			return ""
		}
		return finding.Visible(fmt.Sprintf("%.500s", fmt.Sprint(entry[name])))
	}
	event := &pb.CaseEvent{Time: text("ts"), Agent: text("agent"), CallId: text("tool_call_id"), Text: text("title"), Detail: text("reason"), Outcome: text("severity")}
	switch entry["kind"] {
	case "agent_start":
		event.Kind, event.Text = "started", "Iteration "+text("iteration")
	case "agent_done":
		event.Kind, event.Detail = "finished", text("error")
	case "tool_call_start":
		input, _ := json.Marshal(entry["input"], json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		event.Kind, event.Tool, event.Text, event.Detail = "call", text("tool"), text("hypothesis"), finding.Visible(fmt.Sprintf("%.500s", input))
	case "tool_call":
		event.Kind, event.Detail, event.Outcome = "result", text("detail"), text("decision")
		if event.Outcome == "allowed" {
			event.Outcome = map[any]string{true: "found", false: "empty"}[entry["found"]]
		}
	case "finding":
		if event.Kind, event.Agent = "confirmed", "rules"; entry["rule"] == nil {
			return // the auditor has yet to speak
		}
	case "auditor_confirmed_finding":
		event.Kind = "confirmed"
	case "auditor_unreachable":
		event.Kind = "unverified"
	case "auditor_dropped_finding", "auditor_dropped_passage":
		event.Kind, event.Text = "dropped", cmp.Or(event.Text, text("text"))
	case "contradiction":
		event.Kind, event.Agent, event.Text = "question", "expert", text("question")
	default:
		return
	}
	line, _ := protojson.MarshalOptions{UseProtoNames: true}.Marshal(event)
	_, _ = w.Write(append(line, '\n')) // the audit log is the record
}

// Events takes a cursor that is an offset in the file.
func (t Tenant) Events(request *pb.ListCaseEventsRequest) (*pb.ListCaseEventsResponse, error) {
	r, err := t.load(request.CaseId)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(r.workspace, eventsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	page := &pb.ListCaseEventsResponse{Cursor: max(0, request.Cursor)}
	for lines := bufio.NewReader(io.NewSectionReader(file, int64(page.Cursor), 1<<30)); len(page.Events) < maxEvents; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break // the end, or a line that is still being written
		}
		event := new(pb.CaseEvent)
		if page.Cursor += int32(len(line)); (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, event) == nil {
			page.Events = append(page.Events, event)
		}
	}
	return page, nil
}
