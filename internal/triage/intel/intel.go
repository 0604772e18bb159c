// Package intel says what is known of an indicator: by the analyst's own lists and GeoIP databases, and
// by outside services if they are asked for. It knows nothing to be bad by itself.
package intel

import (
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// Options name the analyst's files.
type Options struct {
	// Lists are files or folders of indicators. A file with the word "tor" in its name lists Tor exits.
	Lists []string
	// GeoIP are country, city or ASN databases in MaxMind's format.
	GeoIP []string
}

// Local is safe for concurrent use until it is closed.
type Local struct {
	bad, tor  index
	databases []database
	// Warnings say, in sentences, what in the analyst's files was not used.
	Warnings []string
}

// Open reads the lists and opens the databases.
func Open(options Options) (*Local, error) {
	l := &Local{}
	for _, path := range options.Lists {
		if err := l.readLists(path); err != nil {
			return nil, err
		}
	}
	for _, path := range options.GeoIP {
		if err := l.openDatabase(path); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

// Close releases the databases.
func (l *Local) Close() {
	for _, db := range l.databases {
		_ = db.Close()
	}
	l.databases = nil
}

// Listed names a list that has an address, domain or hash. Lists of Tor exits do not count.
func (l *Local) Listed(value string) (source string, ok bool) {
	if sources := l.bad.find(value); len(sources) > 0 {
		return sources[0], true
	}
	return "", false
}

// TorExit reports whether an address is a Tor exit, and whether there was a list to tell by.
func (l *Local) TorExit(address string) (listed, haveList bool) {
	return len(l.tor.find(address)) > 0, !l.tor.empty()
}

// Lookup judges an address, domain or hash, and returns nil for other types. Being on no list
// never makes one benign.
func (l *Local) Lookup(ioc finding.IOC) *finding.Intel {
	if ioc.Type != finding.Address && ioc.Type != finding.Domain && ioc.Type != finding.Hash {
		return nil
	}
	bad, tor := l.bad.find(ioc.Value), l.tor.find(ioc.Value)
	intel := &finding.Intel{Verdict: "unknown", Sources: append(append([]string{}, bad...), tor...), Detail: "It is on none of the lists."}
	_, isAddress := parseAddress(ioc.Value)
	switch {
	case len(bad) > 0:
		intel.Verdict, intel.Detail = "malicious", "It is listed in "+strings.Join(bad, ", ")+"."
	case len(tor) > 0:
		intel.Verdict, intel.Detail = "suspicious", "It is a Tor exit, so it hides who was behind it."
	case isAddress && !Outside(ioc.Value):
		intel.Verdict, intel.Detail = "internal", "It is not an address on the internet."
	case ioc.Type == finding.Domain && looksGenerated(ioc.Value):
		intel.Verdict, intel.Detail = "suspicious", "Its first label looks random, as generated names do."
	case l.bad.empty():
		intel.Detail = "No list of indicators was given."
	}
	place, sources, err := l.locate(ioc.Value)
	if place != "" {
		intel.Sources, intel.Detail = append(intel.Sources, sources...), intel.Detail+" GeoIP: "+place+"."
	}
	if err != nil && isAddress && len(l.databases) > 0 {
		intel.Detail += " The " + finding.Text(err.Error()) + "."
	}
	return intel
}

func looksGenerated(domain string) bool {
	label, _, _ := strings.Cut(strings.ToLower(domain), ".")
	var counts [256]float64
	for _, letter := range []byte(label) {
		counts[letter]++
	}
	entropy := 0.0
	for _, count := range counts {
		if share := count / float64(len(label)); count > 0 {
			entropy -= share * math.Log2(share)
		}
	}
	return len(label) >= 12 && entropy >= 3.5
}

var notRouted = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("0.0.0.0/8")}

// Outside reports whether an address is one on the internet. The ranges for documentation and
// benchmarks count as such.
func Outside(address string) bool {
	parsed, ok := parseAddress(address)
	return ok && parsed.IsGlobalUnicast() && !parsed.IsPrivate() && !slices.ContainsFunc(notRouted, func(p netip.Prefix) bool { return p.Contains(parsed) })
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address.Unmap().WithZone(""), err == nil
}
