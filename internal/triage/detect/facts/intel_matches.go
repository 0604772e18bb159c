package facts

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// ListedRole is what a record says that a listed value did.
type ListedRole int

// The roles, from the one that says least.
const (
	// Mentioned is any place in a record that none of the others describes.
	Mentioned ListedRole = iota
	// Knocked is the source of a failed login, a request that failed, or an incoming connection.
	Knocked
	// NamedByCommand is in a command that does not reach it, such as a search or a firewall rule.
	NamedByCommand
	// Served is the client of a request that only read, and Posted of one that sent data. Both succeeded.
	Served
	Posted
	// Reached is what the host connected to, looked up or received.
	Reached
	ReachedByCommand
	// HashOfFile is in a listing of files or running programs.
	HashOfFile
	listedRoles
)

// IntelMatch is the records in which one listed value has one role.
type IntelMatch struct {
	intel.Mention
	Role ListedRole
	TimeRange
	// Record is the earliest of them, with only its user, terminal, command, method, name, URL and status.
	Record artifact.Record
	Via    Forwarding
}

// maxIntelMatches is for each topic and role, so that scanners cannot crowd out a command.
const maxIntelMatches = 5000

// IntelSweep sweeps every record for the analyst's listed values.
type IntelSweep struct {
	lists  *intel.Local
	topics [artifact.Topics]topicMatches
}

type topicMatches struct {
	byRole  [listedRoles]map[string]*IntelMatch
	dropped [listedRoles]int
	// mentions are those of the record in hand.
	mentions []intel.Mention
}

// See is for Watcher.
func (s *IntelSweep) See(topic artifact.Topic, r *artifact.Record) {
	// A package's version may look like an address.
	if r.Action == artifact.PackageChanged || r.Action == artifact.PackageRun {
		return
	}
	t := &s.topics[topic]
	t.mentions = t.mentions[:0]
	s.sweep(t, r)
	for _, mention := range t.mentions {
		t.add(mention, r)
	}
	for _, inner := range r.Within {
		s.See(topic, inner)
	}
}

// maxMentions bounds the work on one record.
const maxMentions = 64

func (s *IntelSweep) sweep(t *topicMatches, r *artifact.Record) {
	note := func(m intel.Mention) {
		i := slices.IndexFunc(t.mentions, func(other intel.Mention) bool { return other.Value == m.Value })
		if i >= 0 {
			t.mentions[i].OnlyHost = t.mentions[i].OnlyHost && m.OnlyHost
		} else if len(t.mentions) < maxMentions && !isVersionIn(r.Agent, m.Value) {
			t.mentions = append(t.mentions, m)
		}
	}
	for _, text := range [...]string{r.Source, r.Destination, r.Name, r.Command, r.URL, r.Referrer, r.Agent} {
		if text != "" {
			s.lists.Sweep(text, note)
		}
	}
	for _, field := range r.Extra {
		if text, isText := field.Value.(string); isText && field.Name != "password" {
			s.lists.Sweep(text, note)
		}
	}
	if r.Action != artifact.Request {
		s.lists.Sweep(r.Message, note)
		return
	}
	// A request's message only repeats its fields.
	if len(t.mentions) > 0 && r.Name != "" {
		s.lists.Sweep(r.Name+r.URL, note)
	}
	if strings.Contains(r.URL, "%2e") || strings.Contains(r.URL, "%2E") {
		decoded, _ := url.PathUnescape(r.URL) // one that is damaged was swept as it stands
		s.lists.Sweep(decoded, note)
	}
}

// isVersionIn tells Chrome/120.0.0.0 from an address.
func isVersionIn(agent, value string) bool {
	before, _, found := strings.Cut(agent, "/"+value)
	return found && before != "" && !strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "/tcp") && isAddress(value)
}

