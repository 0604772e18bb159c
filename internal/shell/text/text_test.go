package text_test

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

// tree holds a log of odd words, and small files that are awkward in one way each.
func tree(t testing.TB) string {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`sshd Sshd sshd-session root rooted 10 9 -3 2.5 -2.50 007 1e3 2K 1M Jan dec 192.0.2.7 192.0.2.10
		a+b (x) a|b a:b :: $HOME back\slash *star v1.2~rc1 a.tar.gz .hidden`)
	var log, packed bytes.Buffer
	for range 300 {
		for range random.IntN(5) {
			log.WriteString(words[random.IntN(len(words))] + []string{" ", "  ", "\t", ":"}[random.IntN(4)])
		}
		log.WriteString(words[random.IntN(len(words))] + "\n")
	}
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(log.Bytes())
	require.NoError(t, zipper.Close())
	return shelltest.Tree(t, map[string]string{
		"log": log.String(), "log.gz": packed.String(), "empty": "", "dir/one": "1\n", "two words": "x\n", `a\b`: "y\n",
		"passwd":  "root:x:0:0::/root:/bin/sh\nana:x:1000:10::/home/ana:/bin/bash\nbin:x:2:2::/:/bin/false\n",
		"group":   "ana:x:10:\nbin:x:2:root\nsudo:x:27:ana\n",
		"unended": "root one\r\n\n\n\n  last root\twithout an end",
		"binary":  "\x7fELF\x00\x01abc\x00long enough\xff\ttabbed\nnext line\x00w\x00i\x00d\x00e\x00!\x00\x00\x00\x80\x89",
	})
}

func compare(t *testing.T, lines string, needs ...string) {
	t.Helper()
	t.Parallel()
	shelltest.Compare(t, tree(t), lines, needs...)
}

func TestCat(t *testing.T) {
	compare(t, `
cat log unended empty "two words" binary
cat none dir passwd
cat -n unended passwd; cat -b unended; cat -sn unended
cat -A unended binary; cat -v binary; cat -E unended; cat -T unended; cat -et binary
echo x | cat passwd - group
zcat log.gz | tail -3; gunzip -c log.gz | wc; gzip -dc log.gz | head -1; zcat -f passwd; zcat < log.gz | wc -l
cat log.gz | gunzip | wc -c; cat passwd | less`, "gzip", "less")
}

func TestHeadAndTail(t *testing.T) {
	compare(t, `
head log; head -3 log; head -n0 log; head -n 100 unended; head --lines=2 < log
head -q -n 2 log unended; head -v -n1 log; head -n 1 unended empty none dir passwd
head -n -298 log; head -n -1 unended; head -n -0 unended; head -n -9 unended
head -c 33 log; head -c1K log; head -c -5 unended; head -c 3 binary passwd; head -5c log
cat -n log | head -n -295; cat -n log | tail -n 3; cat -n unended | tail -1
tail log; tail -2 unended; tail -n 0 log passwd; tail -n +298 log; tail -n +0 passwd; tail +2 passwd; tail -n -1 passwd
tail -c 41 log; tail -c +14 unended; tail -c 1k log; tail -c 900 binary
tail -n 1 unended empty dir passwd; tail -n +1 passwd group
{ head -1; echo then; head -c 3; echo; cat; } < passwd
head -n x log`)
}

func TestWc(t *testing.T) {
	compare(t, `
wc log; wc -l log; wc -c < log; wc < log; cat log | wc; cat log | wc -w; wc -lc unended
wc log unended binary empty; wc -L log binary unended; wc -m log; wc empty
wc -l none passwd dir
wc -l <(cat log) passwd; echo a | wc -l - passwd`)
}

func TestSort(t *testing.T) {
	compare(t, `
sort log unended binary empty; sort -r log; sort -u log
sort -n log; sort -rn log; sort -nu log; sort -g log; sort -h log; sort -M log; sort -rh log
sort -V log; sort -Vu log
sort -fu log; sort -d log; sort -b unended log; sort -i binary log
sort -k2 log; sort -k2,2nr -k1,1 log; sort -s -b -k3,3 log; sort -r -k2,2n log; sort -k2b,2 -k1.2,1.3r log
sort -t: -k2,3 -r log; sort -t : -nuk2 log; sort -t. -k4,4n -k1.2 log; sort -t$'\t' -k2.2b,3.1b log; sort -k3,2 log
sort -z binary; sort -zr unended
sort -c log
sort log | sort -c
sort passwd none
sort -k0 log
sort -t ab log`)
}

