package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var setuidShell = &Behaviour{"makes a shell or an interpreter setuid", finding.Escalation, "T1548.001", Grave, func(c *call) bool {
	return c.setsSetuid() && slices.ContainsFunc(c.args, isShellProgram)
}}

func (c *call) setsSetuid() bool { return c.is("chmod", "install") && anyMatch(setuidMode, c.args) }

func isShellProgram(name string) bool {
	folder, program := path.Split(name)
	return (strings.HasSuffix(folder, "bin/") || InTemp(name)) && (isInterpreter(program) || program == "find")
}

func makesCopyOfShellSetuid(calls []*call) bool {
	copies := map[string]bool{}
	for _, c := range calls {
		if c.is("cp", "cat") && len(c.targets) > 0 && slices.ContainsFunc(c.args, isShellProgram) {
			copies[c.targets[len(c.targets)-1]] = true
		}
		if c.setsSetuid() && slices.ContainsFunc(c.args, func(arg string) bool { return copies[arg] }) {
			return true
		}
	}
	return false
}

func triesSudoFlaw(c *call) bool {
	if c.asUser == "#-1" || c.asUser == "#4294967295" { // CVE-2019-14287
		return true
	}
	endsInBackslash := func(arg string) bool { return strings.HasSuffix(arg, `\`) }
	return c.is("sudoedit") && c.flag("si") && slices.ContainsFunc(c.args, endsInBackslash) // CVE-2021-3156
}

// trustsRoot has the PAM services that let root through unasked. sshd takes its service's name from its own.
var trustsRoot = strings.Fields("su su-l chsh chfn runuser runuser-l config-util")

func renamesSSHD(c *call) bool {
	operands := c.operands()
	if !c.is("ln", "cp") || len(operands) != 2 {
		return false
	}
	return path.Base(operands[0]) == "sshd" && slices.Contains(trustsRoot, path.Base(operands[1]))
}

var escalations = []*Behaviour{
	{"uses another program to start a shell", finding.Escalation, "T1548.003", Odd, func(c *call) bool {
		return GivesShell(c.name) && !isInterpreter(c.name) && anyMatch(shellEscape, c.args) || c.is("find") && c.has("-exec") && anyMatch(bareShell, c.args) && !c.has("-c", "{}")
	}},
	setuidShell,
	// Administrators try these too, to see whether a host is patched.
	{"tries a known flaw in sudo", finding.Escalation, "T1068", Odd, triesSudoFlaw},
	{"makes a program setuid", finding.Escalation, "T1548.001", Routine, (*call).setsSetuid},
	{"gives a program root's capabilities", finding.Escalation, "T1548", Odd, func(c *call) bool {
		return c.is("setcap") && anyMatch(rootCapability, c.args)
	}},
	{"gives a container control of the host", finding.Escalation, "T1611", Odd, func(c *call) bool {
		return c.is("docker", "podman", "nerdctl") && c.has("run", "create") && anyMatch(hostRootMount, c.args)
	}},
	{"starts a privileged container", finding.Escalation, "T1611", Routine, func(c *call) bool {
		return c.is("docker", "podman", "nerdctl") && c.has("run", "create") && (c.has("--privileged") || anyMatch(dockerSocket, c.args))
	}},
	{"compiles a program in a temporary folder", finding.Escalation, "T1068", Trivial, func(c *call) bool {
		return c.is("gcc", "cc", "clang") && slices.ContainsFunc(c.args, InTemp)
	}},
	{"chroots into the host's file system, and runs a download or adds persistence there", finding.Escalation, "T1611", Odd, func(c *call) bool {
		return c.onHost && (downloads(c) && c.feedsInterpreter() || c.installsCrontab() || slices.ContainsFunc(c.targets, isLastingFoothold))
	}},
	{"enters the namespaces of the host's init process", finding.Escalation, "T1611", Routine, (*call).entersFirstProcess},
	{"chroots into the host's file system", finding.Escalation, "T1611", Routine, (*call).entersMountedHost},
}

var (
	hostMount      = regexp.MustCompile(`^/(mnt|(mnt/)?(host([-_]?(fs|root|os))?|rootfs))/?$`)
	firstNamespace = regexp.MustCompile(`/proc/1/(ns/|root)`)
)

func (c *call) entersFirstProcess() bool {
	return c.is("nsenter") && c.has("1", "-t1", "--target=1") || c.is("nsenter", "chroot") && anyMatch(firstNamespace, c.args)
}

// entersMountedHost is also true of the agents of a cluster, and of a repair from a rescue system.
func (c *call) entersMountedHost() bool {
	return c.is("chroot") && len(c.operands()) > 0 && hostMount.MatchString(c.operands()[0])
}

func (c *call) entersHost() bool { return c.entersFirstProcess() || c.entersMountedHost() }

func isLastingFoothold(name string) bool { return isFoothold(name) && !InTemp(name) }

var persistences = []*Behaviour{
	{"links or copies sshd to a name for which PAM asks no password", finding.Persistence, "T1556.003", Grave, renamesSSHD},
	{"enables a service", finding.Persistence, "T1543.002", Trivial, func(c *call) bool {
		return c.is("systemctl") && c.has("enable", "link") || c.is("update-rc.d") && c.has("defaults", "enable") || c.is("chkconfig") && c.has("on", "--add")
	}},
	{"queues a job for later", finding.Persistence, "T1053.002", Trivial, func(c *call) bool {
		return c.is("at") && len(c.operands()) > 0 && !c.flag("lcdr")
	}},
	{"preloads a library from a temporary folder", finding.Persistence, "T1574.006", Odd, func(c *call) bool {
		return anyMatch(tempPreload, c.assigned)
	}},
}

var thefts = []*Behaviour{
	{"reads the password hashes", finding.Credentials, "T1003.008", Odd, func(c *call) bool {
		if c.is("cp") && len(c.targets) == 1 && strings.HasPrefix(c.targets[0], "/etc/shadow") {
			return false // a backup beside it, before an edit
		}
		return c.readsHashes()
	}},
	{"makes PAM accept any password", finding.Credentials, "T1556.003", Grave, func(c *call) bool {
		return c.is("sed") && c.editsInPlace() && anyMatch(permitsInstead, c.args)
	}},
	{"searches for passwords", finding.Credentials, "T1552.001", Routine, func(c *call) bool {
		return c.is("grep", "egrep", "rg") && c.flag("rR") && anyMatch(secretWord, c.args) || c.is("find") && anyMatch(secretFile, c.args)
	}},
	{"reads private keys or cloud credentials", finding.Credentials, "T1552.004", Routine, readsCredentials},
	{"gathers files that hold secrets", finding.Credentials, "T1552.004", Trivial, func(c *call) bool {
		return c.is("cat", "cp", "tar", "zip", "base64") && anyMatch(secretFile, c.args)
	}},
	{"dumps a database", finding.Exfiltration, "T1005", Trivial, dumpsDatabase},
	{"asks the cloud metadata service for the host's credentials", finding.Credentials, "T1552.005", Routine, func(c *call) bool {
		return c.is("curl", "wget") && anyMatch(cloudSecret, c.args)
	}},
	{"captures packets", finding.Credentials, "T1040", Routine, func(c *call) bool { return c.is("tcpdump", "tshark", "dumpcap") && c.flag("wA") }},
}

var (
	shellEscape    = regexp.MustCompile(`(^:?!|system\(.?|exec=|^:shell$)\s*(/\S*/)?(ba|da)?sh\b`)
	bareShell      = regexp.MustCompile(`^(/\S*/)?(ba|da)?sh$`)
	setuidMode     = regexp.MustCompile(`^([ua]*\+[rwx]*s|0?[46][0-7]{3})$`)
	rootCapability = regexp.MustCompile(`cap_(setuid|sys_admin|dac_override|dac_read_search|sys_ptrace|sys_module)`)
	hostRootMount  = regexp.MustCompile(`^(--volume=|-v)?/:/[^:]*(:rw)?$`)
	dockerSocket   = regexp.MustCompile(`docker\.sock:`)
	permitsInstead = regexp.MustCompile(`^s.[^/]*pam_deny.*pam_permit|^\d+\s*i.*auth\s+sufficient\s+pam_permit`)
	tempPreload    = regexp.MustCompile(`^LD_PRELOAD=(/tmp|/var/tmp|/dev/shm)/[^/]+$`)
	cloudSecret    = regexp.MustCompile(`/iam/security-credentials/.|/service-accounts/.+/token|/identity/oauth2/token`)
	shadowFile     = regexp.MustCompile(`(^|[=@])/?etc/g?shadow-?$`)
	secretWord     = regexp.MustCompile(`(?i)passw|secret|api_?key|PRIVATE KEY`)
	secretFile     = regexp.MustCompile(`id_(rsa|dsa|ecdsa|ed25519|\*)\*?$|\.aws/credentials|(^|/|\*)\.env$|\.git-credentials|\.pgpass|^\*\.(pem|key)$|/\.ssh/?$`)
)

func dumpsDatabase(c *call) bool {
	return c.is("mysqldump", "mariadb-dump", "pg_dump", "pg_dumpall", "mongodump", "mongoexport") && !c.has("--version", "--help") ||
		c.is("sqlite3") && c.has(".dump") || c.is("redis-cli") && c.has("--rdb")
}
