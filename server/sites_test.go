package server

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
)

func TestASiteIsChargedByItsSizeWhenItHasToBeMade(t *testing.T) {
	const rate = 1000
	withTenants(t, rate, func(s tenantServer) {
		token := s.newToken("a", store.Runner)
		costOfReset := func(task string) int {
			time.Sleep(2 * time.Second)
			_, err := client.New(s.Conn()).Reset(token, &pb.ResetRequest{Task: task})
			require.NoError(s.t, err)
			return rate + 1 - s.admitted(2*rate, token)
		}
		assert.Equal(s.t, worldCost, costOfReset("intrusion_hard"))
		small, large := costOfReset("breach_easy"), costOfReset("breach_hard")
		assert.Greater(s.t, small, worldCost)
		assert.Greater(s.t, large, 2*small)
		assert.Equal(s.t, worldCost, costOfReset("breach_hard"), "it is in the cache now")
	})
}
