ls -la --full-time /usr/bin /usr/sbin | head -50
# ---
find /usr/bin /usr/sbin /usr/local -type f -printf '%C+ %T+ %s %p\n' | sort -r | head -8
# ---
grep -raoE '([0-9]{1,3}\.){3}[0-9]{1,3}(:[0-9]+)?' /bin/ /sbin/ /usr/local 2>/dev/null | sort -u
# ---
cd / && for m in var/lib/dpkg/info/*.md5sums; do md5sum -c "$m" 2>/dev/null | grep -v ': OK$'; done
# ---
tail -20 /var/log/dpkg.log
# ---
ls /var/log /var/lib/dpkg/info
# ---
# differs: a generated file has no inode number
stat /usr/bin/login
# ---
strings -n 7 /usr/bin/login | head -40
# ---
awk '/status installed/ && /size=/ {sub("size=","",$NF); print $(NF-1), $NF}' /var/log/dpkg.log | while read p s; do a=$(stat -c %s $p); [ $a -ne $s ] && echo "$p expected $s got $a"; done
# ---
wc -l /var/log/*.log /var/log/syslog /var/log/nginx/*; tail -n 15 /var/log/fw.log
# ---
grep -n -i -E 'login|touch|sudo' /var/log/auth.log /var/log/syslog | tail -20
# ---
find / -type f -size +0 ! -path '/proc/*' -printf '%10s %TF %p\n' 2>/dev/null
# ---
cat /home/deploy/.bash_history /tmp/release-notes.txt
# ---
strings /usr/bin/login | grep -E '^[0-9]{1,3}(\.[0-9]{1,3}){3}$'
# ---
for b in /usr/bin/*; do echo "$b: $(strings -a $b | grep -Eo '\b([0-9]{1,3}\.){3}[0-9]{1,3}\b' | sort -u | paste -sd,)"; done
# ---
grep -abo 198.51.100.198 /usr/bin/login
# ---
off=$(grep -abo 198.51.100.198 /usr/bin/login | head -1 | cut -d: -f1); xxd -s $((off-32)) -l 112 /usr/bin/login
# ---
grep -r 198.51.100.198 /var/log /etc /home || echo 'not in logs'
# ---
stat -c 'mtime=%y vs ctime=%z' /usr/bin/login
# ---
for f in /usr/bin/*; do echo "$(( ($(stat -c %Z $f) - $(stat -c %Y $f)) / 86400 )) days $f"; done | sort -rn
# ---
find /usr/bin -type f -newerct '2025-06-01' ! -newermt '2025-06-01'
# ---
# differs: our file says less
file /usr/bin/* /usr/local/bin/*
# ---
hexdump -C /usr/bin/login | head -5
# ---
grep -E 'Accepted|Failed' /var/log/auth.log | cut -d' ' -f1,4-10 | tail -12
# ---
awk '{print $1, $9, $7}' /var/log/nginx/access.log | sort | uniq -c | sort -k1,1nr | head
# ---
grep -o 'SRC=[^ ]*\|DPT=[0-9]*' /var/log/fw.log | paste - - | sort -u
# ---
cat /var/spool/cron/crontabs/root /usr/local/bin/check-site; cat /tmp/sess_*
# ---
sort -m /var/log/auth.log /var/log/syslog | grep '^2025-06-\(29T2[23]\|30T0[01]\)'
# ---
# differs: there is no readelf
sha256sum /usr/bin/login; readelf -d /usr/bin/login 2>&1 | head
