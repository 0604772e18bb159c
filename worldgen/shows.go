package worldgen

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Shows reports whether a file shows one of a fact's values. It looks at the file, since a fact's
// Artifacts pool the files of all its values, and leave out the routine lines of logs.
func (w *World) Shows(file string, fact *Fact, value string) bool {
	entry, found := w.Host.LstatEntry(file)
	if !found {
		return false
	}
	f, listed := new(entry.Info()), slices.Contains(fact.Artifacts, file)
	f.Text = entry.Text()
	switch {
	case w.Truth.Eviction != nil:
		return showsOnSite(f, fact, value, listed)
	case !slices.Contains([]IOCType{PathToFile, UserAccount, NetworkIP, DomainName}, fact.Type):
		// Times, commands and hashes are written in more ways than a search can find.
		return listed
	case mentions(f, value, func(token string) bool { return token == value }):
		return true
	case !w.Task.Generated():
		// A key's other values are other spellings, and its author has checked the file.
		return listed
	case fact.Type == PathToFile:
		_, exists := w.Host.LstatEntry(value)
		isItOrItsFolder := value == file || path.Dir(value) == file && exists
		return isItOrItsFolder || listed && showsLongerPath(f, value)
	case fact.Type == UserAccount:
		return listed && w.owns(value, f)
	}
	// An address or a name may be encoded.
	return listed
}

// mentions looks for a suitable word or path in the lines that hold some text. A folder's listing has only bare names.
func mentions(f *File, text string, suits func(token string) bool) (found bool) {
	if f.Mode.Kind() == Folder {
		return false
	}
	note := func(token string) { found = found || suits(token) }
	for line := range strings.Lines(cmp.Or(f.LinkTarget, f.Text)) {
		if strings.Contains(line, text) {
			eachToken(line, note, note)
		}
		if found {
			return true
		}
	}
	return false
}

// showsLongerPath lets a file stand for its folder, and an encrypted file for the name that it had.
func showsLongerPath(f *File, name string) bool {
	extends := func(longer string) bool {
		return strings.HasPrefix(longer, name+"/") || strings.HasPrefix(longer, name+".")
	}
	return extends(f.Path) || mentions(f, name, extends)
}

func (w *World) owns(account string, f *File) bool {
	passwd := w.Host.Stat(passwdPath)
	return passwd != nil && strings.Contains("\n"+passwd.Text, "\n"+account+":x:"+strconv.FormatUint(uint64(f.UID), 10)+":")
}
