package shell

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var (
	fetchesToolFromAddress = &Behaviour{Does: "fetches a miner or an attack tool from a raw IP address", Stage: finding.Control, Technique: "T1105", Weight: Grave}
	fetchesTool            = &Behaviour{Does: "fetches a miner or an attack tool", Stage: finding.Control, Technique: "T1105", Weight: Odd}
)

var (
	// attackTool leaves out what administrators use too, such as nmap and tunnels.
	attackTool = regexp.MustCompile(`(?i)/(xmrig|xmr-stak|minerd|cpuminer|nbminer|lolminer|kinsing|kdevtmpfsi|setup_(c3pool|moneroocean)_miner|` +
		`pwnkit|dirty(c[o0]w|pipez?)|mimipenguin|lazagne|diamorphine|meterpreter|fscan)([-_.\d][\w.-]*)?(\?.*)?$`)
	addressURL   = regexp.MustCompile(`^(\w+://)?(\d+\.\d+\.\d+\.\d+|\[[\da-fA-F:]+\]|0x[\da-fA-F]{8}|\d{8,10})(:\d+)?(/|$)`)
	urlWithPort  = regexp.MustCompile(`^(http://)?[\w-]+(\.[\w-]+)+:(\d+)(/|$)`)
	frequentJob  = regexp.MustCompile(`(?m)^\s*(\*|\*/(\d|1[0-5]))\s+\*\s+\*\s`)
	internalName = regexp.MustCompile(`(?i)\.(corp|internal|intranet|intra|lan|local)(\.|$)`)
)

func toolFetchedIn(calls []*call) (found *Behaviour) {
	for _, c := range calls {
		if !downloads(c) {
			continue
		}
		for _, arg := range c.args {
			switch {
			case isOutsideAddress(arg) && (attackTool.MatchString(arg) || surveyTool.MatchString(arg)):
				return fetchesToolFromAddress
			case attackTool.MatchString(arg) && !isLocalPath(arg):
				found = fetchesTool
			}
		}
	}
	return found
}

func isLocalPath(word string) bool { return word[0] == '/' || word[0] == '.' || word[0] == '-' }

func isOutsideAddress(url string) bool {
	return addressURL.MatchString(url) && !privateURL.MatchString(url)
}

func hasUnusualPort(url string) bool {
	groups := urlWithPort.FindStringSubmatch(url)
	return groups != nil && !slices.Contains([]string{"80", "8080", "8081"}, groups[3]) && !privateURL.MatchString(url)
}

// fetchesLikeADropper is true of a download from an outside address or an unusual port, and of one that
// tries both curl and wget, since its author does not know the host.
func fetchesLikeADropper(calls []*call) bool {
	used := map[string]bool{}
	for _, c := range calls {
		var urls []string
		if groups := runsFetched.FindStringSubmatch(c.code()); groups != nil {
			urls = groups[3:]
		} else if downloads(c) {
			urls = c.args
			used[c.name] = true
		}
		if slices.ContainsFunc(urls, isOutsideAddress) || slices.ContainsFunc(urls, hasUnusualPort) {
			return true
		}
	}
	return used["curl"] && used["wget"]
}

// RunsEveryFewMinutes reports whether a crontab's line runs at least four times an hour.
func RunsEveryFewMinutes(line string) bool { return frequentJob.MatchString(line) }

// LooksInternal reports whether a host's name is of the kind that organisations give their own machines.
func LooksInternal(host string) bool { return internalName.MatchString(host) }

// IsOutside reports whether an address or a name seems to be on the internet.
func IsOutside(host string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return intel.Outside(host)
	}
	return strings.Contains(host, ".") && !LooksInternal(host)
}
