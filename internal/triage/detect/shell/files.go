package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPaths = 16

// paths lists the absolute paths among words, but for devices and patterns.
// A word with a space is left out, since it may be a command line.
func paths(words ...string) []string { return pathsWithout("*?$ ", words) }

// fileNames is paths for words that can only name files, and so may have spaces.
func fileNames(words ...string) []string { return pathsWithout("*?$", words) }

func pathsWithout(characters string, words []string) (list []string) {
	for _, word := range words {
		if _, after, found := strings.Cut(word, "="); found && !path.IsAbs(word) {
			word = after
		}
		word = strings.TrimSuffix(strings.TrimPrefix(word, "@"), "/*")
		if len(list) < maxPaths && len(word) > 1 && word[0] == '/' && !strings.ContainsAny(word, characters) && (!strings.HasPrefix(word, "/dev/") || InTemp(word)) {
			list = append(list, path.Clean(word))
		}
	}
	return list
}

func (c *call) named() []string {
	return paths(slices.Concat([]string{c.program}, c.localArgs(), c.writes, c.reads)...)
}

// changes lists the files that a call writes, or whose inodes it changes.
func (c *call) changes() []string {
	if c.is("touch", "chmod", "chown", "chattr", "setcap", "truncate", "shred", "rm", "unlink") {
		return fileNames(slices.Concat(c.writes, c.operands())...)
	}
	if c.is("sed", "perl") {
		return paths(c.outputs()...) // a script may start with a slash too
	}
	return fileNames(c.outputs()...)
}

// outputs lists the files and folders that a call writes content to.
func (c *call) outputs() []string {
	written, operands := slices.Clone(c.writes), c.operands()
	switch {
	case len(operands) == 0:
	case c.is("tee", "sponge", "vi", "vim", "nano", "emacs", "sudoedit") || c.is("visudo") && !c.flag("c"):
		written = append(written, operands...)
	case c.is(copiers...) && c.has("-t") && !c.is("rsync"):
		written = append(written, c.valueOf("t"))
	case c.is(copiers...) || c.is("split", "scp"):
		written = append(written, operands[len(operands)-1])
	case c.is("sed", "perl") && c.editsInPlace():
		written = append(written, operands[min(1, len(operands)-1):]...)
	case c.is("dd"):
		written = append(written, c.valuesOf(ddOutput)...)
	case c.is("tar") && createsTar.MatchString(c.args[0]):
		written = append(written, c.valueOf("f"))
	case c.is("zip"):
		written = append(written, paths(operands...)[:min(1, len(paths(operands...)))]...)
	case c.is("curl", "gcc", "cc", "clang", "gpg"):
		written = append(written, c.valuesOf(smallOutput)...)
	case c.is("wget"):
		written = append(written, c.valuesOf(wgetOutput)...)
	case c.is("tcpdump"):
		written = append(written, c.valueOf("w"))
	}
	return written
}

var copiers = []string{"cp", "mv", "install", "ln", "rsync"}

var (
	ddOutput    = regexp.MustCompile(`^of=`)
	smallOutput = regexp.MustCompile(`^(-[a-zA-Z]*o$|--output(=|$))`)
	wgetOutput  = regexp.MustCompile(`^(-[a-z]*O|--output-document=?)`)
	inPlace     = regexp.MustCompile(`^(-[a-zE]{0,3}i[a-zE]{0,2}(\.\w+)?|--in-place.*)$`)
	// knownFolder is for a destination that is given without its last slash.
	knownFolder = regexp.MustCompile(`(/|/s?bin|/lib(64)?|-linux-gnu|/security|\.d|/cron\.[a-z]+|/crontabs|/systemd/(system|user)|/\.ssh|^/etc)$`)
)

func (c *call) editsInPlace() bool { return anyMatch(inPlace, c.args) }

// written is outputs, with a copy into a folder given the name that it gets there.
func (c *call) written() []string {
	outputs := c.outputs()
	if len(outputs) == len(c.writes) || !c.is(copiers...) {
		return outputs[:min(len(outputs), maxPaths)]
	}
	files, folder := outputs[:len(outputs)-1], outputs[len(outputs)-1]
	switch {
	case c.is("install") && c.has("-d"):
		return files
	case !c.has("-t") && !knownFolder.MatchString(folder):
		return outputs
	}
	for _, source := range c.operands() {
		if source != folder && len(files) < maxPaths {
			files = append(files, path.Join(folder, path.Base(source)))
		}
	}
	return files
}

// valueOf gives the word after the short options that end in a letter.
func (c *call) valueOf(letter string) string {
	for i, arg := range c.args[:len(c.args)-1] {
		if strings.HasSuffix(arg, letter) && !strings.HasPrefix(arg, "--") && (arg[0] == '-' || i == 0 && c.is("tar")) {
			return c.args[i+1]
		}
	}
	return ""
}

func (c *call) copies() bool {
	return c.is("cp", "scp", "rsync", "rclone", "zip", "7z") || c.is("tar") && len(c.args) > 0 && createsTar.MatchString(c.args[0]) || uploads(c) ||
		c.is("cat", "grep", "base64") && (len(c.writes) > 0 || c.feeds("tee", "curl", "nc", "ssh"))
}
