package cases

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/report"
)

const (
	maxName      = 200
	maxPaths     = 100
	maxRequestID = 255
)

// invalid is for bad input. Its message starts with the field's name, which a page replaces with its label.
func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func checkLength(field, text string, limit int) error {
	if length := utf8.RuneCountInString(text); length > limit {
		return invalid("%s has %d characters, and the limit is %d", field, length, limit)
	}
	return nil
}

func (t Tenant) check(request *pb.CreateCaseRequest) (_ *record, err error) {
	r := &record{
		Format: recordFormat, Created: time.Now().UTC(), Request: keyOf(request),
		Client: strings.TrimSpace(request.ClientName), Industry: strings.TrimSpace(request.Industry), Suspected: strings.TrimSpace(request.SuspectedBreachDate),
		Settings: Settings{Context: strings.TrimSpace(request.Context), Zone: strings.TrimSpace(request.Zone), Year: int(request.Year), RulesOnly: request.RulesOnly},
	}
	if r.Client == "" {
		return nil, invalid("client_name is required")
	}
	if len(request.RequestId) > maxRequestID {
		return nil, invalid("request_id is over %d bytes", maxRequestID)
	}
	if err := cmp.Or(
		checkLength("client_name", r.Client, maxName),
		checkLength("industry", r.Industry, maxName),
		checkLength("suspected_breach_date", r.Suspected, maxName),
		checkSettings(r.Settings),
		checkNewYear(r.Year, 0),
	); err != nil {
		return nil, err
	}
	r.Sources, err = t.checkSources(request.EvidencePaths)
	return r, err
}

func (t Tenant) checkSources(paths []string) (sources []source, err error) {
	if len(paths) > maxPaths {
		return nil, invalid("evidence_paths has %d paths, and the limit is %d", len(paths), maxPaths)
	}
	for _, given := range paths {
		given = strings.TrimSpace(given)
		if given == "" {
			continue
		}
		path, err := t.resolve(given)
		if err != nil {
			return nil, status.Error(status.Code(err), "evidence_paths: "+status.Convert(err).Message())
		}
		sources = append(sources, source{given, typeOf(path)})
	}
	if len(sources) == 0 {
		return nil, invalid("evidence_paths needs at least one path")
	}
	return sources, nil
}

// requestKey tells a retry of an intake from another intake. Both parts are hashes.
type requestKey struct {
	ID      string `json:"id"`
	Content string `json:"content"`
}

func keyOf(request *pb.CreateCaseRequest) requestKey {
	if request.RequestId == "" {
		return requestKey{}
	}
	content, _ := proto.MarshalOptions{Deterministic: true}.Marshal(request) // it was just decoded
	return requestKey{ID: fmt.Sprintf("%x", sha256.Sum256([]byte(request.RequestId))), Content: fmt.Sprintf("%x", sha256.Sum256(content))}
}

// Create opens a case, and queues its analysis. A retry gets the case that the first request opened.
func (t Tenant) Create(ctx context.Context, request *pb.CreateCaseRequest) (*pb.Case, error) {
	if request.RequestId == "" {
		return t.create(ctx, request)
	}
	intake, _ := t.queue.intakes.LoadOrStore(t, new(sync.Mutex))
	intake.(*sync.Mutex).Lock()
	defer intake.(*sync.Mutex).Unlock()
	records, err := t.all()
	if err != nil {
		return nil, err
	}
	key := keyOf(request)
	earlier := slices.IndexFunc(records, func(r *record) bool { return r.Request.ID == key.ID })
	if earlier < 0 {
		return t.create(ctx, request)
	}
	id := filepath.Base(records[earlier].workspace)
	if records[earlier].Request != key {
		return nil, status.Errorf(codes.AlreadyExists, "request_id has already opened the case %s, with other values", id)
	}
	return t.Get(id)
}

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

func (t Tenant) create(ctx context.Context, request *pb.CreateCaseRequest) (*pb.Case, error) {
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
