package worldgen

// Lead is one move of a world's worked solution. It says what to look for, and leaves it to the
// player to turn the pages.
type Lead struct {
	// Why is a sentence that a responder might say first. It holds nothing yet unseen.
	Why string
	How Look
	// Path is what to look at. If it has not been seen yet, searching the host for Query, or else
	// the timeline for its name, brings it to light.
	Path, Query string
	// Command is a line for the shell. All of its output is read.
	Command string
	// From makes a Read start at the line, listed by an earlier Search, that holds this text.
	From string
	// Until holds the texts to see before going on. Without any, one view is enough.
	Until []string
	// IfSeen, if set, drops the lead unless this text has been seen.
	IfSeen string
}

// Look is a way of looking.
type Look uint8

// The ways.
const (
	ByReading Look = iota
	BySearching
	ByInspecting
	ByShell
)

func read(why, path string, until ...string) Lead {
	return Lead{Why: why, How: ByReading, Path: path, Until: until}
}

func search(why, path, query string, until ...string) Lead {
	return Lead{Why: why, How: BySearching, Path: path, Query: query, Until: until}
}

func inspect(why, path string) Lead { return Lead{Why: why, How: ByInspecting, Path: path} }
