package release

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func TestServerConfigTakesWhatItTook(t *testing.T) {
	config := server.Config{Cases: nil}
	copied := server.Config{Cases: config.Cases}
	require.True(t, copied.Cases == nil) //nolint:testifylint // the comparison has to compile

	running := server.New(copied)
	defer running.Shutdown(t.Context())
	cases := pb.NewCaseServiceClient(running.Conn())
	health, err := cases.GetHealth(t.Context(), &pb.GetHealthRequest{})
	require.NoError(t, err)
	assert.True(t, health.Ok)
	_, err = cases.ListCases(t.Context(), &pb.ListCasesRequest{})
	assert.Equal(t, codes.NotFound, status.Code(err))
}
