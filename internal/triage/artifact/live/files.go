package live

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// HashesParser reads what md5sum, sha1sum and sha256sum print for absolute paths.
var HashesParser = &artifact.Parser{
	Name: "hash_list", Topic: artifact.Live,
	Matches: func(head []byte) bool { return artifact.Mostly(head, hashLine.MatchString) },
	Parse:   eachMatch(hashLine, "a hash and a path", readHash),
}

// CapabilitiesParser reads what getcap prints, in the form of libcap before 2.41 or since.
var CapabilitiesParser = &artifact.Parser{
	Name: "getcap", Topic: artifact.Live,
	Matches: func(head []byte) bool { return artifact.Mostly(head, capabilityLine.MatchString) },
	Parse:   eachMatch(capabilityLine, "a path and its capabilities", readCapabilities),
}

// SetuidParser reads UAC's list of setuid files.
var SetuidParser = &artifact.Parser{
	Name: "setuid_list", Topic: artifact.Live,
	Placed:  func(name string) bool { return strings.HasSuffix(name, "/system/suid.txt") },
	Matches: never,
	Parse: eachMatch(regexp.MustCompile(`^/.*`), "a path", func(r *artifact.Record, groups []string) {
		r.Action, r.Name = artifact.HasSetuid, groups[0]
	}),
}

var (
	// A backslash leads a line whose path has escapes.
	hashLine       = regexp.MustCompile(`^\\?([\da-fA-F]{32}|[\da-fA-F]{40}|[\da-fA-F]{64}) [ *](/.*)$`)
	runningProgram = regexp.MustCompile(`^/proc/(\d+)/exe$`)
	capabilityLine = regexp.MustCompile(`^(/.*?)((?: (?:cap_[a-z_,\d]+|all)?[=+-][eip]*)+)(?: \[rootid=\d+\])?$`)
	permitting     = regexp.MustCompile(` (\S*)[=+][ei]*p`)
)

// eachMatch parses a file whose lines all have one form.
func eachMatch(form *regexp.Regexp, what string, read func(r *artifact.Record, groups []string)) func(*artifact.Input) error {
	return func(in *artifact.Input) error {
		return in.Lines(func(line artifact.Line) bool {
			groups := form.FindStringSubmatch(line.Text)
			if groups == nil {
				in.Skip(line.Offset, "a line that is not "+what)
				return true
			}
			r := newRecord(line, "")
			read(r, groups)
			return in.Emit(r)
		})
	}
}

var algorithmByLength = map[int]string{32: "md5", 40: "sha1", 64: "sha256"}

func readHash(r *artifact.Record, groups []string) {
	r.Action, r.Name = artifact.Hashed, groups[2]
	addField(r, algorithmByLength[len(groups[1])], strings.ToLower(groups[1]))
	if process := runningProgram.FindStringSubmatch(r.Name); process != nil {
		r.PID = number(process[1])
	}
}

func readCapabilities(r *artifact.Record, groups []string) {
	var permitted []string
	for _, clause := range permitting.FindAllStringSubmatch(groups[2], -1) {
		if clause[1] == "" { // a clause that names none means all
			clause[1] = "all"
		}
		permitted = append(permitted, clause[1])
	}
	r.Action, r.Name = artifact.HasCapabilities, groups[1]
	addField(r, artifact.CapabilitiesField, strings.Join(permitted, ","))
}
