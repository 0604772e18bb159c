package detect

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/known"
)

// knowledge is what the analyst knows to be good, and the record of what that changed in one run.
type knowledge struct {
	file *known.File
	// baseline is nil without one.
	baseline *baseline

	// removedBy has the entry that removed each trace, by fingerprint.
	removedBy map[string]*known.Entry
	// usual has the logins that each entry made usual.
	usual map[*known.Entry][]usualLogin
	// dismissed has the heaviest dismissal about each file.
	dismissed map[*evidence.File]dismissal
}

type dismissal struct {
	entry  *known.Entry
	weight shell.Weight
}

// suppressKnown removes the traces that the analyst's knowledge covers, among those just added. It runs
// before they are correlated, so they accuse no login and spread no value.
func (in *inquiry) suppressKnown(added int) {
	k := in.knowledge
	if k == nil {
		return
	}
	covered := map[*judged]*known.Entry{}
	for _, j := range in.traces[len(in.traces)-added:] {
		covered[j] = k.cover(j)
	}
	in.remove(func(j *judged) *known.Entry { return cmp.Or(covered[j], k.echoOfDismissal(j)) })
}

// remove drops the traces for which there is an entry.
func (in *inquiry) remove(entryFor func(*judged) *known.Entry) {
	in.traces = slices.DeleteFunc(in.traces, func(j *judged) bool {
		entry := entryFor(j)
		if entry == nil {
			return false
		}
		in.knowledge.removedBy[j.Fingerprint(j.rule)] = entry
		// A rule may make a stay that is an intruder's from the start, on the strength of this trace alone.
		if j.judgesLogin() && j.Login.BySource > facts.Unfamiliar {
			j.Login.Trust, j.Login.BySource = facts.Unjudged, facts.Unjudged
		}
		return true
	})
}

func (k *knowledge) cover(j *judged) *known.Entry {
	if entry := k.dismissalOf(j); entry != nil {
		if earlier, found := k.dismissed[j.File]; j.File != nil && (!found || earlier.weight < j.Weight) {
			k.dismissed[j.File] = dismissal{entry, j.Weight}
		}
		return entry
	}
	for _, cover := range []func(*judged) *known.Entry{k.coverAccounts, k.coverKeys, k.coverTraffic, k.coverFiles} {
		if entry := cover(j); entry != nil {
			return entry
		}
	}
	return nil
}

func (k *knowledge) dismissalOf(j *judged) *known.Entry {
	if !k.file.Has(known.Dismissal) {
		return nil
	}
	values := []string{j.Signature}
	for _, ioc := range j.IOCs {
		values = append(values, ioc.Value)
	}
	for _, value := range values {
		if entry := k.file.DismissedValue(j.rule.Name, value); entry != nil {
			return entry
		}
	}
	return k.file.Dismissed(j.Fingerprint(j.rule))
}

// echoOfDismissal is for a rule that speaks of a file only when no other has.
func (k *knowledge) echoOfDismissal(j *judged) *known.Entry {
	speaksLast := j.rule.Fallback || j.rule.Follow != nil
	if earlier := k.dismissed[j.File]; speaksLast && j.Weight <= earlier.weight {
		return earlier.entry
	}
	return nil
}

// entryForAll returns the first item's entry, if every item has one.
func entryForAll[T any](items []T, entryFor func(T) *known.Entry) (first *known.Entry) {
	for _, item := range items {
		entry := entryFor(item)
		if entry == nil {
			return nil
		}
		first = cmp.Or(first, entry)
	}
	return first
}

func iocsOfType(j *judged, kind finding.IOCType) (values []string) {
	for _, ioc := range j.IOCs {
		if ioc.Type == kind {
			values = append(values, ioc.Value)
		}
	}
	return values
}