func (t *topicMatches) add(mention intel.Mention, r *artifact.Record) {
	role := listedRole(mention, r)
	if t.byRole[role] == nil {
		t.byRole[role] = map[string]*IntelMatch{}
	}
	match := t.byRole[role][mention.Value]
	if match == nil && len(t.byRole[role]) == maxIntelMatches {
		t.dropped[role]++
		return
	}
	if match == nil {
		mention.Value = strings.Clone(mention.Value)
		match = &IntelMatch{Mention: mention, Role: role}
		t.byRole[role][mention.Value] = match
	}
	if match.Count == 0 || r.Time.Before(match.First.At) {
		match.Via = forwardingOf(r)
		match.Record = artifact.Record{
			Action: r.Action, User: kept(r.User), Terminal: kept(r.Terminal), Command: kept(r.Command),
			Method: kept(r.Method), Name: kept(r.Name), URL: kept(r.URL), Status: r.Status,
		}
	}
	before := match.Count
	match.add(r)
	match.Count = max(match.Count, before+1) // a record within a flow has no count of its own
}

// kept copies the start of a field, so that its line can be freed.
func kept(text string) string { return strings.Clone(text[:min(len(text), 2000)]) }

func listedRole(m intel.Mention, r *artifact.Record) ListedRole {
	isSource := isSame(r.Source, m.Value)
	isTarget := isSame(r.Destination, m.Value) || isSame(r.Name, m.Value)
	switch r.Action {
	case artifact.LoginFailed, artifact.Probed, artifact.Accepted:
		if isSource {
			return Knocked
		}
	case artifact.Request:
		if isSource || forwardingOf(r).Claimed == m.Value {
			return roleOfClient(r)
		}
		// In a web server's own log, which has no destination, the site is whatever name the client sent.
		if isTarget && r.Destination != "" && !m.OnlyHost {
			return Reached
		}
	case artifact.Connected, artifact.Flow, artifact.SocketOpen:
		if isTarget {
			return Reached
		}
		if isSource {
			return Knocked
		}
	case artifact.Lookup, artifact.Transfer:
		if !isSource {
			return Reached
		}
	case artifact.Hashed:
		if r.Field("md5") == m.Value || r.Field("sha1") == m.Value || r.Field("sha256") == m.Value {
			return HashOfFile
		}
	}
	return roleInCommand(m, r)
}

func isSame(field, value string) bool {
	return strings.EqualFold(strings.TrimSuffix(strings.TrimPrefix(field, "::ffff:"), "."), value)
}

func roleOfClient(r *artifact.Record) ListedRole {
	switch {
	case r.Status/100 != 2:
		return Knocked
	case r.Method == "GET" || r.Method == "HEAD" || r.Method == "OPTIONS":
		return Served
	}
	return Posted
}

func roleInCommand(m intel.Mention, r *artifact.Record) ListedRole {
	switch {
	case r.Command == "" || !strings.Contains(strings.ToLower(r.Command), m.Value):
		return Mentioned
	case r.Action != artifact.SudoDenied && Reaches(r.Command, m):
		return ReachedByCommand
	}
	return NamedByCommand
}

// Reaches reports whether a command talks to a listed value, and does not only name it.
func Reaches(command string, m intel.Mention) bool {
	return !m.OnlyHost && shell.Reaches(command, m.Value)
}

// All lists them by falling role, and then by value. Logs of several topics may each give one.
func (s *IntelSweep) All() (all []*IntelMatch) {
	for role := listedRoles - 1; role >= 0; role-- {
		for i := range s.topics {
			byValue := s.topics[i].byRole[role]
			for _, value := range slices.Sorted(maps.Keys(byValue)) {
				all = append(all, byValue[value])
			}
		}
	}
	return all
}

// Dropped counts the records past the limit whose role is at least a given one.
func (s *IntelSweep) Dropped(least ListedRole) (count int) {
	for i := range s.topics {
		for _, n := range s.topics[i].dropped[least:] {
			count += n
		}
	}
	return count
}
