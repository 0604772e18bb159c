package volume

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	raidMember = "linux_raid_member"
	raidMagic  = 0xa92b4efc
)

// member is what an md superblock says of its device.
type member struct {
	uuid, name string
	level      int32
	// events counts the array's changes of state, so the newest member has the most.
	events    uint64
	dataStart int64
	// inSync is set unless it is a spare, has failed or was being rebuilt.
	inSync bool
}

// readMember finds a superblock of version 1.2, 1.1, 1.0 or 0.90. It returns nil if there is none.
func readMember(d disk.Device) *member {
	const oldReserve = 64 << 10
	for _, at := range []int64{page, 0, (d.Size() - 2*page) / page * page} {
		if super := readRAIDSuperblock(d, at, 1); super != nil && le.Uint64(super[144:]) == uint64(at/sector) {
			return newMember(super)
		}
	}
	if super := readRAIDSuperblock(d, d.Size()/oldReserve*oldReserve-oldReserve, 0); super != nil {
		return oldMember(super)
	}
	return nil
}

func readRAIDSuperblock(d disk.Device, at int64, version uint32) head {
	super, err := device.Read(d, at, page)
	if err != nil || le.Uint32(super) != raidMagic || le.Uint32(super[4:]) != version {
		return nil
	}
	return super
}

func newMember(super head) *member {
	const (
		rebuildingOrReshaping = 0x2 | 0x4
		firstSpecialRole      = 0xff00
	)
	m := &member{
		uuid:      super.uuid(16),
		name:      super.text(32, 32),
		level:     int32(le.Uint32(super[72:])),
		events:    le.Uint64(super[200:]),
		dataStart: device.Scale(le.Uint64(super[128:]), sector),
	}
	if role := 256 + 2*int64(le.Uint32(super[160:])); role < page {
		m.inSync = le.Uint16(super[role:]) < firstSpecialRole && le.Uint32(super[8:])&rebuildingOrReshaping == 0
	}
	return m
}

func oldMember(super head) *member {
	const activeAndInSync = 0x6
	var id head
	for _, at := range []int{20, 52, 56, 60} {
		id = be.AppendUint32(id, le.Uint32(super[at:]))
	}
	return &member{
		uuid:   id.uuid(0),
		name:   fmt.Sprint(le.Uint32(super[44:])),
		level:  int32(le.Uint32(super[28:])),
		events: le.Uint64(super[156:]),
		inSync: le.Uint32(super[3984:])&0x7 == activeAndInSync,
	}
}

// isWholeCopy reports whether the member alone holds all of its array.
func (m *member) isWholeCopy() bool { return m != nil && m.level == 1 && m.inSync }

// paths returns the array's likely names. A member's name is such as "host:0" or "host:root".
func (m *member) paths() []string {
	name := m.name[strings.LastIndex(m.name, ":")+1:]
	if name == "" {
		return nil
	}
	if parseCount(name, 1) >= 0 {
		return []string{"/dev/md" + name, "/dev/md/" + name}
	}
	return []string{"/dev/md/" + name}
}

// openMirrors reads each RAID 1 array through its newest member.
func openMirrors(regions []region) {
	arrays := map[string][]*region{}
	for i := range regions {
		if r := &regions[i]; r.content.member.isWholeCopy() && r.isCandidate() {
			arrays[r.content.uuid] = append(arrays[r.content.uuid], r)
		}
	}
	for _, members := range arrays {
		best := slices.MaxFunc(members, func(a, b *region) int {
			return cmp.Or(cmp.Compare(a.content.member.events, b.content.member.events), cmp.Compare(a.present, b.present))
		})
		for _, other := range members {
			switch {
			case other == best:
			case other.mirrors(best):
				other.HoldsNoFiles = true
			default:
				other.Problem = errors.New("it is half of a RAID 1 array, and differs from the half that was read; to read it, name its disk alone")
			}
		}
		best.enterArray()
	}
}

func (r *region) arrayData() disk.Device {
	start := r.content.member.dataStart
	return device.Slice(r.Device, start, max(r.Size()-start, 0))
}

// mirrors reports whether two members are in step. Their superblocks could be leftovers, so the
// start of their data is compared too.
func (r *region) mirrors(other *region) bool {
	ours, ourErr := readHead(r.arrayData())
	theirs, theirErr := readHead(other.arrayData())
	sameData := ourErr == nil && theirErr == nil && bytes.Equal(ours, theirs)
	return sameData && r.content.member.events == other.content.member.events
}

// enterArray turns a member into the array that it holds.
func (r *region) enterArray() {
	m := r.content.member
	r.Device = r.arrayData()
	r.Paths = m.paths()
	r.start += m.dataStart
	r.present = max(r.present-m.dataStart, 0)
	r.content, r.unreadable = probeStart(r.Device)
}
