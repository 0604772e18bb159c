package rules

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var riskySettings = []struct {
	line    *regexp.Regexp
	weight  shell.Weight
	meaning string
}{
	{regexp.MustCompile(`(?i)^PermitEmptyPasswords[\s=]+yes`), shell.Odd, "It lets in accounts that have no password."},
	{regexp.MustCompile(`(?i)^PermitRootLogin[\s=]+yes`), shell.Routine, "It lets root log in with a password."},
	{regexp.MustCompile(`(?i)^AuthorizedKeysFile\s(.*\s)?/(tmp|var|dev|usr|opt)/`), shell.Odd, "It reads keys from an unusual place."},
	{regexp.MustCompile(`(?i)^(TrustedUserCAKeys|AuthorizedPrincipalsFile)[\s=]+(/tmp/|/var/tmp/|/dev/|/home/|\S*/\.[^s])`), shell.Odd, "It reads the list of trusted certificate names from an unusual place."},
	{regexp.MustCompile(`(?i)^TrustedUserCAKeys[\s=]+/`), shell.Routine, "It lets in whoever has a certificate from an authority that it names."},
	{regexp.MustCompile(`(?i)^AuthorizedKeysCommand[\s=].*\b(echo|printf)\s.*AAAA`), shell.Odd, "It gives every account a key that is written into the setting."},
	{regexp.MustCompile(`(?i)^AuthorizedPrincipalsCommand[\s=]+\S*/(echo|printf)\s+[^%]+$`), shell.Odd, "It lets one certificate into every account."},
	{regexp.MustCompile(`(?i)^(PermitUserEnvironment|HostbasedAuthentication)[\s=]+yes`), shell.Routine, "It trusts files in accounts' homes, or other machines, more than sshd does by default."},
}

var sshSettings = &Rule{
	Name: "ssh_settings", Agent: "disk", Stage: finding.Persistence, Technique: "T1098.004",
	Looks: "sshd settings that accept a password for root, empty passwords, or keys and certificates from other places",
	Find: func(h *facts.Host) []*Trace {
		traces := startups(h, "SSH server setting", shell.Trivial, config.SSHServer)
		for _, t := range traces {
			for _, line := range config.Lines(h.Text(t.File)) {
				for _, setting := range riskySettings {
					if setting.line.MatchString(line.Text) {
						t.raise(setting.weight).say("%s", setting.meaning).line(t.File, line)
					}
				}
			}
		}
		return traces
	},
}
