package tree

import "io/fs"

// Kind is a file's type as a folder's entry gives it. ext4 and XFS number them alike.
type Kind uint8

// The kinds that need a name. A file system without types in its folders gives Unknown.
const (
	Unknown Kind = 0
	Folder  Kind = 2
)

var kinds = map[Kind]fs.FileMode{
	1:      0,
	Folder: fs.ModeDir,
	3:      fs.ModeDevice | fs.ModeCharDevice,
	4:      fs.ModeDevice,
	5:      fs.ModeNamedPipe,
	6:      fs.ModeSocket,
	7:      fs.ModeSymlink,
}

func (k Kind) mode() fs.FileMode {
	mode, known := kinds[k]
	if !known {
		return fs.ModeIrregular
	}
	return mode
}

// kindOfFormat is indexed by the top four bits of an inode's mode.
var kindOfFormat = [16]Kind{0x8: 1, 0x4: Folder, 0x2: 3, 0x6: 4, 0x1: 5, 0xc: 6, 0xa: 7}

// Mode converts an inode's mode. A type that Linux does not have is fs.ModeIrregular.
func Mode(raw uint16) fs.FileMode {
	mode := kindOfFormat[raw>>12].mode() | fs.FileMode(raw)&fs.ModePerm
	if raw&0o4000 != 0 {
		mode |= fs.ModeSetuid
	}
	if raw&0o2000 != 0 {
		mode |= fs.ModeSetgid
	}
	if raw&0o1000 != 0 {
		mode |= fs.ModeSticky
	}
	return mode
}
