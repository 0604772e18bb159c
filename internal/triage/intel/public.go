package intel

import (
	"slices"
	"strings"
)

var (
	// contentHosts serve what anyone puts there, so a whole URL on one may be an intruder's.
	contentHosts = strings.Fields(`github.com githubusercontent.com ghcr.io gitlab.com bitbucket.org sourceforge.net pastebin.com
		s3.amazonaws.com google.com googleapis.com dropbox.com discord.com discordapp.com telegram.org
		pypi.org pythonhosted.org npmjs.org npmjs.com rubygems.org crates.io docker.com docker.io quay.io`)
	// utilities are the same for everyone: distributions, vendors, resolvers, and sites that tell callers their address.
	utilities = strings.Fields(`debian.org ubuntu.com redhat.com fedoraproject.org centos.org rockylinux.org almalinux.org alpinelinux.org
		opensuse.org archlinux.org kernel.org microsoft.com cloudflare.com
		ifconfig.me ifconfig.co ipinfo.io ipify.org icanhazip.com checkip.amazonaws.com
		8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 208.67.222.222 208.67.220.220 114.114.114.114 223.5.5.5`)
	// bucketDomains give each customer a name of their own below them.
	bucketDomains = []string{"s3.amazonaws.com", "storage.googleapis.com"}
)

// IsPublicService reports whether a name or an address serves everyone, so that using it says nothing of who did.
func IsPublicService(host string) bool { return IsContentHost(host) || isWithin(host, utilities) }

// IsContentHost reports whether a name is that of a public service on which anyone can publish.
func IsContentHost(host string) bool {
	_, parent, _ := strings.Cut(host, ".")
	return isWithin(host, contentHosts) && !isWithin(parent, bucketDomains)
}

func isWithin(host string, domains []string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.ContainsFunc(domains, func(domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) })
}
