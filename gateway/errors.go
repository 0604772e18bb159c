package gateway

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// writeError answers {"detail": ...} in the dialect, and gRPC's code and message under /v1.
func writeError(w http.ResponseWriter, r *http.Request, httpCode int, code codes.Code, cause string) {
	cause = rewordParameterError(cause)
	fields := map[string]any{"detail": cause}
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		fields = map[string]any{"code": int(code), "message": cause}
	}
	writeJSON(w, httpCode, encode(fields))
}

func writeCallError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	writeStatus(w, r, err)
}

func writeStatus(w http.ResponseWriter, r *http.Request, err error) {
	failure := status.Convert(err)
	isHopeless := errors.Is(err, rpc.ErrTooManyOperations) || errors.Is(err, rpc.ErrTooManyItems)
	if wait, _ := retryinfo.Delay(err); failure.Code() == codes.ResourceExhausted && !isHopeless {
		w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(wait.Seconds())), 1)))
	}
	if failure.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeError(w, r, runtime.HTTPStatusFromCode(failure.Code()), failure.Code(), failure.Message())
}

func writeRoutingError(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, httpCode int) {
	code := codes.Unimplemented
	if httpCode == http.StatusNotFound {
		code = codes.NotFound
	}
	writeError(w, r, httpCode, code, http.StatusText(httpCode))
}
