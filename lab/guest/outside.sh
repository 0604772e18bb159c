# Runs in new mount and network namespaces, and makes them "the outside": every machine that is not the story's host.
# The host's disk is read-only here and /run is hidden, so nothing outside can write a file or a log line on it.
mount -o remount,bind,ro,noatime /
for folder in /run /tmp /root /srv; do mount -t tmpfs outside $folder; done
mkdir -p /run/sshd /tmp/received /tmp/home /root/.ssh
cp -a /etc /run/etc
mount --bind /run/etc /etc

echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
ip link set lo up
ip link add uplink type veth peer name eth0 netns 1
ip address add 10.20.0.1/24 dev uplink
ip link set uplink up

# Every account here is in the lab's group, which the audit rules leave out.
{
  echo 'root:x:0:64999::/root:/bin/bash'
  echo 'sshd:x:100:64999::/run/sshd:/usr/sbin/nologin'
  for name in backup deploy git ops; do echo "$name:x:0:64999::/tmp/home:/bin/bash"; done
} > /etc/passwd

cat > /root/.ssh/config <<END
Include /root/.ssh/login
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
IdentitiesOnly yes
KexAlgorithms curve25519-sha256
NumberOfPasswordPrompts 1
END
printf '#!/bin/sh\necho "$PASSWORD"\n' > /root/askpass
chmod +x /root/askpass

# The other machines' SSH server takes any key.
ssh-keygen -q -t ed25519 -N '' -f /run/host_key
/usr/sbin/sshd -f /dev/null -h /run/host_key -E /dev/null -o PermitRootLogin=yes -o 'Subsystem=sftp internal-sftp' \
  -o 'AuthorizedKeysCommand=/usr/bin/echo %t %k' -o AuthorizedKeysCommandUser=root
until [ -s /run/sshd.pid ]; do sleep 0.1; done
cat /run/sshd.pid
