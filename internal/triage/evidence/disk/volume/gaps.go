package volume

import (
	"cmp"
	"slices"
)

// minGap is the least unclaimed space that is listed. Alignment leaves less.
const minGap = mib

// gaps returns what lies within a range of the region and outside all that is used.
func (r region) gaps(within span, used []span) []region {
	used = append(slices.Clone(used), span{start: within.end()})
	slices.SortFunc(used, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var regions []region
	at := within.start
	for _, next := range used {
		end := min(next.start, within.end())
		regions = append(regions, r.searchGap(at, end)...)
		at = max(at, next.end())
	}
	for i := range regions {
		regions[i].Unlisted = true
	}
	return regions
}

// searchGap looks for deleted volumes, each where the last one ends.
func (r region) searchGap(at, end int64) []region {
	var regions []region
	for end-at >= minGap {
		found := r.firstInGap(at, end)
		start := found.start - r.start
		if start-at >= minGap {
			regions = append(regions, r.part(span{at, start - at}))
		}
		size := found.content.size
		if size < minGap || size >= end-start {
			return append(regions, found)
		}
		if len(regions) >= maxPartitions {
			found.Problem = errManyPartitions
			return append(regions, found)
		}
		regions = append(regions, r.part(span{start, size}))
		at = start + size
	}
	return regions
}

// firstInGap tries the places where partitioning tools start a volume. Failing those, it returns the whole gap.
func (r region) firstInGap(at, end int64) region {
	whole := r.part(span{at, end - at})
	if whole.isKnown() {
		return whole
	}
	const firstTrack = 63 * sector
	aligned := (at + mib - 1) / mib * mib
	// A logical partition starts 1 MiB after its boot record.
	for _, start := range []int64{firstTrack, aligned, aligned + mib} {
		if start <= at || start >= end {
			continue
		}
		if found := r.part(span{start, end - start}); found.isKnown() {
			return found
		}
	}
	return whole
}
