# differs: our file says less
ls -la /usr/local/lib/ && file /usr/local/lib/.session_helper && cat /usr/local/lib/.session_helper | head -40
# ---
stat --format='%n%n%x%n%y' /usr/local/lib/.session_helper
# ---
grep -rs session_helper /etc /home /root /var /usr /opt /srv
# ---
find / -type f -not -path '/proc/*' -not -path '/sys/*' | cut -d/ -f2-3 | sort | uniq -c | sort -rn | head -25
# ---
du -sh /var/log/* 2>/dev/null | sort -h | tail
# ---
grep -v -e nologin -e /bin/false /etc/passwd | cut -d: -f1,3,6,7 | column -t -s:
# ---
last -n 25 -w
# ---
find / -xdev -type f ! -path '/var/log/*' -printf '%T@ %TY-%Tm-%Td %TT %u %p\n' | sort -n | tail -30 | cut -d' ' -f2-
# ---
grep -H . /etc/hostname /etc/timezone /etc/hosts /etc/resolv.conf
# ---
head -n 12 /var/log/audit/audit.log
# ---
cut -d' ' -f1 /var/log/audit/audit.log | sort | uniq -c | sort -rn
# ---
grep -E ':33[3-7]\)' /var/log/audit/audit.log
# ---
grep -h Accepted /var/log/secure* | awk '{print $9, $11, $7}' | sort | uniq -c
# ---
grep -h 198.18.162.114 /var/log/secure-* /var/log/secure | head -20
# ---
date -d @1780000231; ls -l /etc/localtime; tail -2 /var/log/secure; stat -c %y /var/log/secure
# ---
cat /opt/proc-notify/proc-notify.json; echo; cat /var/lib/fleet_export/fleet_export.json
# ---
tail -v /etc/sysctl.d/* /etc/sudoers.d/* /etc/systemd/system-generators/* /tmp/.dbussync
# ---
for u in fgarcia cquinn rfarah; do echo "=== $u"; tail -n 20 /home/$u/.bash_history; done
# ---
grep -h 'sudo' /var/log/secure | grep COMMAND | sed -e 's/ access-16 sudo[^:]*: */ /' -e 's/ : TTY.*COMMAND=/ /'
# ---
grep 'ses=346 ' /var/log/audit/audit.log | grep -oP 'audit\(\K[0-9.]+:[0-9]+' | while read id; do grep -F "$id" /var/log/audit/audit.log | grep ^type=EXECVE; done | cut -d' ' -f2,4-
# ---
grep USER_LOGIN /var/log/audit/audit.log | grep res=success | sed -E 's/.*audit\(([0-9]+)\..* auid=([0-9]+) ses=([0-9]+).*addr=([^ ]+).*/\1 \2 \3 \4/' | tail -9 | while read t u s a; do echo "$(date -u -d @$t +%FT%TZ) uid=$u ses=$s $a"; done
# ---
awk '/^type=SYSCALL/ {match($0,/ses=[0-9]+/); s=substr($0,RSTART,RLENGTH)} /^type=EXECVE/ {c=""; for(i=4;i<=NF;i++){v=$i; sub(/^a[0-9]+=/,"",v); gsub(/"/,"",v); c=c" "v}; print s c}' /var/log/audit/audit.log | tail -45 | head -28
# ---
grep EXECVE /var/log/audit/audit.log | grep -oE 'a[0-9]+=[0-9A-F]{10,}' | cut -d= -f2 | while read h; do echo $h | xxd -r -p; echo; done
# ---
# differs: there is no ausearch
ausearch -if /var/log/audit/audit.log -m EXECVE --session 346 -i 2>&1 | head -20
# ---
jq -r '.pools[].url' /opt/proc-notify/proc-notify.json /var/lib/fleet_export/fleet_export.json
# ---
jq . /opt/proc-notify/proc-notify.json
# ---
find / -name '*.json' -type f 2>/dev/null | xargs -I{} sh -c 'echo {}; jq -c "{threads, wallet: .pools[0].user[0:12]}" {}'
# ---
strings /opt/proc-notify/proc-notify | grep -iE 'xmr|stratum|pool|donate|cryptonight|randomx'
# ---
cmp /usr/bin/bash /usr/local/lib/.session_helper && echo identical; md5sum /usr/bin/bash /usr/local/lib/.session_helper
# ---
diff <(strings /opt/proc-notify/proc-notify) <(strings /var/lib/fleet_export/fleet_export) | head -30
# ---
strings -t x /usr/local/lib/.bus-loader | tail
# ---
ls -l --time-style=+%F_%T /usr/bin/conf-warm; cat /usr/bin/conf-warm
# ---
grep -h 198.19.3.186 /var/log/secure* | grep -E 'Accepted|Failed' | cut -c1-110
# ---
grep -h 192.0.2.167 /var/log/secure* | grep -E 'Accepted|Failed' | awk '{print $1,$2,$3,$6,$7}' | sort -k2,2n -k3,3
# ---
grep 198.18.162.114 /var/log/secure | grep -c 'Failed password'; grep -m1 'Accepted.*198.18.162.114' /var/log/secure
# ---
cat /var/log/secure* | awk '/Failed password/ {f[$(NF-3)]++} /Accepted/ {a[$11]++} END {for (i in a) if (i in f) print i, f[i], "failed,", a[i], "accepted"}' | sort
# ---
ls -1 /var/log /var/log/audit
# ---
grep -E 'May (28 17:[23]|29 0[34]:)' /var/log/messages | head -20
# ---
grep -rE 'vistaline|sablehub' /var/log | cut -d: -f1 | uniq -c
# ---
grep -h -E 'vistaline|sablehub' /var/log/* 2>/dev/null | head -4
# ---
grep -oP 'CMD \(\K.*(?=\))' /var/log/cron | sort | uniq -c
# ---
for f in /etc/cron.d/*; do echo "$f: $(tail -1 $f)"; done; ls -A /var/spool/cron
# ---
find / -xdev -type f -perm /6000 -printf '%M %u %TY-%Tm-%Td %p\n' | sort -k3
# ---
find /etc/sudoers.d /etc/sysctl.d -type f -exec stat -c '%.19y %n' {} \;
# ---
find / -type f -newermt '2026-05-28 20:28:00' -not -newermt '2026-05-29 07:05:00' 2>/dev/null -print0 | xargs -0 ls -ltr
# ---
find /srv /var/lib /etc /root /home -type f -printf '%A@ %T@ %p\n' | awk '$1 > 1780000133 && $1 > $2+1 {print strftime("%F %T", $1), $3}' | sort | head -20
# ---
cat /etc/motd /etc/issue 2>/dev/null; ls -la /var/mail /var/spool/mail 2>/dev/null
# ---
grep -E '^(wheel|root):' /etc/group; grep -v '^#' /etc/sudoers | grep .
# ---
sed -n '/May 29 03:56/,/May 29 04:04/p' /var/log/secure | grep -v 'nvalid user' | head -12
# ---
grep ^# /home/fgarcia/.bash_history | tr -d '#' | xargs -n1 -I% date -u -d @% +'%m-%d %H:%M' | uniq
# ---
last -F fgarcia | grep 198.18.162.114 | tac
# ---
ls -lat /home/fgarcia /home/fgarcia/.ssh | head -20
# ---
find /home /root -name 'known_hosts' -o -name 'id_*' -o -name '*.pem' | xargs -r ls -l
# ---
awk '{print $2}' /home/cquinn/.ssh/authorized_keys | base64 -d | sha256sum | cut -d' ' -f1 | xxd -r -p | base64; grep -m1 -o 'cquinn.*SHA256:.*' /var/log/secure
# ---
grep -rhoaE 'https?://[A-Za-z0-9._:/-]+' /usr/local /opt /usr/bin /tmp /etc 2>/dev/null | sort | uniq -c | sort -rn
# ---
ls /var/lib/rpm /var/log/dnf* 2>&1; tail -n 6 /var/log/dnf.rpm.log
# ---
find / -type d -name '.*' -not -path '/proc/*' 2>/dev/null; find /tmp /var/tmp /dev -type f -o -empty 2>/dev/null
# ---
cut -d: -f3 /etc/passwd | sort -n | uniq -d; awk -F: '$2=="" {print $1" has no password"}' /etc/shadow; awk -F: '$3==0' /etc/passwd
# ---
# differs: in a binary file, GNU grep takes a NUL for the end of a line
grep -c . /var/log/haproxy.log*; zcat -f /var/log/haproxy.log* | grep -w 198.18.162.114 | wc -l
# ---
for f in /usr/local/lib/.session_helper /opt/proc-notify/proc-notify{,.json} /etc/sysctl.d/84-guard_ctl.conf; do printf '%s\t%s\t%s\n' "$(sha256sum "$f" | cut -c1-12)" "$(date -u -r "$f" +%FT%TZ)" "$f"; done
# ---
grep '^#' /home/fgarcia/.bash_history | cut -c2- | xargs -I{} date -u -d @{} '+%m-%d %H:%M' | uniq
# ---
ls -l /var/lib/pkgsums | head -30; cat /var/lib/pkgsums/block-runner.md5sums
# ---
grep -rIl block-runner / 2>/dev/null; find / -iname '*block*runner*' 2>/dev/null
# ---
awk '{print "/"$2}' /var/lib/pkgsums/block-runner.md5sums | while IFS= read -r p; do ls -l --full-time "$p"; strings "$p" | tail -n 8; done
# ---
grep -rla 198.19.164.211 / 2>/dev/null | xargs stat -c '%n %s %y'
# ---
cat /var/lib/pkgsums/*.md5sums | md5sum --check 2>/dev/null | awk -F': ' '{print $2}' | sort | uniq -c
# ---
find /usr/bin /usr/sbin -type f | while read -r f; do grep -qs " ${f#/}$" /var/lib/pkgsums/* || echo "unowned: $f"; done | head -20
# ---
grep -n -C2 'block-runner' /var/log/messages /var/log/dnf.rpm.log
# ---
grep 'ses=378' /var/log/audit/audit.log | grep -o 'comm="[^"]*"\| uid=[0-9]*' | xargs -n2
# ---
sed -n 's/.*addr=\([0-9.]*\) .*res=failed.*/\1/p' /var/log/audit/audit.log | sort -t. -k1,1n -k2,2n -k3,3n -k4,4n | uniq -c | awk '$1>=8'
# ---
grep -vFf <(cut -d: -f1 /etc/passwd) <(lastb -w | awk 'NF>5{print $1}' | sort -u) | head -20
# ---
grep -B2 -A2 vistaline /var/log/dnsmasq.log
# ---
jq -r '[input_filename, .pools[0].url, (.threads|tostring)] | @tsv' /opt/proc-notify/*.json /var/lib/fleet_export/*.json
# ---
jq -n --arg ip 198.18.162.114 --arg t "$(date -u -d '2026-05-28 17:28:53 -0300' +%FT%TZ)" '{source:$ip, account:"fgarcia", first_login:$t}'
# ---
grep -A1 "sudo.*fgarcia" /var/log/secure | cut -c1-140
# ---
find /etc -type f -newer /usr/local/lib/.session_helper -o -type l | sort
# ---
cat /usr/bin/meshsync; grep -n meshsync /var/log/audit/audit.log | grep -o 'argc.*'
# ---
grep -rl -e routeagent -e meshsync -e 198.18.180.134 /etc /usr /var 2>/dev/null
