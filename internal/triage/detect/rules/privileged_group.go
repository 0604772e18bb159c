package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var privilegedGroups = []string{"root", "sudo", "wheel", "admin", "docker", "lxd", "disk", "shadow"}

var privilegedGroup = &Rule{
	Name: "privileged_group", Agent: "disk", Stage: finding.Escalation, Technique: "T1098.007",
	Looks: "A new member of a group that can become root, as shown by the logs or by comparing `/etc/group` with `/etc/group-`",
	Find: func(h *facts.Host) []*Trace {
		logged := map[[2]string]bool{}
		weigh := func(t *Trace, user, group string) *Trace {
			// Build and monitoring agents are often in docker or disk, but no daemon needs sudo's group.
			mayUseSudo := group == "sudo" || group == "wheel"
			if slices.Contains([]string{"www-data", "apache", "nginx", "nobody", "daemon"}, user) || mayUseSudo && hasReservedUID(h, user) {
				t.raise(shell.Odd).say("That is a service account.")
			}
			t.Victims = true
			return t.ioc(finding.Account, user)
		}
		traces := collect(h.System.Events(artifact.GroupJoined), func(event *facts.Event) *Trace {
			if !slices.Contains(privilegedGroups, event.Name) || logged[[2]string{event.User, event.Name}] {
				return nil
			}
			logged[[2]string{event.User, event.Name}] = true
			t := newTrace(shell.Routine, event.At, "%s was added to the group %s", event.User, event.Name).About(event.User, event.Name).say("Its members can become root.").cite(event.Mark)
			t.Deed = "the account was added to the group"
			t.User = "root"
			t.changed(h, "/etc/group")
			return weigh(t, event.User, event.Name)
		})
		for _, file := range h.Settings(config.Groups) {
			before := map[string][]string{}
			for _, group := range config.ParseGroups(h.Text(h.Stat(file.Path + "-"))) {
				before[group.Name] = group.Members
			}
			for _, group := range config.ParseGroups(h.Text(file)) {
				for _, user := range group.Members {
					if !slices.Contains(privilegedGroups, group.Name) || user == "root" || logged[[2]string{user, group.Name}] {
						continue
					}
					t := newTrace(shell.Trivial, time.Time{}, "%s is in the group %s", user, group.Name).About(user, group.Name).say("Its members can become root.").line(file, group.Line)
					if len(before) > 0 && !slices.Contains(before[group.Name], user) {
						t.File, t.At = file, h.Changed(file)
						t.path(file.Path).raise(shell.Routine).say("The backup copy %s- lacks this membership, so it was the latest change to the file.", file.Path)
					}
					traces = append(traces, weigh(t, user, group.Name))
				}
			}
		}
		return traces
	},
}

// hasReservedUID is for the accounts that come with the system.
func hasReservedUID(h *facts.Host, user string) bool {
	account := h.Account(user)
	return account != nil && account.UID > 0 && account.UID < 100
}
