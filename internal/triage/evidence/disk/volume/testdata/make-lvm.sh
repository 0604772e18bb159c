#!/bin/bash
# Made lvm.xz, as root with lvm2 2.03.16. It needs loop devices, and no device-mapper.
set -e
truncate -s 8M pv0 pv1 pv2
a=$(losetup -f --show pv0) b=$(losetup -f --show pv1) c=$(losetup -f --show pv2)
trap 'losetup -d $a $b $c' EXIT
run() {
	lvm "$@" --devices "$a,$b,$c" --driverloaded n \
		--config 'global{activation=0} backup{backup=0 archive=0} devices{hints="none"}'
}
create() { run lvcreate -an -Zn -Wn -y "$@"; }

# The small metadata areas make the ring buffer wrap.
run pvcreate --metadatasize 40k --dataalignment 16k "$a"
run pvcreate --metadatasize 40k --dataalignment 16k --pvmetadatacopies 2 "$b"
run pvcreate --pvmetadatacopies 0 "$c"
run vgcreate -s 64k my-vg "$a" "$b" "$c"
create -n root -l 16 my-vg "$a"
create -n var-log -l 8 my-vg "$a"
run lvextend -l +8 my-vg/root "$b"
run lvextend -l +4 my-vg/root "$a"
create -n striped -l 24 -i 3 -I 8k my-vg
create -n tail -l 4 my-vg "$c"
create -n cow -l 4 my-vg "$a"
run lvconvert -y -Zn --type snapshot my-vg/var-log my-vg/cow
# Each change moves the text along the ring. Stop when it runs over the end.
wraps() { od -An -w24 -tu8 -j 4128 -N 24 "$a" | awk '{ exit !($2 + $3 > $1) }'; }
for n in $(seq 100); do
	wraps && break
	run vgchange --addtag "tag$n" my-vg
done
wraps
run lvs -a --units b --nosuffix -o lv_name,lv_uuid,segtype,seg_pe_ranges,stripe_size
run pvs --units b --nosuffix -o pv_name,pv_uuid,pe_start,vg_uuid
cat pv0 pv1 pv2 | xz -9 > lvm.xz
