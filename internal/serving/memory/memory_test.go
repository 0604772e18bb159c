package memory

import (
	"math"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const mib = 1 << 20

func TestTheCacheGetsHalfOfAMachineOrMostOfALimit(t *testing.T) {
	for limit, share := range map[uint64]int{
		math.MaxInt64: 8192 * mib, 32768 * mib: 8192 * mib, 8192 * mib: 6144 * mib, 2048 * mib: 1536 * mib, 1024 * mib: 512 * mib, 1000 * mib: 488 * mib, 512 * mib: 128 * mib,
	} {
		assert.Equal(t, share, cacheShare(16384*mib, limit), limit)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(400 * mib))
	assert.Equal(t, 100*mib, ForCache())
}

func TestOnlyPointerFreeBytesLoseTheirHeadroom(t *testing.T) {
	assert.Equal(t, 100, gcPercent(0, 0))
	assert.Equal(t, 100, gcPercent(2000*mib, 0))
	assert.Equal(t, 25, gcPercent(2000*mib, 1500*mib))
	assert.Equal(t, 8, gcPercent(2000*mib, 2100*mib))
}

func TestMemoryIsGivenBackOnceAfterAFallThatLasts(t *testing.T) {
	var watch fallWatch
	givenBack := func(size, seconds int) (times int) {
		for range time.Duration(seconds) * time.Second / paceInterval {
			if watch.hasLasted(size) {
				times++
			}
		}
		return times
	}
	assert.Zero(t, givenBack(1000*mib, 60))
	assert.Zero(t, givenBack(0, 5))
	assert.Zero(t, givenBack(900*mib, 60))
	assert.Equal(t, 1, givenBack(0, 60))
}
