package shell

import (
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var accountChanges = []*Behaviour{
	{"makes a second account with uid 0", finding.Persistence, "T1136.001", Grave, func(c *call) bool {
		return c.is("useradd", "usermod", "adduser") && (c.flag("o") || c.has("--non-unique")) && slices.Contains(c.valuesOf(uidOption), "0") && !c.endsWith("root")
	}},
	{"adds a system account with a shell and the right to use sudo", finding.Persistence, "T1136.001", Odd, func(c *call) bool {
		isSystem := c.is("useradd") && c.has("--system", "-r")
		return isSystem && anyMatch(loginShell, c.args) && anyMatch(sudoGroup, c.valuesOf(groupsOption))
	}},
	{"deletes or locks an account", finding.Impact, "T1531", Routine, (*call).shutsAccountOut},
	{"adds an account", finding.Persistence, "T1136.001", Routine, func(c *call) bool {
		return c.is("useradd", "adduser") && len(c.operands()) > 0 && !c.addsToGroup() && !c.addsServiceAccount()
	}},
	{"gives a system account a shell", finding.Persistence, "T1098", Odd, func(c *call) bool {
		return c.is("usermod", "chsh") && anyMatch(loginShell, c.args) && anyMatch(systemAccount, c.args[len(c.args)-1:])
	}},
	{"sets an account's password", finding.Persistence, "T1098", Trivial, func(c *call) bool {
		return c.is("chpasswd") || c.is("passwd") && len(c.operands()) > 0 && !c.flag("Sl") || c.is("usermod") && c.has("-p", "--password")
	}},
	{"adds an account to a group that can become root", finding.Escalation, "T1098.007", Routine, func(c *call) bool {
		if c.is("usermod", "useradd") {
			return anyMatch(rootGroup, c.valuesOf(groupsOption))
		}
		return c.addsToGroup() && anyMatch(rootGroup, c.args[len(c.args)-1:])
	}},
}

var (
	loginShell    = regexp.MustCompile(`^(--shell=)?/\S*/(ba|da|z)?sh$`)
	systemAccount = regexp.MustCompile(`^(daemon|bin|sys|sync|games|man|lp|mail|news|uucp|proxy|list|irc|gnats|nobody|ftp|operator|adm|sshd)$`)
	rootGroup     = regexp.MustCompile(`(^|,)(sudo|wheel|admin|root|docker|lxd|disk|shadow)(,|$)`)
	sudoGroup     = regexp.MustCompile(`(^|,)(sudo|wheel|admin)(,|$)`)
	uidOption     = regexp.MustCompile(`^(-[a-z]*u|--uid=?)`)
	groupsOption  = regexp.MustCompile(`^(-[a-z]*G|--groups=?)`)
	noLoginShell  = regexp.MustCompile(`/(nologin|false)$`)
)

// endsWith is false of an option's value, such as the group in "-g root".
func (c *call) endsWith(operand string) bool {
	n := len(c.args)
	return n > 1 && c.args[n-1] == operand && !slices.Contains([]string{"-g", "-G", "--gid", "--groups", "-c", "-p"}, c.args[n-2])
}

func (c *call) addsToGroup() bool {
	switch c.name {
	case "gpasswd":
		return c.has("-a", "--add")
	case "adduser":
		return len(c.args) == 2 && slices.Equal(c.args, c.operands())
	}
	return false
}

// addsServiceAccount is what a package's script does.
func (c *call) addsServiceAccount() bool {
	return (c.has("--system", "-r", "-S") || anyMatch(noLoginShell, c.args)) && !anyMatch(loginShell, c.args)
}

func (c *call) shutsAccountOut() bool {
	switch c.name {
	case "userdel", "deluser":
		// Given two names, deluser only takes an account out of a group.
		return len(c.operands()) == 1
	case "passwd":
		return c.has("-l", "--lock")
	case "usermod":
		return c.has("-L", "--lock") || anyMatch(noLoginShell, c.args)
	}
	return false
}
