package detect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	// What a host used this long before the intrusion began is the site's own.
	settledUse = 24 * time.Hour
	// onePush is how long a change takes to reach all hosts.
	onePush = 5 * time.Minute
	// Files outside these sizes are not compared: short ones are alike by chance.
	smallestCompared, largestCompared = 64, 256 << 20
)

// mention is a host's first record of an address, name, key or account.
type mention struct {
	member *member
	at     time.Time
	// logins came from that address, or used that key or account. traces let that key or account in.
	logins []*facts.Login
	traces []*judged
}

// indexMentions lets a value reach the hosts that have it, without a search of them all.
func (f *fleet) indexMentions() {
	f.mentions = map[string][]mention{}
	for _, m := range f.members {
		f.indexLogins(m)
		f.indexContacts(m)
		for _, j := range m.in.traces {
			for _, grant := range slices.Concat(j.Keys, j.Accounts) {
				u := f.noteMention(m, grant, j.At)
				u.traces = append(u.traces, j)
			}
			for _, ioc := range filter(j.IOCs, isRemoteIOC) {
				f.noteMention(m, ioc.Value, j.At)
			}
		}
	}
}

func isRemoteIOC(ioc finding.IOC) bool {
	return ioc.Type == finding.Address || ioc.Type == finding.Domain
}

// noteMention must be called for one member after another.
func (f *fleet) noteMention(m *member, value string, at time.Time) *mention {
	mentions := f.mentions[value]
	if len(mentions) == 0 || mentions[len(mentions)-1].member != m {
		mentions = append(mentions, mention{member: m})
		f.mentions[value] = mentions
	}
	u := &mentions[len(mentions)-1]
	if isEarlier(at, u.at) {
		u.at = at
	}
	return u
}

func (f *fleet) indexLogins(m *member) {
	for _, login := range m.System.Logins {
		if key := routeOf(login); isEarlier(login.Start, f.routes[key]) {
			f.routes[key] = login.Start
		}
		for _, value := range []string{login.Source, login.Key, login.User} {
			if value != "" {
				u := f.noteMention(m, value, login.Start)
				u.logins = append(u.logins, login)
			}
		}
	}
}

func (f *fleet) indexContacts(m *member) {
	for pair := range m.Network.Pairs.All() {
		f.noteMention(m, pair.Destination, pair.First.At)
		f.noteMention(m, m.Network.Names[pair.Destination], pair.First.At)
	}
	for _, domain := range slices.AppendSeq(slices.Collect(m.Network.Domains.All()), m.System.Domains.All()) {
		for _, name := range domain.Hosts {
			f.noteMention(m, name, domain.First.At)
		}
	}
	for _, connection := range m.System.Connections {
		f.noteMention(m, connection.Destination, connection.At)
	}
	for _, command := range m.System.Commands {
		for _, remote := range command.Remotes {
			f.noteMention(m, remote, command.At)
		}
	}
}

// shareIndicators gives the other hosts what is surely the intruder's on this one. Each value is given once.
func (f *fleet) shareIndicators(m *member) {
	for _, login := range m.System.Logins {
		if login.Trust == facts.Intruder && login.BySource != facts.Usual && m.in.values[login.Source] && len(login.Marks) > 0 {
			f.shareRemote(m, login.Source, login.Marks[0], true)
		}
	}
	for _, j := range m.in.traces {
		isSure := j.provesIntruder() || j.byIntruder() && j.certain
		if !isSure || j.Background != "" || len(j.Marks) == 0 {
			continue
		}
		for _, ioc := range filter(j.IOCs, isRemoteIOC) {
			if m.in.values[ioc.Value] {
				f.shareRemote(m, ioc.Value, j.Marks[0], j.Weight == shell.Grave)
			}
		}
		for _, key := range j.Keys {
			f.shareGrant(m, j, key, "key")
		}
		for _, account := range filter(j.Accounts, m.wasAdded) {
			f.shareGrant(m, j, account, "account")
		}
		if j.File != nil && j.Weight >= shell.Odd && !j.Victims {
			f.shareFile(m, j)
		}
	}
}

func (m *member) wasAdded(account string) bool {
	return slices.ContainsFunc(m.System.Events(artifact.AccountAdded), func(event *facts.Event) bool { return event.User == account })
}

func (f *fleet) isFirstSharing(value string) bool {
	isFirst := value != "" && !f.shared[value]
	f.shared[value] = true
	return isFirst
}

func (f *fleet) wasUsedBefore(value string, at time.Time) bool {
	return slices.ContainsFunc(f.mentions[value], func(u mention) bool { return isEarlier(u.at, at) })
}

// shareRemote shares an outside address or name. One that is not hostile in itself must be new to the fleet.
func (f *fleet) shareRemote(from *member, value string, proof facts.Mark, isHostile bool) {
	if !f.isOutside(value) || !isHostile && f.wasUsedBefore(value, f.began) || !f.isFirstSharing(value) {
		return
	}
	for _, u := range f.mentions[value] {
		wasUsual := len(u.logins) > 0 && u.logins[0].Trust == facts.Usual && u.at.Before(f.began.Add(-settledUse))
		if u.member == from || wasUsual {
			continue
		}
		u.member.in.values[value] = true
		f.revisit(u.member)
		f.accuseUsers(u, fmt.Sprintf("%s is the intruder's address on %s", value, from.name), proof)
	}
}

