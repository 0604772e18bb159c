package shell_test

import (
	"testing"

	"github.com/postmortem/postmortem/internal/shell/shelltest"
)

var smallTree = map[string]string{
	"etc/passwd": "root:x:0:0::/root:/bin/sh\nana:x:1000:10::/home/ana:/bin/bash\n", "etc/.hidden": "x\n", "etc/cron.d/job": "* * * * * root true\n",
	"log/a.log": "one two  three\n\nlast", "log/b.log": "b\n", "log/two words": "w\n", "link": "-> log", "broken": "-> nowhere",
}

func TestTheGrammarAgreesWithBash(t *testing.T) {
	shelltest.Compare(t, shelltest.Tree(t, smallTree), `
echo a; echo b && echo c || echo d; false || echo $?
! true; echo $?; ! false
echo "a  b" 'c $d' e\ f $'g\th' "$(echo "x  y")" `+"`echo z`"+`
echo log/*.log log/[ab]* log/? etc/* etc/.h* link/t* */cron.d/* none/*
echo {a,b}{1..3} {01..03} x{,.1}
shopt -s nullglob globstar; echo none* etc/**/job
for f in log/*; do echo "[$f]" "${f##*/}" "${f%.*}" "${#f}" "${f/log/X}" "${f^^}" "${f:1:3}"; done
for i in 1 2 3 4; do [ $i = 2 ] && continue; for j in a b; do [ $i -ge 4 ] && break 2; echo $i$j; done; done
for ((i = 0; i < 3; i++)); do echo $((i * 2 + 1)); done; ((i == 3)); let i-=3
i=0; until [ $i -eq 2 ]; do i=$((i+1)); echo $i; done
while IFS=: read -r name _ id rest; do echo "$name|$id|$rest"; done < etc/passwd
while read a b; do echo "<$a><$b>"; done < log/a.log; echo "$a"
echo 'a,b,,d' | { IFS=, read -ra parts; echo ${#parts[@]} "${parts[3]}"; }
echo -n 'a;b;' | while read -r -d ';' x; do echo $x; done
read x y <<< "1 2 3"; echo $y
mapfile -t lines < etc/passwd; echo ${#lines[@]} "${lines[1]}"
while read l; do echo "- $l"; done < <(echo a; echo b)
x=$(<log/b.log); echo "$x"; y=$(false); echo $?; z=1; echo $?
x=1; (x=2); echo | x=3; echo $x ${u:-none} ${x:+some}; x+=5; echo $x; unset x; echo "[$x]"
a=(one "two words"); a+=(three); a[3]=four; for e in "${a[@]}"; do echo "$e"; done; echo ${#a[*]}
declare -A n; for k in a b a; do n[$k]=$((${n[$k]:-0} + 1)); done; echo ${n[a]} ${n[b]}
f() { local x=$1; shift; echo "$x:$#:$*"; return 3; echo no; }; x=out; f a b c; echo $? $x
if [ -d log ] && [ ! -f log ]; then echo dir; elif true; then echo no; else echo no; fi; if false; then :; fi
for f in link broken log/b.log none; do [ -L $f ]; a=$?; [ -e $f ]; b=$?; test -s $f -a -f $f; echo $a$b$?; done
[[ abc == a* && ! abc == "a*" ]] && [[ 10 -gt 9 || x ]] && echo yes
[[ "from 10.0.0.7 port" =~ from\ ([0-9.]+) ]] && echo ${BASH_REMATCH[1]}
[ a \< b ] && [ \( a = b \) -o -n x ] && [ ! "" ] && [ 1 -eq x ]
for w in a.gz b.log c; do case $w in *.gz|*.xz) echo packed;; *.log) echo log;& c) echo more;; *) echo no;; esac; done
cd log && echo *; cd ../etc; echo *; cd none 2>/dev/null
(cd log; echo b*); echo e*
echo out 2>&1 >/dev/null; echo err >&2; { echo both >&2; } 2>&1 | { read x; echo $x; }; echo gone &>/dev/null
while true; do echo y; done | { read a; echo $a; }
set -e; false || true; if false; then :; fi; echo on; false; echo off
set -euo pipefail; echo ${u:-on}; false | true; echo off
(set -u; echo on; echo $none; echo off) 2>/dev/null; cd - 2>/dev/null
a=('$x' 'b\c'); i=1; e='i + 1'; echo "${a[i]}" "${a[$i]:$i}" "${a[${#a[@]}-2]}" $((e * 2)) "\$$((e))"
set -o pipefail; false | true; echo $?; set +o pipefail; false | true
set -- a "b c"; for x; do echo "$x"; done
A=1 bash -c 'echo $A $0 $1; exit 4' zero one; echo $? "[$A]"
eval 'x=5; echo $x'; echo $x; exit 7; echo no
env B=2 sh -c 'echo $B'; timeout 5 echo late; command -v nothing
nothing 2>/dev/null
echo -e 'a\tb\n' ; echo -n x; echo -- -n
read x < none`)
}
