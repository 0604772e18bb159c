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
