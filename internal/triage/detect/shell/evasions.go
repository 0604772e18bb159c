package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var evasions = []*Behaviour{
	{"erases or edits the login logs", finding.Evasion, "T1685.006", Odd, func(c *call) bool {
		return destroys(c, securityLog) || c.is("utmpdump") && c.flag("r") || c.is("journalctl") && c.has("--vacuum-time=1s")
	}},
	{"erases the shell's history", finding.Evasion, "T1070.003", Odd, func(c *call) bool {
		return c.is("history") && c.flag("c") || destroys(c, historyFile) || c.is("ln") && c.has("/dev/null") && anyMatch(historyFile, c.args)
	}},
	{"turns the shell's history off", finding.Evasion, "T1690", Odd, func(c *call) bool {
		return c.is("unset") && c.has("HISTFILE") || c.is("set") && c.has("+o") && c.has("history") || anyMatch(noHistory, c.assigned)
	}},
	{"sets a file's times", finding.Evasion, "T1070.006", Routine, func(c *call) bool {
		return c.is("touch") && (c.flag("rdt") || anyMatch(givenTime, c.args))
	}},
	{"turns auditing off", finding.Evasion, "T1685.004", Odd, func(c *call) bool {
		return c.is("auditctl") && (c.has("-e") && c.has("0") || c.has("-e0")) || stops(c, "auditd")
	}},
	{"deletes the audit rules", finding.Evasion, "T1685.004", Routine, func(c *call) bool { return c.is("auditctl") && c.has("-D") }},
	{"turns the firewall off", finding.Evasion, "T1686", Routine, func(c *call) bool {
		return c.is("iptables", "ip6tables") && c.has("-F", "--flush") || c.is("nft") && c.has("flush") || c.is("ufw") && c.has("disable") || stops(c, "firewalld", "ufw", "nftables")
	}},
	{"kills a security agent", finding.Evasion, "T1685", Odd, func(c *call) bool { return c.kills() && c.has(securityAgents...) }},
	{"turns a security control off", finding.Evasion, "T1685", Routine, func(c *call) bool {
		return c.is("setenforce") && c.has("0", "Permissive", "permissive") || c.is("aa-teardown", "aa-disable") || stops(c, defences...)
	}},
	{"makes a persistence file immutable", finding.Evasion, "T1222.002", Odd, func(c *call) bool { return c.locks() && slices.ContainsFunc(c.args, isFoothold) }},
	{"makes a file immutable", finding.Evasion, "T1222.002", Routine, (*call).locks},
	{"hides a process under a mount", finding.Evasion, "T1564.013", Grave, func(c *call) bool {
		return c.is("mount") && len(c.args) > 2 && !c.has("proc") && processFolder.MatchString(c.args[len(c.args)-1])
	}},
	{"gives a program the name of a kernel thread", finding.Evasion, "T1036.005", Odd, posesAsKernelThread},
	{"shreds a file", finding.Evasion, "T1070.004", Trivial, func(c *call) bool { return c.is("shred") }},
}

var (
	securityLog   = regexp.MustCompile(`^/var/log/(\*|(auth\.log|secure|[wb]tmp|lastlog|syslog|messages|audit/audit\.log)(\*|\.1|-\d{8})?|(audit|journal)(/\*?)?)$`)
	historyFile   = regexp.MustCompile(`\.(bash|zsh|sh|ash)_history$|^\$HISTFILE$`)
	noHistory     = regexp.MustCompile(`^(HISTFILE=(/dev/null)?|HIST(FILE)?SIZE=0)$`)
	processFolder = regexp.MustCompile(`^/proc/(\d+|\$\w+|\$\$)/?$`)
	lockMode      = regexp.MustCompile(`^[+=][a-zA-Z]*i`)
	gentleSignal  = regexp.MustCompile(`^(-|--signal=)?(SIG)?(HUP|USR[12]|0|1)$`)
	givenTime     = regexp.MustCompile(`^--(date|reference)`)
)

func destroys(c *call, file *regexp.Regexp) bool {
	return anyMatch(file, c.truncates) || c.is("mv", "cp") && anyMatch(file, c.changes()) && !anyMatch(file, c.operands()[:min(1, len(c.operands()))]) || (c.is("rm", "shred", "truncate", "unlink") || c.is("sed") && c.flag("i")) && anyMatch(file, c.args)
}

var (
	securityAgents = strings.Fields("falcon-sensor falcond wazuh-agent wazuh-agentd ossec-agentd osqueryd falco auditbeat elastic-agent elastic-endpoint " +
		"mdatp wdavdaemon sentinelone s1-agent cbagentd cbdaemon ds_agent sysmon tetragon AliYunDun aegis YDService")
	defences = slices.Concat(securityAgents, strings.Fields("rsyslog rsyslogd syslog-ng systemd-journald apparmor fail2ban crowdsec clamav-daemon filebeat"))
)

func stops(c *call, services ...string) bool {
	signalled := c.has("kill") && !anyMatch(gentleSignal, c.args)
	stopping := c.is("systemctl", "service") && (c.has("stop", "disable", "mask") || signalled) || c.kills()
	return stopping && slices.ContainsFunc(services, func(service string) bool { return c.has(service, service+".service") })
}

// kills leaves out the signals that make a daemon reopen its logs.
func (c *call) kills() bool { return c.is("pkill", "killall") && !anyMatch(gentleSignal, c.args) }

func (c *call) locks() bool { return c.is("chattr") && anyMatch(lockMode, c.args) }

func isFoothold(name string) bool {
	p := placeOf(name)
	return InTemp(name) || p == cronPlace || p == keysPlace || p == preloadPlace
}
