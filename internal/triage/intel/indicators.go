package intel

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

const maxDomainLength = 253

// indicator is a range of addresses, or else a domain or hash.
type indicator struct {
	addresses netip.Prefix
	name      string
	// path is that of the URL in which a domain was listed.
	path string
}

var (
	hash   = regexp.MustCompile(`^(?:(?:md5|sha-?1|sha-?256)[:=])?([\da-f]{32}|[\da-f]{40}|[\da-f]{64})$`)
	domain = regexp.MustCompile(`^([\w-]+\.)+[a-z][a-z\d-]+$`)
	port   = regexp.MustCompile(`:\d+$`)
	// label is what some lists put before an address, as in "ip=" or "Some Network:".
	label = regexp.MustCompile(`^[a-z_][\w-]*[:=](\d+\.\d+\.[\d.*/-]+)$`)
	// damagedAddress matches what was meant as an address or range.
	damagedAddress = regexp.MustCompile(`^\d{1,4}\.\d{1,4}\.[\d*]+(\.[\w*]|/)|^[\da-f:]*:[\da-f]*:[\da-f]*:[\da-f:]*[/-]`)
)

// parseIndicators reads a word in lower case. A range may take several prefixes to cover.
func parseIndicators(word string) (found []indicator) {
	if digest := hash.FindStringSubmatch(word); digest != nil {
		return []indicator{{name: digest[1]}}
	}
	word = label.ReplaceAllString(word, "$1")
	prefixes, isRange := parseRange(word)
	if !isRange {
		host := hostOf(word)
		address, ok := parseListed(host)
		if !ok {
			return parseDomain(host, pathOf(word))
		}
		prefixes = []netip.Prefix{netip.PrefixFrom(address, address.BitLen())}
	}
	for _, prefix := range prefixes {
		// A hosts file sends its names to these.
		if !prefix.Addr().IsUnspecified() && !prefix.Addr().IsLoopback() {
			found = append(found, indicator{addresses: prefix})
		}
	}
	return found
}

func parseDomain(name, path string) []indicator {
	if ascii, err := idna.Punycode.ToASCII(name); err == nil && isDomain(ascii) {
		return []indicator{{name: ascii, path: path}}
	}
	return nil
}

// pathOf leaves out the query and any last slash, so it is empty for a whole site.
func pathOf(word string) string {
	if _, rest, isURL := strings.Cut(word, "://"); isURL {
		word = rest
	}
	if end := strings.IndexAny(word, "?#"); end >= 0 {
		word = word[:end]
	}
	_, path, _ := strings.Cut(word, "/")
	return strings.TrimRight("/"+path, "/*")
}

func hostOf(word string) string {
	_, rest, isURL := strings.Cut(word, "://")
	if isURL {
		word = rest
	}
	if end := strings.IndexAny(word, "/?#"); end >= 0 {
		word = word[:end]
	}
	if isURL {
		word = word[strings.LastIndexByte(word, '@')+1:]
	}
	if _, bare := parseAddress(word); !bare {
		word = port.ReplaceAllString(word, "")
	}
	return strings.Trim(word, "[]*.")
}

// isDomain tells one from a file's name or a malware family's, by its ending.
func isDomain(name string) bool {
	if len(name) > maxDomainLength || !domain.MatchString(name) {
		return false
	}
	suffix, official := publicsuffix.PublicSuffix(name)
	if official {
		return suffix != name
	}
	return strings.Contains(suffix, ".") || slices.Contains([]string{"example", "test", "invalid", "internal", "local", "lan", "corp"}, suffix)
}
