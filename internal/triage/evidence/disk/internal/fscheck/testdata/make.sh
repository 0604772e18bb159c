#!/bin/bash
# Makes the fixtures in ext4/testdata and xfs/testdata: empty file systems are filled by ./fill in a
# guest that has no network. Each fixture holds the sparse image, and the kernel's listing of it.
# Usage, from this folder: make.sh FOLDER, where `dpkg -x` unpacked Debian's cloud kernel 6.12 or later.
set -eu
kernel=$(realpath "$1")
disk=$(realpath ../../..)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

mkdir -p "$work"/root/{bin,dev,mnt}
CGO_ENABLED=0 go build -trimpath -o "$work/root/bin/fill" ./fill
cd "$work"
cp /bin/busybox root/bin
modules="virtio_blk libcrc32c xfs"
for module in $modules; do
	find "$kernel" -name "$module.ko.xz" -exec xz -dc {} + > "root/$module.ko"
done
cat > root/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
for module in $modules; do insmod /\$module.ko; done
for pair in a:b c:d e:f; do
	image=/dev/vd\${pair%:*}
	mount -t xfs \$image /mnt || mount -t ext4 \$image /mnt
	(cd /mnt && fill)
	umount /mnt
	mount -t xfs -o ro \$image /mnt || mount -t ext4 -o ro \$image /mnt
	(cd /mnt && fill list) | dd of=/dev/vd\${pair#*:} conv=fsync
	umount /mnt
done
poweroff -f
END
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) > initrd

drives=()
for name in v5 v4 kernel; do
	mkdir $name
	truncate -s 300M $name/image
	truncate -s 1M $name/listing
	drives+=(-drive "file=$name/image,if=virtio,format=raw" -drive "file=$name/listing,if=virtio,format=raw")
done
mkfs.xfs -q -b size=1024 -m bigtime=1 -i nrext64=1 v5/image
# Parent pointers and what they need, which an older mkfs.xfs cannot ask for.
xfs_db -x -c 'sb 0' -c 'write -d features_incompat 0xeb' v5/image
mkfs.xfs -q -b size=1024 -m crc=0 -n ftype=0 v4/image
truncate -s 8M kernel/image
mkfs.ext4 -q -b 1024 -N 256 -O inline_data,ea_inode,large_dir,^has_journal kernel/image

qemu-system-x86_64 -nic none -nographic -no-reboot -m 512 -kernel "$kernel"/boot/vmlinuz-* -initrd initrd \
	-append 'console=ttyS0 quiet panic=-1' "${drives[@]}"

for fixture in xfs/testdata/v5 xfs/testdata/v4 ext4/testdata/kernel; do
	name=$(basename $fixture)
	sed -i 's/\x0//g' "$name/listing"
	fallocate --dig-holes "$name/image"
	mkdir -p "$disk/$(dirname $fixture)"
	tar -C "$name" --sparse --owner=0 --group=0 -c image listing | xz -e > "$disk/$fixture.tar.xz"
done
