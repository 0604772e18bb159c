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

func TestSedAddresses(t *testing.T) {
	compare(t, `
sed -n '3p;$p' log; sed -n '5,8p' log; sed -n '8,5p' log; sed 3q log; sed -n '298,$p' log; sed '2,$d' log; sed -n '0~100p;2~150=' log
sed -n '/rooted/,/^root/p' log; sed -n '/jan/I,+2p' log; sed -n '/1e3/,~4p' log; sed -n '0,/root/p' passwd; sed -n '1,/root/p' passwd; sed -n '/2K/,3p' log
sed -n '\,/home,p' passwd; sed '/^$/d;/^\s*#/d' unended; sed -n '2 ! p' passwd; sed '2d;2,3s/^/>/' passwd; sed -n '/ana/,$ { /bin:x/!p }' passwd
sed -n '$=' log passwd empty; sed -s -n '1p;$=;F' passwd group; sed p unended passwd unended; sed -n 2p none passwd
sed -s 'N;s/\n/+/' passwd group; sed -sn '/ana/,/sudo/p' passwd group; sed -s x passwd group
sed p dir passwd
sed '2q5' passwd
sed -n '/a/{p' passwd
sed -n 0p passwd
sed k passwd
sed 's/a/b' passwd
sed 's/a/\1/' passwd
sed 's//x/' passwd`, "sed")
}

func TestSedSubstitutes(t *testing.T) {
	compare(t, `
sed 's/root/[&]/' log; sed 's/o/0/2' log; sed 's/o/0/2g' passwd; sed -n 's/SSHD/x/Igp' log; sed 's/x*/-/g' group; sed 's/$/!/;s/^/>/' unended
sed -E 's/^([^:]*):.*:(.*)$/\2 \1/' passwd; sed 's/\(.*\):\(.*\)/\2\t\1\n\&\\/' passwd; sed -r 's/([0-9]+\.){3}[0-9]+/IP/g' log; sed -E 's/(a)|(b)/<\1\2>/g' group
sed 's|/bin|\||;s/[/]/_/;s/\//=/' passwd; sed 's#:#\##g' group; sed 's/\r$//;s/[ \t]\+/ /g' unended; sed 's/\x00/\x41/g' binary; sed 's/[[:space:]]*$//' unended
sed -E 's/(\w)(\w+)/\u\1\U\2\E!/g' passwd; sed 's/.*/\L\u&/' log; sed '/ana/s//X/g' passwd; sed 's/\bbin\b/B/g' passwd; sed -e 's/a/b/' -e 's/b/c/' group
sed 'y/abc/\n\/x/' group; sed -z 's/\n/,/g' passwd; sed -z 's/^/>/' binary; sed ':a;s/^.\{1,20\}$/ &/;ta' group; sed 's/ana/X/;T;s/$/ hit/' passwd`, "sed")
}

func TestSedCommands(t *testing.T) {
	compare(t, `
sed '2a after' passwd; sed '1i\  before\ttab' passwd; sed '$a end' unended; sed '1,2c gone' passwd; sed '2!c x' passwd; sed -e '1a\' -e 'one\' -e two group
sed -n '/ana/{n;p}' passwd; sed 'N;s/\n/ /' passwd; sed '$!N;P;D' unended; sed ':a;N;$!ba;s/\n/,/g' log; sed 'n;d' passwd; sed -n '/ana/{p;q}' passwd; sed 2Q passwd
sed -n '1!G;h;$p' passwd; sed G unended; sed 'H;$!d;x' passwd; sed -n '/ana/{x;p;x};h' passwd; sed x unended; sed '1h;$g' unended; sed '2z;=' passwd
sed -n l binary unended; sed -n 'l 12' passwd; sed -n 'l 0' passwd; sed '$q' unended; sed -n '/root/{s/x/y/;b};p # comment' passwd; sed '' unended; sed '/^$/N;/\n$/D' unended`, "sed")
}

func TestDiffAndCmp(t *testing.T) {
	compare(t, `
diff passwd passwd; diff -s passwd passwd; diff passwd group
diff log <(sed '3d;50,52s/^/x/;200a new' log); diff empty passwd; diff passwd empty; diff unended <(cat unended; echo)
diff -u passwd group; diff -U1 unended passwd; diff -u empty group; sed '3d;9d;17d;100s/$/!/' log | diff -u log - | tail -n +3
diff -q passwd group; diff binary passwd; diff -a binary passwd; diff -q log log
diff -i log <(tr a-z A-Z < log); diff -w log <(tr -d ' ' < log); diff -b log <(tr -s ' \t' ' ' < log); diff -B passwd <(sed G passwd)
diff passwd none
cmp passwd passwd; cmp passwd group; cmp -s passwd group; cmp -n 2 log log; sed 3s/^/x/ log | cmp log; cmp -l passwd group
head -2 passwd | cmp - passwd
cmp passwd none`, "diff", "cmp")
}

