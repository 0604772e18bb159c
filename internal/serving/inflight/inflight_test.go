package inflight_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

const mib = 1 << 20

func claimOf(budget *inflight.Budget, tenant string) *inflight.Claim {
	claim := new(inflight.Claim)
	claim.Bind(budget, tenant)
	return claim
}

func TestNoTenantHoldsOverHalfAndAllTogetherNeverFillTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget, byTenant := inflight.NewBudget(64*mib), map[string]int{}
		var claims []*inflight.Claim
		for _, bytes := range rapid.SliceOfN(rapid.IntRange(1, 20*mib), 0, 200).Draw(t, "calls") {
			tenant := fmt.Sprint(rapid.IntRange(1, 3).Draw(t, "tenant"))
			claim := claimOf(budget, tenant)
			if claim.Grow(bytes) == nil {
				byTenant[tenant] += bytes
			}
			claims = append(claims, claim)
			require.LessOrEqual(t, byTenant[tenant], 32*mib)
		}
		require.Equal(t, byTenant["1"]+byTenant["2"]+byTenant["3"], budget.Held())
		require.NoError(t, claimOf(budget, "newcomer").Grow(2*mib), "three tenants leave an eighth")
		for _, claim := range claims {
			claim.Release()
		}
		require.Equal(t, 2*mib, budget.Held())
	})
}

func TestOnlyACallThatCouldFitIsToldToTryAgain(t *testing.T) {
	budget := inflight.NewBudget(64 * mib)
	err := claimOf(budget, "t").Grow(17 * mib)
	require.ErrorContains(t, err, "needs 17 MiB of memory, over the limit of 16 MiB")
	_, again := retryinfo.Delay(err)
	assert.False(t, again)

	first := claimOf(budget, "t")
	require.NoError(t, first.Grow(16*mib))
	_, again = retryinfo.Delay(claimOf(budget, "t").Grow(16 * mib))
	assert.True(t, again)
	require.NoError(t, claimOf(budget, "t").Grow(mib), "the same tenant's small calls go on")
}

func TestATenantThatIsForcedPastItsShareStarvesOnlyItself(t *testing.T) {
	budget := inflight.NewBudget(64 * mib)
	unsent := claimOf(budget, "hog").NewCounter()
	unsent.Add(1000 * mib)
	require.Error(t, claimOf(budget, "hog").Grow(1))
	require.NoError(t, claimOf(budget, "other").Grow(8*mib))
	unsent.Release()
	assert.Equal(t, 8*mib, budget.Held())
	assert.NoError(t, claimOf(budget, "hog").Grow(14*mib))
}
