package tests

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// showReport serves a findings.json as the result of a stored case.
func (b *tab) showReport(workspace string) {
	b.Helper()
	data := b.TempDir()
	stored := data + "/cases/open/kept"
	require.NoError(b, os.CopyFS(stored, os.DirFS("testdata/cases/v1")))
	require.NoError(b, os.WriteFile(stored+"/findings.json", []byte(readFile(b.T, workspace+"/findings.json")), 0o600))
	b.visit(serveCases(b.T, b.TempDir(), data).url("#/cases/kept/report"))
	b.sees("Twelve questions")
}

// analyzed runs analyze, and gives the workspace.
func analyzed(t *testing.T, arguments ...string) string {
	workspace := t.TempDir()
	done := postmortem(t, append([]string{"analyze", "--out", workspace}, arguments...)...)
	require.Zero(t, done.code, done.stderr)
	return workspace
}

func writeEvidence(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

// textsUnder gives the text of what matches a selector, in the section with a title.
func (b *tab) textsUnder(title, selector string) (texts []string) {
	b.Helper()
	const script = `[...[...document.querySelectorAll("section")].find(s => s.firstChild.textContent.endsWith(%s)).querySelectorAll(%s)].map(e => e.textContent)`
	for _, text := range list(b.eval(script, title, selector)) {
		texts = append(texts, strings.Join(strings.Fields(text.(string)), " "))
	}
	return texts
}

var (
	adviceInReport = regexp.MustCompile(`<li><span class="when">\d+</span><p>(.*)</p>`)
	anyTag         = regexp.MustCompile(`<[^>]*>`)
)

func TestAReportByRulesAloneSaysWhatToDoAndWhy(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		_, evidence, _ := exampleCase(t)
		running := serveCases(t, filepath.Dir(evidence), t.TempDir())
		w := newWeb(t, "http://"+running.http[0])
		id := w.openCase("shop01", fmt.Sprintf(`,"context":%q`, "Orders leaked in March.\n"+markup))
		workspace := w.caseIn(id, "done")["workspace"].(string)
		b.visit(running.url("#/cases/" + id))
		b.inSight("Compromised", "An intruder got in at")
		b.sees("Orders leaked in March.\n" + markup)
		b.sees("Last step began")
		b.sees("Remote control")
		b.look("report")

		download := readFile(t, workspace+"/report.html")
		assert.Contains(t, html.UnescapeString(download), "Orders leaked in March.\n"+markup)
		assert.NotContains(t, download, markup)
		var advised []string
		for _, step := range adviceInReport.FindAllStringSubmatch(download, -1) {
			advised = append(advised, html.UnescapeString(anyTag.ReplaceAllString(step[1], "")))
		}
		require.Contains(t, advised, "Lock the account sysupdate")
		b.press(" more: ")
		b.sees("Find the extent")
		assert.Equal(t, advised, b.textsUnder("Recommendations", "li > p:first-child"))
		assert.Regexp(t, `(?s)\nRecommendations\n.*\nThe chain\n`, b.text())

		b.press("Login as deploy from 203.0.113.47")
		before, _, _ := strings.Cut(readFile(t, evidence+"/[root]/var/log/auth.log"), "Accepted password for deploy from 203.0.113.47")
		line := fmt.Sprint("line ", strings.Count(before, "\n")+1)
		const reason = "Rated critical because this kind of activity seldom has an innocent cause (grave), and that is enough to treat the login of deploy"
		b.sees("/var/log/auth.log, "+line, reason)
		for _, rendered := range []string{download, readFile(t, workspace+"/vault/report.md")} {
			assert.Contains(t, rendered, line+", offset ")
			assert.Contains(t, rendered, reason)
			assert.Contains(t, rendered, "Orders leaked in March.")
		}
		b.look("report-finding")
	})
}

