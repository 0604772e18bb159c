package env

import (
	"crypto/md5" //nolint:gosec // package managers record MD5, so responders compare it
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/postmortem/postmortem/worldgen"
)

// Metadata is what stat says of a file.
type Metadata struct {
	MTime, ATime, CTime string
	Size                int64
	UID, GID            uint32
	Permissions         string

	// The rest is empty unless the task has FullMetadata. Only Inspect computes the hashes.
	BirthTime, SHA256, MD5, LinkTarget, Capabilities string
}

// Stat describes a file of the world, without its hashes.
func Stat(world *worldgen.World, file *worldgen.File) *Metadata {
	m := &Metadata{MTime: file.MTime.String(), Size: file.Size, UID: file.UID, GID: file.GID, Permissions: file.Mode.String()}
	m.ATime, m.CTime = m.MTime, m.MTime
	if file.ATime != file.MTime || file.CTime != file.MTime {
		m.ATime, m.CTime = file.ATime.String(), file.CTime.String()
	}
	if world.Task.Behaviour().FullMetadata {
		m.LinkTarget, m.Capabilities = file.LinkTarget, file.Capabilities
		if file.BirthTime != 0 {
			m.BirthTime = file.BirthTime.String()
		}
	}
	return m
}

func inspect(world *worldgen.World, action Action) effect {
	name, entry, found := locate(world.Host.LstatEntry, action.Path)
	if !found {
		return noSuchFile(name)
	}
	file := entry.File()
	m, shown := Stat(world, file), echo(name)
	if world.Task.Behaviour().FullMetadata && file.Mode.Kind() == worldgen.Regular {
		content := []byte(file.Bytes())
		sha, md := sha256.Sum256(content), md5.Sum(content) //nolint:gosec // as above
		m.SHA256, m.MD5 = hex.EncodeToString(sha[:]), hex.EncodeToString(md[:])
	}

	view := append(make([]byte, 0, 256), "INSPECT "+shown...)
	for _, field := range [...][2]string{
		{"size", strconv.FormatInt(m.Size, 10)},
		{"permissions", m.Permissions},
		{"uid", strconv.FormatUint(uint64(m.UID), 10)},
		{"gid", strconv.FormatUint(uint64(m.GID), 10)},
		{"mtime", m.MTime},
		{"atime", m.ATime},
		{"ctime", m.CTime},
		{"birth_time", m.BirthTime},
		{"sha256", m.SHA256},
		{"md5", m.MD5},
		{"link_target", echo(m.LinkTarget)},
		{"capabilities", echo(m.Capabilities)},
	} {
		if field[1] != "" {
			view = append(append(view, "\n"+field[0]+": "...), field[1]...)
		}
	}
	return effect{view: string(view), log: "Inspected " + shown + ".", metadata: m, opens: [2]string{name, file.Path}}
}
