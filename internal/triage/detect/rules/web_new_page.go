package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var webNewPage = &Rule{
	Name: "web_new_page", Agent: "log", Stage: finding.Access, Technique: "T1190",
	Looks: "A probable upload: a client sends data to the site, then is the first ever to request some page. It needs only the access log",
	Find: func(h *facts.Host) []*Trace {
		stays := newWebStays(h)
		entries := map[*facts.Login]*Trace{}
		return collect(newPages(h), func(page *newPage) *Trace {
			stay := stays.openAt(page.visit.Client, page.After.At)
			if stay == nil {
				t := page.asWayIn(h, stays)
				entries[t.Login] = t
				return t
			}
			if page.file != nil && h.OwnedByWebServer(page.file) {
				return nil // the rules on files report it
			}
			if entry := entries[stay]; entry != nil && facts.AmongUploads(page.Path) {
				entry.raise(shell.Grave).say("It did the same again with %s.", page.Path)
			}
			t := newTrace(shell.Odd, page.After.At, "%s put another page on the site: %s", clientName(page.visit.Client, page.visit.Via), page.Path).About(page.Path)
			return page.describe(t).as(finding.Persistence, "T1505.003").during(stay)
		})
	},
}

type newPage struct {
	*facts.Script
	visit *facts.Visit
	// file is nil if the evidence lacks it.
	file *evidence.File
	// why is the sign that the page is new.
	why string
}

func (p *newPage) asWayIn(h *facts.Host, stays *webStays) *Trace {
	account := ""
	if p.file != nil && p.isAsOldAsRequest(h) {
		account = h.Owner(p.file)
	}
	if account == "" {
		account = h.WebAccount()
	}
	stay := stays.open(p.visit.Client, account, p.After.Moment)
	t := p.describe(loginTrace(stay, shell.Odd, "The page %s appeared after a request from %s", p.Path, clientName(p.visit.Client, p.visit.Via)).About(p.Path))
	t.Forced = true
	if p.visit.Shell {
		t.raise(shell.Grave).say("That address sent shell commands to the page.")
	}
	return t
}

func (p *newPage) describe(t *Trace) *Trace {
	sentTo, _ := injection.SplitTarget(p.After.Target)
	t.say("That address sent %s, and %s later became the first client in the logs to request the page.", brief(p.After.Method+" "+sentTo), facts.Lasting(max(0, p.First.At.Sub(p.After.At)))).
		say("It made %s to the page. %s", facts.Count(p.visit.Count, "request"), p.why).
		client(p.visit.Client, p.visit.Via).path(p.Path).cite(p.After.Mark).cite(p.visit.Marks()...)
	if p.file != nil {
		t.path(p.file.Path).cite(facts.Metadata(p.file))
	}
	return t
}

// newPages lists them in the order of the requests that came before them.
func newPages(h *facts.Host) (pages []*newPage) {
	type answer struct {
		client string
		size   int64
	}
	alike, opened := map[answer]int{}, map[facts.Mark]int{}
	for script := range h.Web.Scripts.All() {
		if script.Popular() || len(script.Visits) == 0 {
			continue
		}
		first := script.Visits[0]
		alike[answer{first.Client, script.Sizes[0]}]++
		if script.After != nil && (first.Unlinked || first.Shell) {
			opened[script.After.Mark]++
			pages = append(pages, &newPage{Script: script, visit: first})
		}
	}
	if len(pages) == 0 {
		return nil
	}
	files := filesOfScripts(h)
	pages = slices.DeleteFunc(pages, func(p *newPage) bool {
		p.file = files[p.Script]
		p.why = p.signOfNew(h)
		// A site that answers every name lets a scanner find many pages that nobody had asked for.
		const many = 4
		isGuess := p.AnsweredAsOthers() || alike[answer{p.visit.Client, p.Sizes[0]}] >= many || opened[p.After.Mark] >= 2*many
		return p.why == "" || isGuess && p.file == nil
	})
	slices.SortStableFunc(pages, func(a, b *newPage) int { return a.After.At.Compare(b.After.At) })
	return pages
}

func filesOfScripts(h *facts.Host) map[*facts.Script]*evidence.File {
	files := map[*facts.Script]*evidence.File{}
	for _, file := range h.Files() {
		if script := scriptOf(h, file); script != nil && (files[script] == nil || h.Changed(file).After(h.Changed(files[script]))) {
			files[script] = file
		}
	}
	return files
}

var assetFolder = regexp.MustCompile(`(?i)/(upload|media|images?|img|static|css|js|fonts|tmp|temp)/`)

// signOfNew says why the page is taken for one that its first client put there, or is empty.
func (p *newPage) signOfNew(h *facts.Host) string {
	const longUnseen, manyRequests = 24 * time.Hour, 5
	if p.file != nil && !h.Changed(p.file).IsZero() {
		return p.signOnDisk(h)
	}
	name := path.Base(p.Path)
	isNamed := strings.Contains(p.After.Target, name) && !strings.HasPrefix(p.After.Target, p.Path+"?")
	isDialogue := p.Posts >= manyRequests && p.Referred == 0 && len(p.Sizes) == facts.FewClients
	switch {
	case p.file != nil && h.Origin(p.file) == facts.Stock:
	case isNamed && (p.After.Method == "PUT" && !p.After.LoggedIn || p.After.Family.RunsCode()):
		return "The earlier request names the page."
	case name == "index.php":
	case facts.AmongUploads(p.Path):
		return "The page is in a folder for uploads, where only data should be."
	case p.visit.Shell && len(p.Sizes) > 1 && p.After.Family != injection.ShellCommand:
		return "The size of its response changes with what was sent."
	case p.Unseen < longUnseen:
	case assetFolder.MatchString(p.Path) && p.Referred == 0:
		return "The page is in a folder for static files, and was not used in the " + facts.Lasting(p.Unseen) + " before."
	case isDialogue && h.Web.Clients.Get(p.visit.Client).Probed():
		return "That address had probed the site, and the page was not used in the " + facts.Lasting(p.Unseen) + " before."
	}
	return ""
}

// signOnDisk is for a site whose pages run as an account of its own. webExploit has judged those of the usual accounts.
func (p *newPage) signOnDisk(h *facts.Host) string {
	owner, at := h.Owner(p.file), h.Changed(p.file)
	isByHand := owner == "root" || h.System.LoginOf(owner, at) != nil || h.System.LoginOf("root", at) != nil && !facts.AmongUploads(p.Path)
	if !p.isAsOldAsRequest(h) || isByHand || h.OwnedByWebServer(p.file) || inCrowd(h, p.file) || isInert(h, p.file) {
		return ""
	}
	return "Its file was written within seconds of the earlier request."
}

func (p *newPage) isAsOldAsRequest(h *facts.Host) bool {
	wait := h.Changed(p.file).Sub(p.After.At)
	return wait >= -2*time.Second && wait <= facts.RequestToFile
}
