package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// commandedPage is a page, and the requests that gave it commands.
type commandedPage struct {
	path string
	// injectedBy is empty if each request was a command and nothing else. Otherwise it is the client and the parameter.
	injectedBy string
}

// shellsInLog finds the pages that answered commands.
func shellsInLog(h *facts.Host, web *facts.Web) (traces []*Trace) {
	var pages []commandedPage
	byPage := map[commandedPage][]*facts.Hit{}
	isStock := stockAnswers(web)
	for _, hit := range web.Hits {
		if hit.Command == "" || hit.Answered() && isStock(hit) || !hit.Answered() && !hit.Hung() {
			continue
		}
		page := commandedPage{path: hit.Path}
		if !hit.Doubtful && hit.Family != injection.ShellCommand {
			page.injectedBy = hit.Client + " " + hit.In
		}
		if byPage[page] == nil {
			pages = append(pages, page)
		}
		byPage[page] = append(byPage[page], hit)
	}
	stays := newWebStays(h)
	for _, page := range pages {
		hits := byPage[page]
		t := page.judge(web.Scripts.Get(page.path), hits)
		if t == nil {
			continue
		}
		traces = append(traces, t.during(stays.openAt(hits[0].Client, t.At)))
		if t.Weight == shell.Grave || t.Login != nil {
			traces = append(traces, behavioursIn(hits, stays)...)
		}
	}
	return traces
}

// stockAnswers knows the answers of a site that gives one size for many pages.
func stockAnswers(web *facts.Web) func(*facts.Hit) bool {
	const manyPages = 3
	pagesBySize := map[int64][]string{}
	for _, hit := range web.Hits {
		if pages := pagesBySize[hit.Size]; hit.Answered() && hit.Family != "" && len(pages) < manyPages && !slices.Contains(pages, hit.Path) {
			pagesBySize[hit.Size] = append(pages, hit.Path)
		}
	}
	return func(hit *facts.Hit) bool { return len(pagesBySize[hit.Size]) == manyPages }
}

func (p commandedPage) judge(script *facts.Script, hits []*facts.Hit) *Trace {
	answered := slices.DeleteFunc(slices.Clone(hits), func(hit *facts.Hit) bool { return !hit.Answered() })
	sure := slices.DeleteFunc(slices.Clone(answered), func(hit *facts.Hit) bool { return hit.Doubtful })
	if len(sure) == 0 || script.AnsweredAsOthers() {
		return nil
	}
	commands, sizes := variety(answered)
	isEncoded := slices.ContainsFunc(sure, func(hit *facts.Hit) bool { return hit.Encoded })
	// Scanners send commands to every application, and most applications answer them with a page.
	isApplication := script == nil || script.Popular() || path.Base(p.path) == "index.php" || p.injectedBy != "" || p.isOnlyScanned(script, answered)
	sureCommands, sureSizes := variety(sure)
	if isApplication && (min(sureCommands, sureSizes) < 3 || p.injectedBy != "" && !differWidely(sure)) {
		return nil
	}
	t := newTrace(shell.Odd, answered[0].At, "Commands were sent to the page %s", p.path).About(p.path).malware().
		say("The page returned a success status to %s that contained a command.", facts.Count(len(answered), "request"))
	switch hung := hungOnShell(hits); {
	case p.injectedBy != "":
		t.Title = "Commands were injected into the page " + p.path
		t.as(finding.Execution, "T1059.004").say("The size of the response changes with the command, by more than repeating the command would explain, so the commands probably ran.")
	case isApplication:
	case commands > 1 && differWidely(answered):
		t.raise(shell.Grave).say("The size of the response changes with the command, by more than repeating the command would explain, so the commands probably ran.")
	case min(commands, sizes) >= 3 && isEncoded:
		t.raise(shell.Grave).say("The commands were encoded, and the size of the response changes with the command.")
	case min(commands, sizes) >= 2 && facts.AmongUploads(p.path):
		t.raise(shell.Grave).say("The page is in a folder for uploads, and the size of the response changes with the command.")
	case hung != nil:
		t.raise(shell.Grave).say("A request that opens a remote shell then ended with the status %d, as a request does when its command keeps running.", hung.Status).cite(hung.Mark)
	}
	if !isApplication {
		t.path(p.path)
	}
	return t.listCommands(hits)
}

// isOnlyScanned is true of a page that many have tried commands on, and that answers them all much alike.
func (p commandedPage) isOnlyScanned(script *facts.Script, answered []*facts.Hit) bool {
	commands, _ := variety(answered)
	obeys := commands > 1 && differWidely(answered)
	return script.ManyAsked() && !obeys && !facts.AmongUploads(p.path)
}

