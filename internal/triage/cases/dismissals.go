package cases

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

const (
	// dismissalsFile is the known-good file that an analysis is given.
	dismissalsFile = "dismissals.yaml"
	maxReason      = 500
	maxDecisions   = 1000
)

// Decision is the analyst's dismissal of a finding, or the undoing of one.
type Decision struct {
	Time        time.Time `json:"time"`
	Fingerprint string    `json:"fingerprint"`
	Title       string    `json:"title"`
	Reason      string    `json:"reason,omitempty"`
	Restores    bool      `json:"restores,omitzero"`
}

func (d Decision) auditNote() triage.AuditNote {
	fields := map[string]any{"decided_at": d.Time.Format(time.RFC3339), "fingerprint": d.Fingerprint, "title": d.Title}
	if d.Restores {
		return triage.AuditNote{Kind: "analyst_restored_finding", Fields: fields}
	}
	fields["reason"] = finding.Mask(d.Reason)
	return triage.AuditNote{Kind: "analyst_dismissed_finding", Fields: fields}
}

// dismissals are the decisions that are in force, oldest first.
type dismissals []Decision

func inForce(decisions []Decision) (list dismissals) {
	for _, d := range decisions {
		if d.Restores {
			list = slices.DeleteFunc(list, func(earlier Decision) bool { return earlier.Fingerprint == d.Fingerprint })
		} else {
			list = append(list, d)
		}
	}
	return list
}

func (list dismissals) find(fingerprint string) (_ Decision, found bool) {
	if i := slices.IndexFunc(list, func(d Decision) bool { return d.Fingerprint == fingerprint }); i >= 0 {
		return list[i], true
	}
	return Decision{}, false
}

// The states of a dismissal.
const (
	pending   = "pending"
	applied   = "applied"
	unmatched = "unmatched"
	restoring = "restoring"
)

// comparedWith describes the dismissals beside those that an analysis had, and counts the differences.
func (list dismissals) comparedWith(used dismissals, unused []string) (described []*pb.CaseDismissal, differences int32) {
	describe := func(d Decision, state string) {
		described = append(described, &pb.CaseDismissal{Fingerprint: d.Fingerprint, Title: d.Title, Reason: d.Reason, DismissedAt: d.Time.Format(time.RFC3339), State: state})
	}
	for _, d := range list {
		switch earlier, found := used.find(d.Fingerprint); {
		case !found || earlier.Reason != d.Reason:
			describe(d, pending)
			differences++
		case slices.Contains(unused, d.Fingerprint):
			describe(d, unmatched)
		default:
			describe(d, applied)
		}
	}
	for _, d := range used {
		if _, found := list.find(d.Fingerprint); !found {
			describe(d, restoring)
			differences++
		}
	}
	return described, differences
}

func (r *record) describeDismissals(c *pb.Case) {
	current := inForce(r.Decisions)
	c.Dismissals, c.PendingDismissals = current.comparedWith(inForce(r.Decisions[:r.ReportDecisions]), r.Unmatched)
	if r.isActive() && c.PendingDismissals > 0 {
		_, left := current.comparedWith(inForce(r.Decisions[:r.attemptDecisions]), nil)
		c.ApplyingDismissals = left == 0
	}
}

// writeDismissals gives the name of the job's known-good file, or "" if it needs none.
func (job Job) writeDismissals() (name string, err error) {
	var entries []known.Entry
	for _, d := range inForce(job.Decisions) {
		entries = append(entries, known.Entry{Value: d.Fingerprint, Reason: d.Reason})
	}
	if len(entries) == 0 {
		return "", nil
	}
	folder := analysisFolder(job.Workspace, job.Attempt)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	name = filepath.Join(folder, dismissalsFile)
	return name, os.WriteFile(name, known.EncodeDismissals(entries), 0o600)
}

// Dismiss keeps a dismissal for the case's next analysis.
func (t Tenant) Dismiss(request *pb.DismissFindingRequest) (*pb.Case, error) {
	title, err := t.titleOf(request.CaseId, request.Fingerprint)
	if err != nil {
		return nil, err
	}
	reason := strings.Join(strings.Fields(request.Reason), " ")
	if reason == "" {
		return nil, invalid("reason is required; say why the finding is harmless")
	}
	if err := checkLength("reason", reason, maxReason); err != nil {
		return nil, err
	}
	return t.decide(request.CaseId, func(decisions []Decision) (*Decision, error) {
		switch earlier, found := inForce(decisions).find(request.Fingerprint); {
		case found && earlier.Reason == reason:
			return nil, nil
		case found:
			return nil, status.Errorf(codes.AlreadyExists, "the finding is already dismissed, with the reason %q", earlier.Reason)
		case len(decisions) >= maxDecisions:
			return nil, status.Errorf(codes.FailedPrecondition, "findings of this case were dismissed or restored %d times, which is the limit", maxDecisions)
		}
		return &Decision{Fingerprint: request.Fingerprint, Title: title, Reason: reason}, nil
	})
}

// Restore undoes a dismissal. No limit stands in its way.
func (t Tenant) Restore(request *pb.RestoreFindingRequest) (*pb.Case, error) {
	return t.decide(request.CaseId, func(decisions []Decision) (*Decision, error) {
		earlier, found := inForce(decisions).find(request.Fingerprint)
		if !found {
			return nil, nil
		}
		return &Decision{Fingerprint: earlier.Fingerprint, Title: earlier.Title, Restores: true}, nil
	})
}

// titleOf knows the report's findings, and those that are missing from it because they were dismissed.
func (t Tenant) titleOf(id, fingerprint string) (string, error) {
	r, err := t.load(id)
	if err != nil {
		return "", err
	}
	if earlier, found := dismissals(r.Decisions).find(fingerprint); found {
		return earlier.Title, nil
	}
	var result struct {
		Findings []struct {
			Fingerprint string `json:"fingerprint"`
			Title       string `json:"title"`
		} `json:"findings"`
	}
	if err := t.readResult(id, &result); err != nil {
		return "", err
	}
	for _, f := range result.Findings {
		if f.Fingerprint == fingerprint && fingerprint != "" {
			return f.Title, nil
		}
	}
	return "", invalid("fingerprint must be that of a finding in the case's latest report")
}

// decide adds the decision that next gives, if it gives one. The case may be running.
func (t Tenant) decide(id string, next func([]Decision) (*Decision, error)) (*pb.Case, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	}
	decision, err := next(r.Decisions)
	if err != nil {
		return nil, err
	}
	if decision == nil {
		return r.proto(), nil
	}
	decision.Time = time.Now().UTC()
	r.Decisions = append(slices.Clip(r.Decisions), *decision)
	if err := r.save(); err != nil {
		return nil, err
	}
	if active := t.queue.active[r.workspace]; active != nil {
		active.Decisions, active.Updated = r.Decisions, r.Updated
	}
	return r.proto(), nil
}
