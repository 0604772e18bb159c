package facts

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	// Past half of maxLogins, those of a well-known account and source are only counted.
	maxLogins = 160_000
	wellKnown = 100
	// Logs stamp one login within this of each other.
	sameLogin = 5 * time.Second
	// Setting up a session may take this long on a slow host.
	slowLogin = 30 * time.Second
	// A login whose end was not logged counts as open for this long.
	assumedLength = 12 * time.Hour
	longestLogin  = 30 * 24 * time.Hour
)

// Login is one stay on the host, put together from every log that has it. A stay that is no login has a Method that starts with Via.
type Login struct {
	Machine, User, Source, Method, Key, Terminal string
	Start, End                                   time.Time
	EndAssumed                                   bool
	// Marks has one record from each log.
	Marks []Mark
	// In names the parsers of those logs.
	In []string
	// InContainer is set if it was to a container, so that the host's own logs would not have it.
	InContainer bool
	// RootFrom is when it first used sudo or su.
	RootFrom time.Time
	// BySource is what its Trust was before its traces were weighed.
	Trust, BySource Trust
	// AtTheTime is what its source was by the logins until then, which no later visit changes.
	AtTheTime Trust
	// Why says what gave it a Trust of Suspect or Intruder.
	Why string

	// Launcher is set for the stay of a service, a job or a container.
	Launcher *Launcher

	// history is that of its source, if it is in a login log.
	history *sourceHistory
	pid     int
	session int64
	indexed bool
	// others are the accounts but root that it used through sudo or su.
	others []string
}

// Trust is whose login it seems to be.
type Trust int

// The levels of trust, by rising suspicion.
const (
	// Usual logins come from where the host is usually reached from.
	Usual Trust = iota
	// Unjudged ones have too little before them to compare with.
	Unjudged
	Unfamiliar
	Suspect
	Intruder
)

func (l *Login) String() string {
	switch {
	case l.Launcher != nil && l.Start.IsZero():
		return "the activity of " + l.Launcher.String()
	case l.Launcher != nil:
		return fmt.Sprintf("the activity of %s that began at %s", l.Launcher, Stamp(l.Start))
	case l.Method == ViaWeb:
		return fmt.Sprintf("the series of web requests from %s at %s", l.Source, Stamp(l.Start))
	case l.Method == ViaPackage:
		return "the install of a dependency at " + Stamp(l.Start)
	case l.Source == "":
		return fmt.Sprintf("the local login of %s at %s", l.User, Stamp(l.Start))
	}
	return fmt.Sprintf("the login of %s from %s at %s", l.User, l.Source, Stamp(l.Start))
}

// The methods of stays that are not logins.
const (
	ViaWeb     = "web"
	ViaPackage = "dependency"

	ViaService   = "service"
	ViaJob       = "job"
	ViaContainer = "container"
)

type openLogin struct {
	parser, machine, terminal string
	pid                       int
}

type route struct{ user, source string }

type logins struct {
	open     map[openLogin]*Login
	routes   map[route]int
	raises   []raise
	restarts []time.Time
	bySlot   map[slot][]*Login
	// bySession and byPID are in time order.
	bySession map[int64][]*Login
	byPID     map[int][]*Login
	crowded   bool
	words     map[string]string
	// LoginsDropped counts those past the limit.
	LoginsDropped int
}

type raise struct {
	user, as, terminal string
	at                 time.Time
}

func newLogins() logins {
	return logins{open: map[openLogin]*Login{}, routes: map[route]int{}, bySlot: map[slot][]*Login{}, words: map[string]string{}}
}

// intern keeps one copy of a word, and lets go of the line that it came from.
func (l *logins) intern(word string) string {
	known, ok := l.words[word]
	if !ok {
		known = strings.Clone(word)
		l.words[known] = known
	}
	return known
}

func openKey(r *artifact.Record) openLogin {
	if r.Parser == "utmp" {
		return openLogin{parser: r.Parser, terminal: r.Terminal}
	}
	if r.Parser == "ecar" { // its logins have no pid
		return openLogin{parser: r.Parser, machine: r.Host, terminal: r.User, pid: int(r.Process.Session)}
	}
	return openLogin{parser: r.Parser, machine: r.Host, pid: r.PID}
}

