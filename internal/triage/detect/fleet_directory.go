package detect

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// directory says which host an address or a name is. One that several hosts claim, such as a
// container bridge's or a floating one, is nil.
type directory struct {
	owners map[string]*member
	byName map[string]*member
	// domains are those of the hosts' own full names.
	domains map[string]bool
}

type claims map[string]*member

// add lets a host with logs win over one with none, such as a copy of its settings.
func (c claims) add(value string, m *member) {
	outranks := func(a, b *member) bool { return a != nil && b != nil && len(a.Logs) > 0 && len(b.Logs) == 0 }
	switch owner, isClaimed := c[value]; {
	case !isClaimed, outranks(m, owner):
		c[value] = m
	case owner != m && !outranks(owner, m):
		c[value] = nil
	}
}

// newDirectory takes a host's own word over that of other hosts and of sensors.
func newDirectory(members []*member) directory {
	d := directory{owners: claims{}, byName: claims{}, domains: map[string]bool{}}
	for _, m := range filter(members, (*member).isMachine) {
		short, domain, _ := strings.Cut(plainName(m.name), ".")
		if isRemoteAddress(m.name) {
			claims(d.owners).add(m.name, m)
			continue
		}
		claims(d.byName).add(short, m)
		if domain != "" {
			claims(d.byName).add(plainName(m.name), m)
			d.domains[domain] = true
		}
	}
	hearsay := claims{}
	for _, m := range members {
		if m.isMachine() {
			for _, address := range m.ownAddresses() {
				claims(d.owners).add(address, m)
			}
		}
		for address, names := range m.hostsFile() {
			d.claimByNames(hearsay, address, names, true)
		}
		for _, seen := range m.seen.topics {
			for address, names := range seen.names {
				d.claimByNames(hearsay, address, names, false)
			}
			for address, names := range seen.leases {
				d.claimByLease(hearsay, address, names)
			}
		}
	}
	for address, m := range hearsay {
		if _, isClaimed := d.owners[address]; !isClaimed {
			d.owners[address] = m
		}
	}
	for _, address := range slices.Sorted(maps.Keys(d.owners)) {
		if m := d.owners[address]; m != nil {
			m.addresses = append(m.addresses, address)
		}
	}
	return d
}

func (m *member) isMachine() bool { return !m.isSensor && !m.Stray }

// claimByNames must not take mail.example.com for the host called mail. So an outside address needs
// the host's full name, or a line that an administrator wrote.
func (d directory) claimByNames(found claims, address string, names []string, isWritten bool) {
	for _, name := range names {
		m := d.byName[name]
		if m == nil && (isWritten || !intel.Outside(address)) {
			m = d.named(name)
		}
		if m != nil {
			found.add(address, m)
		}
	}
}

// claimByLease leaves to nobody an address that was leased to several machines.
func (d directory) claimByLease(found claims, address string, names []string) {
	for _, name := range names {
		found.add(address, d.named(name))
	}
}

// named returns the host of a short or full name, or nil.
func (d directory) named(name string) *member {
	name = plainName(name)
	if m := d.byName[name]; m != nil || isRemoteAddress(name) {
		return m
	}
	short, _, _ := strings.Cut(name, ".")
	return d.byName[short]
}

// find returns the host of an address or a name, or nil.
func (d directory) find(machine string) *member {
	if m := d.owners[machine]; m != nil {
		return m
	}
	return d.named(machine)
}

// hostsFile gives the names of each address in /etc/hosts.
func (m *member) hostsFile() map[string][]string {
	names := map[string][]string{}
	for line := range strings.Lines(m.Text(m.Stat("/etc/hosts"))) {
		line, _, _ = strings.Cut(strings.TrimPrefix(line, "\ufeff"), "#")
		words := strings.Fields(line)
		for _, name := range words[min(1, len(words)):] {
			addName(names, words[0], plainName(name))
		}
	}
	return names
}

var (
	// ifupdown, systemd-networkd, NetworkManager and ifcfg files, and what ip and ifconfig print.
	addressSetting = regexp.MustCompile(`(?im)^\s*(?:address\d*|ipaddr\d*|ipv6addr|inet6?)[ \t=]+(?:addr: ?)?["']?([0-9a-f.:]+)`)
	// In netplan only the host's own addresses and its routes have a prefix length.
	netplanAddress = regexp.MustCompile(`(?im)(?:^\s*-|\[|,)\s*["']?([0-9a-f.:]+)/\d+`)

	networkFolders = []string{
		"/etc/network/interfaces.d", "/etc/systemd/network", "/etc/NetworkManager/system-connections", "/etc/sysconfig/network-scripts", "/etc/sysconfig/network",
	}
)

// ownAddresses are those in the host's own records and network settings.
func (m *member) ownAddresses() (addresses []string) {
	for _, seen := range m.seen.topics {
		addresses = append(addresses, seen.own...)
	}
	for _, file := range m.Files() {
		pattern := addressPatternOf(file)
		if pattern == nil {
			continue
		}
		for _, groups := range pattern.FindAllStringSubmatch(m.Text(file), maxOwnAddresses) {
			addresses = append(addresses, groups[1])
		}
	}
	return filter(addresses, isRemoteAddress)
}

func addressPatternOf(file *evidence.File) *regexp.Regexp {
	folder, name := path.Split(file.Path)
	folder = strings.TrimSuffix(folder, "/")
	isListing := file.Output && (strings.HasPrefix(name, "ip_addr") || strings.HasPrefix(name, "ifconfig"))
	switch {
	case !file.Mode.IsRegular() || strings.HasPrefix(name, "route"):
		return nil
	case folder == "/etc/netplan":
		return netplanAddress
	case isListing, file.Path == "/etc/network/interfaces", slices.Contains(networkFolders, folder):
		return addressSetting
	}
	return nil
}
