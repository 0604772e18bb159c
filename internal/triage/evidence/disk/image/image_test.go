package image_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/image"
)

var le = binary.LittleEndian

// kinds are the ways to store a disk. data is the file that holds most of it, if that is not entry.
var kinds = []struct{ name, format, script, entry, data string }{
	{"qcow2 v2", "qcow2", convert + "-O qcow2 -o compat=0.10 raw disk", "disk", ""},
	{"qcow2 v3", "qcow2", convert + "-O qcow2 raw disk", "disk", ""},
	{"qcow2 small clusters", "qcow2", convert + "-O qcow2 -o cluster_size=512 raw disk", "disk", ""},
	{"qcow2 large clusters", "qcow2", convert + "-O qcow2 -c -o cluster_size=2M raw disk", "disk", ""},
	{"qcow2 preallocated", "qcow2", convert + "-O qcow2 -o preallocation=metadata raw disk", "disk", ""},
	{"qcow2 zlib", "qcow2", convert + "-O qcow2 -c raw disk", "disk", ""},
	{"qcow2 zstd", "qcow2", convert + "-O qcow2 -c -o compression_type=zstd raw disk", "disk", ""},
	{"qcow2 extended", "qcow2", convert + "-O qcow2 -o extended_l2=on raw disk", "disk", ""},
	{"qcow2 extended zlib", "qcow2", convert + "-O qcow2 -c -o extended_l2=on raw disk", "disk", ""},
	{"VMDK sparse", "VMDK", convert + "-O vmdk raw old.vmdk; mv old.vmdk disk", "disk", ""},
	{"VMDK stream", "VMDK", convert + "-O vmdk -o subformat=streamOptimized raw disk", "disk", ""},
	{"VMDK flat", "VMDK", convert + "-O vmdk -o subformat=monolithicFlat raw 'a b.vmdk'", "a b.vmdk", "a b-flat.vmdk"},
	{"VMDK split flat", "VMDK", convert + "-O vmdk -o subformat=twoGbMaxExtentFlat raw d.vmdk", "d.vmdk", "d-f001.vmdk"},
	{"VMDK split sparse", "VMDK", convert + "-O vmdk -o subformat=twoGbMaxExtentSparse raw d.vmdk", "d.vmdk", "d-s001.vmdk"},
	{"VHD dynamic", "VHD", convert + "-O vpc -o force_size raw disk", "disk", ""},
	{"VHDX dynamic", "VHDX", convert + "-O vhdx -o block_size=1M raw disk", "disk", ""},
	{"VHDX fixed", "VHDX", convert + "-O vhdx -o subformat=fixed,block_size=1M raw disk", "disk", ""},
	{"E01 plain", "E01", acquire, "disk.E01", ""},
	{"E01 compressed", "E01", acquire + "-c fast", "disk.E01", ""},
	{"E01 empty blocks", "E01", acquire + "-c empty-block -b 16", "disk.E01", ""},
	{"E01 large chunks", "E01", acquire + "-c fast -b 2048", "disk.E01", ""},
	{"E01 EnCase 2", "E01", acquire + "-f encase2 -c fast -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 EnCase 5", "E01", acquire + "-f encase5 -c fast -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 EnCase 6", "E01", acquire + "-f encase6 -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 EnCase 4", "E01", acquire + "-f encase4 -c best -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 FTK", "E01", acquire + "-f ftk -c fast -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 linen", "E01", acquire + "-f linen6 -c fast -S 1MiB", "disk.E01", "disk.E02"},
	{"E01 ewfx", "E01", acquire + "-f ewfx -c fast -S 1MiB", "disk.e01", "disk.e02"},
	{"E01 SMART", "E01", acquire + "-f smart -c fast -S 1MiB", "disk.s01", "disk.s02"},
	{"split from 001", "split raw", "split -b 1M -a 3 --numeric-suffixes=1 raw d.", "d.001", "d.002"},
	{"split from 000", "split raw", "split -b 1000001 -a 3 -d raw d.dd.", "d.dd.000", "d.dd.001"},
	{"split by letters", "split raw", "split -b 7K raw d.", "d.aa", "d.zaab"},
	{"split past 89", "split raw", "split -b 50K -d raw d.", "d.00", "d.9001"},
}

