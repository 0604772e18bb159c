// Package text holds the shell's filters: the programs that turn lines into other lines.
package text

import "github.com/postmortem/postmortem/internal/shell/command"

// Programs are the package's, by name.
var Programs = map[string]command.Program{
	"echo": echo,
}
