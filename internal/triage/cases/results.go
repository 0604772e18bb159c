package cases

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage"
)

const filePage = 2 << 20

var downloads = []string{"report.html", "findings.json", "vault.zip", "timeline.csv", "timeline.jsonl", "iocs.csv", "stix.json", "navigator.json", "manifest.json", "audit.zip"}

// openFile never gives a file of a report that is only partly in place. A commit takes a moment, so it waits for that.
func (t Tenant) openFile(id, name string) (*os.File, error) {
	const tries, pause = 250, 20 * time.Millisecond
	for range tries {
		if file, err := t.tryOpenFile(id, name); !errors.Is(err, errCommitting) {
			return file, err
		}
		time.Sleep(pause)
	}
	return nil, errCommitting
}

var errCommitting = status.Error(codes.Unavailable, "the case's report is being replaced; try again")

// tryOpenFile holds the lock, so that the case is not deleted meanwhile. An open file stays readable after that.
func (t Tenant) tryOpenFile(id, name string) (*os.File, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	} else if !slices.Contains(downloads, name) {
		return nil, status.Error(codes.NotFound, "a case's files are "+strings.Join(downloads, ", "))
	}
	if triage.IsCommitting(r.workspace) {
		return nil, errCommitting
	}
	file, err := os.Open(filepath.Join(r.workspace, name))
	if triage.IsCommitting(r.workspace) { // it began meanwhile
		_ = file.Close()
		return nil, errCommitting
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, status.Error(codes.FailedPrecondition, "the case has no report yet")
	}
	return file, err
}

// File reads a page of one of the downloads.
func (t Tenant) File(request *pb.GetCaseFileRequest) (*pb.GetCaseFileResponse, error) {
	file, err := t.openFile(request.CaseId, request.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if request.Offset < 0 || request.Offset > info.Size() {
		return nil, status.Error(codes.InvalidArgument, "the offset is outside the file")
	}
	content, err := io.ReadAll(io.NewSectionReader(file, request.Offset, filePage))
	return &pb.GetCaseFileResponse{Content: content, Size: info.Size(), Version: strconv.FormatInt(info.ModTime().UnixNano(), 10)}, err
}

// readResult decodes the parts of the case's findings.json that a value has fields for.
func (t Tenant) readResult(id string, parts any) error {
	file, err := t.openFile(id, "findings.json")
	if err != nil {
		return err
	}
	defer file.Close()
	if json.UnmarshalRead(file, parts) != nil {
		return status.Error(codes.FailedPrecondition, "the case's findings.json is damaged; run the case again")
	}
	return nil
}
