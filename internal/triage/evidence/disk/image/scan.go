package image

import (
	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// maxScan is how many bytes of tables are looked through, on opening, to tell whether a file was cut
// short. That covers 512 GiB of data in qcow2. Past it, missing data shows only when it is read.
const maxScan = 64 * mib

// table is a list of equal entries in a file.
type table struct{ start, count, width int64 }

// anyEntry reports whether a table is itself cut short, or has an entry that isCut. It starts at
// the end, which is usually written last.
func (o *opener) anyEntry(file disk.Device, t table, isCut func(index int64, entry []byte) bool) bool {
	const batch = 4096
	if t.count > 0 && t.start+t.count*t.width > file.Size() {
		return true
	}
	for end := t.count; end > 0 && o.scanLeft > 0; end -= batch {
		first := max(end-batch, 0)
		length := (end - first) * t.width
		o.scanLeft -= max(length, sector)
		entries, err := device.Read(file, t.start+first*t.width, length)
		if err != nil {
			return true
		}
		for i := end - 1; i >= first; i-- {
			if isCut(i, entries[(i-first)*t.width:]) {
				return true
			}
		}
	}
	return false
}

// entry reads one entry.
func (t table) entry(file disk.Device, index int64) ([]byte, error) {
	if index >= t.count {
		return nil, errTable
	}
	return device.Read(file, t.start+index*t.width, t.width)
}

func divideUp(n, unit int64) int64 { return (n + unit - 1) / unit }
