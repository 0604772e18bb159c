package worldgen

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/site"
)

// siteFacts gathers a site's facts. A value belongs to the first fact that has it, so nodes are added first.
type siteFacts struct {
	breach
	facts []Fact
	// claimed gives the place in facts of the one that has a value.
	claimed map[IOCType]map[string]int
	times   []sim.Time
	// records lists, by host, its logs and the site's.
	records map[*site.Host][]string
	counts  map[string]int
}

func (b breach) truth() Truth {
	t := &siteFacts{breach: b, claimed: map[IOCType]map[string]int{}, records: map[*site.Host][]string{}, counts: map[string]int{}}
	hostile, verdict := b.Hostile(), Compromised
	for _, v := range hostile {
		t.addNodes(v)
	}
	for _, v := range hostile {
		t.addSupporting(v)
	}
	if hostile == nil {
		verdict = Clean
		t.explainAlert()
		t.addSupporting(b.Alert.Visit)
	}
	t.addLookAlikes()
	t.weighNodes()
	return Truth{Verdict: verdict, Facts: t.facts}
}

var siteRecords = []string{
	site.StaffPath, site.HostsPath, site.RotaPath, site.VPNPath, site.FlowsPath, site.ResolverPath, site.DoorPath,
	site.TrackerPath, site.HistoryPath, site.PushesPath, site.RunsPath, site.BuildsPath, site.ChatPath, site.DevicesPath, site.ShareLogPath, briefPath,
}