func TestEveryKindGivesTheDiskAndSurvivesACut(t *testing.T) {
	raw := source()
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			files := build(t, raw, kind.script)
			assert.Equal(t, kind.format, image.Format(kind.entry, bytes.NewReader(files[kind.entry])))
			require.NoError(t, image.Unreadable(kind.entry, bytes.NewReader(files[kind.entry])))
			whole := files.open(t, kind.entry)
			assert.Equal(t, kind.format, whole.Format)
			requireSame(t, raw, whole)

			data := kind.entry
			if kind.data != "" {
				data = kind.data
			}
			size := len(files[data])
			files[data] = files[data][:size-min(size/4, 1100*kib)]
			cut := files.open(t, kind.entry)
			require.ErrorContains(t, cut.Problem, "cut short")
			require.ErrorContains(t, cut.Problem, data)
			missing := lost(t, raw, cut)
			assert.Positive(t, missing)
			assert.Less(t, missing, 7*mib/2)

			if data != kind.entry {
				delete(files, data)
				lacking := files.open(t, kind.entry)
				require.ErrorContains(t, lacking.Problem, fmt.Sprintf("%q is missing", data))
				assert.Positive(t, lost(t, raw, lacking))
			}
		})
	}
}

func TestRawAndFixedVHD(t *testing.T) {
	raw := source()
	files := build(t, raw, convert+"-O vpc -o subformat=fixed,force_size raw disk")
	assert.Empty(t, image.Format("raw", bytes.NewReader(raw)))
	requireSame(t, raw, files.open(t, "raw"))
	assert.Equal(t, "VHD", image.Format("disk", bytes.NewReader(files["disk"])))
	requireSame(t, raw, files.open(t, "disk"))
}

func TestASplitContainerIsJoinedFirst(t *testing.T) {
	raw := source()
	requireSame(t, raw, build(t, raw, convert+"-O qcow2 raw d; split -b 1M d d.").open(t, "d.aa"))
}

func TestNumberedDisksAreNotQuietlyJoined(t *testing.T) {
	files := folder{"web.01": source(), "web.02": source()}
	require.ErrorContains(t, files.open(t, "web.01").Problem, "may be another disk")
}

func TestOtherFilesAreNoImages(t *testing.T) {
	for name, content := range map[string]string{
		"auth.log.001": strings.Repeat("Jan  1 00:00:00 web sshd[1]: Accepted password for root\n", 100),
		"empty.001":    "",
		"noise.aa":     string(disktest.Noise(2, mib)),
		"words.E01":    "conectix vhdxfile KDMV",
		"words":        "vhdxfile is how such a file starts",
		"word":         "vhdxfile",
		"notes.vmdk":   "KDMV is the signature",
	} {
		assert.Empty(t, image.Format(name, strings.NewReader(content)), name)
		assert.NoError(t, image.Unreadable(name, strings.NewReader(content)), name)
	}
}

func TestUnreadContainersAreNamed(t *testing.T) {
	files := build(t, source(), `
		for format in vdi qcow qed parallels; do qemu-img create -q -f $format $format 1M; done
		qemu-img create -q -f qcow2 --object secret,id=s,data=word -o encrypt.format=aes,encrypt.key-secret=s locked 1M
		qemu-img create -q -f qcow2 -o data_file=data external 1M
		qemu-img create -q -f vmdk -o subformat=twoGbMaxExtentSparse d.vmdk 1M
		sed s/SPARSE/SESPARSE/ d.vmdk > esx.vmdk
		qemu-img create -q -f vpc vhd 1M
		qemu-img create -q -f vhdx vhdx 1M
		`+acquire+`-S 1MiB`)
	// Type 4 is one more than a dynamic disk's, so the checksum is one less.
	files["vhd"][63]++
	binary.BigEndian.PutUint32(files["vhd"][64:], binary.BigEndian.Uint32(files["vhd"][64:])-1)
	files["vhdx"][bytes.Index(files["vhdx"], []byte("metadata"))+64*kib+4] |= 2
	files["Ex01"] = []byte("EVF2\r\n\x81\x00")
	files["L01"] = []byte("LVF\t\r\n\xff\x00")
	files["dmg"] = append([]byte("koly\x00\x00\x00\x04\x00\x00\x02\x00"), make([]byte, 500)...)
	for name, want := range map[string]string{
		"vdi": "VDI", "qcow": "version 1", "qed": "QED", "parallels": "Parallels", "locked": "encrypted",
		"external": "external data", "d-s001.vmdk": "its descriptor", "esx.vmdk": "SESPARSE", "disk.E02": "segment 2",
		"vhd": "differencing", "vhdx": "differencing", "Ex01": "Ex01", "L01": "L01", "dmg": "DMG",
	} {
		require.ErrorContains(t, image.Unreadable(name, bytes.NewReader(files[name])), want, name)
		assert.Empty(t, image.Format(name, bytes.NewReader(files[name])), name)
		_, err := files.try(name)
		require.ErrorContains(t, err, want, name)
	}
}

