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
