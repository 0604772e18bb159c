package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// What a command writes can say more than where it writes it.
var (
	plantsJob      = &Behaviour{Does: "installs a cron job that runs hostile code", Stage: finding.Persistence, Technique: "T1053.003", Weight: Grave}
	plantsCode     = &Behaviour{Does: "writes hostile code to a file that is run automatically", Stage: finding.Persistence, Technique: "T1546", Weight: Grave}
	plantsDownload = &Behaviour{Does: "sets up a download over plain HTTP to be run later", Stage: finding.Persistence, Technique: "T1546", Weight: Odd}
	plantsRoot     = &Behaviour{Does: "writes an account with uid 0 into /etc/passwd", Stage: finding.Persistence, Technique: "T1136.001", Weight: Grave}
	plantsWebShell = &Behaviour{Does: "writes a web shell", Stage: finding.Persistence, Technique: "T1505.003", Weight: Grave}
	plantsGrant    = &Behaviour{Does: "lets everyone, or a service's account, run anything as root", Stage: finding.Escalation, Technique: "T1548.003", Weight: Odd}
)

var (
	// beforeCommand is the schedule and account of a cron job, or the key of a unit's command.
	beforeCommand = regexp.MustCompile(`(?m)^\s*(?:(?:@[a-z]+|[\d*][\d*/,-]*(?:\s+[\w*/,-]+){4})\s+(?:root\s+)?|Exec\w+=[-@+!]*)`)
	rootLine      = regexp.MustCompile(`(?m)^([\w.$-]+):[^:]*:0:\d+:`)
	serviceGrant  = regexp.MustCompile(`(?m)^\s*(ALL|www-data|apache|nginx|httpd?|nobody|tomcat\d*|daemon|mysql|redis)\s+ALL\s*=.*[\s:)]ALL\s*$`)
	runsRequest   = regexp.MustCompile(`\b(system|passthru|shell_exec|exec|eval|assert|popen)\s*\(\s*(\w+\s*\(\s*)*\\?\$_(GET|POST|REQUEST|COOKIE)`)
	phpPage       = regexp.MustCompile(`\.(php\d?|phtml|phar)$`)
)

// printed is the text that a call puts out, where the command itself holds it.
func (c *call) printed() string {
	switch {
	case c.is("echo", "printf"):
		return strings.ReplaceAll(strings.Join(c.operands(), " "), `\n`, "\n")
	case c.is("cat", "tee"):
		return c.input
	}
	return ""
}

// planted weighs the text that calls write into files. It also returns the calls in what they plant.
func (p *parser) planted(calls []*call) (found []*Behaviour, later []*call) {
	// Which tee takes which text is not kept, so each text is held against the first few.
	var teed []string
	for _, c := range calls {
		if c.is("tee") && len(teed) < maxPaths {
			teed = append(teed, c.targets...)
		}
	}
	for _, c := range calls {
		text := c.printed()
		if text == "" {
			continue
		}
		targets := c.targets
		if c.feeds("tee") {
			targets = slices.Concat(targets, teed)
		}
		found = append(found, plantedText(text, targets)...)
		if behaviour := c.plants(targets); behaviour != nil {
			inner := p.parseInner(beforeCommand.ReplaceAllString(text, ""), 1)
			if runsHostileCode(inner, RunsEveryFewMinutes(text)) {
				found, later = append(found, behaviour), append(later, inner...)
			} else if downloadIn(inner) == runsBareDownload {
				found, later = append(found, plantsDownload), append(later, inner...)
			}
		}
	}
	return found, later
}

// plants says what it would mean if the text that a call writes were hostile.
func (c *call) plants(targets []string) *Behaviour {
	if c.feeds("crontab") {
		return plantsJob
	}
	for _, name := range targets {
		if p := launcherAt(name); p == cronPlace {
			return plantsJob
		} else if p != nil {
			return plantsCode
		}
	}
	return nil
}

func runsHostileCode(calls []*call, often bool) bool {
	drops := downloadIn(calls) == runsBareDownload && (often || fetchesLikeADropper(calls))
	return drops || opensShellOnDescriptor(calls) ||
		slices.ContainsFunc(calls, func(c *call) bool { return opensRemoteShell(c) || runsEncodedText(c) || mines(c) })
}

func plantedText(text string, targets []string) (found []*Behaviour) {
	for _, name := range targets {
		switch {
		case strings.HasSuffix(name, "/etc/passwd") && namesSecondRoot(text):
			found = append(found, plantsRoot)
		case strings.Contains(name, "/etc/sudoers") && serviceGrant.MatchString(text):
			found = append(found, plantsGrant)
		case phpPage.MatchString(name) && runsRequest.MatchString(text):
			found = append(found, plantsWebShell)
		}
	}
	return found
}

func namesSecondRoot(text string) bool {
	return slices.ContainsFunc(rootLine.FindAllStringSubmatch(text, maxPaths), func(groups []string) bool { return groups[1] != "root" })
}
