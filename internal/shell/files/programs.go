// Package files holds the shell's programs that walk, describe or search a tree of files.
package files

import "github.com/postmortem/postmortem/internal/shell/command"

// Programs are the package's, by name.
var Programs = map[string]command.Program{}
