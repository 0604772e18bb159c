package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Much honest software is installed by running a download, though seldom from a bare address or over plain HTTP,
// unless that is inside its own network.
var (
	runsBareDownload = &Behaviour{Does: "runs code from a bare address or plain HTTP", Stage: finding.Execution, Technique: "T1105", Weight: Odd}
	runsDownload     = &Behaviour{Does: "downloads code and runs it", Stage: finding.Execution, Technique: "T1105", Weight: Routine}
	download         = &Behaviour{Does: "downloads a file", Stage: finding.Control, Technique: "T1105", Weight: Trivial}
	secureURL        = regexp.MustCompile(`^https://[\w.-]*[a-zA-Z](:\d+)?(/|$)`)
	privateURL       = regexp.MustCompile(`^(https?://)?(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+(:\d+)?(/|$)`)
)

func downloadIn(calls []*call) *Behaviour {
	fetches := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return !downloads(c) })
	switch {
	case len(fetches) == 0:
		return nil
	case !slices.ContainsFunc(fetches, (*call).feedsInterpreter) && !fetchesThenRuns(calls):
		return download
	case slices.ContainsFunc(fetches, func(c *call) bool { return !anyMatch(secureURL, c.args) && !anyMatch(privateURL, c.args) }):
		return runsBareDownload
	}
	return runsDownload
}

// The limits on reading are reported as behaviours, so that passing one is never a way to go unseen.
var (
	tooLong = &Behaviour{Does: "is so long that it was read in pieces", Stage: finding.Evasion, Technique: "T1027.010", Weight: Routine}
	tooDeep = &Behaviour{Does: "nests more commands than could be read", Stage: finding.Evasion, Technique: "T1027.010", Weight: Odd}
)

// Behaviours lists them all.
func Behaviours() []*Behaviour {
	return slices.Concat([]*Behaviour{runsBareDownload, runsDownload, download}, behaviours, []*Behaviour{tooLong, tooDeep})
}

// behaviours has the heavier first where several share a technique, since only one of those is kept.
var behaviours = slices.Concat(
	[]*Behaviour{
		{"opens a remote shell", finding.Control, "T1059.004", Grave, opensRemoteShell},
		{"runs encoded text", finding.Evasion, "T1027.010", Odd, func(c *call) bool {
			return decodes(c) && c.feedsInterpreter() || isInterpreter(c.name) && anyMatch(runsDecoded, c.args)
		}},
		{"mines cryptocurrency", finding.Impact, "T1496.001", Grave, func(c *call) bool {
			return c.is("xmrig", "minerd", "cpuminer", "xmr-stak") || !onlyReads(c) && anyMatch(minerOption, c.args)
		}},
		{"deletes backups", finding.Impact, "T1490", Trivial, func(c *call) bool { return c.is("rm", "shred") && anyMatch(backupPath, c.args) }},
		{"encrypts files", finding.Impact, "T1486", Trivial, func(c *call) bool {
			return c.is("openssl") && c.has("enc") && !c.has("-d") || c.is("gpg") && c.has("-c", "--symmetric")
		}},
	},
	escalations, thefts, evasions, movements,
)

var (
	runsDecoded  = regexp.MustCompile(`(exec|eval)\s*\(.*(b64decode|base64_decode|decode_base64|fromhex)`)
	minerOption  = regexp.MustCompile(`stratum\d?\+(tcp|ssl|tls)://|^--donate-level`)
	backupPath   = regexp.MustCompile(`(?i)/backups?(/|$)`)
	socketDevice = regexp.MustCompile(`/dev/(tcp|udp)/`)
	socketShell  = regexp.MustCompile(`(?is)(socket|fsockopen).*(dup2|pty\.spawn|/bin/(ba)?sh|\bsh -i)`)
	execAddress  = regexp.MustCompile(`(?i)^(exec|system):.*\b(ba|da|z)?sh\b`)
	shellPath    = regexp.MustCompile(`^(/\S*/)?(ba|da|z)?sh\b`)
)

func downloads(c *call) bool {
	return c.is("curl", "wget", "tftp", "ftpget") && len(c.operands()) > 0 && !uploads(c)
}

func decodes(c *call) bool {
	return c.is("base64", "base32") && (c.flag("dD") || c.has("--decode")) || c.is("xxd") && c.flag("r") || c.is("openssl") && c.has("-d")
}

func onlyReads(c *call) bool {
	return c.is("grep", "egrep", "zgrep", "rg", "pgrep", "pkill", "echo", "printf", "man", "find")
}

func opensRemoteShell(c *call) bool {
	switch {
	case slices.Contains(shells, c.name) && c.inner() == "":
		return anyMatch(socketDevice, slices.Concat(c.writes, c.reads, c.args)) || c.flag("i") && c.feeds("nc", "ncat", "netcat", "openssl", "telnet")
	case c.is("nc", "ncat", "netcat", "nc.traditional"):
		return (c.flag("ec") || c.has("--exec", "--sh-exec")) && anyMatch(shellPath, c.args) || c.feeds(shells...)
	case c.is("socat"):
		return anyMatch(execAddress, c.args)
	}
	return isInterpreter(c.name) && anyMatch(socketShell, c.args)
}

// OpensRemoteShell reports whether a program in a scripting language ties a shell to a socket.
func OpensRemoteShell(source string) bool {
	return len(source) < 4<<10 && strings.Contains(source, "connect") && socketShell.MatchString(source)
}

// fetchesThenRuns finds a download that a later part of the same line runs.
func fetchesThenRuns(calls []*call) bool {
	fetched := map[string]bool{}
	for _, c := range calls {
		run := c.programs()
		if operands := c.operands(); isInterpreter(c.name) && len(operands) > 0 {
			run = append(run, operands[0])
		}
		if slices.ContainsFunc(run, func(program string) bool { return fetched[path.Base(program)] }) {
			return true
		}
		if downloads(c) {
			for _, word := range slices.Concat(c.operands(), c.writes) {
				fetched[path.Base(word)] = true
			}
		}
	}
	return false
}
