package text

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func echo(c *command.Call) error {
	words, ending, escapes := c.Args, "\n", false
	for ; len(words) > 0 && isEchoFlag(words[0]); words = words[1:] {
		for _, letter := range words[0][1:] {
			if letter == 'n' {
				ending = ""
			} else {
				escapes = letter == 'e'
			}
		}
	}
	line := strings.Join(words, " ")
	c.Fit(len(line))
	stopped := false
	if escapes {
		c.Spend(10 * len(line))
		line, stopped = unescape(line, inEcho)
	}
	if !stopped {
		line += ending
	}
	c.Print(line)
	return nil
}

func isEchoFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], "neE") == ""
}
