package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// Each of these is followed by a program's text.
	shellCodeOption    = regexp.MustCompile(`^-[a-z]*c$`)
	languageCodeOption = regexp.MustCompile(`^-[a-z]?[ceEr]$`)
	plainWord          = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// Requote makes a shell command of a line from a listing of processes, which joins the arguments with spaces
// and no quotes. What follows the -c of a shell or of a language is taken to be one argument.
func Requote(listed string) string {
	words := strings.Fields(listed)
	if code := codeStart(words); code > 0 {
		words = append(words[:code], strings.Join(words[code:], " "))
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// HasInlineCode reports whether a line from a listing gives an interpreter its program as an argument.
func HasInlineCode(listed string) bool { return codeStart(strings.Fields(listed)) > 0 }

// IsShell reports whether a program's name is a shell's.
func IsShell(name string) bool { return slices.Contains(shells, name) }

// IsInterpreter reports whether a program's name is a shell's or a script language's.
func IsInterpreter(name string) bool { return isInterpreter(name) }

// codeStart is the index of the first word of an interpreter's inline program, or 0.
func codeStart(words []string) int {
	if len(words) == 0 || !isInterpreter(path.Base(words[0])) {
		return 0
	}
	option := languageCodeOption
	if IsShell(path.Base(words[0])) {
		option = shellCodeOption
	}
	for i := 1; i < len(words)-1 && strings.HasPrefix(words[i], "-"); i++ {
		if option.MatchString(words[i]) {
			return i + 1
		}
	}
	return 0
}
