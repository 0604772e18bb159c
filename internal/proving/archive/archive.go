// Package archive writes a world's host as a tar file that real tools can read.
package archive

import (
	"archive/tar"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// BriefPath is the one file of the workstation that a site's archive holds, since the site's rules are in it.
const BriefPath = worldgen.Workstation + "/brief.txt"

// Write gives a PAX archive of the host's root, in path order, with no top folder and without the
// workstation's files. The bytes depend only on the host.
func Write(w io.Writer, host *worldgen.Host) error { return write(w, host, nil) }

// WriteWorld is Write for a world that may be a site. A site's archive also holds the brief, and
// names each file's owners as the file's own host does.
func WriteWorld(w io.Writer, world *worldgen.World) error {
	return write(w, world.Host, HostRoots(world))
}

func write(w io.Writer, host *worldgen.Host, hostRoots []string) error {
	archive, owners := tar.NewWriter(w), readOwners(host, hostRoots)
	for _, f := range host.Under("/") {
		isSitesBrief := len(hostRoots) > 0 && (f.Path == worldgen.Workstation || f.Path == BriefPath)
		if onWorkstation(f.Path) && !isSitesBrief {
			continue
		}
		user, group := owners.of(&f)
		header := &tar.Header{
			Format: tar.FormatPAX, Name: f.Path[1:], Mode: int64(f.Mode & 0o7777),
			Uid: int(f.UID), Gid: int(f.GID), Uname: user, Gname: group,
			ModTime: f.MTime.UTC(), AccessTime: f.ATime.UTC(), ChangeTime: f.CTime.UTC(),
		}
		var (
			content []byte
			err     error
		)
		switch f.Mode.Kind() {
		case worldgen.Folder:
			header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		case worldgen.Symlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.LinkTarget
		default:
			content = OnDisk(&f)
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		if f.Capabilities != "" {
			header.PAXRecords, err = capabilityRecord(f.Capabilities)
		}
		if err == nil {
			err = archive.WriteHeader(header)
		}
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return fmt.Errorf("archive %s: %w", f.Path, err)
		}
	}
	return archive.Close()
}

func onWorkstation(path string) bool {
	return path == worldgen.Workstation || strings.HasPrefix(path, worldgen.Workstation+"/")
}

// OnDisk gives a regular file's bytes as the archive holds them.
func OnDisk(f *worldgen.File) []byte {
	content := []byte(f.Bytes())
	if f.Gzip {
		return compress(content)
	}
	// A classic task's programs are larger than the strings that stand for them.
	return append(content, make([]byte, max(int(f.Size)-len(content), 0))...)
}

var capabilityBits = map[string]int{
	"cap_dac_read_search=ep": 2, "cap_setuid=ep": 7, "cap_net_bind_service=ep": 10, "cap_net_raw=ep": 13, "cap_sys_admin=ep": 21,
}

// capabilityRecord encodes the kernel's vfs_cap_data: revision 2 and effective, then the permitted set.
func capabilityRecord(capability string) (map[string]string, error) {
	bit, known := capabilityBits[capability]
	if !known {
		return nil, fmt.Errorf("no encoding for the capability %q", capability)
	}
	data := make([]byte, 20)
	binary.LittleEndian.PutUint32(data, 0x02000001)
	binary.LittleEndian.PutUint32(data[4:], 1<<bit)
	return map[string]string{"SCHILY.xattr.security.capability": string(data)}, nil
}