func (s *System) login(r *artifact.Record) {
	source := r.Source
	if address, err := netip.ParseAddr(source); err == nil {
		source = address.Unmap().String()
	} else if source == "" || source[0] == ':' || source == "?" || strings.Contains(source, "(") {
		source = "" // a display, tmux or screen
	}
	room := maxLogins
	if s.routes[route{r.User, source}] >= wellKnown {
		room /= 2
	}
	if s.hasJustFailed(r) {
		room = maxLogins + maxLogins/4
	}
	if len(s.Logins) >= room {
		s.LoginsDropped++
		if room >= maxLogins { // it was not one of a well-known account and source
			s.lost |= artifact.Logins
		}
		return
	}
	if r.Time.IsZero() {
		s.loginUndated(r)
		return
	}
	witness := witnessOf(r)
	login := &Login{
		Machine: s.intern(r.Host), User: s.intern(r.User), Source: s.intern(source), Method: s.intern(r.Method), Key: s.intern(r.Name), Terminal: s.intern(r.Terminal),
		Start: r.Time, Marks: []Mark{MomentOf(r).Mark}, In: []string{witness.log}, InContainer: witness.inContainer, pid: r.PID,
	}
	if r.Process != nil {
		login.session = r.Process.Session
	}
	if end, ok := r.Field("end").(int64); ok {
		login.End = time.Unix(end, 0)
	}
	key := openKey(r)
	key.machine, key.terminal = s.intern(key.machine), s.intern(key.terminal)
	s.routes[route{login.User, login.Source}]++
	s.open[key], s.Logins = login, append(s.Logins, login)
}

func (s *System) logout(r *artifact.Record) {
	if login := s.open[openKey(r)]; login != nil && !r.Time.Before(login.Start) {
		login.End = r.Time
		delete(s.open, openKey(r))
	}
}

func (s *System) became(r *artifact.Record) {
	if len(s.raises) < maxLogins {
		s.raises = append(s.raises, raise{s.intern(r.User), s.intern(cmp.Or(r.As, "root")), s.intern(r.Terminal), r.Time})
	}
}

func (s *System) settleLogins() {
	slices.SortStableFunc(s.Logins, func(a, b *Login) int { return a.Start.Compare(b.Start) })
	var merged []*Login
	for _, login := range withoutListedCopies(s.Logins) {
		if twin := twinOf(merged, login); twin != nil {
			twin.absorb(login)
		} else {
			merged = append(merged, login)
		}
	}
	s.Logins, s.open, s.routes = merged, nil, nil
	for _, login := range merged {
		limit := login.Start.Add(longestLogin)
		if login.End.IsZero() {
			login.End, login.EndAssumed = login.Start.Add(assumedLength), true
		}
		if i, _ := slices.BinarySearchFunc(s.restarts, login.Start.Add(sameLogin), time.Time.Compare); i < len(s.restarts) && s.restarts[i].Before(limit) {
			limit = s.restarts[i]
		}
		if login.End.After(limit) {
			login.End = limit
		}
		s.index(login)
	}
	slices.SortStableFunc(s.raises, func(a, b raise) int { return a.at.Compare(b.at) })
	for _, raised := range s.raises {
		open := s.OpenAt(raised.at)
		// Under tmux, a terminal is no login's.
		onTerminal := func(login *Login) bool {
			return login.User == raised.user && raised.terminal != "" && SameTerminal(login.Terminal, raised.terminal)
		}
		terminalKnown := slices.ContainsFunc(open, onTerminal)
		for _, login := range open {
			if login.User == raised.user && (!terminalKnown || onTerminal(login)) {
				login.borrow(raised)
			}
		}
	}
}

// twinOf finds the same login as another log recorded it.
func twinOf(earlier []*Login, login *Login) (late *Login) {
	const lookBack = 64
	if login.IsOnlyListed() {
		return nil
	}
	for _, other := range slices.Backward(earlier[max(0, len(earlier)-lookBack):]) {
		lag := login.Start.Sub(other.Start)
		if lag > slowLogin {
			break
		}
		if other.User != login.User || !sameSource(other, login) {
			continue
		}
		inOtherLog := !slices.Contains(other.In, login.In[0])
		switch {
		case lag <= sameLogin && (other.pid == login.pid || inOtherLog), inOtherLog && sameProcess(other, login):
			return other
		case late == nil && inOtherLog && isLoggedLate(login.In[0]):
			late = other
		}
	}
	return late
}

// isLoggedLate reports whether a log gets a login only once its session is set up.
func isLoggedLate(log string) bool {
	return log == "utmp" || log == "wtmpdb" || log == "ecar" || strings.Contains(log, "audit")
}

func sameProcess(a, b *Login) bool {
	return a.pid == b.pid && a.pid != 0 && (a.Machine == b.Machine || a.Machine == "" || b.Machine == "")
}

// sameSource allows for a log that has a name where another has the address, and for login(1), whose PAM line has neither.
func sameSource(a, b *Login) bool {
	if a.Source == "" || b.Source == "" {
		return a.Source == b.Source || sameProcess(a, b)
	}
	return a.Source == b.Source || isAddress(a.Source) != isAddress(b.Source)
}

func isAddress(source string) bool {
	_, err := netip.ParseAddr(source)
	return err == nil
}

func (l *Login) absorb(other *Login) {
	if !slices.Contains(l.In, other.In[0]) {
		l.In, l.Marks = append(l.In, other.In[0]), append(l.Marks, other.Marks...)
	}
	if !isAddress(l.Source) {
		l.Source = cmp.Or(other.Source, l.Source)
	}
	l.InContainer = l.InContainer && other.InContainer
	l.Machine, l.Method, l.Key, l.Terminal = cmp.Or(l.Machine, other.Machine), cmp.Or(l.Method, other.Method), cmp.Or(l.Key, other.Key), cmp.Or(l.Terminal, other.Terminal)
	l.End = Latest(l.End, other.End)
	l.session = max(l.session, other.session)
}