func TestOverlaysAreReadWithTheirParents(t *testing.T) {
	for _, kind := range []struct{ base, top, options string }{
		{"raw", "qcow2", "compat=1.1"},
		{"qcow2", "qcow2", "compat=0.10"},
		{"vmdk", "qcow2", "extended_l2=on"},
		{"vmdk", "vmdk", "zeroed_grain=on"},
		{"vmdk", "vmdk", "subformat=twoGbMaxExtentSparse"},
	} {
		t.Run(kind.top+" "+kind.options, func(t *testing.T) {
			t.Parallel()
			files := build(t, source(), fmt.Sprintf(`
				qemu-img convert -f raw -O %[1]s raw base
				qemu-img create -q -f %[2]s -o %[3]s -F %[1]s -b "$PWD/base" middle
				qemu-io -c 'write -P 7 70k 3k' -c 'write -z 1M 130k' middle
				qemu-img create -q -f %[2]s -o %[3]s -F %[2]s -b middle top 6M
				qemu-io -c 'write -P 9 71k 100k' -c 'write -P 8 5500k 1k' top
				qemu-img convert -O raw top want`, kind.base, kind.top, kind.options))
			want := files["want"]
			requireSame(t, want, files.open(t, "top"))

			delete(files, "base")
			orphan := files.open(t, "top")
			require.ErrorContains(t, orphan.Problem, `"base" is missing`)
			assert.Greater(t, lost(t, want, orphan), 4*mib)
			assert.Less(t, lost(t, want, orphan), len(want))
		})
	}
}

func TestARawParentIsNeverTakenForAContainer(t *testing.T) {
	files := build(t, source(), convert+"-O qcow2 raw base; qemu-img create -q -f qcow2 -F raw -b base top")
	requireSame(t, files["base"], files.open(t, "top"))
}

func TestAChangedVMDKParentIsNotUsed(t *testing.T) {
	files := build(t, source(), convert+`-O vmdk raw base
		qemu-img create -q -f vmdk -F vmdk -b base top
		qemu-io -c 'write 0 1k' base`)
	require.ErrorContains(t, files.open(t, "top").Problem, "was changed")
}

func TestChainsEnd(t *testing.T) {
	files := build(t, nil, "qemu-img create -q -f qcow2 -u -F qcow2 -b next-000 top 1M")
	link := func(n int) []byte {
		return bytes.Replace(files["top"], []byte("next-000"), fmt.Appendf(nil, "next-%03d", n), 1)
	}
	files["next-000"] = link(1)
	files["next-001"] = link(0)
	require.ErrorContains(t, files.open(t, "top").Problem, "leads back")
	for n := range 70 {
		files[fmt.Sprintf("next-%03d", n)] = link(n + 1)
	}
	require.ErrorIs(t, files.open(t, "top").Problem, disk.ErrLimit)
}

func TestOnlyBaseNamesAreAskedFor(t *testing.T) {
	lines := []string{"# Disk DescriptorFile", `parentFileNameHint="../up/parent"`}
	for _, path := range []string{"/a/one", `C:\vm\two`, "../three", "..", "a/..", "a/", "."} {
		lines = append(lines, `RW 1 FLAT "`+path+`" 0`)
	}
	var asked []string
	opened, err := image.Open("d.vmdk", strings.NewReader(strings.Join(lines, "\r\n")), func(name string) (disk.Device, error) {
		asked = append(asked, name)
		return nil, fs.ErrNotExist
	})
	require.NoError(t, err)
	require.Error(t, opened.Problem)
	assert.Equal(t, []string{"parent", "one", "two", "three"}, asked)
}

