package cases

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const (
	recordFile   = "case.json"
	recordFormat = 2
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
	Sources   []source `json:"sources"`
	// Settings are the latest analysis's.
	Settings
	// Request is set if the case was opened with a request_id.
	Request requestKey `json:"request,omitzero"`
	// Decisions only grow, so that a count of them says which an analysis had.
	Decisions []Decision `json:"decisions"`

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

	// These describe the analysis that wrote the report.
	ReportSettings  Settings `json:"report_settings"`
	ReportDecisions int      `json:"report_decisions"`
	// VerdictWithout is its verdict without its dismissals, if it had any.
	VerdictWithout string `json:"verdict_without_dismissals"`
	// EvidenceChanged is set if its evidence differed from the previous report's.
	EvidenceChanged bool `json:"evidence_changed"`
	// Unmatched has the fingerprints of its dismissals that fitted no finding.
	Unmatched []string `json:"unmatched_dismissals"`

	workspace, doing string
	// attemptDecisions counts the decisions that a queued or running analysis has.
	attemptDecisions int
}

func (r *record) isActive() bool { return r.Phase == queued || r.Phase == running }

func (r *record) hasReport() bool { return r.Verdict != "" }

// analysisFolder holds the files that are kept of each analysis, whether or not it wrote a report.
func analysisFolder(workspace string, attempt int) string {
	return filepath.Join(workspace, "analyses", strconv.Itoa(attempt))
}

// checkAttempt refuses a caller who has not seen the latest analysis.
func (r *record) checkAttempt(seen int32) error {
	if seen != 0 && int(seen) != r.Attempts {
		return status.Errorf(codes.Aborted, "nothing was done, since the case has moved on to analysis %d", r.Attempts)
	}
	return nil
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

var (
	errNoSuchCase = status.Error(codes.NotFound, "no such case")
	errUnreadable = status.Errorf(codes.FailedPrecondition, "the case's %s is damaged, or from a newer release", recordFile)
)

func (t Tenant) load(id string) (*record, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.loadLocked(id)
}

// loadLocked gives a copy.
func (t Tenant) loadLocked(id string) (*record, error) {
	r := &record{workspace: filepath.Join(t.folder, id)}
	if !validID.MatchString(id) {
		return nil, errNoSuchCase
	} else if active := t.queue.active[r.workspace]; active != nil {
		*r = active.record
		r.adoptReport()
		return r, nil
	}
	text, err := os.ReadFile(filepath.Join(r.workspace, recordFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoSuchCase
	case err != nil:
		return nil, err
	case !r.decode(text):
		return nil, errUnreadable
	}
	r.settle()
	return r, nil
}

// decode reads a record of any format so far.
func (r *record) decode(text []byte) (ok bool) {
	if json.Unmarshal(text, r) != nil {
		return false
	}
	if r.Format == 1 {
		// Its settings could not be changed, so they are the report's too.
		r.Format, r.ReportSettings = recordFormat, r.settingsInEffect()
	}
	return r.Format == recordFormat && r.ReportDecisions >= 0 && r.ReportDecisions <= len(r.Decisions)
}

// settingsInEffect allows for a server without models.
func (r *record) settingsInEffect() Settings {
	settings := r.Settings
	settings.RulesOnly = r.MaxIterations == 0
	return settings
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
	c.Settings = r.Settings.proto()
	if r.hasReport() {
		c.Files, c.ReportSettings = downloads, r.ReportSettings.proto()
		c.VerdictWithoutDismissals = r.VerdictWithout
		c.EvidenceChanged = r.EvidenceChanged
	}
	r.describeDismissals(c)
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

// all gives the newest first. It shows a case that cannot be read as failed, so that it hides no other.
func (t Tenant) all() (records []*record, err error) {
	entries, err := os.ReadDir(t.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if r, err := t.load(entry.Name()); err == nil {
			r.Context, r.ReportSettings.Context = "", "" // there may be many, and each may be long
			records = append(records, r)
		} else if errors.Is(err, errUnreadable) {
			records = append(records, &record{workspace: filepath.Join(t.folder, entry.Name()), Client: entry.Name(), Phase: failed, Problem: status.Convert(err).Message()})
		}
	}
	slices.SortFunc(records, func(a, b *record) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.workspace, b.workspace))
	})
	return records, nil
}

// List gives every case's id, and the newest cases in short.
func (t Tenant) List() (*pb.ListCasesResponse, error) {
	records, err := t.all()
	if err != nil {
		return nil, err
	}
	listing := new(pb.ListCasesResponse)
	for i, r := range records {
		listing.Cases = append(listing.Cases, filepath.Base(r.workspace))
		if i < maxDetails {
			c := r.proto()
			c.Settings, c.ReportSettings, c.Dismissals = nil, nil, nil
			listing.Details = append(listing.Details, c)
		}
	}
	return listing, nil
}