func TestDiffOfFolders(t *testing.T) {
	t.Parallel()
	shelltest.Compare(t, shelltest.Tree(t, map[string]string{
		"a/same": "1\n", "b/same": "1\n", "a/changed": "1\n2\n", "b/changed": "1\n3\n", "a/old": "o\n", "b/new/x": "x\n",
		"a/sub/deep": "a\n", "b/sub/deep": "b\n", "a/kind": "k\n", "b/kind/": "",
	}), `
diff a b
diff -r a b/
diff -rq a b
diff -ruN a b
diff a/changed b`, "diff")
}

func TestCommAndJoin(t *testing.T) {
	compare(t, `
comm <(head -99 log | sort) <(tail -250 log | sort); comm -12 <(sort log) <(sort -u log); comm -3 <(sort passwd) <(sort unended); sort group | comm -23 - empty
comm passwd group
comm log log
join -t: <(sort passwd) group; join -t: -a1 -a2 -e none -o 0,1.3,2.3 <(sort passwd) group; join -t: -v2 <(sort passwd) group; join -t: -1 4 -2 3 <(sort passwd) group
join <(head -40 log | sort -k1b,1) <(tail -40 log | sort -k1b,1); join -i -j2 -a2 <(head -30 log | sort -fk2b,2) <(tail -30 log | sort -fk2b,2)
join -t: passwd group`)
}

func TestBase64(t *testing.T) {
	compare(t, `
base64 log; base64 -w0 binary; base64 -w 10 passwd; base64 empty; echo -n abc | base64 -w4; base64 log.gz | base64 -d | gunzip | tail -2
echo YQ==Yg==YWI= | base64 --decode
echo YWJjZA | base64 -d
base32 log; base32 -w0 binary | base32 -d; for n in a ab abc abcd; do echo -n $n | base32; done | base32 -d
echo 'MFRGGZDF!' | base32 -d
echo 'YWJj ZGVm' | base64 -d
echo 'YW*Jj ZGVm' | base64 -di
echo YWJjZ | base64 -d
echo YQ=x | base64 -d
printf 'YW\nJj\r\n' | base64 -d`)
}

func TestDumps(t *testing.T) {
	compare(t, `
xxd binary; xxd -l 20 -s 0x3 log; xxd -p passwd; xxd -ps -c 8 -u binary; xxd -g1 -c 10 binary; xxd -g 4 -c 7 group; xxd -g0 group; xxd -s -20 log; xxd -p -c0 passwd; xxd empty
xxd binary | xxd -r; xxd -p log | xxd -r -p; echo '41 4 2 0x43,44' | xxd -r -p
od binary; od -c binary; od -An -tx1 binary; od -A x -t x1z -v group; od -c -tx1 -N 20 -j 2 binary; od -Ad -td4 -tu1 -x binary; od -b -w8 group; od empty; od -td1 -tx8 binary
yes | head -50 | od -c; yes | head -50 | hexdump -C; hexdump -C binary; hexdump -C -n 5 -s 3 binary; hexdump binary; hexdump -C empty`, "xxd", "hexdump")
}

func TestStrings(t *testing.T) {
	compare(t, `
strings binary unended; strings -n 3 binary; strings -a -10 binary; strings -t x binary; strings -td -f binary group; strings -el -tx binary; strings -e b binary; strings -eS binary
strings < log.gz
strings none`, "strings")
}

func TestLayout(t *testing.T) {
	compare(t, `
tac passwd unended empty; rev passwd unended; cat passwd | tee /dev/null
nl unended passwd; nl -ba -w3 -s': ' -nrz -v 9 -i2 unended; nl -nln group
paste passwd unended; paste -sd, group empty unended; paste -d'\n:' - - - < log; paste -d '' group group; paste -s -d '\0+' group passwd
column -t log; column -t -s: passwd group; column -ts: -o ' | ' group
fold -w 10 passwd unended; fold -sw12 log; fold -b -5 unended; fold -w3 unended`, "rev", "column")
}

func TestSeqAndExpr(t *testing.T) {
	compare(t, `
seq 3; seq 0; seq -2 2; seq 10 -3 1; seq -s, 1 5; seq -w 8 11; seq -w -1 1; seq -w 01 03; seq 0 0.1 0.5; seq 1 .5 2.2; seq -f 'n%03g.' 2; seq 1e2 1e2; seq 1e18 | head -2
seq 1 0 2
seq x
yes | head -2; yes a b | head -1
expr 1 + 2 '*' 3; expr '(' 1 + 2 ')' % 2; expr -7 / 2; expr 99999999999 '*' 99999999999; expr 10 '>' 9; expr a '<=' b; expr 1 != 1; expr '' '|' x; expr a '&' 0
expr length abc; expr substr abcdef 2 3; expr index abc cb; expr abc.log : '\(.*\)\.log'; expr abc : 'a.'; expr match abc b
expr 1 / 0
expr a + 1
expr 1 +`)
}
