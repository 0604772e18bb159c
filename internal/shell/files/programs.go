// Package files holds the shell's programs that walk, describe or search a tree of files.
package files

import (
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/dates"
)

// Programs are the package's, by name.
var Programs = map[string]command.Program{
	"grep": grep, "egrep": grep, "fgrep": grep, "zgrep": grep, "zegrep": grep,
	"find": find, "xargs": xargs, "ls": ls, "stat": stat, "du": du, "file": fileType, "getcap": getcap,
	"readlink": readlink, "realpath": readlink, "basename": basename, "dirname": dirname, "date": dates.Date,
}
