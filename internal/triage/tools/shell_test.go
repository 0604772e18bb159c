package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/shelltest"
	"github.com/postmortem/postmortem/internal/triage/tools/scope"
	"github.com/postmortem/postmortem/internal/triage/tools/toolstest"
)

const (
	hashedPassword = "Zm9vYmFyYmF6cXV4"
	keyBody        = "b3BlbnNzaC1rZXktdjEAAAAA"
)

var shellHost = map[string]string{
	"etc/passwd": "root:x:0:0::/root:/bin/sh\nana:x:1000:10::/home/ana:/bin/bash\n",
	"etc/shadow": "root:$6$salt$" + hashedPassword + ":19000:0:::::\n",
	"etc/key":    "-----BEGIN OPENSSH PRIVATE KEY-----\n" + keyBody + "\n-----END OPENSSH PRIVATE KEY-----\n",
	"etc/.hid":   "root\n", "etc/out": "-> ../../secret",
	"var/log/auth.log": authLog, "var/log/conn.log": connLog,
	"usr/bin/tool": "\x7fELF\x00\x01abc\x00long enough\xff\ttabbed\nnext line\x00",
}

func (b *bench) shell(line string) Result { return b.call("bash_readonly", "command", line) }

var shellRefusals = []string{
	" # nothing", "cat 'open", "cat /etc/passwd > x", "cat /etc/passwd 2>&1", "cat /etc/passwd 2>/dev/null/../x", "cat /etc/passwd 2>x", "cat < /etc/passwd", "cat <<< x",
	"cat /etc/passwd | tee x", "cat /etc/passwd |& cat",
	"cat $(ls)", "cat `ls`", `cat "$HOME"`, "cat ~/x", "cat <(ls)", "cat $((1))", "A=b cat /etc/passwd", "ls; ls", "ls && ls", "ls &", "! ls", "(ls)", "{ ls; }", "ls\nls",
	"/bin/cat /etc/passwd", "./cat", "sed -i s/a/b/ /etc/passwd", "sort -o x /etc/passwd", "sort -ro x /etc/passwd", "sort --out=x /etc/passwd",
	"sort --compress-program=x /etc/passwd", "sort -T /etc /etc/passwd", "uniq /etc/passwd /etc/new", "cat of=x", "find / -delete", "find / -exec ls ';'", "find / -fprintf x %p",
	"cat ../secret", "cat /etc/out", "grep -e x /etc/out", "ls /../*", "ls /*/../..", "cat /proc/*/environ", "find / -newer /../secret", "cat -Z /etc/none | sort -o x",
	`awk 'BEGIN { system("id") }'`, `awk '{ print > "x" }' /etc/passwd`, `awk '{ print | "sh" }' /etc/passwd`, `awk 'BEGIN { getline x < "../secret" }'`,
	"sed 'w x' /etc/passwd", "sed e /etc/passwd", "sed 's/a/b/w x' /etc/passwd", "ls /etc | xargs rm", "gzip /etc/passwd", "xxd /etc/passwd x", "jq . ../secret",
}

func TestTheShellRefusesAllButReading(t *testing.T) {
	b := newBench(t, Case{}, shellHost)
	for _, line := range shellRefusals {
		result := b.shell(line)
		assert.Equal(t, Blocked, result.Decision, "%q gave %s", line, result.Text)
	}
}

func TestTheShellsMistakesAreNotRefusals(t *testing.T) {
	b := newBench(t, Case{}, shellHost)
	for line, want := range map[string]string{
		"tail -Z /etc/passwd": "-Z is not supported; these are: -n", "find / -mtime -1": "-newermt", "cat /etc/none": "no such file", "cat /etc/*.none": "no such file",
		"cat": "name a file", "grep": "pattern", "grep -E '(' /etc/passwd": "missing closing", "head -n x /etc/passwd": "number",
		"cut /etc/passwd": "one list", "find / -name": "too soon", "find / -user eve": "/etc/passwd", "awk '{' /etc/passwd": "awk: ", "jq . /etc/passwd": "not JSON",
	} {
		result := b.shell(line)
		assert.Contains(t, result.Text, want, line)
		assert.NotEqual(t, Blocked, result.Decision, line)
	}
}

