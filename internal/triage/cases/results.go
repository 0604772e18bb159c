package cases

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	filePage     = 2 << 20
	timelinePage = 200
	// leadIn is how many records come before the time that was asked for.
	leadIn  = 5
	maxLine = 64 << 20
)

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

func (t Tenant) openFile(id, name string) (*os.File, error) {
	r, err := t.load(id)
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
	return &pb.GetCaseFileResponse{Content: content, Size: info.Size()}, err
}

// Timeline reads the whole file each time, which its limit on records keeps quick.
func (t Tenant) Timeline(request *pb.ListCaseTimelineRequest) (*pb.ListCaseTimelineResponse, error) {
	file, err := t.openFile(request.CaseId, "timeline.jsonl")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	around, err := time.Parse(time.RFC3339, request.Around)
	if request.Around != "" && err != nil {
		return nil, status.Error(codes.InvalidArgument, "around must be a time such as 2024-03-01T14:00:00Z")
	}
	// Each line starts with its time, so lines sort as times do.
	start := []byte(`{"datetime":"` + around.UTC().Format("2006-01-02T15:04:05"))
	quoted, _ := json.Marshal(strings.ToLower(request.Query))
	query := quoted[1 : len(quoted)-1]
	page, placed := &pb.ListCaseTimelineResponse{Offset: max(0, request.Offset)}, request.Around == ""
	var kept [][]byte
	lines := bufio.NewScanner(file)
	for lines.Buffer(make([]byte, 1<<20), maxLine); lines.Scan(); {
		line := lines.Bytes()
		if len(query) > 0 && !bytes.Contains(bytes.ToLower(line), query) {
			continue
		}
		if !placed {
			kept = kept[max(0, len(kept)-leadIn):]
			page.Offset, placed = page.Total-int32(len(kept)), bytes.Compare(line, start) >= 0
		}
		if page.Total++; page.Total > page.Offset && len(kept) < timelinePage {
			kept = append(kept, slices.Clone(line))
		}
	}
	for _, line := range kept {
		page.Records = append(page.Records, recordOf(line))
	}
	return page, lines.Err()
}

func recordOf(line []byte) *pb.TimelineRecord {
	r := new(pb.TimelineRecord)
	_ = json.Unmarshal(line, r) // by the generated fields' JSON names, which are the timeline's
	r.Message, r.Path, r.Host = finding.Visible(fmt.Sprintf("%.2000s", r.Message)), finding.Visible(r.Path), finding.Visible(r.Host)
	return r
}
