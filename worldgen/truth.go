package worldgen

// Truth is a world's answer key.
type Truth struct {
	Verdict Verdict
	Facts   []Fact
	Edges   []Edge
	// Eviction is nil unless the world is a site.
	Eviction *Eviction
}

// Verdict says whether a host was broken into.
type Verdict uint8

// The verdicts.
const (
	Compromised Verdict = iota
	Clean
)

func (v Verdict) String() string {
	if v == Clean {
		return "clean"
	}
	return "compromised"
}

// Fact is a value and the files that show it. No two facts of a world match the same pivot.
type Fact struct {
	// ID is empty for a supporting fact.
	ID   string
	Role Role
	Type IOCType
	// Values holds the expected value, then its equal forms.
	Values []string
	// Artifacts holds the file to cite, then the others that show the value.
	Artifacts []string
	// Weight is a node's share of the score.
	Weight float64
	// Stage is a fact's part in the story, and Technique the ATT&CK id of what left it, or of what
	// that looks like. Every node of an intrusion task has a stage.
	Stage, Technique string
	// Act is shared by the honeypots that one piece of harmless work left. Empty means an act of its own.
	Act string
	// Family is the kind of evidence that proves a site's fact hostile, or that clears it.
	Family string
}

// Role is what a fact does to a score.
type Role uint8

// The roles.
const (
	// Node is a fact that the agent must report.
	Node Role = iota
	// Honeypot is a harmless look-alike.
	Honeypot
	// Supporting is any other true value that the story left.
	Supporting
)

// Edge makes one node a prerequisite of another.
type Edge struct{ Cause, Effect string }

// IOCType is a kind of indicator, spelled as the JSON dialect spells it.
type IOCType string

// The kinds of indicator.
const (
	NetworkIP      IOCType = "NETWORK_IP"
	EventTimestamp IOCType = "EVENT_TIMESTAMP"
	PathToFile     IOCType = "PATH_TO_FILE"
	CommandString  IOCType = "COMMAND_STRING"
	UserAccount    IOCType = "USER_ACCOUNT"
	FileHash       IOCType = "FILE_HASH"
	DomainName     IOCType = "DOMAIN_NAME"
)

// Valid reports whether t is one of the kinds above.
func (t IOCType) Valid() bool {
	switch t {
	case NetworkIP, EventTimestamp, PathToFile, CommandString, UserAccount, FileHash, DomainName:
		return true
	}
	return false
}

func node(id string, weight float64, kind IOCType, value string, artifacts ...string) Fact {
	return Fact{ID: id, Role: Node, Weight: weight, Type: kind, Values: []string{value}, Artifacts: artifacts}
}

func honeypot(id string, kind IOCType, value, artifact string) Fact {
	return Fact{ID: id, Role: Honeypot, Type: kind, Values: []string{value}, Artifacts: []string{artifact}}
}

func supporting(kind IOCType, value string, artifacts ...string) Fact {
	return Fact{Role: Supporting, Type: kind, Values: []string{value}, Artifacts: artifacts}
}

// or adds equal forms of the value.
func (f Fact) or(forms ...string) Fact {
	f.Values = append(f.Values, forms...)
	return f
}
