package evidence

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	sniffSize = 8 << 10
	// maxJournalTables is the size of the hash tables in a journal of the largest default size, with room to spare.
	maxJournalTables = 16 << 20
)

var hostName = regexp.MustCompile(`^\w[\w.-]{0,252}$`)

// machineInLine finds who wrote a line of a log. Each pattern asks for enough that an application's own log does not match.
var machineInLine = []*regexp.Regexp{
	regexp.MustCompile(`^(?:<\d+>)?(?:\S+ +){0,3}?\S*\d\d:\d\d:\d\d\S* (?:\d{4} |[A-Z]{3,4} )?(\w[\w.-]*) (?:[a-z0-9]+\.[a-z]+\S* )?(?:[\w./()@-]+\[\d+\]|kernel|sudo|su|rsyslogd|systemd|sshd):`),
	regexp.MustCompile(`^(?:\d+ )?<\d+>1 \S+ (\w[\w.-]*) `),
	regexp.MustCompile(`^node=(\w[\w.-]*) type=`),
	machineInJournal,
}

var machineInJournal = regexp.MustCompile(`_HOSTNAME(?:=|" ?: ?")(\w[\w.-]*)`)

// notAMachine matches what stands in a machine's place in a log: a level, or the id of a container.
var notAMachine = regexp.MustCompile(`(?i)^((\w+\.)?(trace|debug|info|notice|warn|warning|err|error|crit|alert|emerg|fatal)|utc|gmt|stdout|stderr|[0-9a-f]{12}|localhost.*)$`)

// defaultNames are borne by many machines, and by one until it is given its own.
var defaultNames = wordSet(`ubuntu debian fedora centos rocky almalinux archlinux alpine kali raspberrypi linux server host unknown buildroot openwrt`)

// peek returns the start of a file's content, if it has any, without the cost of hashing all of it.
func peek(file *File, n int64) []byte {
	if file == nil || !file.Readable() {
		return nil
	}
	stored, err := file.open()
	if err != nil {
		return nil
	}
	content, err := file.decode(stored)
	if err != nil {
		return nil
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, n))
	return head
}

// hostNameIn returns the name that is all of a file such as /etc/hostname, or "".
func hostNameIn(file *File) string {
	if file == nil {
		return ""
	}
	text, _ := file.Head(256)
	if name := strings.Trim(string(text), "\ufeff \r\n"); hostName.MatchString(name) {
		return name
	}
	return ""
}

// machineOf returns the machine that wrote the start of a log, or "" if it names none, or several.
func machineOf(file *File, head []byte) string {
	if bytes.HasPrefix(head, []byte(journalMagic)) {
		return machineOfJournal(file, head)
	}
	const mostLines = 40
	lines := bytes.FieldsFunc(head, func(r rune) bool { return r == '\n' || r == '\r' })
	var names tally
	for _, line := range lines[:min(len(lines), mostLines)] {
		for _, pattern := range machineInLine {
			if match := pattern.FindSubmatch(line); match != nil && !notAMachine.Match(match[1]) {
				names.add(string(match[1]))
				break
			}
		}
	}
	if names.counts[names.leader]*5 < names.total*4 {
		return ""
	}
	return names.leader
}

const journalMagic = "LPKSHHRH"

// machineOfJournal looks at the first entries, which follow the two hash tables.
func machineOfJournal(file *File, header []byte) string {
	const dataTable, fieldTable = 104, 120 // each an offset, then a size
	if len(header) < fieldTable+16 {
		return ""
	}
	var start uint64
	for _, table := range []int{dataTable, fieldTable} {
		start = max(start, binary.LittleEndian.Uint64(header[table:])+binary.LittleEndian.Uint64(header[table+8:]))
	}
	if start > maxJournalTables {
		return ""
	}
	content := peek(file, int64(start)+sniffSize)
	entries := content[min(int(start), len(content)):]
	if match := machineInJournal.FindSubmatch(entries); match != nil && !notAMachine.Match(match[1]) {
		return string(match[1])
	}
	return ""
}

// learnNames puts /etc/hostname before the collector's word, and the system logs after it.
func (t *hostTree) learnNames() {
	collected := t.names
	t.names = nil
	t.addName(hostNameIn(t.find("/etc/hostname")))
	for _, name := range collected {
		t.addName(name)
	}
	for _, file := range t.files {
		if systemLogs[file.Name()] && path.Dir(file.at) == "/var/log" {
			t.addName(machineOf(file.File, peek(file.File, sniffSize)))
		}
	}
}

var systemLogs = wordSet(`auth.log secure syslog messages`)

func (t *hostTree) addName(name string) {
	if hostName.MatchString(name) && !slices.Contains(t.names, name) {
		t.names = append(t.names, name)
	}
}

// shortName is the same for the ways of writing one machine's name.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}

// isTelling reports whether a name tells its machine from others.
func isTelling(name string) bool {
	return name != "" && !defaultNames[shortName(name)] && !notAMachine.MatchString(name)
}

// tally counts names. Of two with one count, the leader is that which got there first.
type tally struct {
	counts map[string]int
	total  int
	leader string
}

func (t *tally) add(name string) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	t.total++
	if t.counts[name] > t.counts[t.leader] {
		t.leader = name
	}
}
