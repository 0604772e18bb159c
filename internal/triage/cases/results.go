package cases

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const filePage = 2 << 20

var downloads = []string{"report.html", "findings.json", "vault.zip", "timeline.csv", "timeline.jsonl", "iocs.csv", "stix.json", "navigator.json", "manifest.json", "audit.zip"}

func packNotes(workspace string) error {
	for _, folder := range []string{"vault", "audit"} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		if err := errors.Join(archive.AddFS(os.DirFS(filepath.Join(workspace, folder))), archive.Close()); err != nil {
			return err
		} else if err := replace(filepath.Join(workspace, folder+".zip"), packed.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// openFile holds the lock, so that the case is not deleted meanwhile. An open file stays readable after that.
func (t Tenant) openFile(id, name string) (*os.File, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	} else if !slices.Contains(downloads, name) {
		return nil, status.Error(codes.NotFound, "a case's files are "+strings.Join(downloads, ", "))
	}
	file, err := os.Open(filepath.Join(r.workspace, name))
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
