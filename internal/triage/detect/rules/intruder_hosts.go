package rules

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// A file that names more hosts than this is a list or an ordinary large program.
const mostNamedHosts = 8

var intruderHosts = &Rule{
	Name: "intruder_hosts", Agent: "disk", Stage: finding.Control, Technique: "T1105",
	Looks: "Addresses and domains that appear in the intruder's programs and their settings",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		return collect(known.Files, func(file *evidence.File) *Trace {
			if h.Kind(file) != "" || h.Origin(file) == facts.Stock || facts.IsLog(file.Path) || mayBeEdited(h, file) || file.Size > 64<<10 && !h.IsProgram(file) {
				return nil
			}
			text := h.Text(file)
			if isBinary(text) && !strings.HasPrefix(text, "\x7fELF") {
				return nil
			}
			hosts := hostsIn(h, comments.ReplaceAllString(text, ""))
			if isBinary(text) {
				// Most programs name their makers' sites.
				hosts = slices.DeleteFunc(hosts, func(host string) bool {
					return !intel.Outside(host) && !h.LookedUp(host) && !strings.Contains(text, host+":")
				})
			}
			if len(hosts) > mostNamedHosts {
				return nil
			}
			if hosts = slices.DeleteFunc(hosts, func(host string) bool { return known.Named[host] }); len(hosts) == 0 {
				return nil
			}
			t := fileTrace(h, file, shell.Trivial, "%s names %s", file.Path, facts.Some(hosts, 3)).remote(hosts...).say("The file mentions this, which does not prove that a connection was made.")
			for _, host := range hosts {
				t.cite(facts.Around(file, text, max(0, strings.Index(text, host))))
			}
			return t
		})
	},
}

// mayBeEdited is for a file that the host likely had before, and whose names are then its own.
func mayBeEdited(h *facts.Host, file *evidence.File) bool {
	if !file.Born.IsZero() {
		return h.Changed(file).Sub(file.Born) > 24*time.Hour
	}
	return facts.IsScript(file.Path) || siteContent.MatchString(file.Path) || strings.HasPrefix(file.Path, "/etc/") && !h.IsProgram(file)
}

var (
	siteContent = regexp.MustCompile(`\.(html?|js|css|env)$`)
	comments    = regexp.MustCompile(`(?m)^[ \t]*(#|//)[ -~]*$`)
	dottedName  = regexp.MustCompile(`(?:[a-z\d][a-z\d-]*\.)+[a-z]{2,}\b`)
	beforeHost  = regexp.MustCompile(`(?i)\b(host(name)?|server|endpoint|remote)"?\s*[=: ]\s*"?$`)
	afterHost   = regexp.MustCompile(`^:\d{2,5}\b`)
	privateName = regexp.MustCompile(`\.(internal|lan|corp|localdomain)$`)
)

// hostsIn takes a bare name for a host's only if its place says so, or its domain was looked up.
func hostsIn(h *facts.Host, text string) []string {
	const reach, mostTried = 24, 2000
	hosts := shell.Remotes(text)
	for _, at := range dottedName.FindAllStringIndex(text, mostTried) {
		name, before, after := text[at[0]:at[1]], text[max(0, at[0]-reach):at[0]], text[at[1]:min(len(text), at[1]+reach)]
		if strings.HasSuffix(before, "/") || strings.HasSuffix(before, "_") || strings.HasPrefix(after, "(") {
			continue
		}
		if beforeHost.MatchString(before) || afterHost.MatchString(after) || privateName.MatchString(name) || h.LookedUp(name) && !strings.HasSuffix(before, "@") {
			hosts = append(hosts, name)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
