package worldgen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// truthBuilder gathers facts. Each value belongs to the first fact that claims it, so nodes are
// entered first, then supporting facts, then honeypots.
type truthBuilder struct {
	*investigation
	facts  []*Fact
	owners map[claimedValue]*Fact
	times  []timeFact
	edges  []Edge
	named  map[string]int
}

type claimedValue struct {
	kind  IOCType
	value string
}

type timeFact struct {
	*Fact
	times []sim.Time
}

func (c *investigation) truth() Truth {
	l := &truthBuilder{investigation: c, owners: make(map[claimedValue]*Fact, 512), named: map[string]int{}}
	truth := Truth{Verdict: Compromised}
	if c.Clean {
		truth.Verdict = Clean
		l.addExplanation()
	} else {
		l.addIntrusion()
	}
	l.addSupporting()
	if !c.Clean {
		l.addHoneypots()
	}
	c.findValues(l.facts)
	c.findTimes(l.times)

	nodes := 0
	truth.Edges, truth.Facts = l.edges, make([]Fact, 0, len(l.facts))
	for _, fact := range l.facts {
		// Whatever left no trace is no fact of this host.
		if fact.Role == Node || fact.Artifacts != nil {
			truth.Facts = append(truth.Facts, *fact)
		}
		if fact.Role == Node {
			nodes++
		}
	}
	for i := range nodes {
		truth.Facts[i].Weight = 1 / float64(nodes)
	}
	return truth
}

// add enters the values that no fact has yet, and gives nil if there are none.
func (l *truthBuilder) add(role Role, kind IOCType, values ...string) *Fact {
	fact := &Fact{Role: role, Type: kind}
	if l.extend(fact, values); fact.Values == nil {
		return nil
	}
	l.facts = append(l.facts, fact)
	return fact
}

func (l *truthBuilder) extend(fact *Fact, values []string) {
	for _, value := range values {
		if claimed := (claimedValue{fact.Type, value}); value != "" && l.owners[claimed] == nil {
			l.owners[claimed], fact.Values = fact, append(fact.Values, value)
		}
	}
}

func (l *truthBuilder) addTimes(role Role, times ...sim.Time) *Fact {
	fact, seconds := &Fact{Role: role, Type: EventTimestamp}, make([]sim.Time, 0, len(times))
	for _, at := range times {
		if at = at.Floor(sim.Second); !slices.Contains(seconds, at) {
			fact.Values, seconds = append(fact.Values, at.String()), append(seconds, at)
		}
	}
	l.facts, l.times = append(l.facts, fact), append(l.times, timeFact{fact, seconds})
	return fact
}

// name gives a fact an id such as cron_job.file2, which says nothing of its value.
func (l *truthBuilder) name(fact *Fact, group, what string) {
	fact.ID = group + "." + what
	if l.named[fact.ID]++; l.named[fact.ID] > 1 {
		fact.ID += strconv.Itoa(l.named[fact.ID])
	}
}

// comesFrom does nothing for a nil fact.
func (f *Fact) comesFrom(act *technique.Act) {
	if f != nil {
		f.Stage, f.Technique = string(act.Stage), act.ATTACK()
	}
}

// place makes a fact one of an act's nodes, following from a cause if it has one.
func (l *truthBuilder) place(fact *Fact, act *technique.Act, what string, cause *Fact) *Fact {
	if l.Clean {
		l.name(fact, string(stage.Explanation), what)
		fact.Stage = string(stage.Explanation)
	} else {
		l.name(fact, act.Name, what)
		fact.comesFrom(act)
	}
	if cause != nil {
		l.edges = append(l.edges, Edge{cause.ID, fact.ID})
	}
	return fact
}

func (l *truthBuilder) addExplanation() {
	act, s := l.Alert.Act, l.Alert.Act.Session
	admin := l.place(l.add(Node, UserAccount, s.Account.Name), act, "administrator", nil)

	// Any moment of the work will do, or the login in which it was done; and any of its files.
	times, paths := []sim.Time{l.alertedChange().at, s.Start}, []string{l.Alert.File}
	for _, command := range act.Commands {
		times = append(times, command.At)
	}
	for _, trace := range act.Traces {
		if trace.Kind == technique.File && !trace.Optional {
			paths = append(paths, trace.Values...)
		}
		if trace.Later {
			times = append(times, l.Host.File(trace.Values[0]).Birth)
		}
	}
	for _, entry := range l.timeline.during(s, paths...) {
		times = append(times, entry.at)
	}
	l.place(l.addTimes(Node, times...), act, "time", admin)
	l.place(l.add(Node, PathToFile, paths...), act, "file", admin)
}

