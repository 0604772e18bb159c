package shell

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// LooksAround is the behaviour of a command that asks who and where it is. Every script and every
// administrator does that, so it tells something only of a process that never does.
var LooksAround = &Behaviour{"gathers basic facts about the host", finding.Execution, "T1082", Trivial, looksAround}

var discoveries = []*Behaviour{
	{"runs a tool that searches for ways to become root", finding.Escalation, "T1082", Odd, func(c *call) bool {
		return surveyTool.MatchString(c.name) || (isInterpreter(c.name) || downloads(c)) && anyMatch(surveyTool, c.args)
	}},
	LooksAround,
	{"scans the network", finding.Lateral, "T1046", Routine, scans},
	{"guesses or cracks passwords", finding.Credentials, "T1110", Odd, func(c *call) bool {
		return c.is("hydra", "medusa", "ncrack", "patator", "john", "hashcat") && anyMatch(wordList, c.args)
	}},
}

var (
	surveyTool  = regexp.MustCompile(`(?i)(^|/)(linpeas\w*|linenum|linux-exploit-suggester[\w-]*|linuxprivchecker|unix-privesc-check|pspy(32|64)?s?)(\.(sh|py|pl))?$`)
	hostFact    = regexp.MustCompile(`^/(etc/(passwd|group|issue|sudoers|crontab|[\w*-]*release)|proc/version)$`)
	specialMode = regexp.MustCompile(`^[-/+]?(0?[246]000|[ug][=+]s)$`)
	wordList    = regexp.MustCompile(`^(-[PCm]|--wordlist(=.+)?|-w[=:].+)$`)
	portRange   = regexp.MustCompile(`^\d+-\d+$`)
)

func looksAround(c *call) bool {
	switch c.name {
	case "id", "whoami", "uname", "w", "who", "last", "lastlog", "groups", "netstat", "ss", "arp", "lsb_release":
		return true
	case "hostname", "ifconfig":
		return len(c.operands()) == 0
	case "ip":
		return len(c.operands()) == 1
	case "ps":
		return c.has("aux", "auxf", "auxww", "-aux", "-ef", "-A")
	case "sudo", "crontab":
		return c.flag("l")
	case "cat", "head", "tail", "less", "more":
		return anyMatch(hostFact, c.args)
	case "getent":
		return len(c.args) == 1
	case "getcap":
		return c.flag("r")
	case "find":
		return c.has("-writable") || c.has("-perm") && anyMatch(specialMode, c.args)
	}
	return false
}

func scans(c *call) bool {
	switch {
	case c.is("nmap", "masscan", "zmap", "rustscan", "fscan", "naabu", "pnscan", "arp-scan"):
		return len(c.operands()) > 0
	case c.is("fping"):
		return c.flag("g")
	}
	return c.is(netcats...) && c.flag("z") && anyMatch(portRange, c.args)
}
