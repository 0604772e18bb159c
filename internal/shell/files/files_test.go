package files_test

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

func host(t testing.TB) string {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`sshd Sshd sshd-session root rooted 10 9 -3 2.5 192.0.2.7 a+b (x) a|b a:b :: $HOME back\slash *star {2} /tmp/x`)
	var log, packed bytes.Buffer
	for range 400 {
		for range random.IntN(5) {
			log.WriteString(words[random.IntN(len(words))] + []string{" ", "  ", "\t", ":"}[random.IntN(4)])
		}
		log.WriteString(words[random.IntN(len(words))] + "\n")
	}
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(log.Bytes())
	require.NoError(t, zipper.Close())
	root := shelltest.Tree(t, map[string]string{
		"etc/users": "root:x:0:0::/root:/bin/sh\nana:x:1000:10::/home/ana:/bin/bash\n", "etc/.hidden": "root\n", "etc/words": "rooted\na+b\n",
		"etc/logs": "-> ../var/log", "etc/broken": "-> nowhere", "opt/self": "-> .", "srv/": "",
		"var/log/a.log": log.String(), "var/log/b.log": "root one\r\n\nlast root without an end", "var/log/old/a.gz": packed.String(), "var/log/empty": "",
		"usr/bin/tool": "\x7fELF\x00\x01abc\x00long enough\xff\ttabbed\nnext line\x00", "usr/bin/two words": "#!/bin/sh\n",
	})
	require.NoError(t, os.Chmod(root+"/usr/bin/tool", 0o755|fs.ModeSetuid))
	require.NoError(t, os.Chtimes(root+"/var/log/b.log", time.Time{}, time.Date(2020, 5, 1, 12, 0, 0, 123456789, time.UTC)))
	require.NoError(t, os.Chtimes(root+"/var/log/empty", time.Time{}, time.Now().Add(-50*time.Hour)))
	return root
}

func TestGrepAgreesWithGNU(t *testing.T) {
	shelltest.Compare(t, host(t), `
grep root var/log/*.log
grep -hin SSHD var/log/*.log
grep -vc root var/log/*.log
grep -w root var/log/a.log
grep -ow -e root -e 10 var/log/a.log
grep -w -- -3 var/log/a.log
grep -wF -e /tmp/x -e '(x)' -e root var/log/a.log
grep -x -e root -e 10 var/log/a.log
grep 'a+b\|(x)' var/log/a.log
grep '^\(root\|sshd\)\{1,2\}.*9$' var/log/a.log
grep '*star' var/log/a.log
grep 'a|b.$HOME' var/log/a.log
grep "[\\]s" var/log/a.log
grep -E 'ro{,2}t|\{2\}' var/log/a.log
grep '\<sshd\>[[:space:]]' var/log/a.log
grep -oE '([0-9]+\.){3}[0-9]+|sshd|sshd-session' var/log/a.log
grep -oP '\d+\.\d' var/log/a.log
grep -oP 'root \K\S+' var/log/a.log
grep -oP '(?<=sshd:)\w+(?=\s)' var/log/a.log
grep -wE 'sshd|/tmp/x|-?3' var/log/a.log
grep -ob root var/log/b.log
egrep -m3 'ro+ted' var/log/a.log 2>/dev/null
fgrep -c '(x)' var/log/a.log 2>/dev/null
zgrep -c 192.0.2.7 var/log/old/a.gz var/log/a.log
grep -Ff etc/words var/log/a.log
grep -cvf var/log/empty var/log/a.log
grep -c '' var/log/*
grep -n -B2 -A1 '2.5.*root' var/log/a.log
grep -A2 'rooted 10' var/log/a.log
grep -1 -m2 rooted var/log/a.log etc/users
grep -l root var/log/*.log var/log/empty
grep -L rooted var/log/*.log var/log/empty
grep -q root etc/none etc/users
grep -s root etc/none etc/users
grep nothing etc/users
grep -E '(' etc/users
grep -rc root --include='*.log' var | sort
grep -r rooted --exclude-dir=log --exclude=users | sort
grep -Rl 'root one' etc/ | sort
grep -rl 192.0.2.7 . | sort
grep -rIl e usr etc/users
grep enough usr/bin/tool
grep -ao 'long.*gh' usr/bin/tool
echo root | grep -Hn root - etc/.hidden`, "zgrep")
}

func TestRandomSearchesAgreeWithGNU(t *testing.T) {
	root := host(t)
	atom := rapid.SampledFrom(strings.Fields(`root ROOT sshd s o d 1 9 : \. . [0-9] [sS] [^a-z] (root|sshd) (a|10|) \b ^ $ o+ .* t? [ab]{1,2} |ed`))
	flags := rapid.SliceOfNDistinct(rapid.SampledFrom(strings.Fields("-i -v -c -n -o -x -m7 -l")), 0, 3, rapid.ID)
	var lines []string
	for seed := range 150 {
		pattern := "t?" + strings.Join(rapid.SliceOfN(atom, 1, 4).Example(seed), "")
		lines = append(lines, "grep -E "+strings.Join(flags.Example(seed), " ")+" '"+pattern[2*(seed%2):]+"' var/log/a.log var/log/b.log")
	}
	shelltest.Compare(t, root, strings.Join(lines, "\n"))
}

