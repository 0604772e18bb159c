package detect

import (
	"net/netip"
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// addressOrNetwork matches an IPv4 address, with any prefix length or range, and what follows if that is part of a URL.
var addressOrNetwork = regexp.MustCompile(`(://)?\b(\d{1,3}(?:\.\d{1,3}){3})(?:([/-])([\d.]+))?([\w/]*)`)

// networkAt gives the network, such as 10.0.2.0/24 or 10.0.2.1-99, if a trace's commands name an address only as the start of one.
func (j *judged) networkAt(address string) (network string) {
	isScan := j.hasTechnique("T1046")
	for _, command := range iocsOfType(j, finding.Command) {
		for _, groups := range addressOrNetwork.FindAllStringSubmatch(command, -1) {
			if groups[2] != address {
				continue
			}
			prefix, err := netip.ParsePrefix(groups[0])
			// Outside a scan, 192.0.2.7/8 may be a URL without its scheme.
			isPrefix := err == nil && !prefix.IsSingleIP() && (isScan || prefix == prefix.Masked())
			isRange := isScan && groups[3] == "-"
			if !isPrefix && !isRange {
				return ""
			}
			network = groups[0]
		}
	}
	return network
}
