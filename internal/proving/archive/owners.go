package archive

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// HostRoots lists the folders of a site's hosts. It is empty for any other world.
func HostRoots(world *worldgen.World) (roots []string) {
	if key := world.Truth.Eviction; key != nil {
		for _, name := range key.Hosts {
			roots = append(roots, worldgen.HostsFolder+"/"+name)
		}
	}
	return roots
}

// accounts names the users and groups of the files under a root.
type accounts struct {
	root          string
	users, groups map[uint32]string
}

// owners has the accounts of each host of a site, and last those of all other files.
type owners []accounts

func readOwners(host *worldgen.Host, hostRoots []string) (all owners) {
	read := func(root string) accounts {
		return accounts{root, namesIn(host, root+"/etc/passwd"), namesIn(host, root+"/etc/group")}
	}
	if len(hostRoots) == 0 {
		return owners{read("")}
	}
	for _, root := range hostRoots {
		all = append(all, read(root))
	}
	// A site's own records lie on no host, so theirs is the one name that all hosts share.
	onlyRoot := map[uint32]string{0: "root"}
	return append(all, accounts{"", onlyRoot, onlyRoot})
}

func (o owners) of(f *worldgen.File) (user, group string) {
	for _, names := range o {
		if strings.HasPrefix(f.Path+"/", names.root+"/") {
			return names.users[f.UID], names.groups[f.GID]
		}
	}
	return "", ""
}

// namesIn reads the names of ids from passwd or group.
func namesIn(host *worldgen.Host, path string) map[uint32]string {
	names := map[uint32]string{}
	if f := host.Stat(path); f != nil {
		for line := range strings.Lines(f.Text) {
			if fields := strings.Split(line, ":"); len(fields) > 2 {
				if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil && names[uint32(id)] == "" {
					names[uint32(id)] = fields[0]
				}
			}
		}
	}
	return names
}
