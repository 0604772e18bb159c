package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	requestInput = `(\$_(GET|POST|REQUEST|COOKIE|SERVER\[['"]HTTP_)|php://input|getParameter)`
	runsInput    = regexp.MustCompile(`(?i)(^|[^\w>:$])(eval|assert|system|exec|shell_exec|passthru|popen|proc_open)\s*\(\s*@?(\w+\s*\(\s*)*(request\.)?` + requestInput +
		"|`\\s*\\$_(GET|POST|REQUEST)\\[|\\$_(GET|POST|REQUEST)\\[[^]]+\\]\\s*\\(\\s*\\$_")
	runsPacked = regexp.MustCompile(`(?i)\b(eval|assert)\s*\(\s*@?(base64_decode|gzinflate|gzuncompress|str_rot13)\s*\(`)
	webRoot    = regexp.MustCompile(`(?i)^/(srv|opt|app|data|usr/share)/|/(www\w*|html|htdocs|httpdocs|public(_html)?|web\w*|sites?|vhosts)/`)
	uploads    = regexp.MustCompile(`(?i)/(uploads?|media|images?|attachments)/[^/]+(/[^/]+){0,2}$`)
)

var webShell = &Rule{
	Name: "web_shell", Agent: "disk", Stage: finding.Persistence, Technique: "T1505.003",
	Looks: "A page that runs what it is sent, a script among uploads, and commands in requests that were answered",
	Find: func(h *facts.Host) []*Trace {
		onDisk := collect(h.Files(), func(file *evidence.File) *Trace { return shellOnDisk(h, file) })
		return slices.Concat(onDisk, shellsInLog(h.Web), shellsInLog(h.Network.Web))
	},
}

func shellOnDisk(h *facts.Host, file *evidence.File) *Trace {
	if !file.Readable() || !facts.IsScript(file.Path) || file.Size > 2<<20 || h.Origin(file) == facts.Stock || isInert(h, file) {
		return nil
	}
	text := h.Text(file)
	t := fileTrace(h, file, shell.Odd, "Web shell: %s", file.Path)
	if at := findNear(text, runsInput, "$_", "php://input", "getParameter"); at >= 0 {
		t.raise(shell.Grave).say("It runs whatever a request sends it.").cite(facts.Around(file, text, at))
		if !file.Loose() && !webRoot.MatchString(file.Path) && !h.OwnedByWebServer(file) {
			t.say("It is outside the folders that are usually served.").Weight = shell.Odd
		}
	} else if at := findNear(text, runsPacked, "base64_decode", "gzinflate", "gzuncompress", "str_rot13"); at >= 0 && !facts.IsBulk(file.Path) {
		t.Title = "Page that runs packed code: " + file.Path
		t.say("It decodes text and runs it, as web shells and some licensed software do.").cite(facts.Around(file, text, at))
	} else if uploads.MatchString(file.Path) && h.OwnedByWebServer(file) && file.Name() != "index.php" && !inCrowd(h, file) && !facts.IsBulk(file.Path) {
		t.Title = "Script among uploads: " + file.Path
		t.say("The web server's own account wrote it, where only data should be.")
	} else {
		return nil
	}
	for script := range h.Web.Scripts.All() {
		if root, ok := strings.CutSuffix(file.Path, script.Path); ok && len(script.Clients) < facts.FewClients && !hasShallowerMatch(h, root, script.Path) {
			t.say("%s requested it %s.", facts.Some(script.Clients, 4), facts.Count(script.Count, "time")).cite(script.Marks()...)
			for _, visit := range script.Visits {
				if visit.Commands {
					t.client(visit.Client, visit.Via)
				}
			}
		}
	}
	return t.malware().hash(file)
}

// findNear tries a slow pattern only around its clues, and returns where it matches or -1.
func findNear(text string, pattern *regexp.Regexp, clues ...string) int {
	const reach = 80
	for _, clue := range clues {
		for from := 0; ; {
			at := strings.Index(text[from:], clue)
			if at < 0 {
				break
			}
			start := max(0, from+at-reach)
			if match := pattern.FindStringIndex(text[start:min(len(text), from+at+reach)]); match != nil {
				return start + match[0] + 1
			}
			from += at + len(clue)
		}
	}
	return -1
}

func shellsInLog(web *facts.Web) []*Trace {
	var pages []string
	byPage, hanging := map[string][]*facts.Hit{}, map[string]*facts.Hit{}
	// A site that answers everything alike gives one size for many pages.
	pagesBySize := map[int64]map[string]bool{}
	for _, hit := range web.Hits {
		if hit.Hung() && hanging[hit.Path] == nil && opensShell(hit.Command) {
			hanging[hit.Path] = hit
		}
		if hit.Status/100 != 2 || hit.Attack == "" {
			continue
		}
		if pagesBySize[hit.Size] == nil {
			pagesBySize[hit.Size] = map[string]bool{}
		}
		if pagesBySize[hit.Size][hit.Path] = true; hit.Command != "" {
			if byPage[hit.Path] == nil {
				pages = append(pages, hit.Path)
			}
			byPage[hit.Path] = append(byPage[hit.Path], hit)
		}
	}
	return collect(pages, func(page string) *Trace {
		hits := slices.DeleteFunc(byPage[page], func(hit *facts.Hit) bool { return len(pagesBySize[hit.Size]) >= 3 })
		commands, sizes := map[string]bool{}, map[int64]bool{}
		for _, hit := range hits {
			commands[hit.Command], sizes[hit.Size] = true, true
		}
		script := web.Scripts.Get(page)
		popular := path.Base(page) == "index.php" || script != nil && len(script.Clients) == facts.FewClients
		if len(hits) == 0 || popular && min(len(commands), len(sizes)) < 3 {
			return nil
		}
		t := newTrace(shell.Odd, hits[0].At, "Commands were sent to the page %s", page).malware().
			say("It answered %s with a command in them with success.", facts.Count(len(hits), "request"))
		if len(commands) > 1 && differWidely(hits) && !popular {
			t.raise(shell.Grave).say("The answers differ with the commands, by more than an echo of them would.")
		}
		if hung := hanging[page]; hung != nil && !popular {
			t.raise(shell.Grave).say("A request that opens a remote shell then ended with %d, as one does that never returns.", hung.Status).remote(shell.Remotes(hung.Command)...)
			hits = slices.Insert(hits, 0, hung)
		}
		for _, hit := range hits[:min(len(hits), 6)] {
			t.say("%s sent %s.", hit.Client, brief(hit.Command)).client(hit.Client, hit.Via).ioc(finding.Command, hit.Command).cite(hit.Mark)
		}
		return t
	})
}

func opensShell(command string) bool {
	return slices.ContainsFunc(shell.Read(command).Behaviours, func(b *shell.Behaviour) bool { return b.Stage == finding.Control && b.Weight == shell.Grave })
}

// differWidely passes over a page that only repeats its address, or varies a little from one request to the next.
func differWidely(hits []*facts.Hit) bool {
	least, most, longest := hits[0].Size, hits[0].Size, 0
	for _, hit := range hits {
		least, most, longest = min(least, hit.Size), max(most, hit.Size), max(longest, len(hit.Command))
	}
	return most-least > max(least/4, 3*int64(longest))
}
