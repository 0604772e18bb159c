// Package artifact defines what a parser is and the records that it makes. Each format has a package
// below this one, and package formats lists them.
package artifact

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Record is one entry of a log. A parser fills in the fields that its format has.
type Record struct {
	// File and Parser are set by Input.Emit.
	File   *evidence.File
	Parser string
	// Offset and Length place it in the file's Content. For text they leave out the line ending.
	Offset, Length int64
	// Rendered is the quotation of a binary record, and must follow from the file's bytes alone.
	// It is empty for text, which is quoted as it stands.
	Rendered string

	// Time is zero if the record has none. TimeIs says what happened then, if not the parser's TimeIs.
	Time   time.Time
	TimeIs string
	// Host is the machine that the record itself names.
	Host string
	// Message is a line for a person to read.
	Message string

	Action Action
	// Count is how many events a folded line stands for. Emit makes 0 into 1.
	Count   int
	Program string
	PID     int
	// User acted, or was acted upon; As is the account that they acted as.
	User, As string
	// UnknownUser is set when the host has no such account.
	UnknownUser bool
	Terminal    string
	Command     string
	// Source and Destination are addresses without ports or brackets, or names where the log has those.
	Source, Destination         string
	SourcePort, DestinationPort int
	// Method is that of a login ("password", "publickey") or a request, or a flow's transport ("tcp").
	Method string
	// Name is the object: see each Action.
	Name string
	// URL is a request's target as it was sent; Status is its answer's.
	URL, Referrer, Agent string
	Status               int
	// Sent goes from Source to Destination, and Received the other way.
	Sent, Received int64
	// Process is nil unless the record is about one.
	Process *Process
	// Original is what the parser made it of, for a reader that knows the format. It is never reused, and often nil.
	Original any
	// Extra holds the rest of the format's own fields. A password goes under the name "password".
	Extra []Field
	// Within holds what a packet flow carried: its lookups, requests and logins. They are never reused.
	Within []*Record
}

// Field is a named value: a string, int64, float64 or bool.
type Field struct {
	Name  string
	Value any
}

// SupersededField is an Extra of a line that was understood, and has no Action because a later line tells the same event better.
const SupersededField = "superseded"

// Field returns a value of Extra, or nil.
func (r *Record) Field(name string) any {
	for _, field := range r.Extra {
		if field.Name == name {
			return field.Value
		}
	}
	return nil
}

// Clone makes a copy that outlives the call which was given the record.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Extra = slices.Clone(r.Extra)
	return &clone
}

// Action is what a record means, whichever format said it. It is empty for the rest.
type Action string

// The actions, each with the fields that rules rely on.
const (
	Login         Action = "login"          // User, Source, PID; Method, Terminal and Name (a key's fingerprint) if known
	LoginFailed   Action = "login_failed"   // User, Source, Method, UnknownUser; one per attempt
	Probed        Action = "unknown_user"   // sshd was asked for an account that it lacks: User, Source
	SessionOpened Action = "session_opened" // User, PID, Program
	Logout        Action = "logout"         // PID or Terminal
	LastLogin     Action = "last_login"     // Source, Terminal; User, or the Extra "uid"
	Erased        Action = "erased"         // a login record of nothing but zeros
	Boot          Action = "boot"
	Shutdown      Action = "shutdown"

	Sudo       Action = "sudo"        // User, As, Terminal, Command
	SudoDenied Action = "sudo_denied" // the same
	Su         Action = "su"          // User, As, Terminal

	AccountAdded    Action = "account_added"    // User, and the Extra "uid"
	AccountChanged  Action = "account_changed"  // User
	AccountRemoved  Action = "account_removed"  // User
	GroupJoined     Action = "group_joined"     // User, Name
	PasswordChanged Action = "password_changed" // User

	Typed      Action = "command"     // from a shell's history: Command, User
	Executed   Action = "exec"        // Command, PID, Terminal; User logged in, and As ran it; Name is the program's path
	JobRan     Action = "cron_job"    // User, Command
	JobsEdited Action = "cron_edited" // User, and As whose crontab it is

	// These four, and Executed, have a PID, As and a Process.
	Running     Action = "process"      // in a live listing or in memory: Command, Terminal; Time is its start, if known
	Connected   Action = "connect"      // it began a connection: Destination, DestinationPort; Source if known
	FileChanged Action = "file_changed" // Name is the path, or the new one; Method says how
	FileRead    Action = "file_read"    // Name is the path

	Accepted Action = "accept" // a connection came in: Source, Destination and their ports

	AuditStopped Action = "audit_stopped" // the daemon ended, or auditing was disabled
	AuditStarted Action = "audit_started" // the daemon began
	Exploited    Action = "exploit"       // a line that only an exploit causes: User and Command, or else Name, the program
	Crashed      Action = "crash"         // Name is the program
	Promiscuous  Action = "promiscuous"   // Name is the interface
	ModuleTaint  Action = "module_taint"  // Name is the module

	PackageChanged Action = "package"     // Name without its architecture, Method ("install", "upgrade", "remove")
	PackageRun     Action = "package_run" // one run of apt or dnf: Time is its start, the Extra "end" in Unix seconds; Command, User

	Request    Action = "request"    // Source, Method, URL, Status, Received; Name is the site
	Flow       Action = "flow"       // Source began it; Destination, both ports, Method, Sent, Received; Name from TLS
	Lookup     Action = "dns"        // Source, Name; the Extra "answers", joined by commas
	Credential Action = "credential" // sent in clear: Source, Destination, User, Method ("ftp", "http", "telnet")
	Transfer   Action = "transfer"   // a file seen on the wire: Name, and the Extras "md5", "sha1", "sha256", "mime_type"
)
