package artifact

import "iter"

// Kinds is a set of the kinds of evidence that a question may need.
type Kinds uint8

// The kinds.
const (
	Logins Kinds = 1 << iota
	HostFiles
	Commands
	Connections
	Requests

	AllKinds = Logins | HostFiles | Commands | Connections | Requests
)

var kindNames = map[Kinds]string{
	Logins:      "logins",
	HostFiles:   "files",
	Commands:    "commands",
	Connections: "connections",
	Requests:    "requests",
}

// Each yields the members of the set.
func (k Kinds) Each() iter.Seq[Kinds] {
	return func(yield func(Kinds) bool) {
		for kind := Logins; kind <= Requests; kind <<= 1 {
			if k&kind != 0 && !yield(kind) {
				return
			}
		}
	}
}

// Names spells the members as findings.json does.
func (k Kinds) Names() (names []string) {
	for kind := range k.Each() {
		names = append(names, kindNames[kind])
	}
	return names
}

// Kind is the kind of evidence that a record of this action is, if any.
func (a Action) Kind() Kinds {
	switch a {
	case Login, LoginFailed:
		return Logins
	case Typed, Executed, Sudo, SudoDenied:
		return Commands
	case Request:
		return Requests
	case Flow:
		return Connections
	}
	return 0
}
