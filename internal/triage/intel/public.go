package intel

import (
	"slices"
	"strings"
)

var publicServices = strings.Fields(`github.com githubusercontent.com gitlab.com bitbucket.org sourceforge.net pypi.org pythonhosted.org npmjs.org npmjs.com
	docker.com docker.io debian.org ubuntu.com redhat.com fedoraproject.org google.com googleapis.com microsoft.com cloudflare.com
	ifconfig.me ipinfo.io ipify.org icanhazip.com 8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 208.67.222.222 208.67.220.220 114.114.114.114 223.5.5.5`)

// IsPublicService reports whether a name or address is of a site or resolver that serves anyone, so that a host's use of it shows nothing.
func IsPublicService(host string) bool {
	for ; host != ""; _, host, _ = strings.Cut(host, ".") {
		if slices.Contains(publicServices, host) {
			return true
		}
	}
	return false
}
