package awk_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

func evidence(t testing.TB) string {
	var many strings.Builder
	for i := range 500 {
		fmt.Fprintf(&many, "10.0.%d.%d user%d %d\n", i%7, i*31%251, i%45, i*i%1000)
	}
	return shelltest.Tree(t, map[string]string{
		"auth.log": `Mar  3 10:00:01 web sshd[411]: Failed password for root from 203.0.113.9 port 4022 ssh2
Mar  3 10:00:07 web sshd[411]: Failed password for invalid user admin from 203.0.113.9 port 4023 ssh2
Mar  3 10:02:44 web sshd[502]: Accepted publickey for deploy from 198.51.100.4 port 50110 ssh2
Mar  4 02:13:00 web sudo:   deploy : TTY=pts/0 ; PWD=/home/deploy ; USER=root ; COMMAND=/bin/bash
`,
		"passwd":    "root:x:0:0:root:/root:/bin/bash\nwww:x:33:33::/var/www:/usr/sbin/nologin\ndeploy:x:1000:1000::/home/deploy:/bin/sh\n",
		"stanzas":   "\nPackage: a\nVersion: 1\n\n\nPackage: b\nVersion: 2\n",
		"history":   "#1700000000\nls -l\n#1700000060\ncat /etc/shadow",
		"many":      many.String(),
		"count.awk": "# counts lines\nfunction twice(n) {\n\treturn 2 * \\\n n\n}\n/a/ { n++ }\n/[/]/ { n++ }\nEND { print twice(n) }\n",
		"folder/":   "",
	})
}

func TestAgreesWithGawk(t *testing.T) {
	commands, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	shelltest.Compare(t, evidence(t), string(commands), "gawk")
}