// sources lists the files to cite first, and then any record that may show a fact of the host.
func (t *siteFacts) sources(h *site.Host, first ...string) []string {
	if t.records[h] == nil {
		t.records[h] = slices.Clone(siteRecords)
		for _, f := range t.Matching(h.Path("/*")) {
			if !f.IsFolder && (strings.Contains(f.Path, "/var/log/") || path.Base(f.Path) == ".bash_history") {
				t.records[h] = append(t.records[h], f.Path)
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(t.records[h]), func(name string) bool { return slices.Contains(first, name) })
	return append(slices.Clone(first), others...)
}

func (t *siteFacts) add(fact Fact) {
	if t.claimed[fact.Type] == nil {
		t.claimed[fact.Type] = map[string]int{}
	}
	var values []string
	for _, value := range fact.Values {
		owner, isClaimed := t.claimed[fact.Type][value]
		switch {
		case !isClaimed:
			t.claimed[fact.Type][value] = len(t.facts)
			values = append(values, value)
		case fact.Role == Node && owner < len(t.facts):
			// Two changes may share a value, and either's files show it.
			t.facts[owner].showIn(fact.Artifacts...)
		}
	}
	if values == nil {
		return
	}
	fact.Values = values
	if fact.Role != Supporting {
		t.counts[fact.ID]++
		fact.ID += strconv.Itoa(t.counts[fact.ID])
	}
	t.facts = append(t.facts, fact)
}

// unclaimedTimes leaves out those so near another fact's that one pivot could match both.
func (t *siteFacts) unclaimedTimes(times []sim.Time) (spelled []string) {
	const apart = 6 * sim.Second
	earlier := t.times
	for _, at := range times {
		if !slices.ContainsFunc(earlier, func(other sim.Time) bool { return max(at-other, other-at) < apart }) {
			spelled, t.times = append(spelled, at.String()), append(t.times, at)
		}
	}
	return spelled
}

func (t *siteFacts) holders(v *site.Visit) (files []string) {
	for _, g := range v.Proofs {
		files = append(files, t.Holder(g))
	}
	return files
}

// firstShowing puts first a file that holds the text, if one does.
func (t *siteFacts) firstShowing(text string, files []string) []string {
	shows := func(name string) bool {
		found := t.Matching(name)
		return len(found) > 0 && strings.Contains(found[0].Text, text)
	}
	at := max(slices.IndexFunc(files, shows), 0)
	return slices.Concat(files[at:at+1], files[:at], files[at+1:])
}

func filesOf(c *site.Change) (paths []string) {
	for _, f := range c.Files {
		paths = append(paths, f.Paths...)
	}
	return paths
}

func changedFiles(v *site.Visit) (paths []string) {
	for _, c := range v.Changes {
		paths = append(paths, filesOf(c)...)
	}
	return paths
}

func (t *siteFacts) addNodes(v *site.Visit) {
	proofs := t.holders(v)
	node := func(what string, in stage.Stage, kind IOCType, values, artifacts []string) {
		t.add(Fact{
			ID: v.WayIn.Name + "." + what, Stage: string(in), Technique: v.WayIn.ID, Family: string(v.Family),
			Type: kind, Values: values, Artifacts: artifacts,
		})
	}
	for _, c := range v.Changes {
		if c.Files != nil {
			node("host", stage.Scope, DomainName, []string{c.Host.Name}, append(t.sources(c.Host, filesOf(c)...), c.Host.Path("/etc/hostname"), c.Host.Path("/etc/hosts")))
		}
	}
	if v.Session != nil {
		node("account", stage.Scope, UserAccount, []string{v.Who + "@" + v.Host.Name}, t.sources(v.Host, slices.Concat(proofs, changedFiles(v))...))
	}
	if v.Outside != "" {
		node("source", stage.Access, NetworkIP, []string{v.Outside}, t.sources(v.Host, t.firstShowing(v.Outside, proofs)...))
	}
	node("time", stage.Access, EventTimestamp, t.unclaimedTimes(v.Began), t.sources(v.Host, slices.Concat(proofs, changedFiles(v))...))
	for _, c := range v.Changes {
		for _, fact := range t.factsOf(c) {
			fact.ID, fact.Technique, fact.Family = cmp.Or(c.Technique, v.WayIn).Name+"."+fact.ID, cmp.Or(c.ATTACK, v.WayIn.ID), string(v.Family)
			fact.Artifacts = t.sources(c.Host, fact.Artifacts...)
			t.add(fact)
		}
	}
}

// factsOf gives what a change left, each fact with the change's own files as its artifacts.
func (t *siteFacts) factsOf(c *site.Change) (facts []Fact) {
	own := filesOf(c)
	if c.Settings != "" {
		own = append(own, c.Settings)
	}
	add := func(what string, in stage.Stage, kind IOCType, values, artifacts []string) {
		facts = append(facts, Fact{ID: what, Stage: string(in), Type: kind, Values: values, Artifacts: artifacts})
	}
	for _, f := range c.Files {
		others := slices.DeleteFunc(slices.Clone(own), func(name string) bool { return name == f.Paths[0] })
		add("file", stage.Persistence, PathToFile, f.Paths, append([]string{f.Paths[0]}, others...))
	}
	for _, names := range c.Read {
		add("taken", stage.Credentials, PathToFile, names, slices.Concat(names, own))
	}
	for _, remote := range c.Remotes {
		add("remote", stage.Control, DomainName, []string{remote.Name}, t.firstShowing(cmp.Or(remote.Encoded, remote.Name), own))
	}
	if c.Account != "" {
		add("account", stage.Scope, UserAccount, []string{c.Account + "@" + c.Host.Name}, own)
	}
	return facts
}

// spellingsOf gives an account as it may be reported from any host's files, or from the site's.
func (t *siteFacts) spellingsOf(account string) []string {
	spellings := []string{account}
	for _, h := range t.Hosts {
		spellings = append(spellings, account+"@"+h.Name)
	}
	return spellings
}

func momentsOf(v *site.Visit) []sim.Time {
	times := slices.Concat(v.Began, v.Moments)
	for _, c := range v.Changes {
		times = append(times, c.Times...)
	}
	if v.Session != nil {
		for _, command := range v.Session.Commands {
			times = append(times, command.At)
		}
	}
	return times
}

func (t *siteFacts) explainAlert() {
	v, file := t.Alert.Visit, t.Alert.File
	sources := t.sources(v.Host, slices.Concat(t.holders(v), changedFiles(v), []string{v.Authority.Files})...)
	node := func(what string, kind IOCType, values, artifacts []string) {
		t.add(Fact{ID: "explanation." + what, Stage: string(stage.Explanation), Technique: t.Alert.Change.ATTACK, Type: kind, Values: values, Artifacts: artifacts})
	}
	accounts, records := []string{v.Who + "@" + v.Host.Name, v.Who}, []string{v.Authority.Files}
	if v.Session == nil {
		accounts, records = t.spellingsOf(v.Who), append(records, site.PushesPath, site.RunsPath)
	}
	if v.Excused {
		records = append(records, site.ChatPath)
	}
	node("administrator", UserAccount, accounts, sources)
	node("time", EventTimestamp, t.unclaimedTimes(momentsOf(v)), sources)
	node("file", PathToFile, []string{file}, append([]string{file}, sources...))
	node("record", PathToFile, records, append(slices.Clone(records), sources...))
}

// addSupporting adds what is true of a visit that has to be reported, but is not asked for.
func (t *siteFacts) addSupporting(v *site.Visit) {
	sources := t.sources(v.Host, slices.Concat(t.holders(v), changedFiles(v))...)
	add := func(kind IOCType, values ...string) {
		t.add(Fact{Role: Supporting, Type: kind, Values: values, Artifacts: sources})
	}
	add(EventTimestamp, t.unclaimedTimes(momentsOf(v))...)
	add(NetworkIP, v.Addresses...)
	add(PathToFile, slices.Concat(v.Paths, changedFiles(v))...)
	for _, h := range v.Hosts() {
		add(UserAccount, "root@"+h.Name)
		add(DomainName, h.Name)
		add(NetworkIP, h.Address)
	}
	for _, account := range append(slices.Clone(v.Accounts), v.Who) {
		if account != "" {
			add(UserAccount, t.spellingsOf(account)...)
		}
	}
	for _, stolen := range v.Stolen {
		t.addNames(stolen.Names, add)
	}
	for _, c := range v.Changes {
		t.addNames(append(slices.Clone(c.OptionalFiles), c.Key), add)
		for _, fact := range t.factsOf(c) {
			add(fact.Type, fact.Values...)
		}
	}
}

func (*siteFacts) addNames(names []string, add func(IOCType, ...string)) {
	for _, name := range names {
		switch {
		case path.IsAbs(name):
			add(PathToFile, name)
		case strings.HasPrefix(name, "SHA256:"):
			add(FileHash, name)
		}
	}
}

func (t *siteFacts) addLookAlikes() {
	for i, v := range t.Visits {
		if v.Hostile {
			break
		}
		var facts []Fact
		if v.Outside != "" {
			facts = append(facts, Fact{Type: NetworkIP, Values: []string{v.Outside}, Artifacts: []string{site.VPNPath}})
		}
		for _, c := range v.Changes {
			facts = append(facts, t.factsOf(c)...)
		}
		for _, fact := range facts {
			// A secret that the staff read too is no look-alike: reporting it is only wrong.
			if fact.Stage != string(stage.Credentials) {
				t.add(Fact{ID: "harmless", Role: Honeypot, Act: "visit" + strconv.Itoa(i), Family: string(v.Family), Type: fact.Type, Values: fact.Values, Artifacts: fact.Artifacts})
			}
		}
	}
}

func (t *siteFacts) weighNodes() {
	nodes := slices.IndexFunc(t.facts, func(f Fact) bool { return f.Role != Node })
	for i := range nodes {
		t.facts[i].Weight = 1 / float64(nodes)
	}
}
