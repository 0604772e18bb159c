package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/detect/taint"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	runsPacked = regexp.MustCompile(`(?i)\b(eval|assert)\s*\(\s*@?(base64_decode|gzinflate|gzuncompress|str_rot13)\s*\(`)
	webRoot    = regexp.MustCompile(`(?i)^/(srv|opt|app|data|usr/share)/|/(www\w*|html|htdocs|httpdocs|public(_html)?|web\w*|sites?|vhosts|cgi-bin)/`)
	uploads    = regexp.MustCompile(`(?i)/(uploads?|media|images?|attachments)/[^/]+(/[^/]+){0,2}$`)
)

var webShell = &Rule{
	Name: "web_shell", Agent: "disk", Stage: finding.Persistence, Technique: "T1505.003",
	Looks: "A web shell, a page that opens a remote shell or is obfuscated, a script in an upload folder, and requests with commands that were answered",
	Find: func(h *facts.Host) []*Trace {
		pages := map[*evidence.File]*facts.Page{}
		for _, page := range h.Pages() {
			pages[page.File] = page
		}
		onDisk := collect(h.Files(), func(file *evidence.File) *Trace {
			t := hostilePage(h, pages, pages[file])
			if t == nil {
				t = oddPage(h, file)
			}
			if t == nil {
				return nil
			}
			return t.sayVisitors(h, file).malware().hash(file)
		})
		return slices.Concat(onDisk, shellsInLog(h, h.Web), shellsInLog(h, h.Network.Web))
	},
}

// hostilePage judges a page by what it runs. One that only includes a hostile page is left to that page's trace.
func hostilePage(h *facts.Host, pages map[*evidence.File]*facts.Page, page *facts.Page) *Trace {
	if page == nil || isInert(h, page.File) {
		return nil
	}
	isOwn := func(at taint.Place) bool { return at.Included == "" || pages[h.Stat(at.Included)] == nil }
	file := page.File
	t := fileTrace(h, file, shell.Grave, "Web shell: %s", file.Path)
	switch {
	case page.Kind == taint.WebShell && isOwn(page.Place):
		t.say("It passes data from the request to %s, so a visitor can run code.", page.Sink).citePlace(h, file, page.Place)
	case page.Kind == taint.ReverseShell && isOwn(page.Place):
		t.Title = "Page that opens a remote shell: " + file.Path
		t.say("It opens a socket, and lets the other end run commands through %s.", page.Sink).remote(page.Hosts...).citePlace(h, file, page.Place)
	default:
		i := slices.IndexFunc(page.Commands, func(c taint.Command) bool { return isOwn(c.Place) && opensShell(c.Text) })
		if i < 0 && page.TooDeep && facts.IsScript(file.Path) {
			return fileTrace(h, file, shell.Odd, "Page that could not be followed: %s", file.Path).say("Its code is nested too deeply to analyse, which ordinary code is not.")
		}
		if i >= 0 {
			command := page.Commands[i]
			t.Title = "Page that opens a remote shell: " + file.Path
			t.say("It runs %s.", brief(command.Text)).remote(shell.Read(command.Text).Remotes...).citePlace(h, file, command.Place)
		} else if t = distrustedPage(h, page); t == nil {
			return nil
		}
	}
	if !file.Loose() && !webRoot.MatchString(file.Path) && !h.OwnedByWebServer(file) {
		t.say("It is outside the folders that are usually served.").Weight = shell.Odd
	}
	return t
}

// oddPage finds the scripts that hide what they do, or lie where none should.
func oddPage(h *facts.Host, file *evidence.File) *Trace {
	if !facts.IsScript(file.Path) || !file.Readable() || facts.IsBulk(file.Path) || h.Origin(file) == facts.Stock {
		return nil
	}
	text := h.Text(file)
	if stopsAtOnce.MatchString(text) {
		return nil
	}
	if at := findNear(text[:min(len(text), taint.MaxSize)], runsPacked, "base64_decode", "gzinflate", "gzuncompress", "str_rot13"); at >= 0 {
		return fileTrace(h, file, shell.Odd, "Page that runs packed code: %s", file.Path).
			say("It decodes text and runs it, as web shells and some licensed software do.").cite(facts.Around(file, text, at))
	}
	if !h.OwnedByWebServer(file) || !uploads.MatchString(file.Path) || file.Name() == "index.php" || inCrowd(h, file) {
		return nil
	}
	t := fileTrace(h, file, shell.Odd, "Script among uploads: %s", file.Path).say("The web server's own account wrote it, where only data should be.")
	if commands := h.ScanPage(file).Commands; len(commands) > 0 {
		t.say("It runs %s.", brief(commands[0].Text)).citePlace(h, file, commands[0].Place)
	}
	return t
}

func placeIn(h *facts.Host, file *evidence.File, at taint.Place) facts.Mark {
	text := h.Text(file)
	return facts.Around(file, text, min(at.Offset, len(text)))
}

func (t *Trace) citePlace(h *facts.Host, file *evidence.File, at taint.Place) {
	t.cite(placeIn(h, file, at))
	if included := h.Stat(at.Included); at.Included != "" && included != nil {
		t.say("That code is in %s, which it includes.", included.Path).path(included.Path).cite(facts.Metadata(included))
	}
}

func (t *Trace) sayVisitors(h *facts.Host, file *evidence.File) *Trace {
	if script := scriptOf(h, file); script != nil {
		t.say("%s requested it %s.", facts.Some(script.Clients, 4), facts.Count(script.Count, "time")).cite(script.Marks()...)
		for _, visit := range script.Visits {
			if visit.Commands {
				t.client(visit.Client, visit.Via)
			}
		}
	}
	return t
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
