package shell

import (
	"path"
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Much honest software is installed by running a download, though seldom from a bare address or over plain HTTP,
// unless that is inside its own network.
var (
	runsBareDownload = &Behaviour{Does: "runs code from a raw IP address or over plain HTTP", Stage: finding.Execution, Technique: "T1105", Weight: Odd}
	runsDownload     = &Behaviour{Does: "downloads code and runs it", Stage: finding.Execution, Technique: "T1105", Weight: Routine}
	download         = &Behaviour{Does: "downloads a file", Stage: finding.Control, Technique: "T1105", Weight: Trivial}
	secureURL        = regexp.MustCompile(`^https://[\w.-]*[a-zA-Z](:\d+)?(/|$)`)
	privateURL       = regexp.MustCompile(`^((https?://)?((10|127)\.\d+|192\.168|169\.254|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+|http://([a-z][\w-]*|[\w.-]+\.(internal|local|lan|corp)))(:\d+)?(/|$)`)
	runsFetched      = regexp.MustCompile(`\b(exec|eval)\s*\(.*\b(urlopen|requests\.get|file_get_contents)\(\s*.?(https?://[^\s"')]+)`)
)

func downloadIn(calls []*call) *Behaviour {
	for _, c := range calls {
		if groups := runsFetched.FindStringSubmatch(c.code()); groups != nil && !secureURL.MatchString(groups[3]) && !privateURL.MatchString(groups[3]) {
			return runsBareDownload
		}
	}
	fetches := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !downloads(c) })
	switch {
	case len(fetches) == 0:
		return nil
	case !slices.ContainsFunc(fetches, (*call).feedsInterpreter) && !fetchesThenRuns(calls):
		return download
	case slices.ContainsFunc(fetches, func(c *call) bool { return !anyMatch(secureURL, c.args) && !anyMatch(privateURL, c.args) }):
		return runsBareDownload
	}
	return runsDownload
}

// The limits on reading are reported as behaviours, so that passing one is never a way to go unseen.
var (
	tooLong = &Behaviour{Does: "is so long that it was read in pieces", Stage: finding.Evasion, Technique: "T1027.010", Weight: Routine}
	tooDeep = &Behaviour{Does: "nests more commands than could be read", Stage: finding.Evasion, Technique: "T1027.010", Weight: Odd}
)

// Behaviours lists them all.
func Behaviours() []*Behaviour {
	all := slices.Concat([]*Behaviour{runsBareDownload, runsDownload, download, fetchesToolFromAddress, fetchesTool, hidesHostileCode}, behaviours)
	all = append(all, plantsJob, plantsCode, plantsDownload, plantsRoot, plantsWebShell, plantsGrant)
	all = append(all, sendsHashes, encryptsInBulk, runsHostileElsewhere, runsSuspectElsewhere)
	for _, p := range places {
		all = append(all, p.Behaviour)
	}
	return append(all, tooLong, tooDeep)
}

var remoteShell = &Behaviour{"opens a remote shell", finding.Control, "T1059.004", Grave, opensRemoteShell}

// behaviours are those that one call shows by itself.
var behaviours = slices.Concat(
	[]*Behaviour{
		remoteShell,
		{"upgrades a shell to an interactive terminal", finding.Control, "T1059.004", Odd, upgradesTerminal},
		{"runs encoded text", finding.Evasion, "T1027.010", Odd, runsEncodedText},
	},
	impacts, escalations, accountChanges, persistences, kernelChanges, thefts, memoryThefts, evasions, movements, discoveries,
)

// behavioursOf has the heaviest first, and only the heaviest of each technique.
func behavioursOf(calls []*call, found []*Behaviour) (kept []*Behaviour) {
	for _, behaviour := range behaviours {
		if slices.ContainsFunc(calls, behaviour.test) {
			found = append(found, behaviour)
		}
	}
	if opensShellOnDescriptor(calls) {
		found = append(found, remoteShell)
	}
	if makesCopyOfShellSetuid(calls) {
		found = append(found, setuidShell)
	}
	if sendsHashesOutside(calls) {
		found = append(found, sendsHashes)
	}
	if encryptsWhatItFinds(calls) {
		found = append(found, encryptsInBulk)
	}
	for _, c := range calls {
		if c.elsewhere != nil {
			found = append(found, c.elsewhere)
		}
	}
	if slices.ContainsFunc(calls, isEncodedAndGrave) {
		found = append(found, hidesHostileCode)
	}
	if fetch := downloadIn(calls); fetch != nil {
		found = append(found, fetch)
	}
	if tool := toolFetchedIn(calls); tool != nil {
		found = append(found, tool)
	}
	found = append(found, placesWritten(calls)...)
	slices.SortStableFunc(found, heaviestFirst)
	for _, behaviour := range found {
		if !slices.ContainsFunc(kept, func(b *Behaviour) bool { return b.Technique == behaviour.Technique }) {
			kept = append(kept, behaviour)
		}
	}
	return kept
}

func heaviestFirst(a, b *Behaviour) int { return int(b.Weight - a.Weight) }

func isEncodedAndGrave(c *call) bool {
	return c.encoded && slices.ContainsFunc(behaviours, func(b *Behaviour) bool { return b.Weight == Grave && b.test(c) })
}

func downloads(c *call) bool {
	return c.is("curl", "wget", "tftp", "ftpget") && len(c.operands()) > 0 && !uploads(c)
}

func onlyReads(c *call) bool {
	return c.is(mereNamers...) || c.is("pgrep", "pkill", "man", "find", "git", "ngrep", "yara")
}

// fetchesThenRuns finds a download that a later part of the same line runs.
func fetchesThenRuns(calls []*call) bool {
	fetched := map[string]bool{}
	for _, c := range calls {
		run := c.programs()
		if operands := c.operands(); isInterpreter(c.name) && len(operands) > 0 {
			run = append(run, operands[0])
		}
		if slices.ContainsFunc(run, func(program string) bool { return fetched[path.Base(program)] }) {
			return true
		}
		if downloads(c) {
			for _, word := range slices.Concat(c.operands(), c.writes) {
				fetched[path.Base(word)] = true
			}
		}
	}
	return false
}
