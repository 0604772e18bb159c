package volume

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const activateLV = "activate it on a copy with lvchange, mount it read-only and name the mounted folder"

var errSegments = errors.New("LVM's metadata gives it segments that do not fit together")

// location is where a member's extents are. pv is nil if it is not among the disks.
type location struct {
	pv      *physical
	id      string
	extents span
}

// volumes returns the logical volumes of the set.
func (set memberSet) volumes(left *budget) []region {
	listed := set.within("logical_volumes")
	if err := left.spend(listed); err != nil {
		for _, pv := range set.found {
			pv.Problem = err
		}
		return nil
	}
	locations := set.locate()
	parts := internalVolumes(listed)
	snapshots := snapshotProblems(listed)
	var regions []region
	for _, lv := range listed {
		r := set.assemble(lv, locations)
		if parts[lv.name] {
			continue
		}
		if problem := snapshots[lv.name]; problem != nil {
			r.Device = nil
			r.Problem = problem
		}
		if r.Device != nil {
			r.identify()
			// lvm2 sets this space aside for repairing a pool.
			r.HoldsNoFiles = strings.HasSuffix(lv.name, "_pmspare") && !isVisible(lv) && !r.isKnown()
		}
		regions = append(regions, r)
	}
	return regions
}

func (left *budget) spend(volumes []*section) error {
	stripes := 0
	for _, lv := range volumes {
		for _, segment := range lv.sections {
			stripes += max(1, len(segment.values["stripes"])/2)
		}
	}
	if len(volumes) > left.volumes || stripes > left.stripes {
		return fmt.Errorf("%w: the disks hold more than %d logical volumes or %d segments", disk.ErrLimit, maxLogicalVolumes, maxStripes)
	}
	left.volumes -= len(volumes)
	left.stripes -= stripes
	return nil
}

// locate finds the members by the names that segments give them.
func (set memberSet) locate() map[string]location {
	byID := map[string]*physical{}
	for _, pv := range set.found {
		byID[pv.label.id] = pv
	}
	locations := map[string]location{}
	for _, member := range set.within("physical_volumes") {
		id := member.text("id")
		extents := span{member.count("pe_start", sector), member.count("pe_count", set.extentSize)}
		locations[member.name] = location{byID[withoutDashes(id)], id, extents}
	}
	return locations
}

func isVisible(lv *section) bool { return slices.Contains(lv.values["status"], "VISIBLE") }

// snapshotStore returns the volume that holds a snapshot's changes, if lv only ties that to its origin.
func snapshotStore(lv *section) (store string, merging bool) {
	if len(lv.sections) != 1 || lv.sections[0].text("type") != "snapshot" {
		return "", false
	}
	merged := lv.sections[0].text("merging_store")
	return cmp.Or(merged, lv.sections[0].text("cow_store")), merged != ""
}

// snapshotProblems names the volumes whose extents are not their content, because of a snapshot.
func snapshotProblems(listed []*section) map[string]error {
	problems := map[string]error{}
	for _, lv := range listed {
		store, merging := snapshotStore(lv)
		if store == "" {
			continue
		}
		origin := lv.sections[0].text("origin")
		problems[store] = fmt.Errorf("it is an LVM snapshot of %q, which is not read; %s", origin, activateLV)
		if merging {
			problems[origin] = fmt.Errorf("a snapshot was being merged into it, so it is not read; %s", activateLV)
		}
	}
	return problems
}

// internalVolumes names those that are only parts of another, such as the halves of a mirror.
func internalVolumes(listed []*section) map[string]bool {
	byName := map[string]*section{}
	for _, lv := range listed {
		byName[lv.name] = lv
	}
	parts := map[string]bool{}
	var owners []*section
	for _, lv := range listed {
		if store, _ := snapshotStore(lv); byName[store] != nil && store != lv.name {
			parts[lv.name] = true
		} else if isVisible(lv) {
			owners = append(owners, lv)
		}
	}
	for i := 0; i < len(owners); i++ {
		for _, name := range namedBySegments(owners[i]) {
			if part := byName[name]; part != nil && !isVisible(part) && !parts[name] {
				parts[name] = true
				owners = append(owners, part)
			}
		}
	}
	return parts
}

func namedBySegments(lv *section) []string {
	var names []string
	for _, segment := range lv.sections {
		if segment.text("type") == "striped" {
			continue
		}
		for _, values := range segment.values {
			names = append(names, values...)
		}
	}
	return names
}