func TestFindAndXargsAgreeWithGNU(t *testing.T) {
	shelltest.Compare(t, host(t), `
find | sort
find var/ usr none | sort
find . -type l -printf '%p %l %y %f %h %d %P\n' | sort
find . -mindepth 2 -maxdepth 2 -type d,l | sort
find . -type f \( -iname '*.LOG' -o -path '*old*' \) ! -name 'b*' | sort
find . -path ./var -prune -o -type f -print | sort
find . -regex '.*/[ab]+\.\(log\|gz\)' | sort; find . -regextype posix-extended -iregex '.*(TOOL|s{2})'
find . -perm -4000; find . -type f -perm /u=s,o=x; find etc -type f -perm 644 | sort
find . -type f -size +1k -size -1000 | sort; find . -type f -size -1c; find . -empty | sort
find . -newermt 2020-05-01 ! -newermt '2020-05-01 12:01'
find var/log -type f -newer var/log/b.log | sort
find . -mtime 2; find . -mtime +1 | sort; find var -type f -mmin -60 | sort; find . -mmin +2000 -mtime -3
find . -xtype l; find -L etc -name 'b*' | sort; find . -lname '*log'; find usr -type f -executable
find var -name b.log -printf '%T@|%T+|%TY-%Tm-%Td %TH:%TM:%TS|%t|%-8s|%5m|%M|%.3f\n'
find var -name a.log -print -quit
find usr -type f -exec echo '<{}>' \; | sort; find usr -type f -exec wc -c {} + | sort
find . -type f -exec grep -q rooted {} \; -print | sort
find usr -type f -exec sh -c 'echo "${1##*/}"' _ {} \; | sort
find . -bogus
find usr -type f -print0 | sort -z | xargs -0 -n1 basename
echo 'a "b c" d\ e' f | xargs -n2 echo -; echo | xargs echo none; echo | xargs -r echo none
(echo ' a b'; echo c) | xargs -I% echo '[%]' x%; (echo a b; echo c) | xargs -L1; echo -n a,b | xargs -d, -n1
echo etc/users | xargs grep -c nothing`)
}

func TestListingsAgreeWithGNU(t *testing.T) {
	shelltest.Compare(t, host(t), `
ls; ls -a etc; ls -A etc var/log none; ls -R var; ls etc/logs; ls -d etc/logs var/; ls -F etc usr/bin; ls -p var/log
ls -tr var/log/b.log var/log/empty var/log/a.log; ls -S var/log/*.log etc/users
ls -ln var/log/*.log var/log/empty usr/bin/* etc/logs etc/broken
ls -lnh usr/bin var/log/a.log; ls -nA --full-time usr/bin; ls -go --time-style=+%s var/log/b.log; ls -nL --time-style=long-iso etc/logs/b.log
ls none
stat -c '%n|%N|%s|%a|%A|%F|%u|%y|%Y|%.3Y|%-6s|%.19y|%h|%f' var/log/b.log var/log/empty usr/bin/tool etc/logs
stat -L --printf '%F\t%n\n' etc/logs etc/broken
readlink etc/logs; readlink etc/users
basename a/b.log .log; basename -a a/ /; dirname a/b/ /a a; basename -s .gz x.gz y
du -b var/log/*.log; du -hc usr/bin/*
file -b var/log/empty usr/bin/two* etc/.hidden etc/logs var; file etc/.hidden var/log/empty none`, "file")
}

func TestDatesAgreeWithGNU(t *testing.T) {
	shelltest.Compare(t, host(t), `
date -d @1700000000; date -ud @1700000000.25 '+%F %T.%3N %N %s %z %:z %j %a %b %e %-d %Z %%'; date -d @0 -Iseconds; date -d @0 -R; date -d @0 --rfc-3339=ns
date -d 2025-08-17T09:24:31.751189-03:00 +%FT%TZ; date -d '2025-08-17 09:24:31 +0530' +%s; date -d 2025-08-17T09:24Z -I; date -d 20250817
date -d 'Mar  4 19:16:00 2025'; date -d 'Tue Mar 4 19:16:00 UTC 2025'; date -d '4 March 2025 7:16 pm EST'; date -d 'Mar 4, 2025'; date -d 03/04/2025; date -d 04-Mar-2025
date -d '2025-03-04 10:00 UTC + 3 hours'; date -d '2025-03-04 2 days ago'; date -d '1970-01-01 +19000 days' +%F; date -d '2025-01-31 next month'; date -d '2025-03-04 10:00 -5 hours'
date -d 'Mar 4 10:00' +%m-%dT%H; date -r var/log/b.log
TZ=UTC-3 date -d @0; TZ=EST5 date -d '2025-01-01 00:00' +%s; date -d 'TZ="JST-9" 2025-01-01 00:00'
(echo @1; echo 2025-01-02) | date -f - +%F
date -d 2025-02-30
date -d 04/Mar/2025:10:00:00`)
}

func TestGrepNamesThePatternsThatItCannotRun(t *testing.T) {
	for line, want := range map[string]string{`grep -P '^(?!.*root)'`: "look-around", `grep '\(a\)\1'`: "back-references"} {
		output := shelltest.Run(t.TempDir(), "echo aa | "+line)
		assert.Contains(t, output.Stderr, want)
		assert.Equal(t, 2, output.Status)
	}
}
