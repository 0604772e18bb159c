package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	permitsAnyone = regexp.MustCompile(`(?i)^-?auth\s+(sufficient|requisite|\[[^]]*success=done[^]]*\])\s+(\S*/)?pam_permit\.so`)
	pamInclude    = regexp.MustCompile(`(?i)^(?:@include|-?auth\s+(?:include|substack))\s+(\S+)`)
	pamModule     = regexp.MustCompile(`\S+\.so\b`)
)

var pamBackdoor = &Rule{
	Name: "pam_backdoor", Agent: "disk", Stage: finding.Credentials, Technique: "T1556.003",
	Looks: "A PAM line that lets anyone in, hands passwords to a program, or loads a module that no package owns",
	Find: func(h *facts.Host) []*Trace {
		ownModules := map[string]*evidence.File{}
		for _, file := range h.OwnFiles() {
			if strings.Contains(file.Path, "/security/") && isOwn(h, file) {
				ownModules[file.Name()] = file
			}
		}
		guardsLogins := loginStacks(h)
		traces := startups(h, "PAM setting", shell.Trivial, config.PAM)
		for _, t := range traces {
			for _, line := range config.Lines(h.Text(t.File)) {
				name := pamModule.FindString(line.Text)
				module := ownModules[name]
				if other := h.Stat(name); path.IsAbs(name) && other != nil && isOwn(h, other) {
					module = other
				}
				switch {
				case permitsAnyone.MatchString(line.Text) && !guardsLogins[t.File.Name()]:
					t.raise(shell.Routine).say("It accepts any password, but no service that is known to log people in uses it.").line(t.File, line)
				case permitsAnyone.MatchString(line.Text):
					t.raise(shell.Grave).say("It accepts any password.").line(t.File, line)
				case name == "pam_exec.so" && strings.Contains(line.Text, "expose_authtok"):
					t.raise(shell.Odd).say("It hands each password to a program.").line(t.File, line)
				case module != nil:
					t.raise(shell.Odd).malware().say("It loads %s, which no package owns.", module.Path).line(t.File, line).path(module.Path).hash(module)
				}
			}
		}
		return traces
	},
}

// loginServices are the PAM services that stand between a stranger and an account, and the files that distributions share among them.
var loginServices = strings.Fields(`sshd dropbear login remote rlogin rsh su su-l sudo sudo-i doas polkit-1 passwd chsh other cockpit webmin xrdp-sesman
	gdm-password lightdm sddm vsftpd proftpd pure-ftpd dovecot smtp openvpn
	common-auth system-auth password-auth base-auth system-login system-local-login system-remote-login`)

// loginStacks has the names of those services' files, and of all that they include.
func loginStacks(h *facts.Host) map[string]bool {
	includes := map[string][]string{}
	for _, file := range h.Settings(config.PAM) {
		for _, line := range config.Lines(h.Text(file)) {
			if groups := pamInclude.FindStringSubmatch(line.Text); groups != nil {
				includes[file.Name()] = append(includes[file.Name()], path.Base(groups[1]))
			}
		}
	}
	used := map[string]bool{}
	for queue := slices.Clone(loginServices); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if used[name] {
			continue
		}
		used[name] = true
		queue = append(queue, includes[name]...)
		if target := h.Stat("/etc/pam.d/" + name); target != nil {
			queue = append(queue, target.Name()) // authselect and authconfig make these links
		}
	}
	return used
}
