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

// Limits on all the volume groups of a case together.
const (
	maxAllMetadata    = 64 * mib
	maxLogicalVolumes = 4096
	// maxStripes counts a linear segment as one.
	maxStripes = 32768
)

// physical is a physical volume that was found.
type physical struct {
	region
	label label
	// group is the newest metadata that it holds, or nil.
	group *group
	// damage is why its metadata cannot be used.
	damage error
	// claimed is set once a group has taken it.
	claimed bool
	// used is what logical volumes take of it.
	used []span
}

// group is one version of a volume group's metadata.
type group struct {
	*section
	id                   string
	sequence, extentSize int64
	// members holds the sections that describe its physical volumes, by id.
	members map[string]*section
}

// budget is what is left of the limits.
type budget struct{ metadata, volumes, stripes int }

// assembleLVM replaces physical volumes with the logical volumes on them.
func assembleLVM(regions []region) []region {
	left := &budget{maxAllMetadata, maxLogicalVolumes, maxStripes}
	var result []region
	var all []*physical
	for _, r := range regions {
		if r.content.kind == lvmMember && r.isCandidate() {
			all = append(all, readPhysical(r, left))
		} else {
			result = append(result, r)
		}
	}
	for _, pv := range all {
		// An old copy of a physical volume, in space that nothing claims, must not pass for the live one.
		pv.claimed = pv.Unlisted && slices.ContainsFunc(all, pv.isListedTwin)
		if pv.claimed {
			pv.Problem = errors.New("it is an old copy of a physical volume, outside every partition; to read it, copy it to a file and name that alone")
		}
	}
	for _, g := range newestGroups(all) {
		for _, set := range g.memberSets(all) {
			result = append(result, set.volumes(left)...)
		}
	}
	for _, pv := range all {
		result = append(result, pv.remainder()...)
	}
	return result
}

func (pv *physical) isListedTwin(other *physical) bool {
	return other.label.id == pv.label.id && !other.Unlisted
}

func readPhysical(r region, left *budget) *physical {
	h, _ := readHead(r.Device)
	found, _ := readLabel(h)
	pv := &physical{region: r, label: found}
	for _, area := range found.metadataAreas {
		g, err := readGroup(r.Device, area, left)
		pv.damage = cmp.Or(pv.damage, err)
		if g != nil && (pv.group == nil || g.sequence > pv.group.sequence) {
			pv.group = g
		}
	}
	return pv
}

// readGroup returns nil and no error for an area that is not in use.
func readGroup(d disk.Device, area span, left *budget) (*group, error) {
	if left.metadata < 0 {
		return nil, fmt.Errorf("%w: the disks hold more than %d MiB of it", disk.ErrLimit, maxAllMetadata/mib)
	}
	text, err := readMetadata(d, area)
	if err != nil || text == "" {
		return nil, err
	}
	left.metadata -= len(text)
	top, err := parseMetadata(text)
	if err != nil {
		return nil, err
	}
	if len(top.sections) != 1 {
		return nil, errSyntax
	}
	s := top.sections[0]
	g := &group{s, s.text("id"), s.count("seqno", 1), s.count("extent_size", sector), map[string]*section{}}
	if g.id == "" || g.extentSize <= 0 {
		return nil, errSyntax
	}
	for _, member := range s.within("physical_volumes") {
		g.members[withoutDashes(member.text("id"))] = member
	}
	return g, nil
}

func withoutDashes(id string) string { return strings.ReplaceAll(id, "-", "") }

// newestGroups returns the newest metadata of each volume group.
func newestGroups(all []*physical) []*group {
	var groups []*group
	for _, pv := range all {
		if pv.group == nil || pv.claimed {
			continue
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.id == pv.group.id })
		if i < 0 {
			groups = append(groups, pv.group)
		} else if pv.group.sequence > groups[i].sequence {
			groups[i] = pv.group
		}
	}
	return groups
}

// memberSet is physical volumes that surely belong to one host.
type memberSet struct {
	*group
	found []*physical
	// cloned is set if the case holds other copies of the group.
	cloned bool
}

// memberSets claims the group's physical volumes. Disks that were cloned from one template share
// their ids, and nothing says which belong together, so then each disk stands alone.
func (g *group) memberSets(all []*physical) []memberSet {
	var found []*physical
	for _, pv := range all {
		if pv.claimed || !g.owns(pv) {
			continue
		}
		found = append(found, pv)
	}
	sets := []memberSet{{group: g, found: found}}
	if hasRepeatedID(found) {
		sets = splitClones(found)
	}
	sets = slices.DeleteFunc(sets, func(set memberSet) bool { return len(set.found) == 0 })
	for _, set := range sets {
		for _, pv := range set.found {
			pv.claimed = true
		}
	}
	return sets
}

// owns reports whether a physical volume is listed by the group, and does not say otherwise itself.
func (g *group) owns(pv *physical) bool {
	return g.members[pv.label.id] != nil && (pv.group == nil || pv.group.id == g.id)
}

func hasRepeatedID(found []*physical) bool {
	ids := map[string]bool{}
	for _, pv := range found {
		ids[pv.label.id] = true
	}
	return len(ids) < len(found)
}

// splitClones makes a set of each disk, with the metadata that is on that disk.
func splitClones(found []*physical) []memberSet {
	var parts [][]*physical
	for len(found) > 0 {
		n := 1
		for n < len(found) && found[n].diskIndex == found[0].diskIndex {
			n++
		}
		if hasRepeatedID(found[:n]) {
			parts = slices.AppendSeq(parts, slices.Chunk(found[:n], 1))
		} else {
			parts = append(parts, found[:n])
		}
		found = found[n:]
	}
	var sets []memberSet
	for _, part := range parts {
		for _, own := range newestGroups(part) {
			listed := slices.DeleteFunc(slices.Clone(part), func(pv *physical) bool { return !own.owns(pv) })
			sets = append(sets, memberSet{group: own, found: listed, cloned: true})
		}
	}
	return sets
}

// remainder returns what no logical volume accounts for.
func (pv *physical) remainder() []region {
	data := span{pv.label.dataStart, max(pv.Size()-pv.label.dataStart, 0)}
	whole := pv.region
	switch {
	case pv.Problem != nil:
	case pv.claimed:
		return pv.gaps(data, append(pv.used, pv.label.metadataAreas...))
	case pv.damage != nil:
		whole.Problem = fmt.Errorf("its LVM metadata cannot be used: %w; restore that on a copy with vgcfgrestore", pv.damage)
	case isBlank(device.Slice(pv.Device, data.start, data.size)):
		whole.HoldsNoFiles = true
	default:
		whole.Problem = errors.New("it is an LVM physical volume that no volume group on these disks can be shown to own; name all the disks of one host together")
	}
	return []region{whole}
}
