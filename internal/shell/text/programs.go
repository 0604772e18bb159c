// Package text holds the shell's filters: the programs that turn lines into other lines.
package text

import (
	"crypto/md5"  //nolint:gosec // md5sum is asked for by name
	"crypto/sha1" //nolint:gosec // as above
	"crypto/sha256"
	"crypto/sha512"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/text/sed"
)

// Programs are the package's, by name.
var Programs = map[string]command.Program{
	"base64":    failsWithOne(base64Encoding.filter),
	"base32":    failsWithOne(base32Encoding.filter),
	"cat":       failsWithOne(cat),
	"cmp":       compareBytes,
	"column":    failsWithOne(column),
	"comm":      failsWithOne(comm),
	"cut":       failsWithOne(cut),
	"diff":      diff,
	"echo":      echo,
	"expr":      expr,
	"fold":      failsWithOne(fold),
	"gunzip":    failsWithOne(zcat),
	"gzip":      failsWithOne(zcat),
	"head":      failsWithOne(head),
	"hexdump":   failsWithOne(hexdump),
	"join":      failsWithOne(join),
	"less":      failsWithOne(less),
	"md5sum":    failsWithOne(checksum(md5.New)),
	"more":      failsWithOne(less),
	"nl":        failsWithOne(nl),
	"od":        failsWithOne(od),
	"paste":     failsWithOne(paste),
	"printf":    printf,
	"rev":       failsWithOne(rev),
	"sed":       sed.Run,
	"seq":       failsWithOne(seq),
	"sha1sum":   failsWithOne(checksum(sha1.New)),
	"sha256sum": failsWithOne(checksum(sha256.New)),
	"sha512sum": failsWithOne(checksum(sha512.New)),
	"sort":      sortLines,
	"strings":   failsWithOne(printableStrings),
	"tac":       failsWithOne(tac),
	"tail":      failsWithOne(tail),
	"tee":       failsWithOne(tee),
	"tr":        failsWithOne(tr),
	"uniq":      failsWithOne(uniq),
	"wc":        failsWithOne(wc),
	"xxd":       xxd,
	"yes":       yes,
	"zcat":      failsWithOne(zcat),
	"zless":     failsWithOne(less),
	"zmore":     failsWithOne(less),
}

// failsWithOne is for the programs whose status after a mistake is 1, and not 2.
func failsWithOne(program command.Program) command.Program {
	return func(c *command.Call) error {
		err := program(c)
		if err != nil {
			c.Status = 1
		}
		return err
	}
}