// threeHosts has an intruder guess a password on web, and go from there to db. They never reach mail.
func threeHosts() map[string]string {
	files := map[string]string{}
	log := func(host, time, message string) {
		files[host+"/var/log/auth.log"] += fmt.Sprintf("2024-03-%sZ %s sshd[%d]: %s port 40000 ssh2\n", time, host, len(files[host+"/var/log/auth.log"]), message)
	}
	for i, host := range []string{"web", "db", "mail"} {
		files[host+"/etc/hostname"] = host + "\n"
		files[host+"/etc/network/interfaces"] = fmt.Sprintf("iface eth0 inet static\n  address 10.0.0.%d/24\n", i+1)
		for day := 3; day < 9; day++ {
			log(host, fmt.Sprintf("%02dT09:00:00", day), "Accepted password for ana from 198.51.100.1")
		}
	}
	for range 12 {
		log("web", "10T13:59:00", "Failed password for bo from 203.0.113.9")
	}
	log("web", "10T14:00:00", "Accepted password for bo from 203.0.113.9")
	log("db", "10T14:10:00", "Accepted password for bo from 10.0.0.1")
	files["web/home/bo/.bash_history"] = "#1710079798\nssh bo@10.0.0.2\n"
	files["db/var/log/syslog.2.gz"] = "\x1f\x8b\x08 cut short"
	return files
}

func TestAReportOfSeveralHostsNamesTheHostOnEveryRowAndDrawsTheHops(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.showReport(analyzed(t, writeEvidence(t, threeHosts())))
	assert.Equal(t, []string{"Compromised", "Compromised", "No evidence of compromise"}, b.textsUnder("Hosts", "td > .badge"))
	assert.Equal(t, []string{"On web", "On db"}, b.textsUnder("The chain", "h3"))
	for title, row := range map[string]string{
		"The chain": "tbody tr", "findings": ".finding", "Twelve questions": "tbody tr", "Indicators": "tbody tr", "Coverage": "tbody tr",
	} {
		hosts := b.textsUnder(title, row+" .host:first-child")
		assert.NotEmpty(t, hosts, title)
		assert.Len(t, hosts, len(b.textsUnder(title, row)), title)
		assert.Subset(t, []string{"web", "db", "mail", "All hosts"}, hosts, title)
	}
	assert.Equal(t, []string{"db"}, b.textsUnder("Coverage", "tbody tr .host"))

	b.sees("From web to db as bo")
	assert.Equal(t, []string{"203.0.113.9", "web", "db"}, b.textsUnder("Hosts", ".hop-host b"))
	const hostsAtEachArrowsEnds = `[...document.querySelectorAll(".hop-arrow")].map(arrow => {
		const { top, bottom, right } = arrow.getBoundingClientRect();
		const touches = y => host => (box => box.top < y && y < box.bottom && Math.abs(box.left - right) < 2)(host.getBoundingClientRect());
		return [top, bottom].map(y => [...document.querySelectorAll(".hop-host")].find(touches(y))?.querySelector("b").textContent).join(" to ");
	})`
	for _, width := range []int64{phoneWidth, desktopWidth} {
		b.resize(width)
		assert.Equal(t, []any{"203.0.113.9 to web", "web to db"}, b.eval(hostsAtEachArrowsEnds), width)
	}
	b.look("report-hosts")
}

func TestAClearedHostThatTheIntruderCameFromIsMarked(t *testing.T) {
	t.Parallel()
	files := threeHosts()
	files["web/var/log/auth.log"] = strings.ReplaceAll(files["web/var/log/auth.log"], "203.0.113.9", "10.0.0.3")
	files["db/var/log/auth.log"] = strings.Replace(files["db/var/log/auth.log"], "198.51.100.1", "10.0.0.3", 1)
	b := openTab(t)
	b.showReport(analyzed(t, writeEvidence(t, files)))
	assert.Equal(t, []string{"Compromised", "Compromised", "No evidence of compromise"}, b.textsUnder("Hosts", "td > .badge"))
	b.sees("The intruder logged in to web from this host.", "From mail to web as bo", "The records of mail show no intruder.")
	assert.Equal(t, []any{"mail to web: dashed", "web to db: solid"},
		b.eval(`[...document.querySelectorAll(".hop-arrow")].map(arrow => arrow.title + ": " + getComputedStyle(arrow).borderLeftStyle)`))
	b.look("report-origin")
}

