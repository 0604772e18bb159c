package worldgen

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Shows reports whether a file shows one of a fact's values. It looks at the file, since a fact's
// Artifacts pool the files of all its values, and leave out the routine lines of logs.
func (w *World) Shows(file string, fact *Fact, value string) bool {
	f, listed := w.Host.Lstat(file), slices.Contains(fact.Artifacts, file)
	switch {
	case f == nil:
		return false
	case !slices.Contains([]IOCType{PathToFile, UserAccount, NetworkIP, DomainName}, fact.Type):
		// Times, commands and hashes are written in more ways than a search can find.
		return listed
	case f.Mode.Kind() != Folder && (mentions(f.Text, value) || mentions(f.LinkTarget, value)):
		return true
	case !w.Task.Generated():
		// A key's other values are other spellings, and its author has checked the file.
		return listed
	case fact.Type == PathToFile:
		return value == file || path.Dir(value) == file && w.Host.Lstat(value) != nil
	case fact.Type == UserAccount:
		return listed && w.owns(value, f)
	}
	// An address or a name may be encoded.
	return listed
}

// mentions looks for a whole word or a whole path.
func mentions(text, value string) (found bool) {
	for line := range strings.Lines(text) {
		if !strings.Contains(line, value) {
			continue
		}
		note := func(token string) { found = found || token == value }
		if eachToken(line, note, note); found {
			return true
		}
	}
	return false
}

func (w *World) owns(account string, f *File) bool {
	passwd := w.Host.Stat(passwdPath)
	return passwd != nil && strings.Contains("\n"+passwd.Text, "\n"+account+":x:"+strconv.FormatUint(uint64(f.UID), 10)+":")
}
