package evidence

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxPairings bounds the roots times the volumes of a case, since each mount of each root is sought among all volumes.
const maxPairings = 250_000

var errManyRoots = fmt.Errorf("%w: the case has too many systems and volumes, so no other volume was mounted on this one", ErrLimit)

// assemble puts each host together from its volumes, as its fstab says. Any other volume is a folder of loose files.
func (s *Set) assemble(volumes []*Volume) (all []*File, _ error) {
	var roots []*Volume
	for _, v := range volumes {
		if v.isRoot() {
			v.MountedAt = "/"
			roots = append(roots, v)
		}
	}
	for i, root := range roots {
		if i*len(volumes) > maxPairings {
			root.Problem = cmp.Or(root.Problem, errManyRoots)
		} else if s.ctx.Err() == nil {
			root.mountAll(volumes)
		}
	}
	for _, v := range volumes {
		if len(v.files) == 0 {
			continue
		}
		for _, file := range v.files {
			file.Path = path.Join(v.Path, file.Path)
		}
		placed, err := s.withFolders(v.Image, v.files)
		if err != nil {
			return nil, err
		}
		all, v.files = append(all, placed...), nil
	}
	return distinct(all), nil
}

func (v *Volume) find(name string) *File {
	for _, file := range slices.Backward(v.files) {
		if file.Path == name {
			return file
		}
	}
	return nil
}

func (v *Volume) isRoot() bool { return v.find("/etc/fstab") != nil || v.find("/etc/passwd") != nil }

func (v *Volume) mountAll(volumes []*Volume) {
	mounts := readMounts(v.find("/etc/fstab"), v.files)
	for _, m := range mounts {
		if m.point == "/" || m.isBind() {
			continue
		}
		found := v.volumeFor(m, volumes)
		switch {
		case found != nil && found.Entries > 0:
			v.mount(found, m.point)
		case found == nil && m.isVolume() && !m.isDispensable() && !Within("/boot", m.point):
			v.files = append(v.files, &File{Stat: Stat{Path: m.point, Mode: fs.ModeDir | 0o755, UID: Unknown, GID: Unknown}, Problem: m.missing(), set: v.Image.set})
		}
	}
	// systemd mounts some volumes with no line in fstab.
	for _, other := range volumes {
		point := other.info.LastMounted
		isListed := slices.ContainsFunc(mounts, func(m mount) bool { return m.point == point })
		if other.isFree() && other.Image == v.Image && !isListed && v.hasEmptyFolder(point) {
			v.mount(other, point)
		}
	}
}

func (v *Volume) isFree() bool { return v.MountedAt == "" && !v.found.Unlisted }

func (v *Volume) hasEmptyFolder(name string) bool {
	holds := func(file *File) bool { return strings.HasPrefix(file.Path, name+"/") }
	at := v.find(name)
	return name != "/" && at != nil && at.Mode.IsDir() && !slices.ContainsFunc(v.files, holds)
}

// mount keeps whatever lay under the mount point, since that is a place to hide things.
func (v *Volume) mount(other *Volume, point string) {
	for _, file := range other.files {
		file.mounted = file.Path == "/"
		file.Path = path.Join(point, file.Path)
	}
	v.files, other.files = append(v.files, other.files...), nil
	other.MountedAt = point
}

// volumeFor prefers the root's own disk, since cloned machines have the same ids. It guesses nothing among several.
func (v *Volume) volumeFor(m mount, volumes []*Volume) *Volume {
	sameDisk := func(other *Volume) bool { return other.Image == v.Image }
	sameFolder := func(other *Volume) bool { return path.Dir(other.Image.Path) == path.Dir(v.Image.Path) }
	anywhere := func(*Volume) bool { return true }
	named := func(other *Volume) bool { return other.isNamed(m.source) }
	remembers := func(other *Volume) bool { return isKernelName(m.source) && other.info.LastMounted == m.point }
	numbered := func(other *Volume) bool { return v.mayBeKernelName(other, m) }
	for _, matches := range []func(*Volume) bool{named, remembers, numbered} {
		var matching []*Volume
		for _, other := range volumes {
			if other.isFree() && matches(other) {
				matching = append(matching, other)
			}
		}
		for _, near := range []func(*Volume) bool{sameDisk, sameFolder, anywhere} {
			candidates := slices.DeleteFunc(slices.Clone(matching), func(other *Volume) bool { return !near(other) })
			if len(candidates) == 1 {
				return candidates[0]
			}
		}
	}
	return nil
}

var byLink = strings.NewReplacer("/dev/disk/by-uuid/", "UUID=", "/dev/disk/by-label/", "LABEL=", "/dev/disk/by-partuuid/", "PARTUUID=", "/dev/disk/by-partlabel/", "PARTLABEL=")

func (v *Volume) isNamed(source string) bool {
	tag, value, _ := strings.Cut(byLink.Replace(source), "=")
	if value == "" {
		return slices.Contains(v.found.Paths, source)
	}
	switch tag {
	case "UUID":
		return strings.EqualFold(value, v.info.UUID) || strings.EqualFold(value, v.found.UUID)
	case "LABEL":
		return value == v.info.Label || value == v.found.Label
	case "PARTUUID":
		return strings.EqualFold(value, v.found.PartUUID)
	}
	return tag == "PARTLABEL" && value == v.found.PartLabel
}

// kernelName gives the disk and the partition's number of a name such as /dev/sda2 or /dev/nvme0n1p2.
var kernelName = regexp.MustCompile(`^/dev/((?:[shv]|xv)d[a-z]+|nvme\d+n\d+|mmcblk\d+)p?(\d*)$`)

func isKernelName(source string) bool { return kernelName.MatchString(source) }

var firstDisk = regexp.MustCompile(`^((?:[shv]|xv)da|nvme0n1|mmcblk0)$`)

// mayBeKernelName takes the root's disk for the kernel's first, since an image does not say which it was.
func (v *Volume) mayBeKernelName(other *Volume, m mount) bool {
	name := kernelName.FindStringSubmatch(m.source)
	if name == nil || len(other.found.Paths) > 0 {
		return false
	}
	number, _ := strconv.Atoi(name[2])
	return other.found.Number == number && (other.Image == v.Image) == firstDisk.MatchString(name[1])
}
