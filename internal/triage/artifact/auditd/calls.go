package auditd

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var fileChanges = map[string]string{
	"creat": artifact.Created, "link": artifact.Created, "linkat": artifact.Created, "symlink": artifact.Created, "symlinkat": artifact.Created,
	"truncate": artifact.Written,
	"unlink":   artifact.Deleted, "unlinkat": artifact.Deleted,
	"rename": artifact.Renamed, "renameat": artifact.Renamed, "renameat2": artifact.Renamed,
	"chmod": artifact.ModeChanged, "fchmodat": artifact.ModeChanged, "chown": artifact.ModeChanged, "fchownat": artifact.ModeChanged,
	"setxattr": artifact.ModeChanged, "lsetxattr": artifact.ModeChanged,
}

// openFlags names the argument that holds the flags of each call that opens a file.
var openFlags = map[string]string{"open": "a1", "openat": "a2", "openat2": "oflag"}

// understandCall gives a meaning to a connection, or to a call on a file that succeeded.
func (p *Interpreter) understandCall(call string) {
	r := &p.r
	if r.Destination != "" {
		r.Action = artifact.Connected
		return
	}
	if len(p.paths) == 0 || p.get("success") != "yes" {
		return
	}
	change := fileChanges[call]
	flags, opens := openFlags[call]
	switch {
	case opens && p.creates:
		r.Action, r.Method = artifact.FileChanged, artifact.Created
	case opens && opensToWrite(p.get(flags)):
		r.Action, r.Method = artifact.FileChanged, artifact.Written
	case opens:
		r.Action = artifact.FileRead
	case change != "":
		r.Action, r.Method = artifact.FileChanged, change
	default:
		return
	}
	// The kernel lists a new name last.
	r.Name = p.paths[len(p.paths)-1]
}

func opensToWrite(flags string) bool {
	const accessMode = 3
	if bits, err := strconv.ParseUint(flags, 16, 64); err == nil {
		return bits&accessMode != 0
	}
	return strings.Contains(flags, "O_WRONLY") || strings.Contains(flags, "O_RDWR")
}

func (p *Interpreter) describeProcess() {
	r := &p.r
	if r.PID == 0 && r.Action != artifact.Executed {
		return
	}
	process := &artifact.Process{Program: p.get("exe"), Folder: p.get("cwd"), Account: p.user("uid", "UID")}
	process.ParentPID, _ = strconv.Atoi(p.get("ppid"))
	process.Session, _ = r.Field("ses").(int64)
	r.Process = process
	if r.Action == artifact.Connected || r.Action == artifact.FileChanged || r.Action == artifact.FileRead {
		r.As = p.user("euid", "EUID")
		r.Command = cmp.Or(r.Command, strings.ReplaceAll(p.get("proctitle"), "\x00", " "))
	}
}
