package cases

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/report"
)

const (
	maxName    = 200
	maxContext = 20_000
	maxPaths   = 100
)

func (t Tenant) check(request *pb.CreateCaseRequest) (*record, error) {
	r := &record{
		Format: recordFormat, Client: strings.TrimSpace(request.ClientName), Industry: strings.TrimSpace(request.Industry), Suspected: strings.TrimSpace(request.SuspectedBreachDate),
		Context: strings.TrimSpace(request.Context), Zone: strings.TrimSpace(request.Zone), Year: int(request.Year), RulesOnly: request.RulesOnly, Created: time.Now().UTC(),
	}
	_, err := formats.ParseOverrides(r.Zone, r.Year)
	switch length := utf8.RuneCountInString; {
	case r.Client == "":
		err = errors.New("client_name is required")
	case max(length(r.Client), length(r.Industry), length(r.Suspected)) > maxName || length(r.Context) > maxContext || len(request.EvidencePaths) > maxPaths:
		err = fmt.Errorf("the limits are %d characters for a name or date, %d for the context, and %d paths", maxName, maxContext, maxPaths)
	}
	for _, given := range request.EvidencePaths {
		if given = strings.TrimSpace(given); given != "" && err == nil {
			path, err := t.resolve(given)
			if err != nil {
				return nil, err
			}
			r.Sources = append(r.Sources, source{given, typeOf(path)})
		}
	}
	if err != nil || len(r.Sources) == 0 {
		return nil, status.Error(codes.InvalidArgument, cmp.Or(err, errors.New("evidence_paths needs at least one path")).Error())
	}
	return r, nil
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// Create opens a case, and queues its analysis.
func (t Tenant) Create(ctx context.Context, request *pb.CreateCaseRequest) (*pb.Case, error) {
	r, err := t.check(request)
	if err != nil {
		return nil, err
	}
	slug, suffix := notInID.ReplaceAllString(strings.ToLower(r.Client), "-"), make([]byte, 3)
	_, _ = rand.Read(suffix)
	id := fmt.Sprintf("%s-%x", cmp.Or(strings.Trim(slug[:min(len(slug), 40)], "-"), "case"), suffix)
	r.workspace = filepath.Join(t.folder, id)
	if err := errors.Join(os.MkdirAll(t.folder, 0o700), os.Mkdir(r.workspace, 0o700)); err != nil {
		return nil, err
	}
	created, err := t.open(ctx, r)
	if err != nil {
		_ = os.RemoveAll(r.workspace)
	}
	return created, err
}

func (t Tenant) open(ctx context.Context, r *record) (*pb.Case, error) {
	intake := report.Intake{ID: filepath.Base(r.workspace), Client: r.Client, Industry: r.Industry, Suspected: r.Suspected, Context: r.Context, Opened: r.Created}
	for _, s := range r.Sources {
		intake.Evidence = append(intake.Evidence, s.Path)
	}
	note, path := intake.Note(), filepath.Join(r.workspace, noteFile)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, note, 0o600)); err != nil {
		return nil, err
	}
	if vault := t.queue.config.Obsidian; vault != nil {
		r.InObsidian = vault.Write(ctx, intake.ID, map[string][]byte{strings.TrimPrefix(noteFile, "vault/"): note}) == nil
	}
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.startLocked(r)
}