func TestUniq(t *testing.T) {
	compare(t, `
cut -d' ' -f1 log | sort | uniq -c | sort -rn | head -20
sort log | uniq -d; sort log | uniq -D; sort -f log | uniq -iu; sort log | uniq -cd
uniq unended; uniq -c empty; uniq -c -f1 log; uniq -s2 -w1 -c log; sort log | uniq -D -w3; uniq -z binary
uniq none`)
}

func TestCut(t *testing.T) {
	compare(t, `
cut -d: -f1,3- passwd; cut -d: -f7,1 passwd; cut -f2 log unended; cut -s -d$'\t' -f2 log; cut -d' ' -f-2,2-3,9 log
cut -c-3,7-9 log; cut -b5- binary unended; cut -d '' -f2 binary
cut -d: --complement -f2,4-5 passwd; cut --complement -c2-4 passwd; cut -d: -f1,6- --output-delimiter=' | ' passwd
cut -c1-2,3-4,4-6 --output-delimiter=_ passwd
cut passwd
cut -f0 passwd
cut -d ab -f1 passwd`)
}

func TestTr(t *testing.T) {
	compare(t, `
tr a-z A-Z < log; tr '[:upper:]' '[:lower:]' < log; tr -d '\r\n' < unended; tr '\0' '\n' < binary; tr 'A-Za-z' 'N-ZA-Mn-za-m' < passwd
tr -s ' ' < log; tr -s '\n' < unended; tr -s ' \t:' '\n' < log; tr -cd '[:print:]\n' < binary; tr -cs '[:alnum:]' '[\n*]' < passwd
tr -ds o t < passwd; tr -t abc x < passwd; tr abcr '[x*2]y' < passwd; tr -d '[]:-' < passwd; tr '\000-\037' . < binary; tr -c a-z _ < group
tr a < passwd
tr z-a x < passwd`)
}

func TestEchoAndPrintf(t *testing.T) {
	compare(t, `
echo -e 'a\tb\x41\0101\101\e[0m %s \q \\ \"' 'end\'; echo -ne 'a\cb' c; echo -eE 'a\n'; echo -x -n; echo -
printf '%s\n' a 'b c'; printf '%s=%s;' a b c; printf 'none\n' a b; printf '%s|%d|\n'; printf -- '-%%\101\x41\"\c\n'
printf '[%5s][%-5s][%.2s][%*s][%-*.*s][%c][%3c]\n' a b cdef -4 g 5 2 hijk lm n
printf '%d %i %5d %-5d| %05d %+d % d %.3d %x %X %#x %o %#o %u %ld %02x\n' 1 -2 3 4 -5 6 7 8 255 255 255 8 8 -1 0x10 "'A"
printf '%f %.2f %.0f %8.3f %-8.1f| %08.2f %e %.2E %g %g %g %g %G\n' 1 2.675 2.5 3.14159 1e2 -1.5 12345.678 0.00012 100000 1000000 0.0001 1.50 1e-10
printf '%b|%s\n' 'a\n\0101\101' 'a\n' 'x\cy' z
printf '%q\n' '' a 'a b' "it's" '$x;*' $'a\n\e\xff' '#a#' '~a=b:c,d/@%+'
printf '%d\n' 12abc x 3.5 ' 4' 010
printf 'a%'
printf '---\n'
printf`)
}

func TestChecksums(t *testing.T) {
	compare(t, `
md5sum log.gz empty 'a\b'; sha1sum -b binary; sha512sum passwd; cat log | sha256sum; md5sum - <(echo a) < log
sha256sum none dir passwd
md5sum log passwd 'two words' | md5sum -c
md5sum log passwd group | tr g p | md5sum -c --quiet -
md5sum log passwd | tr l x | md5sum -c --ignore-missing
md5sum -c <(echo junk; md5sum log; echo 'd41d8cd98f00b204e9800998ecf8427e  passwd') 2>&1
echo 'd41d8cd98f00b204e9800998ecf8427e  passwd' | md5sum -c --status
md5sum -c passwd`)
}
