# Runs in new namespaces, so these mounts end with the command.
set -e
root=$1 hidden=$2 command=$3
PATH=/usr/sbin:/usr/bin:/sbin:/bin

mount --bind -o ro,noexec,nosuid,nodev,noatime "$root" "$root"
mount --bind "$root/.gnu" "$root/.gnu"
mount -o remount,bind,ro,exec "$root/.gnu"
mount --bind -o ro /usr "$root/.gnu/usr"
mount --bind /dev/null "$root/dev/null"
mount -t proc -o ro proc "$root/.gnu/proc"
mount -t tmpfs tmpfs "$root/.gnu/tmp"

# The loader's settings name paths inside the host, so they are set only after chroot.
libraries=/.gnu/usr/lib/x86_64-linux-gnu
exec env -i "$(command -v chroot)" "$root" \
  /lib64/ld-linux-x86-64.so.2 --library-path "$libraries" /.gnu/bin/env \
  LD_LIBRARY_PATH="$libraries" LD_PRELOAD=/.gnu/hide.so HIDDEN_INODES="$hidden" \
  PATH=/.gnu/bin TMPDIR=/.gnu/tmp MAGIC=/.gnu/usr/lib/file/magic.mgc HOME=/root LC_ALL=C TZ=UTC \
  bash --norc -c "$command"
