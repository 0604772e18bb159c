package cases

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// deletedPrefix marks a workspace that is being removed. No case's id starts with it.
const deletedPrefix = ".deleted-"

// Delete removes a stopped case's workspace. Evidence is never in one, and links are not followed.
func (t Tenant) Delete(request *pb.DeleteCaseRequest) error {
	remains, err := t.retire(request.CaseId, request.Attempt)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(remains); err != nil {
		slog.Error("a deleted case's files could not be removed", "folder", remains, "cause", err)
		return status.Error(codes.Internal, "the case is gone, but some of its files could not be removed; the server's log has more")
	}
	return nil
}

// retire renames the workspace, so that every other call finds the whole case or none of it.
func (t Tenant) retire(id string, attempt int32) (remains string, err error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	switch r, err := t.loadLocked(id); {
	case errors.Is(err, errUnreadable): // deleting is all that can be done with it
	case err != nil:
		return "", err
	case r.isActive():
		return "", status.Error(codes.FailedPrecondition, "the case is being analysed; cancel the analysis before you delete it")
	default:
		if err := r.checkAttempt(attempt); err != nil {
			return "", err
		}
	}
	remains = filepath.Join(t.folder, deletedPrefix+id)
	return remains, os.Rename(filepath.Join(t.folder, id), remains)
}

// finishDeleting removes what is left of cases that an earlier server was deleting when it stopped.
func (q *Queue) finishDeleting() {
	left, _ := fs.Glob(os.DirFS(q.folder), "*/"+deletedPrefix+"*") // the pattern is valid
	for _, name := range left {
		if err := os.RemoveAll(filepath.Join(q.folder, name)); err != nil {
			slog.Error("a deleted case's files could not be removed", "folder", name, "cause", err)
		}
	}
}
