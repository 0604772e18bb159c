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

// inventory says which host an address or a name is. One that several hosts claim, such as a
// container bridge's or a floating one, is nil.
type inventory struct {
	owners map[string]*member
	byName map[string]*member
	// domains are those of the hosts' own full names.
	domains map[string]bool
	// secondhand has the addresses whose owner is known only from /etc/hosts, DNS or DHCP.
	secondhand map[string]bool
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

// newInventory takes a host's own word over that of other hosts and of sensors.
func newInventory(members []*member) inventory {
	inv := inventory{owners: claims{}, byName: claims{}, domains: map[string]bool{}, secondhand: map[string]bool{}}
	for _, m := range filter(members, (*member).isMachine) {
		short, domain, _ := strings.Cut(plainName(m.name), ".")
		if isRemoteAddress(m.name) {
			claims(inv.owners).add(m.name, m)
			continue
		}
		claims(inv.byName).add(short, m)
		if domain != "" {
			claims(inv.byName).add(plainName(m.name), m)
			inv.domains[domain] = true
		}
	}
	secondhand := claims{}
	for _, m := range members {
		if m.isMachine() {
			for _, address := range m.ownAddresses() {
				claims(inv.owners).add(address, m)
			}
		}
		for _, entry := range hostsFileOf(m.Host) {
			if isRemoteAddress(entry.address) {
				inv.claimByNames(secondhand, entry.address, entry.names, true)
			}
		}
		for _, seen := range m.seen.topics {
			for address, names := range seen.names {
				inv.claimByNames(secondhand, address, names, false)
			}
			for address, names := range seen.leases {
				inv.claimByLease(secondhand, address, names)
			}
		}
	}
	for address, m := range secondhand {
		if _, isClaimed := inv.owners[address]; !isClaimed {
			inv.owners[address] = m
			inv.secondhand[address] = true
		}
	}
	for _, address := range slices.Sorted(maps.Keys(inv.owners)) {
		if m := inv.owners[address]; m != nil {
			m.addresses = append(m.addresses, address)
		}
	}
	return inv
}

func (m *member) isMachine() bool { return !m.isSensor && !m.Stray }

// claimByNames must not take mail.example.com for the host called mail. So an outside address needs
// the host's full name, or a line that an administrator wrote.
func (inv inventory) claimByNames(found claims, address string, names []string, isWritten bool) {
	for _, name := range names {
		m := inv.byName[name]
		if m == nil && (isWritten || !intel.Outside(address)) {
			m = inv.named(name)
		}
		if m != nil {
			found.add(address, m)
		}
	}
}

// claimByLease leaves to nobody an address that was leased to several machines.
func (inv inventory) claimByLease(found claims, address string, names []string) {
	for _, name := range names {
		found.add(address, inv.named(name))
	}
}

// named returns the host of a short or full name, or nil.
func (inv inventory) named(name string) *member {
	name = plainName(name)
	if m := inv.byName[name]; m != nil || isRemoteAddress(name) {
		return m
	}
	short, _, _ := strings.Cut(name, ".")
	return inv.byName[short]
}

// find returns the host of an address or a name, or nil.
func (inv inventory) find(machine string) *member {
	if m := inv.owners[machine]; m != nil {
		return m
	}
	return inv.named(machine)
}

// disownHostileAddresses takes an outside address from its owner, if a host's grave trace names it and it is only secondhand.
// Else one line in /etc/hosts would make an intruder's server a host of the case.
func (f *fleet) disownHostileAddresses(m *member) {
	for _, j := range m.in.traces {
		for _, address := range j.hostileRemotes() {
			owner := f.owners[address]
			mayBeHop := j.judgesLogin() && owner != m
			if owner == nil || !f.secondhand[address] || mayBeHop {
				continue
			}
			delete(f.owners, address)
			owner.addresses = slices.DeleteFunc(owner.addresses, func(own string) bool { return own == address })
		}
	}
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
