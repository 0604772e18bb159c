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
	rotation = regexp.MustCompile(`([.-]\d[\d-]*|\.(gz|bz2|xz|zst|lz4|old|bak|txt)|\.~\d+~|~)+$`)
	logLike  = regexp.MustCompile(`([._-]log|\.(pcap|pcapng|cap|journal))$`)
)

// BaseName is a file's name in lower case, without the suffixes of rotation and compression.
func BaseName(file *evidence.File) string { return baseName(file.Path) }

func baseName(name string) string {
	return rotation.ReplaceAllString(strings.ToLower(path.Base(name)), "")
}

// MayBeLog reports whether a file is worth identifying. Every loose file is; on a host, the place
// or the name must suggest it, or that of a link to it.
func MayBeLog(file *evidence.File) bool {
	return file.Mode.IsRegular() && (SuggestsLog(file.Path) || slices.ContainsFunc(file.Aliases, SuggestsLog) || IsBesideCopy(file))
}

// IsBesideCopy reports whether a file is in a folder that someone added to a partial copy of a host, and so is as good as loose.
func IsBesideCopy(file *evidence.File) bool {
	isStandard := isUnder(file.Path, "/usr", "/var", "/etc", "/home", "/root", "/opt", "/srv", "/tmp", "/run", "/lib", "/lib64", "/bin", "/sbin", "/boot", "/dev", "/proc", "/sys", "/snap")
	return !file.Loose() && !isStandard && file.Host.Stat("/usr/bin") == nil
}

// InLogFolder reports whether a host's path is at or below a folder that holds nothing but logs.
func InLogFolder(name string) bool { return isUnder(name, "/var/log", "/run/log") }

func isUnder(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		rest, found := strings.CutPrefix(name, folder)
		return found && (rest == "" || rest[0] == '/')
	})
}

// SuggestsLog reports whether a path is one that a log might have.
func SuggestsLog(name string) bool {
	switch {
	case !path.IsAbs(name) || InLogFolder(name) || path.Dir(name) == "/":
		return true
	case isUnder(name, "/usr") && !isUnder(name, "/usr/local"):
		return false
	case isUnder(name, "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/bin", "/sbin", "/snap", "/var/lib/dpkg"):
		return false
	}
	lower := strings.ToLower(path.Base(name))
	hasClue := func(clue string) bool { return strings.Contains(lower, clue) }
	if !slices.ContainsFunc([]string{"log", "hist", "tmp", "cap", "journal", "secure", "messages"}, hasClue) {
		return false
	}
	return logLike.MatchString(baseName(name)) || ByName(name) != nil
}

// ByFirstName is ByName for a log that has been given one or two more endings, as in auth.log.1.enc.
func ByFirstName(name string) *artifact.Parser {
	once := strings.TrimSuffix(name, path.Ext(name))
	return ByName(name, once, strings.TrimSuffix(once, path.Ext(once)))
}

// ByName returns the first parser that knows any of some paths by its name, or nil.
func ByName(names ...string) *artifact.Parser {
	for _, name := range names {
		name = baseName(name)
		for _, parser := range All {
			if parser.Named != nil && parser.Named(name) {
				return parser
			}
		}
	}
	return nil
}

// Provided is what a file is relied on for, if a parser reads it. Another name for the file can only add to that.
func Provided(parser *artifact.Parser, file *evidence.File) artifact.Kinds {
	for _, name := range file.Paths() {
		isExcepted := parser.Except != nil && parser.Except(baseName(name))
		if !isExcepted && (SuggestsLog(name) || len(file.Aliases) == 0) {
			return parser.Provides
		}
	}
	return 0
}

// Identify returns the parser of a file, or nil. A known name decides, unless the content is
// plainly that of another format.
func Identify(file *evidence.File) (found *artifact.Parser, err error) {
	if file.Bookkeeping {
		return nil, nil
	}
	head, err := file.Head(artifact.HeadSize)
	if len(head) == 0 && err != nil {
		return nil, err
	}
	names := file.Paths()
	if file.Output {
		names = nil // it is named after a command, as lastlog.txt is
	}
	err = file.Set().Contain("reading "+file.Path, func() error {
		found = identify(names, head)
		if file.Loose() {
			found = cmp.Or(byPlace(file.Path), found)
		}
		return nil
	})
	return found, err
}

func byPlace(name string) *artifact.Parser {
	for _, parser := range All {
		if parser.Placed != nil && parser.Placed(name) {
			return parser
		}
	}
	return nil
}

func identify(names []string, head []byte) *artifact.Parser {
	for _, name := range names {
		name = baseName(name)
		for _, parser := range All {
			if parser.Named != nil && parser.Named(name) && parser.Matches(head) {
				return parser
			}
		}
	}
	for _, parser := range All {
		if parser.Matches(head) {
			return parser
		}
	}
	return ByName(names...)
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
