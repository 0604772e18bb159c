package rules

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var logEditing = &Rule{
	Name: "log_editing", Agent: "log", Stage: finding.Evasion, Technique: "T1685.006",
	Looks: "A login that is in wtmp, the journal or auditd but missing from the login log; zeroed wtmp records; a log linked to `/dev/null`",
	Find: func(h *facts.Host) []*Trace {
		seen := map[*evidence.File]bool{}
		zeroed := collect(h.System.Events(artifact.Erased), func(event *facts.Event) *Trace {
			if seen[event.File] || !strings.Contains(event.File.Name(), "wtmp") {
				return nil
			}
			seen[event.File] = true
			return newTrace(shell.Odd, time.Time{}, "A record in %s was zeroed", event.File.Path).About(event.File.Path).
				say("Tools that erase logins leave such records, but so can a crash.").path(event.File.Path).cite(event.Mark)
		})
		discarded := collect([]string{"auth.log", "secure", "wtmp", "btmp", "lastlog", "audit/audit.log"}, func(name string) *Trace {
			if link := h.Lstat("/var/log/" + name); link != nil && link.Link == "/dev/null" {
				return fileTrace(h, link, shell.Odd, "%s is a link to /dev/null", link.Path).say("Nothing written to it is kept.")
			}
			return nil
		})
		return slices.Concat(missingLogins(h), zeroed, discarded)
	},
}

func missingLogins(h *facts.Host) []*Trace {
	type period struct {
		from, to time.Time
		file     *evidence.File
	}
	if h.System.LoginsDropped > 0 {
		return nil // a login may be missing only from what was kept
	}
	var periods []period
	for _, log := range h.Logs {
		if name := path.Base(log.Family()); name != "auth.log" && name != "secure" || log.Err != nil {
			continue
		}
		p := period{log.From, log.To, log.File}
		// The live file answers for everything since the last rotation, however little is left in it.
		if log.File.Path == log.Family() && !log.File.Tail && !h.Changed(log.File).IsZero() {
			if n := len(periods); n > 0 && strings.HasSuffix(periods[n-1].file.Path, ".1") {
				p.from = periods[n-1].to
			}
			p.to = facts.Latest(p.to, log.File.Modified)
		}
		if !p.from.IsZero() {
			periods = append(periods, p)
		}
	}
	agreed, seen := 0, map[string]bool{}
	missing := collect(h.System.Logins, func(login *facts.Login) *Trace {
		i := slices.IndexFunc(periods, func(p period) bool { return login.Start.After(p.from) && login.Start.Before(p.to) })
		if i < 0 || login.Source == "" || login.InContainer || len(login.In) == 0 || seen[login.Source] {
			return nil
		}
		if login.IsOnlyListed() {
			return nil // last prints in the zone of whoever ran it
		}
		if slices.Contains(login.In, "syslog") {
			agreed += min(1, len(login.In)-1)
			return nil
		}
		if sharesConnection(h, login) {
			return nil
		}
		seen[login.Source] = true
		t := loginTrace(login, shell.Odd, "A login from %s is missing from %s", login.Source, periods[i].file.Path).About(periods[i].file.Path).path(periods[i].file.Path).
			say("%s records %s. The login log covers that time, so it should have the login too.", login.Marks[0].File.Path, login)
		if login.Trust != facts.Usual && agreed >= 3 {
			t.raise(shell.Grave).say("The two logs agree on the earlier logins, which suggests that this one was erased.")
		}
		return t
	})
	// If they never agree, the likelier cause is a wrong zone or year.
	if agreed == 0 && len(missing) > 0 {
		h.Assumptions = append(h.Assumptions, "The login log (wtmp) and the other logs have no login in common, so they were not compared for erased logins. The time zone or the year may be wrong: give --tz or --year to correct it.")
		return nil
	}
	return missing
}

// sharesConnection finds a further terminal on an SSH connection that is open. sshd logs only the first.
func sharesConnection(h *facts.Host, login *facts.Login) bool {
	return slices.ContainsFunc(h.System.OpenAt(login.Start), func(other *facts.Login) bool {
		return other.User == login.User && other.Source == login.Source && slices.Contains(other.In, "syslog")
	})
}