// coverAccounts excuses that an account exists. Only the baseline can excuse its uid or its password.
func (k *knowledge) coverAccounts(j *judged) *known.Entry {
	if j.rule.Name != "new_account" || j.MayOmitValues() {
		return nil
	}
	return entryForAll(iocsOfType(j, finding.Account), func(name string) *known.Entry {
		if entry := k.file.Account(name); entry != nil && j.Weight <= shell.Routine {
			return entry
		}
		return k.baseline.account(j.host, name)
	})
}

// coverKeys needs every key that may have been added, since the trace names only the last.
func (k *knowledge) coverKeys(j *judged) *known.Entry {
	if j.rule.Name != "ssh_key" || j.File == nil || j.Weight > shell.Routine {
		return nil
	}
	inUse := map[string]bool{}
	for _, login := range j.host.System.Logins {
		if login.Key != "" && login.Start.Before(j.At) {
			inUse[login.Key] = true
		}
	}
	added := filter(config.ParseKeys(j.host.Text(j.File)), func(key config.Key) bool { return !inUse[key.Fingerprint] })
	return entryForAll(added, func(key config.Key) *known.Entry {
		if entry := k.file.Key(key.Fingerprint); entry != nil {
			return entry
		}
		return k.baseline.line(j.File, key.Text)
	})
}

// coverTraffic excuses talking to an address, and being scanned by it. A forwarding header can name any address.
func (k *knowledge) coverTraffic(j *judged) *known.Entry {
	isTraffic := j.rule.Agent == "network" || j.Background != ""
	isOnlyTraffic := isTraffic && j.Login == nil && j.File == nil && len(iocsOfType(j, finding.Account)) == 0
	// A summary names only the busiest of the addresses that it counts.
	if !isOnlyTraffic || j.Weight == shell.Grave || j.Counts || j.MayOmitValues() {
		return nil
	}
	return entryForAll(iocsOfType(j, finding.Address), func(address string) *known.Entry {
		if j.Hearsay(address) {
			return nil
		}
		return k.file.Address(address)
	})
}

// coverFiles needs all the files that a trace rests on, such as both a cron job and its script.
func (k *knowledge) coverFiles(j *judged) *known.Entry {
	files, citesRecords := filesOf(j)
	// That a file is good does not excuse what the logs say was done with it.
	if j.Login != nil || citesRecords && (j.File == nil || j.Weight >= shell.Odd) {
		return nil
	}
	return entryForAll(files, func(file *evidence.File) *known.Entry {
		if entry := k.file.Path(file.Path); entry != nil && j.Weight < shell.Grave {
			return entry
		}
		if entry := k.hashOf(file); entry != nil {
			return entry
		}
		return k.baseline.file(j.host, file)
	})
}

// filesOf lists the files that a trace is about, cites or names, and tells whether it also cites logs or memory.
func filesOf(j *judged) (files []*evidence.File, citesRecords bool) {
	files = j.Files()
	for _, mark := range j.Marks {
		if j.host.HoldsRecords(mark.File) {
			citesRecords = true
		} else {
			files = append(files, mark.File)
		}
	}
	for _, name := range iocsOfType(j, finding.Path) {
		if file := j.host.Stat(name); file != nil && file.Mode.IsRegular() && j.host.Origin(file) != facts.Stock {
			files = append(files, file)
		}
	}
	return files, citesRecords
}

// hashOf vouches for content alone: a setuid copy of a good shell is not good. Every emptied file has the same hash.
func (k *knowledge) hashOf(file *evidence.File) *known.Entry {
	hasRights := file.Mode&(fs.ModeSetuid|fs.ModeSetgid) != 0 || file.Capability != ""
	if !k.file.Has(known.Hash) || hasRights || file.Size == 0 || !file.Readable() {
		return nil
	}
	digest, _ := file.SHA256() // an empty one has no entry
	return k.file.Hash(digest)
}

// RuleNames lists the names that a dismissal may give.
func RuleNames() (names []string) {
	for _, rule := range append(slices.Clone(rules.All), sshHop, hopOrigin, possibleHop, sharedTraces) {
		names = append(names, rule.Name)
	}
	return names
}
