package shell_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const big = `x=a; for i in {1..17}; do x=$x$x; done; `

var runaways = []string{
	"while :; do :; done", "until false; do x=$(echo a); done", "for ((;;)); do :; done", "while :; do echo; done | while read l; do :; done",
	"x=a; while :; do x=$x$x; done", "x=a; while :; do x+=$x; done", `a=(x); while :; do a=("${a[@]}" "${a[@]}"); done`, "a[999999999]=x",
	"declare -A a; while :; do a[k$((i++))]=x; done", big + "while :; do eval v$((i++))=\\$x; done", `set -- a; while :; do set -- "$@" "$@"; done`,
	"f() { f; }; f", ":() { : | : & }; :", "f() { echo $(f); }; f", "f() { cat <(f); }; f", `x='eval "$x"'; eval "$x"`, `export x='sh -c "$x"'; sh -c "$x"`,
	"echo {1..99999999}", "echo " + strings.Repeat("{,}", 40), "echo {a..z}{a..z}{a..z}{a..z}{a..z}{a..z}", "echo " + strings.Repeat("*/", 40),
	big + "echo ${x//a/$x}", big + `y=${x:0:30000}; echo ${x##${y//a/?}b}`, big + `[[ $x == ${x:0:20000}*b*a ]]`, big + `[[ $x =~ (a{1,900}){1,9}b ]]; echo $x | grep -E '(a?){900}[^a]'`,
	"a=b+b b=c+c c=d+d d=e+e e=f+f f=g+g g=h+h h=i+i i=j+j j=k+k k=l+l l=m+m m=n+n n=o+o o=p+p p=q+q q=r+r r=s+s s=t+t t=u+u u=v+v v=w+w w=1; echo $((a))",
	`x='!'; for i in {1..12}; do x=$x$x; done; x+=x; echo $((x))`, `x='!'; for i in {1..12}; do x=$x$x; done; x+=x; echo ${i:=1}${n:=x}${i:n}`,
	big + `y=${x:0:3000}; echo $((${y//a/+1$y}))`, big + `IFS=$x; echo $x`, "f() " + strings.Repeat("{ ", 900) + "f" + strings.Repeat(";}", 900) + "; f",
	"grep -i '" + strings.Repeat("[B-𞥂]", 512) + "' loop", `jq -n '"a" | test("[\\x{100}-\\x{10ffff}]" * 512; "i")'`,
	"x=$(yes)", "cat <(yes)", "yes | xargs", "yes | mapfile a", "yes | read -d x", "yes | grep -B 999999999 n", "yes | grep -f - loop",
	"find . -printf %999999999p", "stat -c %999999999n .", big + `echo $x | xargs -Ia echo $x`, big + `echo $x$x$x$x | grep -oE 'a|a.*b'`,
	"yes | sort", "yes | tac", "yes | tail -999999999", "yes | uniq -c", "yes | paste -s", "yes | column -t", "yes | tr -d '\\n' | rev", "yes | diff - loop", "yes | base64 | md5sum",
	"seq 1e18", "printf %999999999s", "printf %.999999999f 1", "seq -f %999999999g 1", "echo a | nl -w 999999999", "join <(yes | head -9999) <(yes | head -9999)",
	"diff <(seq 60000) <(seq 60000 | rev)", "yes | od -v", "yes | xxd", "yes | strings -n 1",
	"sed ':a;ba' loop", "sed ':a;s/.*/&&/;ta' loop", "sed ':a;H;G;ba' loop", "sed 'G;D' loop; sed -e :a -e 'a x' -e ba loop", "yes | sed 'H;d'", big + `echo $x | sed "s/a/${x:0:9000}/g"`,
	"awk 'BEGIN { for (;;); }'", `awk 'BEGIN { for (s = "a";;) s = s s }'`, "awk 'BEGIN { for (;;) a[i++] }'", "awk 'BEGIN { $999999999 = 1 }'", "awk 'BEGIN { NF = 1e9 }'",
	`awk 'BEGIN { printf "%*d", 1e9, 1 }'`, big + `echo $x | awk '{ gsub(/a/, $0) }'`, big + `echo $x | awk '{ for (;;) split($0, a, "") }'`, "yes | awk -v RS=x 1",
	"jq -n 'def f: f; f'", "jq -n 'def f: 1 + f; f'", "jq -n '[range(1e18)]'", `jq -n '"a" | until(false; . + .)'`, `jq -n '"a" * 2e9'`, "jq -n '.[5e8] = 1'", "jq -n 'setpath([5e8]; 1)'",
	"jq -n 'reduce range(99) as $i (1; [., .])'", "jq -n 'reduce range(99) as $i (1; [., .]) | . == .'", `jq -n 'reduce range(99) as $i ("a"; "\(.)\(.)")'`, "jq -n 'reduce range(9999) as $i (1; [.])'",
	"jq -n '9 | until(false; . * .)'", "jq -n '[range(30000)] | . - map(-.)'", `jq -n '[range(30000)] | join("a" * 99999)'`, `jq -n '"a" * 99999 | gsub("a.*b|a"; "x")'`,
	`jq -n '("a" * 999999) as $s | range(1e9) | $s[1:] | empty'`, "jq -n '[range(9999) | []] + [[range(9999)]] | transpose'", `jq -n '"9" * 999999 | tonumber'`, "yes 1 | jq -s",
	"find . -exec find . -exec find . -exec find . -exec find . -exec find . {,,,,,,,,,,,,,,,,,,,,,,,}. \\; \\; \\; \\; \\; 2>&1; while :; do ls -lR; done >/dev/null",
}

var loops = map[string]string{"a": "-> .", "b": "-> .", "c": "-> .", "loop": "text\n"}