func (f *fleet) isOutside(value string) bool {
	switch {
	case f.owners[value] != nil, intel.IsPublicService(value):
		return false
	case isRemoteAddress(value):
		return intel.Outside(value)
	}
	_, domain, isFull := strings.Cut(value, ".")
	isUnder := func(parent string) bool { return strings.HasSuffix(value, "."+parent) }
	isInternal := f.domains[domain] || slices.ContainsFunc([]string{"local", "internal", "lan"}, isUnder)
	return isFull && !isInternal
}

// accuseUsers accuses the logins of a mention, and makes a finding of the first.
func (f *fleet) accuseUsers(u mention, why string, proof facts.Mark) {
	isFirst := true
	for _, login := range u.logins {
		if !f.accuse(u.member, login, why) || !isFirst || len(login.Marks) == 0 {
			continue
		}
		isFirst = false
		trace := &rules.Trace{
			Title: "The intruder is also on " + u.member.name, Detail: fmt.Sprintf("Its logs show %s, and %s.", login, why),
			Weight: shell.Routine, At: login.Start, Login: login, During: true, Marks: []facts.Mark{login.Marks[0], proof},
		}
		u.member.add(sharedTraces, trace.About(u.member.name))
	}
}

// shareGrant shares a key or an account that the intruder added, unless the fleet had it before the intrusion.
func (f *fleet) shareGrant(from *member, added *judged, grant, kind string) {
	if f.began.IsZero() || f.wasUsedBefore(grant, f.began.Add(-clockSkew)) || !f.isFirstSharing(grant) {
		return
	}
	why := fmt.Sprintf("the intruder added the %s %s on %s", kind, grant, from.name)
	// Configuration management gives a key or an account to many hosts at once.
	gotItAtOnce := func(u mention) bool {
		return u.member != from && len(u.traces) > 0 && isEarlier(u.traces[0].At, added.At.Add(onePush))
	}
	wasPushed := slices.ContainsFunc(f.mentions[grant], gotItAtOnce)
	for _, u := range f.mentions[grant] {
		if u.member == from {
			continue
		}
		// A name may recur by chance, or be an account of the whole site's directory.
		if kind == "account" {
			u.logins = filter(u.logins, func(login *facts.Login) bool { return login.Trust != facts.Usual })
		}
		if !wasPushed {
			f.accuseUsers(u, why, added.Marks[0])
		}
		for _, j := range filter(u.traces, func(j *judged) bool { return !j.explained() && len(j.Marks) > 0 }) {
			j.Weight = max(j.Weight, shell.Odd)
			if kind == "key" && !wasPushed {
				j.Weight = shell.Grave
			}
			j.Detail += " Elsewhere in the case, " + why + "."
			j.Marks = append(j.Marks, added.Marks[0])
			f.revisit(u.member)
		}
	}
}

// shareFile finds an intruder's file on the other hosts by its hash. A copy of a packaged file, or one
// that the site had before, is nobody's.
func (f *fleet) shareFile(from *member, planted *judged) {
	file := planted.File
	if !file.Mode.IsRegular() || file.Size < smallestCompared || file.Size > largestCompared || from.CopyOf(file) != nil {
		return
	}
	digest, err := file.SHA256()
	if err != nil || !f.isFirstSharing(digest) {
		return
	}
	copies := filter(f.filesOfSize(file.Size), func(other *evidence.File) bool {
		otherDigest, _ := other.SHA256()
		return otherDigest == digest && other != file
	})
	isOld := func(other *evidence.File) bool {
		changed := f.holderOf[other.Host].Changed(other)
		return !changed.IsZero() && changed.Before(f.began.Add(-settledUse))
	}
	if slices.ContainsFunc(copies, isOld) {
		return
	}
	weight := planted.Weight
	if planted.Malware || from.IsProgram(file) {
		weight = shell.Grave
	}
	for _, other := range copies {
		m := f.holderOf[other.Host]
		if m == from || !m.isMachine() {
			continue
		}
		trace := &rules.Trace{
			Title:  fmt.Sprintf("%s is the intruder's file from %s", other.Path, from.name),
			Detail: fmt.Sprintf("It has the same SHA-256 as %s on %s.", file.Path, from.name),
			Weight: weight, Stage: finding.Lateral, Technique: "T1570", Malware: planted.Malware, At: m.Changed(other), File: other,
			IOCs:  []finding.IOC{{Type: finding.Path, Value: other.Path}, {Type: finding.Hash, Value: digest}},
			Marks: []facts.Mark{facts.Metadata(file)},
		}
		m.add(sharedTraces, trace.About(from.name))
		f.revisit(m)
	}
}

// filesOfSize lists those that no package owns, on every host.
func (f *fleet) filesOfSize(size int64) []*evidence.File {
	if f.bySize == nil {
		f.bySize, f.holderOf = map[int64][]*evidence.File{}, map[*evidence.Host]*member{}
		for _, m := range f.members {
			f.holderOf[m.Host.Host] = m
			for _, file := range m.OwnFiles() {
				f.bySize[file.Size] = append(f.bySize[file.Size], file)
			}
		}
	}
	return f.bySize[size]
}
