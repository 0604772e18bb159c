package cases

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	// eventsFile is the latest analysis's. It outlives an analysis that is cut off, whose audit log is never put in place.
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
	case "claim_set_aside":
		event.Kind, event.Detail = "dropped", "It repeats a finding that was dismissed: "+text("reason")
	case "contradiction":
		event.Kind, event.Agent, event.Text = "question", "expert", text("question")
	default:
		return
	}
	line, _ := protojson.MarshalOptions{UseProtoNames: true}.Marshal(event)
	_, _ = w.Write(append(line, '\n')) // the audit log is the record
}

func (r *record) archivedEvents(attempt int) string {
	return filepath.Join(analysisFolder(r.workspace, attempt), eventsFile)
}

// archiveEvents makes way for the next analysis's. If that one then fails to start, it can be called again.
func (r *record) archiveEvents() error {
	archive := r.archivedEvents(r.Attempts)
	if _, err := os.Stat(archive); err == nil || r.Attempts == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(archive), 0o700); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(r.workspace, eventsFile), archive); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// openEvents holds the lock, so that no rerun moves the file meanwhile.
func (t Tenant) openEvents(id string, attempt int) (*os.File, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	}
	attempt = cmp.Or(attempt, r.Attempts)
	file, err := os.Open(r.archivedEvents(attempt))
	if errors.Is(err, fs.ErrNotExist) && attempt == r.Attempts {
		file, err = os.Open(filepath.Join(r.workspace, eventsFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, status.Errorf(codes.NotFound, "the case has no record of what analysis %d did", attempt)
	}
	return file, err
}

// Events takes a cursor that is an offset in the file.
func (t Tenant) Events(request *pb.ListCaseEventsRequest) (*pb.ListCaseEventsResponse, error) {
	file, err := t.openEvents(request.CaseId, int(request.Attempt))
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