const sigmaRules = `title: Accepted as ana
author: A. Writer
level: low
logsource: {product: linux, service: sshd}
detection: {keywords: ['Accepted password for ana'], condition: keywords}
---
title: Not finished
level: low
logsource: {product: linux, service: sshd}
detection: {condition: missing}
`

func TestAReportShowsWhatQualifiesItsVerdict(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	evidence := writeEvidence(t, map[string]string{
		"auth.log":      "Mar 10 09:00:00 h sshd[1]: Accepted password for ana from 198.51.100.1 port 1 ssh2\n",
		"auth.log.2.gz": "\x1f\x8b\x08 cut short",
	})
	rules := writeEvidence(t, map[string]string{"rules.yml": sigmaRules})
	workspace := analyzed(t, evidence, "--sigma", rules, "--show-secrets")
	b.showReport(workspace)
	b.inSight("Insufficient evidence", "Evidence may have been missed.")
	b.sees("1 Sigma rule could not run.", "Recovered passwords and keys are shown unmasked.", "Sigma rule by A. Writer", "What was not read may hold: logins")
	b.resize(phoneWidth)
	b.press("See the coverage")
	b.inSight("Not read in full")
	b.press("1 rule could not run")
	b.sees("Not finished")

	b.sees("run the case again with another Time zone", "run the case again with another Year")
	assert.NotRegexp(t, `--tz|--year`, b.text())
	assert.Contains(t, readFile(t, workspace+"/report.html"), "On the page of a case, use the Time zone and Year fields")
	b.look("report-qualified")
	for label, name := range map[string]string{"Time zone": "zone", "Year": "year"} {
		b.eval(`[...document.querySelectorAll(".assumptions button")].find(e => e.textContent === %s).focus()`, label)
		b.key(keyEnter)
		b.until(`document.activeElement.name === %s`, name)
		b.inSight(label)
	}
}

func TestTheReportOfAReleasedVersionStillOpens(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.showReport("testdata/workspaces/v1")
	b.sees("wrote its recommendations only in report.html")
	b.press("Login as deploy from 203.0.113.47")
	b.sees("/var/log/auth.log")
	assert.NotRegexp(t, `undefined|, line `, b.text())
	b.look("report-released")
}

func TestHopsAreDrawnUpToTheLimitsOfHostsAndLanes(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	running, _ := serveGuessedLogin(t)
	b.visit(running.url(""))
	b.eval(`(import("./static/report_hops.js").then(module => window.hopMap = module.hopMap), 0)`)
	b.until(`!!window.hopMap`)
	draw := func(hosts int, next func(int) int) any {
		var hops []object
		for host := range hosts - 1 {
			hops = append(hops, object{"from": fmt.Sprint("h", host), "to": fmt.Sprint("h", next(host)), "time": nil})
		}
		return b.eval(`(map => map.matches(".hops") ? map.querySelectorAll(".hop-host").length + " hosts, lanes: " + map.style.getPropertyValue("--lanes") : map.textContent)(hopMap([], %s))`, hops)
	}
	inAChain := func(host int) int { return host + 1 }
	assert.Equal(t, "30 hosts, lanes: 1", draw(30, inAChain))
	assert.Equal(t, "The 30 moves are too many to draw legibly. The table has all of them.", draw(31, inAChain))
	toOneHost := func(int) int { return 99 }
	assert.Equal(t, "9 hosts, lanes: 8", draw(9, toOneHost))
	assert.Equal(t, "The 9 moves are too many to draw legibly. The table has all of them.", draw(10, toOneHost))
}
