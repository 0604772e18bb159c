package shell

import (
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var encryptsInBulk = &Behaviour{Does: "encrypts the files that it finds and destroys the originals", Stage: finding.Impact, Technique: "T1486", Weight: Odd}

var (
	cipherName  = regexp.MustCompile(`^(enc$|aes-?\d|des3$|chacha20$)`)
	inputOption = regexp.MustCompile(`^-in$`)
	gpgEncrypts = regexp.MustCompile(`^(-[a-z]{0,2}[ce][a-z]{0,2}|--symmetric|--encrypt)$`)
	backupFile  = regexp.MustCompile(`(?i)backup|archive|dump|/var/log/|\.(sql|tar|tgz|gz|bz2|xz|zst|bak|log)\*?$`)
)

func (c *call) encrypts() bool {
	if c.is("openssl") {
		return anyMatch(cipherName, c.args) && !c.has("-d")
	}
	return c.is("gpg", "gpg2") && anyMatch(gpgEncrypts, c.args)
}

func (c *call) plaintexts() []string {
	switch {
	case len(c.reads) > 0:
		return slices.Clone(c.reads)
	case c.is("openssl"):
		return c.valuesOf(inputOption)
	}
	return []string{c.args[len(c.args)-1]}
}

func (c *call) deletes() bool { return c.is("rm", "shred", "unlink") }

// isBackup knows the files that honest jobs encrypt and then delete.
func isBackup(name string) bool { return backupFile.MatchString(name) }

func encryptsWhatItFinds(calls []*call) bool {
	var finds, deletesAll bool
	var encrypted []string
	deleted := map[string]bool{}
	for _, c := range calls {
		switch {
		case c.is("find") && !slices.ContainsFunc(c.searchTerms(), isBackup):
			finds, deletesAll = true, deletesAll || c.has("-delete")
		case c.encrypts():
			encrypted = append(encrypted, c.plaintexts()...)
		case c.deletes():
			for _, name := range c.operands() {
				deleted[name] = true
			}
		}
	}
	return finds && slices.ContainsFunc(encrypted, func(name string) bool {
		isEachFile := name == "{}" || strings.HasPrefix(name, "$")
		return isEachFile && (deletesAll || deleted[name])
	})
}

// searchTerms are the arguments of find before its first action.
func (c *call) searchTerms() []string {
	if at := slices.IndexFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "-exec") }); at >= 0 {
		return c.args[:at]
	}
	return c.args
}
