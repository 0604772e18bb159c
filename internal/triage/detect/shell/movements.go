package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var movements = []*Behaviour{
	{"opens a reverse tunnel with a tool in a temporary folder", finding.Control, "T1572", Odd, func(c *call) bool {
		return InTemp(c.program) && c.tunnelsBack()
	}},
	{"opens a tunnel", finding.Lateral, "T1572", Routine, func(c *call) bool {
		return c.is("ssh", "autossh") && c.flag("RLD") || c.is("chisel", "ngrok", "frpc", "gost", "iodine") || c.is("socat") && anyMatch(listens, c.args)
	}},
	{"logs in to another machine", finding.Lateral, "T1021.004", Trivial, func(c *call) bool {
		return c.is("ssh", "sshpass") && !c.flag("RLDV") && len(c.operands()) > 0
	}},
	{"sends data out in DNS names", finding.Exfiltration, "T1048.003", Odd, func(c *call) bool {
		return c.is("base64", "base32", "xxd", "od") && !decodes(c) && c.feeds("dig", "nslookup", "host")
	}},
	{"copies files to cloud storage", finding.Exfiltration, "T1567.002", Routine, func(c *call) bool {
		return c.is("rclone") && c.has("copy", "copyto", "sync", "move") && endsIn(c, remotePath) || c.is("aws", "gsutil") && c.has("cp", "sync") && endsIn(c, remotePath)
	}},
	{"uploads to a public file-sharing, paste or tunnel service", finding.Exfiltration, "T1567", Odd, uploadsToDrop},
	{"sends private keys or cloud credentials to another machine", finding.Exfiltration, "T1048.002", Odd, sendsCredentials},
	{"sends files to another machine", finding.Exfiltration, "T1048.002", Routine, sendsFiles},
	{"packs data under a hidden name in a temporary folder", finding.Exfiltration, "T1560.001", Odd, func(c *call) bool {
		return slices.ContainsFunc(c.packedInto(), HiddenInTemp)
	}},
	{"packs files into a temporary folder", finding.Exfiltration, "T1560.001", Routine, func(c *call) bool {
		operands := c.operands()
		packs := c.packs() || c.is("mysqldump", "pg_dump", "pg_dumpall")
		return packs && (slices.ContainsFunc(operands[:min(2, len(operands))], InTemp) || slices.ContainsFunc(c.writes, InTemp))
	}},
}

// dropService matches the sites that take files from anyone, and the tunnels that lead to anyone's machine.
var dropService = regexp.MustCompile(`(^|\.)(transfer\.sh|file\.io|0x0\.st|x0\.at|temp\.sh|oshi\.at|bashupload\.com|gofile\.io|anonfiles\.com|catbox\.moe|filebin\.net|` +
	`tmpfiles\.org|uguu\.se|pixeldrain\.com|pastebin\.com|paste\.(ee|rs)|dpaste\.(com|org)|hastebin\.com|termbin\.com|ix\.io|sprunge\.us|` +
	`webhook\.site|requestbin\.(com|net)|oast\.(pro|live|site|online|fun|me)|oastify\.com|burpcollaborator\.net|` +
	`ngrok(-free)?\.(io|app|dev)|trycloudflare\.com|serveo\.net|loca\.lt|lhr\.life|pinggy\.link)$`)

// reverseRemote is how chisel, under any name, is asked for a reverse tunnel.
var reverseRemote = regexp.MustCompile(`^R:(socks$|[\d.]+:)`)

func (c *call) tunnelsBack() bool {
	return c.has("client") && anyMatch(reverseRemote, c.args) || c.is("frpc") || c.is("ngrok") && c.has("tcp")
}

// IsDropService reports whether a host is a public drop, paste or tunnel service.
func IsDropService(host string) bool { return dropService.MatchString(host) }

func uploadsToDrop(c *call) bool {
	sends := sendsFiles(c) || c.is(netcats...) && !c.flag("z")
	return sends && (anyMatch(dropService, c.remotes()) || anyMatch(dropService, c.hostsWithoutScheme()))
}

// hostsWithoutScheme finds "transfer.sh/a", which remotes takes for a script.
func (c *call) hostsWithoutScheme() (hosts []string) {
	for _, arg := range c.args {
		if host, _, hasPath := strings.Cut(arg, "/"); hasPath {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func sendsFiles(c *call) bool {
	switch {
	case c.is("scp", "rsync"):
		return endsIn(c, remotePath)
	case c.is("nc", "ncat", "netcat"):
		return len(c.reads) > 0
	case c.is("tar"):
		return c.feeds("ssh", "nc", "ncat", "curl")
	}
	return uploads(c)
}

func (c *call) packs() bool {
	return c.is("tar") && len(c.args) > 0 && createsTar.MatchString(c.args[0]) || c.is("zip", "7z")
}

var dumpOutput = regexp.MustCompile(`^(-[fro]$|--(file|result-file|out|archive|rdb)(=|$))`)

// packedInto lists the archives and dumps that a call writes.
func (c *call) packedInto() []string {
	switch {
	case dumpsDatabase(c):
		return slices.Concat(c.truncates, c.valuesOf(dumpOutput))
	case c.is("7z") && c.has("a"):
		return paths(c.args...)[:min(1, len(paths(c.args...)))]
	case c.packs():
		return c.targets
	case c.is("gzip", "bzip2", "xz", "zstd") && !c.flag("d"):
		return c.truncates
	}
	return nil
}

var (
	listens    = regexp.MustCompile(`(?i)^tcp4?-l(isten)?:`)
	remotePath = regexp.MustCompile(`^[\w@.-]+:`)
	createsTar = regexp.MustCompile(`^(-?[a-zA-Z]*c[a-zA-Z]*|--create)$`)
	fileAsBody = regexp.MustCompile(`^(-[dF])?([\w:\[\]]+=)?[@<].|^--post-file|^--upload-file`)
)

func uploads(c *call) bool {
	return c.is("curl", "wget") && (c.is("curl") && c.has("-T") || anyMatch(fileAsBody, c.args))
}

func endsIn(c *call, pattern *regexp.Regexp) bool {
	operands := c.operands()
	return len(operands) > 1 && anyMatch(pattern, operands[len(operands)-1:]) || c.is("rclone") && len(operands) > 2 && pattern.MatchString(operands[2])
}
