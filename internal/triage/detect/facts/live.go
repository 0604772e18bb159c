package facts

import (
	"maps"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	maxListed      = 100_000 // processes; and as many sockets, modules and capabilities
	maxHashedFiles = 500_000
)

// Live is how the host stood while it ran, by listings and by images of its memory.
type Live struct {
	// Processes are in the order of their pids. The collector's own are left out.
	Processes []*RunningProcess
	// Capabilities, Setuid and Modules have each path or name once.
	Capabilities, Setuid, Modules []*Entry
	// CollectorPID is that of the tool which made the listings, or 0.
	CollectorPID int

	byPID   map[int][]*RunningProcess
	sockets map[socketKey]*Socket
	// byInode has the sockets whose holders only the processes' own descriptors can tell.
	byInode map[int64]*Socket
	entries map[entryKey]*Entry
	owners  []*Entry
	hashes  map[string][]Hash
	// byHash has the system's programs, once they are asked for.
	byHash map[string][]*evidence.File
	// dropped is set when a limit was reached.
	dropped bool
}

// Entry is a line of a list of files or modules. Value is its capabilities, its package or its taint.
type Entry struct {
	Mark
	Name, Value string
}

type entryKey struct {
	action artifact.Action
	name   string
}

// Hash is one that the collector computed on the host.
type Hash struct {
	Mark
	Algorithm, Digest string
}

func newLive() *Live {
	return &Live{
		byPID: map[int][]*RunningProcess{}, sockets: map[socketKey]*Socket{}, byInode: map[int64]*Socket{},
		entries: map[entryKey]*Entry{}, hashes: map[string][]Hash{},
	}
}

func (l *Live) collect(r *artifact.Record) { l.add(r, MomentOf(r).Mark) }

func (l *Live) add(r *artifact.Record, mark Mark) {
	switch r.Action {
	case artifact.Running, artifact.ProcessDetail:
		l.addProcess(r, mark)
	case artifact.SocketOpen:
		l.addSocket(r, mark)
	case artifact.Hashed:
		l.addHash(r, mark)
	case artifact.HasCapabilities:
		l.addEntry(&l.Capabilities, r, mark, artifact.CapabilitiesField)
	case artifact.HasSetuid:
		l.addEntry(&l.Setuid, r, mark, "")
	case artifact.OwnerAsked:
		l.addEntry(&l.owners, r, mark, artifact.PackageField)
	case artifact.ModuleLoaded:
		l.addEntry(&l.Modules, r, mark, artifact.TaintField)
	}
}

// hasRoom notes when it has not.
func (l *Live) hasRoom(used, limit int) bool {
	l.dropped = l.dropped || used >= limit
	return used < limit
}

func (l *Live) addEntry(list *[]*Entry, r *artifact.Record, mark Mark, field string) {
	value, _ := r.Field(field).(string)
	entry := &Entry{mark, strings.Clone(r.Name), strings.Clone(value)}
	key := entryKey{r.Action, entry.Name}
	switch known := l.entries[key]; {
	case known == nil && l.hasRoom(len(*list), maxListed):
		l.entries[key] = entry
		*list = append(*list, entry)
	case known != nil && known.Value == "" && value != "":
		*known = *entry
	}
}

func (l *Live) addHash(r *artifact.Record, mark Mark) {
	digest, _ := r.Extra[0].Value.(string)
	hash := Hash{mark, r.Extra[0].Name, strings.Clone(digest)}
	if r.PID != 0 {
		if p := l.processOf(r, mark); p != nil {
			p.Hashes = withHash(p.Hashes, hash)
		}
	} else if l.hasRoom(len(l.hashes), maxHashedFiles) {
		l.hashes[strings.Clone(r.Name)] = withHash(l.hashes[r.Name], hash)
	}
}

func withHash(hashes []Hash, hash Hash) []Hash {
	if slices.ContainsFunc(hashes, func(known Hash) bool { return known.Algorithm == hash.Algorithm }) {
		return hashes
	}
	return append(hashes, hash)
}

// Unowned returns the line in which the host's package manager said that no package owns a path, or nil.
// Where /bin is a link to /usr/bin, dpkg knows a program by only one of its two paths.
func (l *Live) Unowned(name string) *Entry {
	short := strings.TrimPrefix(name, "/usr")
	for _, spelling := range []string{short, "/usr" + short} {
		if entry := l.entries[entryKey{artifact.OwnerAsked, spelling}]; entry != nil && entry.Value != "" {
			return nil
		}
	}
	return l.entries[entryKey{artifact.OwnerAsked, name}]
}

// HashesOf lists what the collector computed for a path, one for each algorithm.
func (l *Live) HashesOf(name string) []Hash { return l.hashes[name] }

// HashedPaths lists the paths that have any, in order.
func (l *Live) HashedPaths() []string { return slices.Sorted(maps.Keys(l.hashes)) }

// SystemProgramWith returns a program of the system's, at another path, that was listed with one of some hashes, or nil.
func (h *Host) SystemProgramWith(hashes []Hash, except string) *evidence.File {
	if len(hashes) == 0 {
		return nil
	}
	if h.Live.byHash == nil {
		h.Live.byHash = map[string][]*evidence.File{}
		for _, file := range h.Files() {
			for _, hash := range h.Live.hashes[file.Path] {
				if file.Size > 0 && IsSystemProgram(file) {
					h.Live.byHash[hash.Digest] = append(h.Live.byHash[hash.Digest], file)
				}
			}
		}
	}
	for _, hash := range hashes {
		for _, file := range h.Live.byHash[hash.Digest] {
			if file.Path != except {
				return file
			}
		}
	}
	return nil
}

// settleLive hands the processes and their connections to System, which links them with those in the logs.
func (h *Host) settleLive() {
	h.Live.settleSockets()
	h.settleRunning()
	h.System.addListedConnections(h.Live.Processes)
	for _, image := range h.Images {
		h.addHistories(image)
	}
	if h.Live.dropped {
		h.Gaps |= artifact.Commands
		h.Assumptions = append(h.Assumptions, "To stay within a memory limit, the end of a very long listing was not analysed. The command postmortem timeline lists every record.")
	}
}
