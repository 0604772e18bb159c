package site

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Family is a kind of evidence that decides whose a visit was.
type Family string

// The families.
const (
	Source   Family = "source"
	Key      Family = "key"
	Lease    Family = "lease"
	Presence Family = "presence"
	Ancestry Family = "ancestry"
	Drift    Family = "drift"
	Ticket   Family = "ticket"
	Channel  Family = "channel"
	Content  Family = "content"
	Rider    Family = "rider"
)

// Visit is one login, request or push, with all that it changed. Its paths are from the site's root.
type Visit struct {
	Hostile bool
	// Family proves a hostile visit. A harmless one has the family whose check it seems to fail, if any.
	Family Family
	// WayIn is an intruder's technique.
	WayIn *technique.Technique
	Host  *Host
	// Session is nil if no shell was used, or if the visit is older than the records.
	Session *sim.Session
	// Who is the account that was used, on the host or on the git server.
	Who string
	// Began holds the times that count as the visit's start.
	Began []sim.Time
	// Moments holds other times at which it left a trace.
	Moments []sim.Time
	// Outside is the address on the internet that the visit came from, if it is an intruder's or new.
	Outside string
	Changes []*Change
	// Beside is the staff's visit that an implant's work passes for part of, if any.
	Beside *Visit

	// Proofs are the lines that decide the visit. Suspicion says why they are worth a look, and Finding what they show.
	Proofs             []Proof
	Suspicion, Finding string
	// Authority is the record that allowed a harmless visit's changes.
	Authority Proof
	// Excused means that it bent a rule, and that the chat says so.
	Excused bool

	// Stolen holds the secrets that an intruder used, and Flaw the names of a weakness that let them in.
	Stolen []Credential
	Flaw   []string
	// Addresses, Accounts and Paths are true of the visit, though nobody need report them.
	Addresses, Accounts, Paths []string

	// login is nil if Session is not one.
	login *login
	// isQuiet means that its way in is one that no alert is about.
	isQuiet bool
	// brokeRuleAt is zero if that was at its start.
	brokeRuleAt sim.Time
}

// Proof is a line that proves something.
type Proof struct {
	// Files is a path, or a prefix of paths followed by a star.
	Files string
	// Query is what a responder would search them for. If it is empty, they are read whole.
	Query string
	// Text is part of the line.
	Text string
}

// Change is one piece of work on a host.
type Change struct {
	Technique *technique.Technique
	ATTACK    string
	Host      *Host
	Files     []ChangedFile
	// Remotes holds the outside names that its files contact.
	Remotes []Remote
	// Read holds the files that it read. Each entry is a list of names for one thing.
	Read [][]string
	// Account is one that it made, and Key the fingerprint of one that it added.
	Account, Key string
	// Opens is the person whose account that key opens, if it is a person's.
	Opens string
	// Settings, if set, is a file of the staff's that it depends on.
	Settings string
	// OptionalFiles holds other files that it made, which need be neither reported nor removed.
	OptionalFiles []string
	// Lasts means that it is a way back in, until one of its files is undone.
	Lasts bool
	// Times holds when its commands ran and its files were written.
	Times []sim.Time

	// takesOrders means that it runs as root, and does whatever its server says.
	takesOrders bool
}

// ChangedFile is a file that was made or changed.
type ChangedFile struct {
	// Paths holds its path, then others that prove the same thing.
	Paths []string
	// Existed means that the site had the file before, and needs it.
	Existed bool
	// Restorer means that the file brings the change back unless it is undone too.
	Restorer bool
}

// Remote is an outside name.
type Remote struct {
	Name string
	// Encoded, if set, is the only form in which the change's files hold it.
	Encoded string
}

// Credential is a secret that opens something.
type Credential struct {
	// Owner is the person or robot whose secrets include it, if any.
	Owner string
	// Names holds its fingerprint, id or files. A password has none.
	Names []string
	// Opens lists the hosts on which locking the owner would shut it out.
	Opens []*Host
	// ListedIn, if set, is the one file that makes a host accept it.
	ListedIn string
}

// Secret is the same for every credential that is the same secret, in whatever order its names are.
func (c Credential) Secret() string {
	if c.Names == nil {
		return c.Owner
	}
	return slices.Min(c.Names)
}

// Identity is the same for two credentials if the same remedies close both.
func (c Credential) Identity() string { return c.Secret() + " " + c.ListedIn }

// Hosts lists those that the visit changed or ran on.
func (v *Visit) Hosts() []*Host {
	hosts := []*Host{v.Host}
	for _, c := range v.Changes {
		if c.Host != v.Host {
			hosts = append(hosts, c.Host)
		}
	}
	return hosts
}

// LoggedCommands reports whether the log of the visit's sudo commands survives.
func (v *Visit) LoggedCommands() bool {
	return v.Session != nil && v.Session.Parent == 0 && v.Session.Start > v.Host.LogsFrom
}
