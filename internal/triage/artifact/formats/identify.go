// Package formats lists the parsers, and works out which reads a file and by what clock.
package formats

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

var (
	rotation = regexp.MustCompile(`([.-]\d[\d-]*|\.(gz|bz2|xz|zst|lz4|old|bak|txt)|~)+$`)
	logLike  = regexp.MustCompile(`([._-]log|\.(pcap|pcapng|cap|journal))$`)
)

// BaseName is a file's name in lower case, without the suffixes of rotation and compression.
func BaseName(file *evidence.File) string {
	return rotation.ReplaceAllString(strings.ToLower(file.Name()), "")
}

// MayBeLog reports whether a file is worth identifying. Every loose file is; on a host, the place
// or the name must suggest it.
func MayBeLog(file *evidence.File) bool {
	under := func(folder string) bool { return strings.HasPrefix(file.Path, folder) }
	switch {
	case !file.Mode.IsRegular():
		return false
	case file.Loose() || under("/var/log/") || under("/run/log/") || path.Dir(file.Path) == "/":
		return true
	case under(cmp.Or(file.Host.Resolve("/var/log", true), "/var/log") + "/"): // it may be a link to a larger disk
		return true
	case under("/usr/") && !under("/usr/local/") || under("/etc/") || under("/lib") || under("/bin/") || under("/sbin/") || under("/snap/") || under("/var/lib/dpkg/"):
		return false
	}
	name := strings.ToLower(file.Name())
	if !strings.Contains(name, "log") && !strings.Contains(name, "hist") && !strings.Contains(name, "tmp") && !strings.Contains(name, "cap") && !strings.Contains(name, "journal") {
		return false
	}
	name = BaseName(file)
	return logLike.MatchString(name) || slices.ContainsFunc(All, func(p *artifact.Parser) bool { return p.Named != nil && p.Named(name) })
}

// Identify returns the parser of a file, or nil. A known name decides, unless the content is
// plainly that of another format.
func Identify(file *evidence.File) (*artifact.Parser, error) {
	if file.Bookkeeping {
		return nil, nil
	}
	head, err := file.Head(artifact.HeadSize)
	if len(head) == 0 && err != nil {
		return nil, err
	}
	name := BaseName(file)
	if file.Output {
		name = "" // it is named after a command, as lastlog.txt is
	}
	var named *artifact.Parser
	for _, parser := range All {
		if parser.Named != nil && parser.Named(name) {
			if parser.Matches(head) {
				return parser, nil
			} else if named == nil {
				named = parser
			}
		}
	}
	for _, parser := range All {
		if parser.Matches(head) {
			return parser, nil
		}
	}
	return named, nil
}

// Named returns the parser of that name, or nil.
func Named(name string) *artifact.Parser {
	for _, parser := range All {
		if parser.Name == name {
			return parser
		}
	}
	return nil
}
