# differs: the reference keeps its programs in a folder of the root, which adds a link
ls -la /
# ---
cat /etc/hostname /etc/os-release; cat /etc/timezone 2>/dev/null
# ---
cat /etc/passwd
# ---
find /var/log -type f -exec ls -la {} +
# ---
# differs: the reference keeps its programs in a folder of the root, which adds a link
ls -laR /tmp /var/tmp /dev/shm 2>/dev/null
# ---
last -F -i -f /var/log/wtmp | head -40
# ---
cat /.case/brief.txt
# ---
# differs: a generated file has no inode number
f=/usr/lib/udev/rules.d/63-queue-update.rules; stat $f; echo ---; cat $f
# ---
ls -la --time-style=full-iso /usr/lib/udev/rules.d/ /etc/udev/rules.d/ 2>/dev/null
# ---
grep -rn "queue-update" / 2>/dev/null | head -20
# ---
find / -xdev -type f -newermt '2025-08-06' ! -path '/var/log/*' ! -path '/proc/*' -printf '%TY-%Tm-%Td %TH:%TM %u %m %s %p\n' 2>/dev/null | sort | tail -70
# ---
find / -xdev -type f -printf '%C+ %T+ %p\n' 2>/dev/null | sort -r | head -10
# ---
zcat -f /var/log/auth.log* | grep Accepted | awk '{for(i=1;i<=NF;i++) if($i=="for") print $(i+1), $(i+3), $(i-1)}' | sort | uniq -c | sort -k2,2 -k1,1nr
# ---
head -5 /var/log/auth.log; echo ...; tail -5 /var/log/auth.log
# ---
zgrep -h "Failed password" /var/log/auth.log* | grep -oE 'from [0-9.]+' | sort | uniq -c | sort -rn | head -15
# ---
# differs: our file says less
for f in /tmp/.alert-shipper /var/tmp/hwrefresh.conf; do echo "== $f"; cat "$f"; done; file /var/tmp/hwrefresh; strings -n 6 /var/tmp/hwrefresh
# ---
wc -l /root/.*history /home/*/.*history 2>/dev/null
# ---
grep -E '^(sudo|adm|wheel|docker):' /etc/group; grep -rvE '^\s*(#|$)' /etc/sudoers /etc/sudoers.d/
# ---
grep -h 198.18.32.218 /var/log/auth.log.1 /var/log/auth.log | grep -v 'Failed password' | tail -12
# ---
zgrep -h '198\.18\.32\.218' /var/log/auth.log* | sort | sed -n '1,3p;$p'
# ---
grep 'Failed password.*198.18.32.218' /var/log/auth.log | sed 's/.*for \(invalid user \)\?\([^ ]*\) from.*/\2/' | sort | uniq -c | sort -nr
# ---
grep 'sudo:.*COMMAND' /var/log/auth.log | cut -d' ' -f1,4- | sed 's/TTY=.*COMMAND=//' | tr -s ' '
# ---
awk '$1 >= "2025-08-17T09:24" && $1 <= "2025-08-17T09:33"' /var/log/auth.log /var/log/syslog /var/log/dnsmasq.log | grep -v CRON | sort | cut -c12-170
# ---
awk '$1 >= "2025-08-17T14:20" && $1 <= "2025-08-17T14:32"' /var/log/auth.log /var/log/syslog | grep -v -e CRON -e pam_unix | sort | cut -c12-190
# ---
cat -n /home/bortiz/.bash_history
# ---
tail -n 22 /home/pkaya/.bash_history /home/ntan/.bash_history
# ---
# differs: our file says less
for f in /usr/local/libexec/mail_sync /usr/local/lib/.host-shipper /home/bortiz/bin/repo_rotate /usr/local/lib/.storewatch /home/pkaya/.local/bin/stat_poll; do echo "=== $f ($(file -b $f))"; strings $f | head -20; done
# ---
head -50 /etc/pam.d/sshd /etc/pam.d/sudo /etc/apt/apt.conf.d/83time-prune /etc/profile.d/34-task_init.sh /etc/rsyslog.d/*.conf
# ---
strings -a /usr/lib/x86_64-linux-gnu/security/pam_conf_monitor.so
# ---
xxd /var/tmp/hwrefresh | head -8
# ---
sha256sum /var/tmp/hwrefresh /usr/local/libexec/mail_sync /usr/local/lib/.host-shipper /home/bortiz/bin/repo_rotate
# ---
cat /etc/crontab; for f in /etc/cron.d/* /var/spool/cron/crontabs/*; do [ -f "$f" ] && { echo "# $f"; grep -v '^#' "$f"; }; done
# ---
find / -name 'authorized_keys*' -not -path '/proc/*' 2>/dev/null | while read f; do echo "$f $(stat -c %y "$f" | cut -d. -f1)"; awk '{print "   ", $1, substr($2,length($2)-11), $3}' "$f"; done
# ---
# differs: a generated file has no inode number
find / -xdev \( -perm -4000 -o -perm -2000 \) -type f -ls 2>/dev/null
# ---
getcap -r / 2>/dev/null
# ---
cat /var/lib/dpkg/info/*.md5sums | md5sum -c --quiet 2>&1 | head
# ---
head -8 /var/log/dnsmasq.log
# ---
zcat -f /var/log/dnsmasq.log* | awk '/query\[/ {print $(NF-2)}' | sort | uniq -c | sort -n | head -30
# ---
cat /var/mail/root /etc/motd 2>/dev/null; cat /var/log/apt/history.log
# ---
find /home /root /srv /opt -type f -newerat '2025-08-17 12:24' ! -newerat '2025-08-17 17:31' -printf '%A+ %p\n' | sort
# ---
zcat -f /var/log/dnsmasq.log* | awk '/query/ {n=split($6,p,"."); d=(n>3)? p[n-2]"."p[n-1]"."p[n] : $6; c[d]++; if(!(d in f)) f[d]=$1" "$2" "$3} END {for (d in c) printf "%5d %-32s %s\n", c[d], d, f[d]}' | sort -rn
# ---
grep harborbox /var/log/dnsmasq.log | (head -2; echo ...) ; grep -c harborbox /var/log/dnsmasq.log
# ---
comm -13 <(zcat -f /var/log/dnsmasq.log.[12]* | awk '{print $6}' | sort -u) <(awk '{print $6}' /var/log/dnsmasq.log | sort -u) | rev | cut -d. -f1-3 | rev | sort | uniq -c
# ---
while read -r l; do case $l in \#*) printf '%s ' "$(date -u -d @${l#\#} '+%F %T')";; *) echo "$l";; esac; done < /home/pkaya/.bash_history | tail -18
# ---
paste - - < /home/ntan/.bash_history | awk '{t=substr($1,2); $1=""; print strftime("%F %T",t) $0}' | tail -12
# ---
grep -rlF -e 198.18.169.155 -e harborbox / --exclude-dir=proc --exclude-dir=sys 2>/dev/null
# ---
zgrep -c 198.18.169.155 /var/log/syslog* /var/log/auth.log* /var/log/runner/jobs.log* | grep -v ':0$'
# ---
grep -B1 -A3 'Accepted password for ntan' /var/log/auth.log.1
# ---
zgrep -h 'Accepted publickey' /var/log/auth.log* | awk '{print $7, $NF}' | sort -u
# ---
ls -lu --time-style=long-iso /srv/data/ledger_22 /srv/data/invoices-92
# ---
head -n 3 /srv/data/ledger_22/*.csv; wc -c /srv/data/ledger_22/*
# ---
stat -c '%A %U %y %z %n' /usr/bin/env /usr/bin/sudo; grep -l '/usr/bin/env$' /var/lib/dpkg/info/*.list
# ---
grep -A8 '^Package: coreutils' /var/lib/dpkg/status
# ---
comm -23 <(find /usr/bin /usr/sbin /usr/lib -type f | sort) <(cat /var/lib/dpkg/info/*.list | sort -u)
# ---
ls -ld /opt/* /opt/auth-worker /opt/mail-worker 2>&1
# ---
find /etc/systemd /usr/lib/systemd /home/*/.config -type f \( -name '*.service' -o -name '*.timer' \) -exec grep -H '^Exec' {} \; 2>/dev/null
# ---
cat /usr/local/bin/audit-export /usr/local/sbin/{log_check,node-reaper}
# ---
tail -5 /var/log/runner/jobs.log; zcat /var/log/runner/jobs.log.*.gz | wc -l
# ---
# differs: there is no tar
for t in /var/lib/runner/artifacts/*.tgz; do echo "$t"; tar tzf $t 2>&1 | head -3; done | head -20
# ---
grep -v '^#' /etc/ssh/sshd_config | sed '/^$/d'; ls /etc/ssh/sshd_config.d 2>/dev/null
# ---
awk -F: '{print $1, substr($2,1,3), $3}' /etc/shadow
# ---
diff /etc/skel/.bashrc /home/bortiz/.bashrc && echo same; md5sum /home/*/.bashrc /home/*/.profile | sort | uniq -w32 -c
# ---
utmpdump /var/log/wtmp 2>/dev/null | grep -F 198.18.32.218
# ---
lastb -i -f /var/log/btmp | grep -c 198.18.32.218
# ---
grep -v -E 'CRON|systemd\[1\]' /var/log/syslog | tail -15
# ---
cat /etc/ld.so.preload /etc/rc.local 2>/dev/null || echo "no preload/rc.local"
# ---
grep -rniE 'ticket|change|approved|CHG-?[0-9]+|on.?call' /home/*/notes.txt /etc/motd /root 2>/dev/null | head
# ---
date -u -d '2025-08-17T09:24:31.751189-03:00' +%Y-%m-%dT%H:%M:%SZ
# ---
grep -hE ' (su|useradd|usermod|passwd|chpasswd|groupadd)\[' /var/log/auth.log.1 /var/log/auth.log
# ---
find /home -maxdepth 2 -name '.*' -type f -mtime -600 ! -name .bash_history -newer /var/log/auth.log.2.gz; find / -type l -not -path '/proc/*' -printf '%p -> %l\n' 2>/dev/null
# ---
# differs: our file says less
ls -l /var/lib/runner/artifacts | head -5; file /var/lib/runner/artifacts/* | cut -d: -f2 | sort | uniq -c
# ---
zgrep -hoE '\$ .*' /var/log/runner/jobs.log* | sort | uniq -c | sort -rn | tail -12
# ---
zgrep -ihE 'curl|wget|base64|/dev/tcp' /var/log/runner/jobs.log* | head -5
# ---
awk '$1>"2025-08-17T09:24:31" && $1<"2025-08-17T09:25:55" && /bortiz/' /var/log/auth.log /var/log/syslog | wc -l
# ---
find / -type f \( -newerat '2025-08-17 12:24:31' -a ! -newerat '2025-08-17 12:25:55' \) 2>/dev/null -exec ls -lu --full-time {} \;
# ---
grep '^#' /home/bortiz/.bash_history | sed 's/#//' | awk '$1>=1755433471 && $1<=1755451817' | wc -l
# ---
grep -n 'chmod u+s' /var/log/auth.log; find /usr/bin -perm -4000 -printf '%f ' ; echo
# ---
strings -el /var/tmp/hwrefresh | head; strings /var/tmp/hwrefresh | grep -c .
# ---
sed -n 's/^server *= *//p' /var/tmp/hwrefresh.conf | awk -F'[/:]' '{print $4, $5}'
# ---
cat /usr/local/libexec/mail_sync /var/tmp/hwrefresh.conf /usr/local/lib/.host-shipper | grep -aoE '([0-9]+\.){3}[0-9]+' | sort -u
# ---
grep harborbox /var/log/dnsmasq.log | awk '{split($6,a,"."); t+=length(a[1])} END {printf "%d queries, %d chars, ~%.0f bytes\n", NR, t, t*5/8}'
# ---
last -F | awk '$1=="bortiz" || $1=="pkaya"' | sort -k1,1 -s | cut -c1-80
# ---
declare -A n; while read -r ip; do n[$ip]=$(( ${n[$ip]:-0} + 1 )); done < <(grep 'Failed password' /var/log/auth.log | grep -oP '(?<=from )\d+(\.\d+){3}(?= port)'); for k in "${!n[@]}"; do echo "${n[$k]} $k"; done | sort -k1,1nr -k2 | head -5
# ---
grep 'Failed password' /var/log/auth.log | cut -c1-13 | uniq -c | sort -rn | head -5
# ---
zgrep -h 198.18.149.131 /var/log/auth.log* | grep -v assistant | grep -c Accepted || true
# ---
if [ -e /usr/bin/at ]; then ls -l /usr/bin/at; else echo 'at is not installed'; fi; ls -la /var/spool/cron/atjobs /var/spool/at 2>/dev/null
# ---
for f in /var/tmp/hwrefresh* /usr/local/libexec/mail_sync /usr/lib/udev/rules.d/63-* /usr/local/lib/.host-shipper /etc/pam.d/sshd /home/bortiz/bin/* /etc/rsyslog.d/sched-runner.conf; do echo "$(stat -c %y $f | cut -c1-19) $f"; done | sort
