package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var memoryThefts = []*Behaviour{
	{"dumps or traces a program that handles passwords", finding.Credentials, "T1003.007", Odd, func(c *call) bool {
		return c.findsLoginDaemon() && c.feeds(inspectors...)
	}},
	{"reads another process's memory", finding.Credentials, "T1003.007", Odd, func(c *call) bool {
		reads := c.is("dd", "cat", "cp", "strings", "xxd", "hexdump", "od", "grep", "head", "tail")
		return reads && anyMatch(processMemory, slices.Concat(c.args, c.reads))
	}},
	{"dumps or traces a running process", finding.Credentials, "T1003.007", Trivial, (*call).inspectsProcess},
}

var (
	inspectors    = strings.Fields("gcore gdb strace ltrace")
	loginDaemons  = strings.Fields("sshd sshd-session ssh-agent gpg-agent gnome-keyring-daemon gdm-password lightdm login sudo sssd vsftpd")
	processMemory = regexp.MustCompile(`^(if=)?/proc/(\d*|\$\w+)/mem$`)
)

func (c *call) findsLoginDaemon() bool { return c.is("pidof", "pgrep") && c.has(loginDaemons...) }

func (c *call) inspectsProcess() bool {
	return c.is("gcore") || c.is(inspectors...) && c.has("-p", "--pid", "-fp")
}