// alertedChange gives the timeline's first entry for the alerted file in the session that changed it.
func (c *investigation) alertedChange() timelineEntry {
	return c.timeline.during(c.Alert.Act.Session, c.Alert.File)[0]
}

func (l *truthBuilder) addIntrusion() {
	access, first := l.Chain[0], l.Sessions[0]
	var source *Fact
	if first.From != "" {
		source = l.place(l.add(Node, NetworkIP, first.From), access, "source", nil)
	}
	account := l.place(l.add(Node, UserAccount, first.Account.Name), access, "account", source)
	l.place(l.addTimes(Node, append([]sim.Time{first.Start}, access.Entered...)...), access, "time", cmp.Or(source, account))
	for _, s := range l.Sessions[1:] {
		if again := l.add(Node, NetworkIP, s.From); again != nil {
			l.place(again, access, "source", account)
		}
	}
	if first.NoLogin {
		// The log of the way in stands for the service that it is the log of.
		account.showIn(l.Host.RoleLog.PathAt(first.Start))
	}

	root := account
	for _, act := range l.Chain {
		cause := account
		if act.Requires(technique.Root) {
			cause = root
		}
		before := len(l.facts)
		if l.addAct(act, cause, account); act.Requires(technique.NoRoot) {
			root = l.facts[before]
		}
	}
}

var traceNames = [...]string{technique.File: "file", technique.Taken: "taken", technique.Remote: "remote", technique.Account: "account"}

func typeOf(trace *technique.Trace) IOCType {
	switch {
	case trace.Kind == technique.Account:
		return UserAccount
	case trace.Kind == technique.Hash:
		return FileHash
	case trace.Kind != technique.Remote:
		return PathToFile
	case technique.IsAddress(trace.Values[0]):
		return NetworkIP
	}
	return DomainName
}

func (l *truthBuilder) addAct(act *technique.Act, cause, account *Fact) {
	// Files come first, since what they hold follows from them.
	for _, trace := range slices.SortedStableFunc(slices.Values(act.Traces), func(a, b *technique.Trace) int { return cmp.Compare(a.Kind, b.Kind) }) {
		kind, value := typeOf(trace), trace.Values[0]
		if known := l.owners[claimedValue{kind, value}]; known != nil {
			l.extend(known, trace.Values)
			continue
		}
		where, traceable := l.locate(act, trace)
		if trace.Optional || !traceable {
			continue
		}
		fact := l.add(Node, kind, trace.Values...)
		l.place(fact, act, traceNames[trace.Kind], cmp.Or(l.owners[claimedValue{PathToFile, where}], cause))
		if trace.Encoded != "" {
			fact.showIn(where)
		}
		if f := l.Host.File(value); f != nil && f.UID == l.Sessions[0].Account.UID {
			account.showIn(value)
		}
	}
}

// locate says whether a trace can be tied to the intruder. A file can by its times, if it is still
// there. Anything else needs the planted file or the history that it is written in.
func (c *investigation) locate(act *technique.Act, trace *technique.Trace) (where string, traceable bool) {
	value := cmp.Or(trace.Encoded, trace.Values[0])
	if typeOf(trace) == PathToFile && c.Host.File(value) != nil {
		return "", true
	}
	if holder := c.Holder(act, value); holder != nil {
		return holder.Values[0], true
	}
	for _, command := range act.Commands {
		if keeper := c.Host.HistoryHolding(act.Session, command); keeper != nil && strings.Contains(command.Line, value) {
			return keeper.HistoryPath(), true
		}
	}
	return "", false
}

func (l *truthBuilder) addHoneypots() {
	add := func(kind IOCType, values ...string) *Fact {
		fact := l.add(Honeypot, kind, values...)
		if fact != nil {
			l.name(fact, "look_alike", strings.ToLower(string(kind)))
		}
		return fact
	}
	for i, act := range l.Twins {
		for _, trace := range act.Traces {
			// What the intruder touched as well is no trap, under any of its names.
			if trace.Optional || l.owners[claimedValue{typeOf(trace), trace.Values[0]}] != nil {
				continue
			}
			if fact := add(typeOf(trace), trace.Values...); fact != nil {
				fact.comesFrom(act)
				fact.Act = "act" + strconv.Itoa(i+1)
			}
		}
	}
	for _, address := range l.Bystanders {
		add(NetworkIP, address)
	}
}
