ls -l /etc/sudoers.d/; echo; cat /etc/sudoers.d/temp_hook
# ---
stat -c '%n | %U:%G %a | m=%y | c=%z' /etc/sudoers.d/*
# ---
awk -F: '$3==0 || $3>=1000 || $7 !~ /nologin|false/ {print $1, $3, $6, $7}' /etc/passwd
# ---
ls -lhR /var/log | head -70
# ---
zgrep -n temp_hook /var/log/*.log* /var/log/syslog* /home/*/.bash_history /root/.bash_history 2>/dev/null
# ---
find /etc /usr /opt /home /root /srv /tmp /var/tmp /var/spool /var/www /dev/shm -type f -newer /etc/hostname -printf '%T+ %u %p\n' 2>/dev/null | sort -r | head -60
# ---
last -aiF | head -30
# ---
cd /var/log && (zcat auth.log.*.gz; cat auth.log.1 auth.log) | sed -nE 's/.*Accepted (\w+) for (\S+) from (\S+).*/\2 \3 \1/p' | sort | uniq -c
# ---
sed -n '1555,1600p' /var/log/auth.log.1 | grep -v CRON | cut -c1-180
# ---
for ip in 198.51.100.111 203.0.113.143 198.18.6.153 203.0.113.120; do echo "$ip failed=$(zcat -f /var/log/auth.log* | grep -F "$ip" | grep -c Failed) ok=$(zcat -f /var/log/auth.log* | grep -F "$ip" | grep -c Accepted)"; done
# ---
grep -hE 'Accepted.*(198.51.100.111|203.0.113.143|198.18.6.153|203.0.113.120)' /var/log/auth.log.1 /var/log/auth.log
# ---
cat /home/msato/.bash_history
# ---
grep -vE '^(ls|cd|pwd|exit|clear|uptime|df|free|top)\b' /home/bkeller/.bash_history
# ---
grep -h COMMAND= /var/log/auth.log.1 /var/log/auth.log | grep -E 'msato|bkeller' | awk -F'COMMAND=' '{split($1,a," "); print a[1],a[2],a[3],a[6],$2}'
# ---
cd /home/msato; ls -la . .cache .ssh .config/*; tail -5 .profile; cat .ssh/known_hosts | cut -c1-80
# ---
# differs: our file says less
file /tmp/.link-cleanup.sh /home/*/.cache/.[a-z]* /home/msato/.config/route-report/* /opt/edge-poll/* /usr/local/lib/*
# ---
for f in /tmp/.link-cleanup.sh /home/msato/.cache/.mail-rotate /home/msato/.config/route-report/route-report /etc/profile.d/25-bus_warm.sh; do printf '\n##### %s\n' "$f"; head -c 600 "$f" | cat -v; done
# ---
tail -n +1 /etc/sudoers.d/25-relay-shipper /etc/systemd/system/sshd.service.d/*.conf /etc/pam.d/sudo /home/bkeller/.cache/.temptune.conf /etc/motd
# ---
for f in /home/bkeller/.cache/.boot-gc /opt/edge-poll/edge-poll /usr/local/lib/libsock_renew.so.1 /usr/lib/x86_64-linux-gnu/security/pam_spoolfetch.so; do echo "--- ${f##*/}"; strings -n 8 "$f" | grep -Ei 'http|/|[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+'; done
# ---
grep -rIlE 'curl|wget|/dev/tcp|nc -e|base64 (-d|--decode)' /etc /home /root /opt /usr/local /tmp /var/tmp /var/spool 2>/dev/null | xargs -r ls -l --full-time
# ---
head -3 /var/log/haproxy.log; tail -n 4 /var/log/dnsmasq.log
# ---
grep -E '^Sep (17 0[12]|22 00:[23]|22 20:4)' /var/log/syslog.1 /var/log/syslog -h | grep -v CRON
# ---
grep -hE '^Sep (17 01:4|22 00:[23]|22 20:4)' /var/log/dnsmasq.log.1 /var/log/dnsmasq.log
# ---
TZ=Australia/Brisbane date -d '2026-09-16 15:41:30 UTC'; date -u -d '2026-09-17 01:41:30 +1000' +%FT%TZ
# ---
find / -type f -amin +0 -newerat 2026-09-16 \( -path '/srv/*' -o -name '*.key' -o -name credentials -o -name .env -o -name 'id_*' -o -name shadow \) -printf '%AF %AT\t%p\n' 2>/dev/null | sort
# ---
lastb -F | awk '{print $3}' | sort | uniq -c | sort -rn | head
# ---
f=/usr/lib/x86_64-linux-gnu/security/pam_unix.so; ls -l --full-time $(dirname $f); date -ud @1677918752; strings $f | tail -8
# ---
grep pam_unix.so /var/lib/dpkg/info/*.md5sums; md5sum /usr/lib/x86_64-linux-gnu/security/pam_unix.so
# ---
cat /var/lib/dpkg/info/*.md5sums | while read sum p; do [ "$(md5sum < "/$p" | cut -c1-32)" = "$sum" ] || echo "MISMATCH /$p"; done
# ---
strings /home/msato/.cache/.mail-rotate | grep -oP 'https?://\K[^/:]+'
# ---
grep -rao 'deltaworks[a-z./0-9]*' /etc /home /usr /tmp /opt /var/lib /var/tmp | sort -u
# ---
grep -h deltaworks /var/log/dnsmasq.log.1 /var/log/dnsmasq.log | awk 'NR==1{print "first",$1,$2,$3} {l=$1" "$2" "$3} END{print "last",l, NR}'
# ---
zgrep -F 10.18.139.244 /var/log/* /etc/hosts 2>/dev/null | head -5
# ---
cat /root/.ssh/known_hosts | awk '{print $1,$2}'; cat /var/lib/relayrotate/relayrotate
# ---
grep -n 'sshd\[99983[23]\]\|session 618' -i /var/log/auth.log.1
# ---
zcat -f /var/log/haproxy.log* | awk '{split($6,a,":"); n[a[1]]++; b[a[1]]+=$11} END{for(i in n) print n[i], b[i], i}' | sort -rn | head -20
# ---
zgrep -lE '198\.51\.100\.111|198\.18\.6\.153|203\.0\.113\.120' /var/log/haproxy.log* /var/log/auth.log* /var/log/syslog*
# ---
grep ember-vault /var/log/dnsmasq.log | awk '{print $6}' | cut -d. -f1 | tr -d '\n' | xxd -r -p | head -c 96 | xxd
# ---
grep emberapps /var/log/dnsmasq.log | grep -oE '[a-z0-9]{40,}' | head -2 | tr a-z A-Z | base32 -d 2>/dev/null | od -c | head -4
# ---
for d in ember-vault emberapps junipercloud arcforge maplelink deltaworks; do printf '%-14s %4d  %s\n' $d "$(zcat -f /var/log/dnsmasq.log* | grep -c $d)" "$(grep -rl $d /etc /home /opt /usr /tmp /var/lib | tr '\n' ' ')"; done
# ---
last -F msato | head; last -F -s 2026-09-16 -t 2026-09-17
# ---
grep -h 'for msato' /var/log/auth.log.1 /var/log/auth.log | grep -v Accepted | tail
# ---
find /home/msato /tmp /var/tmp /dev/shm -user msato -type f -newermt '2026-09-16 15:41:30' -exec stat -c '%y %s %n' {} + | sort
# ---
find / -newermt '2026-09-16 15:41' ! -newermt '2026-09-16 15:49' -not -path '/proc/*' 2>/dev/null
# ---
find / -type f -newerat '2026-09-16 15:41' ! -newerat '2026-09-16 15:49' -printf '%a %p\n' 2>/dev/null
# ---
ls -la /var/lib/haproxy/; readlink /var/lib/haproxy/.bash_history
# ---
# differs: there is no getent or id
getent group sudo msato; id msato
# ---
grep -r '' /etc/cron.d /var/spool/cron 2>/dev/null
# ---
head /usr/local/bin/taskfetch /usr/local/sbin/*
# ---
find / -perm -u=s -type f 2>/dev/null | xargs ls -l
# ---
grep -rl edge-poll / 2>/dev/null; ls -l /opt/edge-poll; sha1sum /opt/edge-poll/*
# ---
awk '{print FILENAME": "$NF}' /home/*/.ssh/authorized_keys /root/.ssh/authorized_keys
# ---
grep -a -c '' /var/log/auth.log /var/log/auth.log.1; awk '{print $1,$2}' /var/log/auth.log.1 /var/log/auth.log | uniq -c
# ---
awk '{split($3,t,":"); s=$2*86400+t[1]*3600+t[2]*60+t[3]; if (p && s-p>3000) print "gap", s-p, "before", $1,$2,$3; p=s}' /var/log/auth.log.1 /var/log/auth.log | head
# ---
grep -i 'invalid user' /var/log/auth.log.1 | sed -n 's/.*Invalid user \(.*\) from [0-9.]* port.*/\1/p' | awk 'length > 20' | sort -u
# ---
egrep -h 'install|upgrade|remove' /var/log/dpkg.log | tail -6; grep Commandline /var/log/apt/history.log
# ---
cat /home/*/notes.txt; cat /var/mail/* 2>/dev/null
# ---
a=$(date -d 'Sep 17 2026 01:41:30' +%s); b=$(date -d 'Sep 17 2026 01:48:20' +%s); echo "session lasted $((b-a))s ($(( (b-a)/60 )) min)"
# ---
grep -E '^Sep 22 20:4' /var/log/auth.log | grep -v -i cron
# ---
join <(zcat -f /var/log/auth.log* | awk '/Accepted/{print $11}' | sort -u) <(zcat -f /var/log/auth.log* | grep -oP 'Failed password.* from \K[\d.]+' | sort -u)
# ---
tac /root/.bash_history | head -15 | nl
# ---
sha256sum /etc/sudoers.d/temp_hook /tmp/.link-cleanup.sh /home/msato/.cache/.mail-rotate /usr/lib/x86_64-linux-gnu/security/pam_unix.so | awk '{print substr($1,1,16), $2}'
# ---
ls -la --time-style=full-iso /home/msato/.ssh/ | tail -n +4; cut -d' ' -f1 /home/msato/.ssh/known_hosts
# ---
grep -rn '10\.18\.139\.244' / 2>/dev/null | cut -c1-120
# ---
grep -h deltaworks /var/log/dnsmasq.log.1 /var/log/dnsmasq.log | head -8 | while read m d t _; do date -d "$m $d 2026 $t" +%s; done | awk 'NR>1{print $1-p} {p=$1}'
# ---
grep -c ember-vault /var/log/dnsmasq.log*; ls -l /srv/data/reports_77; du -cb /srv/data/reports_77/* | tail -1
# ---
zcat /var/log/auth.log.2.gz | grep -w msato | grep -E 'Accepted|COMMAND' | cut -c1-130
# ---
awk '/Accepted/ && $9=="msato" {print $3}' /var/log/auth.log.1 /var/log/auth.log | cut -d: -f1 | sort -n | uniq -c
# ---
grep 203.0.113.143 /var/log/haproxy.log.1 | head -3; zgrep -c 203.0.113.143 /var/log/haproxy.log.{2..6}.gz
# ---
diff -u /etc/skel/.profile /home/msato/.profile
# ---
for h in /home/*; do u=$(basename $h); cmp -s /etc/skel/.profile $h/.profile || echo "$u: .profile differs"; cmp -s /etc/skel/.bashrc $h/.bashrc || echo "$u: .bashrc differs"; done
# ---
grep -rnE 'LD_PRELOAD|HISTSIZE|HISTFILE|PROMPT_COMMAND' /etc /home /root --include='*.conf' --include='*.sh' --include='.*rc' --include='.profile'
# ---
find /usr/lib -name 'pam_*.so' -printf '%f\t%s\t%TY-%Tm-%Td\t%CY-%Cm-%Cd %CH:%CM\n' | column -t
# ---
find /usr /etc -type f -ctime -7 -mtime +365 2>/dev/null | head
# ---
grep -rEoh '[A-Za-z0-9+/]{40,}={0,2}' /etc/cron* /etc/profile.d /usr/local/bin /usr/local/sbin /tmp 2>/dev/null | while read b; do echo "$b" | base64 -d 2>/dev/null | strings; done
# ---
od -A x -t x1z -j 560 -N 96 /home/msato/.cache/.mail-rotate
# ---
tr -c '[:print:]\n' '\n' < /home/bkeller/.cache/.boot-gc | grep -v '^$' | tail -8
# ---
files=(/etc/sudoers.d/temp_hook /tmp/.link-cleanup.sh /home/msato/{.profile,.cache/.mail-rotate,.ssh/known_hosts}); for f in "${files[@]}"; do stat --printf='%Y\t%n\n' "$f"; done | sort -n; echo "${#files[@]} files"
# ---
grep -rl '198.51.100.144' /var/lib /opt /etc; grep -h '^Sep 22 0[12]' /var/log/dnsmasq.log | grep -v internal | awk '{print $6}' | sort | uniq -c
