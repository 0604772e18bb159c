package intel

import (
	"net/netip"
	"slices"
	"strings"
)

// index maps indicators to the lists that have them.
type index struct {
	ranges map[netip.Prefix][]string
	// lengths are those that the ranges have, so a lookup costs one probe for each.
	lengths []int
	// names are domains and hashes, in lower case.
	names map[string][]string
	// paths has, for a domain that is listed only in URLs, their paths.
	paths map[string]map[string]bool

	// These spare a sweep the search for what no list has.
	hasDomains, hasIPv6 bool
	hashLengths         []int
}

func (x *index) empty() bool { return len(x.ranges)+len(x.names) == 0 }

func (x *index) add(entry indicator, source string) {
	if x.empty() {
		x.ranges, x.names = map[netip.Prefix][]string{}, map[string][]string{}
		x.paths = map[string]map[string]bool{}
	}
	if entry.name != "" {
		x.addName(entry, source)
		return
	}
	x.hasIPv6 = x.hasIPv6 || entry.addresses.Addr().Is6()
	x.ranges[entry.addresses], x.lengths = union(x.ranges[entry.addresses], source), union(x.lengths, entry.addresses.Bits())
}

func (x *index) addName(entry indicator, source string) {
	switch isNew := x.names[entry.name] == nil; {
	case entry.path == "":
		delete(x.paths, entry.name)
	case isNew:
		x.paths[entry.name] = map[string]bool{entry.path: true}
	case x.paths[entry.name] != nil:
		x.paths[entry.name][entry.path] = true
	}
	x.names[entry.name] = union(x.names[entry.name], source)
	if strings.Contains(entry.name, ".") {
		x.hasDomains = true
	} else {
		x.hashLengths = union(x.hashLengths, len(entry.name))
	}
}

func (x *index) findAddress(address netip.Addr) (sources []string) {
	for _, length := range x.lengths {
		within, _ := address.Prefix(length)
		sources = union(sources, x.ranges[within]...)
	}
	return sources
}

func (x *index) find(value string) (sources []string) {
	if x.empty() {
		return nil
	}
	if address, ok := parseAddress(value); ok {
		return x.findAddress(address)
	}
	name := strings.ToLower(strings.TrimSuffix(value[max(0, len(value)-maxDomainLength-2):], "."))
	for ; name != ""; _, name, _ = strings.Cut(name, ".") {
		sources = union(sources, x.names[name]...)
	}
	return sources
}

func union[T comparable](set []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