// AddStay adds a way onto the host that no login log records. Changes made in its time may then be put down to it.
func (s *System) AddStay(stay *Login) {
	if stay.indexed || stay.Start.IsZero() && stay.Launcher != nil {
		return
	}
	if stay.Launcher == nil {
		stay.BySource = stay.Trust
	}
	i, _ := slices.BinarySearchFunc(s.Logins, stay, func(a, b *Login) int { return a.Start.Compare(b.Start) })
	s.Logins = slices.Insert(s.Logins, i, stay)
	s.index(stay)
	from, _ := slices.BinarySearchFunc(s.raises, stay.Start.Add(-time.Second), func(r raise, at time.Time) int { return r.at.Compare(at) })
	for _, raised := range s.raises[from:] {
		if raised.at.After(stay.End) {
			break
		}
		if raised.user == stay.User {
			stay.borrow(raised)
		}
	}
}

// borrow notes a use of sudo or su.
func (l *Login) borrow(raised raise) {
	switch {
	case raised.as != "root" && len(l.others) < maxOpen && !slices.Contains(l.others, raised.as):
		l.others = append(l.others, raised.as)
	case raised.as == "root" && (l.RootFrom.IsZero() || raised.at.Before(l.RootFrom)):
		l.RootFrom = raised.at
	}
}

// maxOpen bounds the logins of one slot that a change is compared with.
const maxOpen = 256

// slot is a minute for brief logins, of which automation makes many, and an hour for the rest.
type slot struct{ seconds, number int64 }

func (s *System) index(login *Login) {
	login.indexed = true
	seconds := int64(3600)
	if login.End.Sub(login.Start) < 2*time.Minute {
		seconds = 60
	}
	for number := login.Start.Add(-sameLogin).Unix() / seconds; number <= login.End.Add(sameLogin).Unix()/seconds; number++ {
		open := s.bySlot[slot{seconds, number}]
		// The second half is kept for newcomers, whom a crowd of regulars must not hide.
		if len(open) < maxOpen/2 || len(open) < maxOpen && !slices.ContainsFunc(open, func(l *Login) bool { return l.User == login.User && l.Source == login.Source }) {
			s.bySlot[slot{seconds, number}] = append(open, login)
		} else if len(open) == maxOpen {
			s.crowded = true
		}
	}
}

// OpenAt lists the logins that were open at a time.
func (s *System) OpenAt(at time.Time) (open []*Login) {
	for _, seconds := range []int64{3600, 60} {
		for _, login := range s.bySlot[slot{seconds, at.Unix() / seconds}] {
			if !at.Before(login.Start.Add(-time.Second)) && !at.After(login.End.Add(2*time.Second)) {
				open = append(open, login)
			}
		}
	}
	return open
}

// LoginOf returns the most suspect login in which an account could have acted at a time, or nil.
func (s *System) LoginOf(user string, at time.Time) (found *Login) {
	for _, login := range s.OpenAt(at) {
		if login.ActsAs(user, at) && (found == nil || login.IsLikelierThan(found, user)) {
			found = login
		}
	}
	return found
}

// IsLikelierThan compares two logins that could both have acted as an account. The more suspect is
// the likelier. Of two that are an intruder's, the account's own is likelier than one that borrowed it.
func (l *Login) IsLikelierThan(other *Login, account string) bool {
	if l.Trust == Intruder && other.Trust == Intruder {
		return account != "" && l.User == account && other.User != account
	}
	return l.Trust > other.Trust
}

// ActsAs reports whether a login is an account's or borrowed it, or had become root by a time.
func (l *Login) ActsAs(user string, at time.Time) bool {
	return l.User == user || slices.Contains(l.others, user) || user == "root" && !l.RootFrom.IsZero() && !at.Before(l.RootFrom.Add(-time.Second))
}

// SameTerminal allows for pts/0, pts0 and /dev/pts/0.
func SameTerminal(a, b string) bool {
	kindA, numberA, _ := strings.Cut(strings.TrimPrefix(a, "/dev/"), "/")
	kindB, numberB, _ := strings.Cut(strings.TrimPrefix(b, "/dev/"), "/")
	return kindA+numberA == kindB+numberB
}

// Borrowed reports whether an account used sudo or su within moments of a time.
func (s *System) Borrowed(account string, at time.Time) bool {
	from, _ := slices.BinarySearchFunc(s.raises, at.Add(-slowLogin), func(r raise, at time.Time) int { return r.at.Compare(at) })
	for _, raised := range s.raises[from:] {
		if raised.at.After(at.Add(sameLogin)) {
			break
		}
		if raised.user == account {
			return true
		}
	}
	return false
}