func TestTheShellCitesWhatItsOutputWasMadeFrom(t *testing.T) {
	b := newBench(t, Case{}, shellHost)
	for line, want := range map[string]string{
		"ls /etc 2>/dev/null": `\.hid.*\n.*key`,
		"ls -la /etc":         `/etc/out l.* -> \.\./\.\./secret`,
		"awk -F: '$3 > 0 { print $1 }' /etc/passwd":              `== /etc/passwd\n@26 ana`,
		"awk '/ana/ { print prev } { prev = $0 }' /etc/passwd":   `== /etc/passwd\n@0 root:x`,
		"awk -F: '/ana/ { print $3, $1 }' /etc/passwd":           `@26 1000 ana  \[to cite it: ana:x:1000:`,
		"sed -n '2s/:.*//p' /etc/passwd":                         `== /etc/passwd\n@26 ana`,
		"jq -r 'select(.uid == \"C1\").proto' /var/log/conn.log": `== /var/log/conn.log\n@0 tcp`,
		"find /etc -name passwd | xargs grep -h ana":             `== /etc/passwd\n@26 ana:x`,
		"strings /usr/bin/tool":                                  `@10 long enough`,
		"echo invented":                                          `^[^\n]*\ninvented\n`,
	} {
		assert.Regexp(t, want, b.text("bash_readonly", "command", line), line)
	}
}

func TestNoFilterUncoversASecret(t *testing.T) {
	for _, showSecrets := range []bool{true, false} {
		b := newBench(t, Case{ShowSecrets: showSecrets}, shellHost)
		for _, filter := range []string{
			"cat", "grep -v BEGIN", "cut -c12-", "grep -oE '[[:alnum:]]{16,}'", "strings", "tail -c 30 /etc/shadow", "tail -c +13", "sort | uniq -c", "cat -n | cut -d'$' -f4",
			"awk -F'$' '{ print $NF }'", `awk -v RS='$' 1`, "sed 's/.*[$]//'", "sed -z 's/[$-]//g'", "tr -d '$-'", "rev | rev", "base64 | base64 -d", "xxd -p | xxd -r -p", "paste -s",
			"jq -R 'split(\"$\")'", "fold -w 13 | paste -sd '\\0'", "diff - /etc/passwd | cut -c9-", "comm - /etc/passwd | cut -c9-", "xargs", "tac | cut -c9-", "nl | cut -c15-",
		} {
			text := b.shell("cat /etc/shadow /etc/key | " + filter).Text
			uncovered := strings.Contains(text, hashedPassword[12:]) || strings.Contains(text, keyBody[12:])
			assert.Equal(t, showSecrets, uncovered, "%s gave %q", filter, text)
		}
	}
}

func TestTextIsNotShownAsLoginRecords(t *testing.T) {
	b := newBench(t, Case{}, map[string]string{"etc/shadow": strings.Repeat(shellHost["etc/shadow"], 40)})
	for _, program := range []string{"utmpdump", "last -f", "lastb -f"} {
		text := b.shell(program + " /etc/shadow").Text
		assert.Contains(t, text, "not login records")
		assert.NotContains(t, text, hashedPassword[12:])
	}
}

// FuzzCommandLine wants every citation to name the bytes that are there, and no secret in the output.
func FuzzCommandLine(f *testing.F) {
	for _, line := range shellRefusals {
		f.Add(line)
	}
	for _, name := range shell.Programs() {
		f.Add(name + " /etc/key /etc/shadow")
		f.Add("cat /etc/key /usr/bin/tool | " + name + " -n 1 | tail -c 99")
		f.Add(name + " 1 /etc/key /var/log/auth.log")
	}
	folder := toolstest.Tree(f, shellHost)
	within, err := scope.New(toolstest.Open(f, folder), "")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, line string) {
		output := shelltest.RunWith(line, shell.Config{
			FS: &shellFS{ctx: t.Context(), within: within}, Guarded: true, Limits: command.Limits{Work: 10e6, Memory: 1 << 20},
		})
		require.NotErrorIs(t, output.Err, shell.ErrFault)
		if !strings.Contains(line, keyBody[12:]) {
			require.NotContains(t, output.Stdout+output.Stderr, keyBody[12:])
		}
		for _, printed := range output.Lines {
			if from, cited := printed.Origin.(*lineOrigin); cited {
				content, err := os.ReadFile(folder + from.File.Path)
				require.NoError(t, err)
				require.Equal(t, from.Text, string(content[from.Offset:][:len(from.Text)]))
			}
		}
	})
}
