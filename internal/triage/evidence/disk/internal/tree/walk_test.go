package tree

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// endless is a file system in which every folder holds another.
func endless(number uint64) (Node, error) {
	return Node{Entry: disk.Entry{Mode: fs.ModeDir}, List: func(listing *Listing) error {
		listing.AddDots(max(1, number-1))
		return listing.Add([]byte("d"), number+1, Folder)
	}}, nil
}

func walkEndless(ctx context.Context, yield func(disk.Entry) error) error {
	return Walk(ctx, metadata.NewReader(ctx, strings.NewReader("")), 1, endless, yield)
}

func TestEndlessNestingEndsAtTheLongestPath(t *testing.T) {
	var last disk.Entry
	require.NoError(t, walkEndless(t.Context(), func(entry disk.Entry) error {
		require.NoError(t, last.Problem)
		last = entry
		return nil
	}))
	assert.Len(t, last.Path, disk.MaxPath)
	assert.ErrorIs(t, last.Problem, disk.ErrLimit)
}

func TestAWalkEndsWithItsContextOrWithYield(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	count := 0
	err := walkEndless(ctx, func(disk.Entry) error {
		count++
		cancel()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, count)
	assert.ErrorIs(t, walkEndless(t.Context(), func(disk.Entry) error { return assert.AnError }), assert.AnError)
}

func TestAFullListingRefusesMore(t *testing.T) {
	listing := Listing{maxName: 255, maxNames: 3}
	for i := range 3 {
		require.NoError(t, listing.Add(fmt.Append(nil, i), 9, Unknown))
	}
	assert.ErrorIs(t, listing.Add([]byte("more"), 9, Unknown), disk.ErrLimit)
}
