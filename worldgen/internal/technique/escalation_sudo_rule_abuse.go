package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var sudoRuleAbuse = &Technique{
	Name: "sudo_rule_abuse", Stage: stage.Escalation, ID: "T1548.003", Needs: NoRoot,
	Twin: "An administrator who uses the same program through sudo",
	Variations: []Variation{
		{Is: "an editor", Do: func(a *Act) { useSudoRule(a, "vi /etc/hosts", "") }},
		{Is: "a pager", Do: func(a *Act) { useSudoRule(a, "less "+a.Host.Syslog.Path(), "") }},
		{Is: "a tool that runs other programs", Do: func(a *Act) {
			useSudoRule(a, "find /var/log", " -maxdepth 0 -exec "+a.either("bash", "du")+" {} +")
		}},
	},
}

func useSudoRule(a *Act, line, arguments string) {
	rule, allowed := a.inFolder("/etc/sudoers.d", ""), sim.Command{Line: line}.Logged()
	if arguments != "" {
		allowed += " *"
	}
	a.Host.Create(rule, 0o440, a.Host.Root, a.Host.LongAgo(), sim.Text(a.Owner.Name+" ALL=(root) NOPASSWD: "+allowed+"\n"))
	a.optional(File, rule)
	a.as = a.Host.Root
	a.run(line + arguments)
	opened := len(a.Session.Commands) - 1
	a.becomeRoot()
	if a.keepRoot(); a.Hostile {
		a.Session.Commands[opened].Done = a.Session.Now
	}
}

// keepRoot leaves a way to be root again.
func (a *Act) keepRoot() {
	if a.OneIn(2) {
		a.write(a.inFolder("/etc/sudoers.d", ""), 0o440, a.Owner.Name+" ALL=(ALL) NOPASSWD: "+a.Of("ALL", "/usr/bin/bash")+"\n")
		a.BackToRoot = func(s *sim.Session) { s.Run(a.Host.Root, "bash") }
		return
	}
	shell := a.programPath()
	a.copySetuid(shell, "/usr/bin/bash")
	a.BackToRoot = func(s *sim.Session) { s.Run(s.Account, shell+" -p") }
}