// logical is a logical volume that is being put together.
type logical struct {
	region
	set       memberSet
	locations map[string]location
	// placed is set once it is known which disk it starts on.
	placed bool
}

// assemble maps a logical volume, and marks its extents as used.
func (set memberSet) assemble(lv *section, locations map[string]location) region {
	l := logical{set: set, locations: locations}
	l.Name = strings.ReplaceAll(set.name, "-", "--") + "-" + strings.ReplaceAll(lv.name, "-", "--")
	l.Paths = []string{
		"/dev/mapper/" + l.Name,
		"/dev/" + set.name + "/" + lv.name,
		"/dev/disk/by-id/dm-name-" + l.Name,
		"/dev/disk/by-id/dm-uuid-LVM-" + withoutDashes(set.id+lv.text("id")),
	}
	l.place(set.found[0])
	var err error
	l.Device, err = l.join(lv.sections)
	if err != nil {
		l.Problem = err
	}
	if !l.placed {
		l.Device = nil
	}
	return l.region
}

func (l *logical) place(pv *physical) {
	l.Disk = pv.Disk
	l.diskIndex = pv.diskIndex
	l.Unlisted = pv.Unlisted
}

func (l *logical) join(segments []*section) (disk.Device, error) {
	byStart := func(a, b *section) int { return cmp.Compare(a.count("start_extent", 1), b.count("start_extent", 1)) }
	var parts []disk.Device
	var end int64
	for _, segment := range slices.SortedFunc(slices.Values(segments), byStart) {
		if kind := segment.text("type"); kind != "striped" {
			return nil, fmt.Errorf("it is an LVM volume of the type %q, which is not read; %s", kind, activateLV)
		}
		size := segment.count("extent_count", l.set.extentSize)
		if segment.count("start_extent", l.set.extentSize) != end || size <= 0 || end+size >= device.MaxSize {
			return nil, errSegments
		}
		part, err := l.segment(segment, size)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		end += size
	}
	if len(parts) == 0 {
		return nil, errSegments
	}
	l.present = end
	return device.Join(parts), nil
}

func (l *logical) segment(segment *section, size int64) (disk.Device, error) {
	pairs := segment.values["stripes"]
	count := segment.count("stripe_count", 1)
	if count < 1 || int64(len(pairs)) != 2*count || size%count != 0 {
		return nil, errSegments
	}
	var stripes []disk.Device
	for pair := range slices.Chunk(pairs, 2) {
		stripe, err := l.stripe(pair[0], span{parseCount(pair[1], l.set.extentSize), size / count})
		if err != nil {
			return nil, err
		}
		stripes = append(stripes, stripe)
	}
	if count == 1 {
		return stripes[0], nil
	}
	chunk := segment.count("stripe_size", sector)
	if chunk <= 0 || size/count%chunk != 0 {
		return nil, errSegments
	}
	return device.Blocks(size, chunk, func(p []byte, block, within int64) error {
		return device.Fill(stripes[block%count], p, block/count*chunk+within)
	}), nil
}

// stripe returns a run of one member's extents.
func (l *logical) stripe(member string, s span) (disk.Device, error) {
	at, ok := l.locations[member]
	if !ok {
		return nil, fmt.Errorf("it lies on %q, which is no physical volume, as during a pvmove; %s", member, activateLV)
	}
	if s.start < 0 || at.extents.start < 0 || s.end() > at.extents.size {
		return nil, errSegments
	}
	if at.pv == nil {
		missing := l.set.missing(at.id)
		l.Problem = cmp.Or(l.Problem, missing)
		return device.Missing(s.size, missing), nil
	}
	if !l.placed {
		l.place(at.pv)
		l.placed = true
	}
	s.start += at.extents.start
	at.pv.used = append(at.pv.used, s)
	if s.end() > at.pv.present && l.cut == nil {
		l.cut = fmt.Errorf("it is cut short: it runs past the end of %s; acquire the whole disk again", at.pv.Disk)
	}
	return device.Slice(at.pv.Device, s.start, s.size), nil
}

func (set memberSet) missing(id string) error {
	if set.cloned {
		return errors.New("it spans several disks, and some of the disks are clones that cannot be told apart; name the disks of one host at a time")
	}
	return fmt.Errorf("it needs the LVM physical volume %q, which is on none of these disks; name all the disks of the host together", id)
}