func TestRunawayCommandsAreStoppedAtTheSamePointEveryTime(t *testing.T) {
	root := shelltest.Tree(t, loops)
	limits := command.Limits{Work: 30e6, Memory: 16 << 20}
	for _, line := range runaways {
		first := shelltest.RunWith("{ "+line+"\n} >/dev/null", shell.Config{FS: shelltest.Folder(root), Limits: limits})
		if assert.ErrorContains(t, first.Err, "stopped: ", "%s\n%.200s", line, first.Stderr) {
			again := shelltest.RunWith("{ "+line+"\n} >/dev/null", shell.Config{FS: shelltest.Folder(root), Limits: limits})
			assert.Equal(t, first, again, line)
		}
	}
}

// BenchmarkRunaways shows what each costs a server before an episode's limits stop it, beside the plainest.
func BenchmarkRunaways(b *testing.B) {
	root := shelltest.Tree(b, loops)
	for _, line := range runaways {
		b.Run(strings.TrimPrefix(line, big), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shelltest.Run(root, "{ "+line+"\n} >/dev/null")
			}
		})
	}
}

func TestExpansionsThatCannotBeMeteredAreRefused(t *testing.T) {
	const bomb = `${y//1/${y//1/${y//1/${y//1/$y}}}}`
	for _, line := range []string{
		"echo " + bomb, "x='a[" + bomb + "]'; echo $((x))", "x='a[" + bomb + "]'; echo ${!x}", "x='a[" + bomb + "]'; echo ${y:x}",
		"let 'a[" + bomb + "]'", "x='a[" + bomb + "]'; [[ x -eq 1 ]]; a[x]=1", "x='" + bomb[1:] + "]'; p='a[$'; echo $(($p$x))",
	} {
		assert.Contains(t, shelltest.Run(t.TempDir(), "y=$(printf 1%.0s {1..999}); "+line).Stderr, "is not supported", line)
	}
}

func TestJqPaysForAllOfALargePattern(t *testing.T) {
	assert.ErrorContains(t, shelltest.Run(t.TempDir(), `jq -n '"" | test("a{999}b" * 500)'`).Err, "stopped: ")
}

func TestLoginProgramsReadGzipAndPayForIt(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(make([]byte, 384))
	require.NoError(t, err)
	for range 5000 {
		require.NoError(t, writer.Flush()) // each adds an empty block
	}
	require.NoError(t, writer.Close())
	root := shelltest.Tree(t, nil)
	require.NoError(t, os.WriteFile(filepath.Join(root, "wtmp.1"), packed.Bytes(), 0o600))

	assert.Regexp(t, `^\[0\] \[00000\] .*\n$`, shelltest.Run(root, "utmpdump wtmp.1").Stdout)
	tight := shell.Config{FS: shelltest.Folder(root), Limits: command.Limits{Work: 1e6, Memory: 1 << 20}}
	assert.ErrorContains(t, shelltest.RunWith("utmpdump wtmp.1", tight).Err, "stopped: ")
}

func TestReadingFilesEarnsWorkOnce(t *testing.T) {
	root := shelltest.Tree(t, map[string]string{"log": strings.Repeat("a line of a log\n", 20_000)})
	run := func(line string, perByte int64) error {
		return shelltest.RunWith(line, shell.Config{FS: shelltest.Folder(root), Limits: command.Limits{Work: 1e6, WorkPerByte: perByte, MaxWork: 1e9, Memory: 1 << 20}}).Err
	}
	require.Error(t, run("grep -c a log", 0))
	require.NoError(t, run("grep -c a log", 50))
	require.Error(t, run("for i in {1..20}; do grep -c a log; done", 50))
}

func TestPollEndsACommand(t *testing.T) {
	cancelled := errors.New("cancelled")
	config := shell.Config{FS: shelltest.Folder(t.TempDir()), Limits: shelltest.Limits, Poll: func() error { return cancelled }}
	assert.ErrorIs(t, shelltest.RunWith("yes | cat | wc -l", config).Err, cancelled)
}

func TestNothingOfTheMachineShows(t *testing.T) {
	t.Setenv("SERVER_SECRET", "secret")
	root := shelltest.Tree(t, map[string]string{"etc/passwd": "ana:x:1000:10::/home/ana:/bin/bash\n"})
	for line, want := range map[string]string{
		"echo ~ ~ana ~root ~nobody [$SERVER_SECRET] ${!SERVER*}": "/root /home/ana ~root ~nobody []\n",
		"env | grep -c secret; env -i sh -c 'echo $PATH'":        "0\n/usr/sbin:/usr/bin\n",
		"echo /proc/* /../* ../../usr/*":                         "/proc/* /../etc ../../usr/*\n",
		"TZ=Asia/Tokyo date -d @0 +%H 2>&1":                      "date: the host has no zone file /usr/share/zoneinfo/Asia/Tokyo, so UTC is used; an offset such as TZ=UTC-3 always works\n00\n",
		"{ echo x >/dev/tcp/127.0.0.1/1; } 2>&1":                 "bash: /dev/tcp/127.0.0.1/1: Read-only file system; use a pipe, a variable or <(...)\n",
		"sh /etc/passwd 2>&1; /etc/passwd 2>&1 | cut -d. -f1":    "sh: only -c is supported; scripts are never run\nbash: /etc/passwd: command not found\n",
	} {
		assert.Equal(t, want, shelltest.Run(root, line).Stdout, line)
	}
}

func TestAnUnknownProgramListsThoseThatExistOnce(t *testing.T) {
	output := shelltest.Run(t.TempDir(), "python3 -c 1; curl x")
	assert.Equal(t, 127, output.Status)
	assert.Regexp(t, `^bash: python3: command not found\. .* awk .* grep .*\nbash: curl: command not found\n$`, output.Stderr)
}
