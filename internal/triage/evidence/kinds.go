package evidence

import (
	"bytes"
	"regexp"
	"strings"
)

// kinds is a set of the kinds of evidence in a folder, as far as they help to tell machines apart.
type kinds uint

const (
	authLog kinds = 1 << iota
	systemLog
	loginRecords
	auditLog
	journalFile
	accountList
	homeFolders
	otherSyslog
	webLog
	networkLog
	shellHistory

	// oneEach are the kinds that a machine has one of, so that a second suggests a second machine.
	oneEach = authLog | systemLog | loginRecords | auditLog | journalFile | accountList | homeFolders
	// ofSystem are the kinds that the operating system writes.
	ofSystem = oneEach | otherSyslog
)

// signs tell a kind by a file's name, or else by its start.
var signs = []struct {
	kind       kinds
	name, head *regexp.Regexp
}{
	{authLog, regexp.MustCompile(`^(auth\.log|secure)(\.log|\.txt)?(\.gz)?$`), nil},
	{systemLog, regexp.MustCompile(`^(syslog|messages)(\.log|\.txt)?(\.gz)?$`), nil},
	{loginRecords, regexp.MustCompile(`^wtmp$`), nil},
	{auditLog, regexp.MustCompile(`^audit\.log$`), nil},
	{journalFile, regexp.MustCompile(`^system\.journal$`), nil},
	{accountList, regexp.MustCompile(`^passwd(\.txt)?$`), nil},
	{shellHistory, regexp.MustCompile(`sh_history`), nil},
	{otherSyslog, nil, regexp.MustCompile(`^(node=\S+ )?type=\w+ msg=audit\(|^` + journalMagic + `|^.{0,80} (sshd|systemd|CRON)\[\d+\]:`)},
	{webLog, regexp.MustCompile(`access[._]log`), regexp.MustCompile(`^.*"[A-Z]+ \S+ HTTP/`)},
	{networkLog, regexp.MustCompile(`\.pcap(ng)?(\.|$)`), regexp.MustCompile(`^#separator |^\{.*"id\.orig_h"`)},
}

func kindOf(file *File, head []byte) kinds {
	name := strings.ToLower(file.Name())
	firstLine, _, _ := bytes.Cut(head[:min(len(head), 512)], []byte("\n"))
	for _, sign := range signs {
		if sign.name != nil && sign.name.MatchString(name) {
			return sign.kind
		}
		if sign.head != nil && sign.head.Match(firstLine) {
			return sign.kind
		}
	}
	return 0
}

// kindCount knows which kinds were seen in more than one folder.
type kindCount struct{ once, twice kinds }

func (c *kindCount) add(k kinds) {
	c.twice |= c.once & k
	c.once |= k
}
