package evidence

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// sortingWords are those by which people sort one machine's evidence: by kind, by program and by age.
var sortingWords = wordSet(`log logs var varlog etc home homes root rootfs fs usr files data evidence artifacts config configs system systemd
	auth audit auditd secure syslog rsyslog messages journal journals journald kernel cron ssh sshd login logins wtmp
	bash shell history histories users pcap pcaps capture captures network zeek suricata access error errors
	nginx apache httpd php fpm tomcat mysql postgresql apt dpkg packages docker containers memory
	old older new current latest live rotated rotation archive archived archives backup backups bak copy original before after
	extra more other misc export exported extracted recovered carved raw part batch day week month today yesterday t z
	jan feb mar apr may jun jul aug sep oct nov dec january february march april june july august september october november december`)

var (
	archiveSuffix = regexp.MustCompile(`(?i)(\.(tar|tgz|tbz2?|txz|zip|gz|bz2|xz|zst|lz4|img|dd|raw|e01|qcow2|vmdk|vhdx?))+$`)
	datedName     = regexp.MustCompile(`^((19|20)\d\d|[0-3]\d$|\d\d[-_.]\d\d[-_.](19|20)\d\d$)`)
	numberedName  = regexp.MustCompile(`^([a-z]+([-_][a-z]+)*)[-_]?\d{1,3}[a-z]?$`)
)

// notMachines are numbered as machines are, and lie on one.
var notMachines = wordSet(`site vhost user app container pod worker disk partition sector case set run`)

// stem is a folder's or an archive's name, without the suffixes of an archive.
func stem(name string) string { return archiveSuffix.ReplaceAllString(name, "") }

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// isSortingName reports whether a name says only what kind of files a folder holds, or of when.
func isSortingName(name string) bool {
	name = strings.ToLower(stem(name))
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(words) == 0 {
		return datedName.MatchString(name) && !isAddress(name)
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !sortingWords[word] })
}

var (
	digit   = regexp.MustCompile(`\d`)
	ofAnAge = regexp.MustCompile(`(?i)(19|20)\d\d|day|week|month|part|batch|old|rotat`)
)

// isOneOfSeries reports whether a sorting name counts something other than time, as evidence2 does.
func isOneOfSeries(name string) bool { return digit.MatchString(name) && !ofAnAge.MatchString(name) }

// isNumbered reports whether a name is an address, or a role with a number, such as web-01.
func isNumbered(name string) bool {
	match := numberedName.FindStringSubmatch(shortName(name))
	return isAddress(name) || match != nil && !notMachines[match[1]]
}

// looksLikeMachine takes in full domain names, which the sites of one web server have too.
func looksLikeMachine(name string) bool { return isNumbered(name) || strings.Count(name, ".") >= 2 }

// namesIn lists the machines that a file or folder may be called after, the longest first: web1 for
// web1-access.log and for logs_web1.
func namesIn(name string) (names []string) {
	const longestName = 255
	name = strings.ToLower(stem(name))
	if len(name) > longestName {
		return nil
	}
	names = append(names, name)
	for i := len(name) - 1; i > 0; i-- {
		if strings.IndexByte("-_. ", name[i]) >= 0 {
			names = append(names, name[:i])
		}
	}
	first, _, _ := strings.Cut(name, ".")
	for i := range len(first) {
		if strings.IndexByte("-_ ", first[i]) >= 0 {
			names = append(names, first[i+1:])
		}
	}
	return names
}

func isCalledAfter(name, machine string) bool {
	return machine != "" && slices.Contains(namesIn(name), shortName(machine))
}
