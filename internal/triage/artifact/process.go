package artifact

// Process is what a record says of the process that it is about, beside the record's own PID.
// It is never reused, so a reader may keep it.
type Process struct {
	// Program is the path of the executable.
	Program string
	// Folder is its working folder.
	Folder string
	// Account is the name of its real uid. The record's As is that of its effective one.
	Account string
	// Session is the kernel's number for the login or job that it belongs to, NoSession, or 0 if the record does not say.
	Session int64
	// Unit is its systemd unit, and Container the id of the container that it runs in.
	Unit, Container string

	// ParentPID is 0 if unknown. Few formats give ParentProgram or ParentCommand.
	ParentPID                    int
	ParentProgram, ParentCommand string
}

// NoSession is the Session of a process that descends from no login and no job.
const NoSession = -1

// The methods of FileChanged.
const (
	Created     = "create"
	Written     = "write"
	Deleted     = "delete"
	Renamed     = "rename"
	ModeChanged = "attributes"
)
