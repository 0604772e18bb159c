package gateway

import (
	"context"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

// writeCaseError answers 422 for bad input, as the clients of these routes expect.
func writeCaseError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	if failure := status.Convert(err); failure.Code() == codes.InvalidArgument {
		writeError(w, r, http.StatusUnprocessableEntity, failure.Code(), failure.Message())
		return
	}
	writeStatus(w, r, err)
}

// download sends a case's file whole, and never as a page of this site.
func download(cases pb.CaseServiceClient) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request := &pb.GetCaseFileRequest{CaseId: r.PathValue("case_id"), Name: r.PathValue("name")}
		var version string
		for size := int64(-1); request.Offset != size; {
			part, err := cases.GetCaseFile(asSender(r.Context(), r), request)
			if wait, limited := retryinfo.Delay(err); limited && size >= 0 && r.Context().Err() == nil {
				time.Sleep(min(wait, time.Second))
				continue
			}
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * time.Minute)) // for each part, and not for all
			switch {
			case size < 0 && err != nil:
				writeStatus(w, r, err)
				return
			case size < 0:
				size, version = part.Size, part.Version
				w.Header().Set("Content-Type", "application/octet-stream")
				w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": request.Name}))
				w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
				w.Header().Set("X-Content-Type-Options", "nosniff")
			case err != nil || part.Size != size || part.Version != version:
				return // short of its length, which the client sees
			}
			if _, err := w.Write(part.Content); err != nil {
				return
			}
			request.Offset += int64(len(part.Content))
		}
	}
}