// variety counts the different commands, and the different sizes of their answers.
func variety(hits []*facts.Hit) (commands, sizes int) {
	texts, lengths := map[string]bool{}, map[int64]bool{}
	for _, hit := range hits {
		texts[hit.Command] = true
		lengths[hit.Size] = true
	}
	return len(texts), len(lengths)
}

func hungOnShell(hits []*facts.Hit) *facts.Hit {
	for _, hit := range distinctCommands(hits) {
		if hit.Hung() && opensShell(hit.Command) {
			return hit
		}
	}
	return nil
}

func opensShell(command string) bool {
	return slices.ContainsFunc(shell.Read(command).Behaviours, func(b *shell.Behaviour) bool { return b.Stage == finding.Control && b.Weight == shell.Grave })
}

// differWidely passes over a page that only repeats its address, or varies a little from one request to the next.
func differWidely(hits []*facts.Hit) bool {
	least, most, longest := hits[0].Size, hits[0].Size, 0
	for _, hit := range hits {
		least = min(least, hit.Size)
		most = max(most, hit.Size)
		longest = max(longest, len(hit.Payload))
	}
	return most-least > max(least/4, 3*int64(longest))
}

// distinctCommands keeps one request for each command and status.
func distinctCommands(hits []*facts.Hit) (kept []*facts.Hit) {
	type sent struct {
		command string
		status  int
	}
	seen := map[sent]bool{}
	for _, hit := range hits {
		if key := (sent{hit.Command, hit.Status}); !seen[key] {
			seen[key] = true
			kept = append(kept, hit)
		}
	}
	return kept
}

// listCommands quotes the decoded commands, the heaviest first, and lists their clients and the hosts that they name.
func (t *Trace) listCommands(hits []*facts.Hit) *Trace {
	const mostQuoted, mostClients = 30, 6
	hits = distinctCommands(hits)
	meanings := map[*facts.Hit]shell.Meaning{}
	for _, hit := range hits {
		meanings[hit] = shell.Read(hit.Command)
	}
	var clients, quoted []string
	for _, hit := range hits[:min(len(hits), mostQuoted)] {
		if len(clients) < mostClients && !slices.Contains(clients, hit.Client) && !hit.Doubtful {
			clients = append(clients, hit.Client)
			t.client(hit.Client, hit.Via)
		}
	}
	slices.SortStableFunc(hits, func(a, b *facts.Hit) int { return cmp.Compare(heaviestOf(meanings[b]), heaviestOf(meanings[a])) })
	listed := hits[:min(len(hits), mostQuoted)]
	for _, hit := range listed {
		t.remote(meanings[hit].Remotes...)
		quoted = append(quoted, brief(hit.Command))
	}
	for _, hit := range listed {
		t.ioc(finding.Command, hit.Command).cite(hit.Mark)
	}
	if more := len(hits) - len(listed); more > 0 {
		quoted = append(quoted, "and "+facts.Count(more, "other"))
	}
	return t.say("%s sent %s.", cmp.Or(facts.Some(clients, mostClients), hits[0].Client), strings.Join(quoted, ", "))
}

// heaviestOf is below Trivial for a command with no behaviour.
func heaviestOf(m shell.Meaning) shell.Weight {
	if len(m.Behaviours) == 0 {
		return shell.Trivial - 1
	}
	return m.Behaviours[0].Weight
}

// behavioursIn makes a trace of the first command of each kind that a page was given.
func behavioursIn(hits []*facts.Hit, stays *webStays) (traces []*Trace) {
	seen := map[*shell.Behaviour]bool{}
	for _, hit := range distinctCommands(hits) {
		meaning := shell.Read(hit.Command)
		if len(meaning.Behaviours) == 0 || seen[meaning.Behaviours[0]] {
			continue
		}
		b := meaning.Behaviours[0]
		if b.Weight == shell.Trivial && len(meaning.Remotes) == 0 {
			continue // the page's own trace lists it
		}
		seen[b] = true
		t := newTrace(b.Weight, hit.At, "A command sent to %s %s", hit.Path, b.Does).About(hit.Path).as(b.Stage, b.Technique).
			say("%s sent %s.", hit.Client, brief(hit.Command)).
			client(hit.Client, hit.Via).remote(meaning.Remotes...).ioc(finding.Command, hit.Command).cite(hit.Mark)
		t.Touches = meaning.Paths
		traces = append(traces, t.during(stays.openAt(hit.Client, hit.At)))
	}
	return traces
}
