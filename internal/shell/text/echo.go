package text

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/postmortem/postmortem/internal/shell/command"
)

var echoFlags = regexp.MustCompile(`^-[neE]+$`)

func echo(c *command.Call) error {
	flags, words := "", c.Args
	for ; len(words) > 0 && echoFlags.MatchString(words[0]); words = words[1:] {
		flags += words[0]
	}
	line := strings.Join(words, " ")
	if strings.LastIndexByte(flags, 'e') > strings.LastIndexByte(flags, 'E') {
		line, _, _ = expand.Format(&expand.Config{}, line, nil)
	}
	if !strings.Contains(flags, "n") {
		line += "\n"
	}
	c.Print(line)
	return nil
}
