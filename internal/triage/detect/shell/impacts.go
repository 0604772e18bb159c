package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var impacts = []*Behaviour{
	{"mines cryptocurrency", finding.Impact, "T1496.001", Grave, mines},
	{"wipes all the backups or snapshots in a place", finding.Impact, "T1490", Odd, wipesBackups},
	{"deletes backups", finding.Impact, "T1490", Trivial, deletesBackups},
	// A script's empty variable can make "rm -rf /" too, but nobody adds this option by mistake.
	{"deletes every file on the host", finding.Impact, "T1485", Grave, func(c *call) bool {
		return c.is("rm") && c.recurses() && c.has("--no-preserve-root") && c.has("/", "/*")
	}},
	{"deletes the system's or everyone's files", finding.Impact, "T1485", Odd, func(c *call) bool {
		return c.is("rm") && c.recurses() && anyMatch(vitalFolder, c.args)
	}},
	{"drops a database", finding.Impact, "T1485", Trivial, func(c *call) bool {
		return c.is("dropdb") || c.is("mysql", "mariadb", "psql") && anyMatch(dropDatabase, c.args)
	}},
	{"overwrites a disk", finding.Impact, "T1561.001", Odd, overwritesDisk},
	{"encrypts files", finding.Impact, "T1486", Trivial, (*call).encrypts},
}

var (
	minerOption = regexp.MustCompile(`stratum\d?\+(tcp|ssl|tls)://|^--donate-level`)
	backupPath  = regexp.MustCompile(`(?i)/backups?(/|$)`)
	backupStore = regexp.MustCompile(`(?i)^(/(var|var/lib|srv|mnt|media|data|opt|home))?/(backups?|\.?snapshots|timeshift)(/\*?)?$`)
	// The shell expands a star before auditd sees it. No pruning takes the newest of the system's own backups.
	newestBackup = regexp.MustCompile(`^/var/backups/(dpkg\.status\.0|passwd\.bak)$`)
	vitalFolder  = regexp.MustCompile(`^(/|/\*|/(etc|boot|usr|var|home|root|bin|lib)(/\*?)?|--no-preserve-root)$`)
	dropDatabase = regexp.MustCompile(`(?i)\bdrop\s+(database|schema)\b`)
	diskDevice   = regexp.MustCompile(`^(of=)?/dev/((sd|vd|xvd|hd)[a-z]+\d*|nvme\d\w+|md\d+|mapper/.+)$`)
	findFilter   = regexp.MustCompile(`^-([acm](time|min)|newer\w*|i?name|i?regex|i?path|empty|size)$`)
)

func mines(c *call) bool {
	if c.is("xmrig", "minerd", "cpuminer", "xmr-stak") {
		return !c.has("--version", "-V", "--help", "-h")
	}
	// A command that is handed on is judged by itself, since it may be a search.
	return anyMatch(minerOption, c.args) && !onlyReads(c) && c.inner() == "" && !searchesElsewhere(c)
}

var search = regexp.MustCompile(`(^|[\s|])[ezp]?grep(\s|$)`)

func searchesElsewhere(c *call) bool {
	return c.is("ssh", "ansible", "salt", "pdsh", "docker", "kubectl", "watch") && anyMatch(search, c.args)
}

func (c *call) recurses() bool { return c.flag("rR") || c.has("--recursive") }

func wipesBackups(c *call) bool {
	switch c.name {
	case "rm", "shred":
		return anyMatch(backupStore, c.args) || anyMatch(newestBackup, c.args)
	case "find":
		return c.has("-delete", "rm", "shred") && anyMatch(backupStore, c.args) && !anyMatch(findFilter, c.args)
	case "zfs":
		return c.has("destroy") && slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasSuffix(arg, "@%") })
	case "restic":
		return c.has("--unsafe-allow-remove-all")
	case "timeshift":
		return c.has("--delete-all")
	}
	return false
}

func deletesBackups(c *call) bool {
	return c.is("rm", "shred") && anyMatch(backupPath, c.args) ||
		c.is("zfs", "btrfs", "snapper", "borg") && c.has("destroy", "delete") || c.is("lvremove")
}

func overwritesDisk(c *call) bool {
	// With a count, dd clears a label or times the disk.
	counted := func(arg string) bool { return strings.HasPrefix(arg, "count=") }
	fills := c.is("dd") && c.has("if=/dev/zero", "if=/dev/urandom", "if=/dev/random") && !slices.ContainsFunc(c.args, counted)
	pours := c.is("cat") && c.has("/dev/zero", "/dev/urandom", "/dev/random") && anyMatch(diskDevice, c.writes)
	return pours || (fills || c.is("shred")) && anyMatch(diskDevice, c.args)
}
