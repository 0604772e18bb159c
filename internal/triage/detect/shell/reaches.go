package shell

import (
	"slices"
	"strings"
)

// mereNamers take an address to search for it, block it, or ask others about it.
var mereNamers = strings.Fields(`grep egrep fgrep zgrep rg ag awk gawk sed echo printf logger journalctl ausearch last lastb whois geoiplookup
	iptables ip6tables iptables-legacy iptables-nft nft ufw firewall-cmd ipset fail2ban-client csf cscli ip route ss netstat lsof conntrack tcpdump tshark`)

// Reaches reports whether a command talks to a host, or sets up something that will.
func Reaches(command, host string) bool {
	p := newParser(command)
	calls := p.parse(command, 0)
	_, later := p.planted(calls)
	isHost := func(remote string) bool { return strings.EqualFold(remote, host) }
	isSocket := func(word string) bool {
		return strings.Contains(word, "/dev/tcp/") || strings.Contains(word, "/dev/udp/") || strings.Contains(word, "/inet/")
	}
	return slices.ContainsFunc(slices.Concat(calls, later), func(c *call) bool {
		onlyNames := c.is(mereNamers...) && !slices.ContainsFunc(slices.Concat(c.args, c.writes, c.reads), isSocket)
		return !onlyNames && slices.ContainsFunc(c.remotes(), isHost)
	})
}
