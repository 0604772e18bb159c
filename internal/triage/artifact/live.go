package artifact

// The actions of the topic Live, beside Running. They tell how things stood when a listing was made.
const (
	// ProcessDetail adds to what is known of a PID: any part of Process, As, Program (its short name), and the fields below.
	ProcessDetail Action = "process_detail"
	// SocketOpen has the host's own end as Source, and the peer as Destination. Method is "tcp", "udp", "raw" or "packet".
	SocketOpen Action = "socket"
	// Hashed has a path as Name, and the Extra "md5", "sha1" or "sha256". That of a running program has a PID.
	Hashed Action = "file_hash"
	// HasCapabilities has a path as Name, and CapabilitiesField.
	HasCapabilities Action = "file_capabilities"
	// HasSetuid has a path as Name.
	HasSetuid Action = "setuid_file"
	// OwnerAsked has a path as Name, and PackageField unless no package owns it.
	OwnerAsked Action = "file_owner"
	// ModuleLoaded has a kernel module as Name, and TaintField if the kernel marks it.
	ModuleLoaded Action = "module_loaded"
)

// The names in the Extra of those records.
const (
	DeletedField      = "deleted"      // true if the program's file was unlinked
	VirtualSizeField  = "virtual_size" // in the listing's own unit; 0 for a kernel thread
	RoughStartField   = "rough_start"  // true if Time is only right to the minute
	PreloadField      = "preload"      // the value of LD_PRELOAD or LD_AUDIT
	HiddenField       = "hidden"       // HiddenFromPs or HiddenByMount
	DescriptorField   = "fd"           // the number by which a process holds a socket
	InodeField        = "inode"        // a socket's
	StateField        = "state"        // Listening, Established, or the listing's own word
	CapabilitiesField = "capabilities" // the permitted ones, joined by commas, or "all"
	PackageField      = "package"
	TaintField        = "taint" // letters, as in "OE"
)

// The values of HiddenField and StateField.
const (
	HiddenFromPs  = "ps"
	HiddenByMount = "mount"
	Listening     = "listening"
	Established   = "established"
)
