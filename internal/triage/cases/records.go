package cases

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const (
	recordFile   = "case.json"
	recordFormat = 1
	noteFile     = "vault/Evidence/case-state.md"
	maxDetails   = 500
)

// The phases.
const (
	queued      = "queued"
	running     = "running"
	done        = "done"
	partial     = "partial"
	cancelled   = "cancelled"
	failed      = "failed"
	interrupted = "interrupted"
)

// record is case.json, in the case's workspace.
type record struct {
	Format    int      `json:"format"`
	Client    string   `json:"client_name"`
	Industry  string   `json:"industry"`
	Suspected string   `json:"suspected_breach_date"`
	Context   string   `json:"context"`
	Sources   []source `json:"sources"`
	Zone      string   `json:"zone"`
	Year      int      `json:"year"`
	RulesOnly bool     `json:"rules_only"`

	Phase          string    `json:"phase"`
	Problem        string    `json:"problem"`
	Attempts       int       `json:"attempts"`
	ReportAttempt  int       `json:"report_attempt"`
	Iteration      int       `json:"iteration"`
	MaxIterations  int       `json:"max_iterations"`
	Verdict        string    `json:"verdict"`
	Findings       int       `json:"findings_count"`
	HighConfidence int       `json:"high_confidence_count"`
	InObsidian     bool      `json:"in_obsidian"`
	Created        time.Time `json:"created_at"`
	Updated        time.Time `json:"updated_at"`

	workspace, doing string
}

type source struct {
	Path string `json:"path"`
	Type string `json:"type"`
}

func (r *record) save() error {
	r.Updated = time.Now().UTC()
	text, err := json.Marshal(r, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return replace(filepath.Join(r.workspace, recordFile), text)
}

// replace leaves the old file or the new one, whenever the server dies.
func replace(name string, content []byte) error {
	file, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

var validID = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,60}$`)

func (t Tenant) load(id string) (*record, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.loadLocked(id)
}

// loadLocked gives a copy.
func (t Tenant) loadLocked(id string) (*record, error) {
	r, noSuchCase := &record{workspace: filepath.Join(t.folder, id)}, status.Error(codes.NotFound, "no such case")
	if !validID.MatchString(id) {
		return nil, noSuchCase
	} else if active := t.queue.active[r.workspace]; active != nil {
		return new(active.record), nil
	}
	text, err := os.ReadFile(filepath.Join(r.workspace, recordFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, noSuchCase
	case err != nil:
		return nil, err
	case json.Unmarshal(text, r) != nil || r.Format != recordFormat:
		return nil, status.Errorf(codes.FailedPrecondition, "the case's %s is damaged, or from a newer release", recordFile)
	case r.Phase == queued || r.Phase == running:
		r.Phase, r.Problem = interrupted, cutOff
	}
	return r, nil
}

const cutOff = "The server stopped before the analysis finished."

func (r *record) proto() *pb.Case {
	c := &pb.Case{
		CaseId: filepath.Base(r.workspace), ClientName: r.Client, Industry: r.Industry, SuspectedBreachDate: r.Suspected, Context: r.Context, Workspace: r.workspace,
		Phase: r.Phase, Problem: r.Problem, Doing: r.doing, Attempts: int32(r.Attempts), ReportAttempt: int32(r.ReportAttempt), Iteration: int32(r.Iteration), MaxIterations: int32(r.MaxIterations),
		Verdict: r.Verdict, FindingsCount: int32(r.Findings), HighConfidenceCount: int32(r.HighConfidence), ObsidianTransport: "local",
		NotePath: filepath.Join(r.workspace, noteFile), CreatedAt: r.Created.Format(time.RFC3339), UpdatedAt: r.Updated.Format(time.RFC3339),
	}
	for _, s := range r.Sources {
		c.Sources = append(c.Sources, &pb.CaseSource{Path: s.Path, Type: s.Type, Exists: true})
	}
	if r.InObsidian {
		c.ObsidianTransport = "rest"
	}
	if r.Verdict != "" {
		c.Files = downloads
	}
	return c
}

// Get fetches a case.
func (t Tenant) Get(id string) (*pb.Case, error) {
	r, err := t.load(id)
	if err != nil {
		return nil, err
	}
	return r.proto(), nil
}

// List shows a case that cannot be read as failed, so that it hides no other.
func (t Tenant) List() (*pb.ListCasesResponse, error) {
	entries, err := os.ReadDir(t.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []*record
	for _, entry := range entries {
		if r, err := t.load(entry.Name()); err == nil {
			r.Context, all = "", append(all, r)
		} else if status.Code(err) == codes.FailedPrecondition {
			all = append(all, &record{workspace: filepath.Join(t.folder, entry.Name()), Client: entry.Name(), Phase: failed, Problem: status.Convert(err).Message()})
		}
	}
	slices.SortFunc(all, func(a, b *record) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.workspace, b.workspace))
	})
	listing := new(pb.ListCasesResponse)
	for i, r := range all {
		if listing.Cases = append(listing.Cases, filepath.Base(r.workspace)); i < maxDetails {
			listing.Details = append(listing.Details, r.proto())
		}
	}
	return listing, nil
}