func TestADescriptorJoinsItsExtents(t *testing.T) {
	raw := source()
	files := build(t, raw, convert+"-O vmdk -o subformat=twoGbMaxExtentSparse raw s.vmdk")
	files["d.vmdk"] = fmt.Appendf(nil, `# Disk DescriptorFile
		RW 3 VMFS "raw"
		RW 5 ZERO
		RDONLY %d SPARSE "s-s001.vmdk"
		RW 2 FLAT "raw" 7`, len(raw)/512)
	requireSame(t, slices.Concat(raw[:3*512], make([]byte, 5*512), raw, raw[7*512:9*512]), files.open(t, "d.vmdk"))
}

// VMware writes the directory's place only in a footer, whereas QEMU has it in the header.
func TestAStreamWithItsDirectoryAtTheEnd(t *testing.T) {
	raw := source()
	files := build(t, raw, convert+"-O vmdk -o subformat=streamOptimized raw disk")
	stream := files["disk"]
	stream = slices.Concat(stream, make([]byte, 512), stream[:512], make([]byte, 512))
	le.PutUint64(stream[56:], 1<<64-1)
	requireSame(t, raw, folder{"disk": stream}.open(t, "disk"))

	cut := folder{"disk": stream[:len(stream)-mib]}.open(t, "disk")
	require.ErrorContains(t, cut.Problem, "cut short")
	assert.InDelta(t, mib, lost(t, raw, cut), 128*kib)
}

func TestAPendingVHDXLogIsReported(t *testing.T) {
	files := build(t, source(), convert+"-O vhdx -o block_size=1M raw disk")
	file := files["disk"]
	for _, at := range []int{64 * kib, 128 * kib} {
		header := file[at : at+4*kib]
		copy(header[48:], "sixteen bytes id")
		clear(header[4:8])
		le.PutUint32(header[4:], crc32.Checksum(header, crc32.MakeTable(crc32.Castagnoli)))
	}
	require.NoError(t, files.open(t, "disk").Problem)
	log := file[le.Uint64(file[64*kib+72:]):]
	copy(log, "loge")
	copy(log[32:], "sixteen bytes id")
	require.ErrorContains(t, files.open(t, "disk").Problem, "not replayed")
}

func TestInternalSnapshotsAreNoted(t *testing.T) {
	raw := source()
	opened := build(t, raw, convert+"-O qcow2 raw disk; qemu-img snapshot -c before disk").open(t, "disk")
	requireSame(t, raw, opened)
	assert.Contains(t, strings.Join(opened.Notes, " "), "internal snapshots")
}

func TestALargeDiskCostsLittleMemory(t *testing.T) {
	const at = 1900<<30 + 512
	for _, format := range []string{"qcow2", "vpc", "vhdx", "vmdk -o subformat=streamOptimized"} {
		dir := t.TempDir()
		script := fmt.Sprintf("qemu-img create -q -f %s disk 2000G; qemu-io -c 'write -P 65 %d 64k' disk", format, at-512)
		disktest.Run(t, dir, script, "qemu-img", "qemu-io")
		file, err := os.Open(filepath.Join(dir, "disk"))
		require.NoError(t, err)
		t.Cleanup(func() { file.Close() })
		before := heap()
		opened, err := image.Open("disk", sized(t, file), nil)
		require.NoError(t, err)
		require.NoError(t, opened.Problem)
		got := make([]byte, 4)
		_, err = opened.ReadAt(got, at-514)
		require.NoError(t, err)
		assert.Equal(t, "\x00\x00AA", string(got), format)
		assert.Less(t, heap()-before, int64(2*mib), format)
		runtime.KeepAlive(opened)
	}
}

func sized(t *testing.T, file *os.File) disk.Device {
	info, err := file.Stat()
	require.NoError(t, err)
	return io.NewSectionReader(file, 0, info.Size())
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMoreThanTheCacheHoldsIsReadRightly(t *testing.T) {
	files := build(t, nil, "qemu-img create -q -f qcow2 -o compression_type=zstd,cluster_size=1M disk 96M; qemu-io -c 'write -c -P 65 0 96M' disk")
	opened := files.open(t, "disk")
	before := heap()
	part := make([]byte, mib)
	for at := int64(0); at < opened.Size(); at += mib {
		_, err := opened.ReadAt(part, at)
		require.NoError(t, err)
		require.Equal(t, mib, bytes.Count(part, []byte("A")))
	}
	assert.Less(t, heap()-before, int64(64*mib))
	runtime.KeepAlive(opened)
}

func (f folder) with(name string, content []byte) folder {
	changed := maps.Clone(f)
	changed[name] = content
	return changed
}
