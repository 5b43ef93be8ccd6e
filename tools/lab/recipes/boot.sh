#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Put in /opt/out what a kernel needs to boot quickly. Everything is unpacked
# here, since an emulated CPU is slow at that.
# usage: boot.sh IMAGE MODULE-FOLDER packed|unpacked
set -euo pipefail

image=$1
stock=$2
release=${stock##*/}
tree=/opt/out/modules/$release
early=(virtio_pci virtio_console 9pnet_virtio 9p overlay)
offered='/infiniband/|/target/target_core_(file|iblock)|/nvme/.*rdma|/kunit/'
offered+='|/(sd_mod|ext4|loop|virtio_blk|configfs|aer_inject|crc32c.*|veth)\.ko'

# Print the files of these modules and of those they need, in loading order.
closure() {
	modprobe -C /dev/null -d "${stock%/lib/modules/*}" -S "$release" \
		--show-depends -a "$@" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

field() {
	od -A n -t "u$2" -j "$1" -N "$2" "$image"
}

cd /opt/out
cp "$image" vmlinuz
if [[ $3 == unpacked ]]; then
	# The x86 boot header says where the compressed kernel is, and its size.
	dd if="$image" of=/tmp/packed bs=1M status=none \
		iflag=skip_bytes,count_bytes count=$(($(field 0x24c 4) - 4)) \
		skip=$((($(field 0x1f1 1) + 1) * 512 + $(field 0x248 4)))
	xzcat /tmp/packed >vmlinux 2>/dev/null || zstdcat /tmp/packed >vmlinux
fi

mkdir -p "$tree/kernel"
cp "$stock"/modules.{order,builtin,builtin.modinfo} "$tree"
mapfile -t names < <(cut -d : -f 1 "$stock/modules.dep" | grep -E "$offered" |
	grep -v -P '/infiniband/hw/(?!mthca)' | sed 's|.*/||; s|\.ko.*||')
closure "${early[@]}" "${names[@]}" | xargs -r cp -t "$tree/kernel"
find "$tree" -name '*.xz' -exec unxz {} +

mkdir -p /tmp/initrd/{usr/bin,modules}
cd /tmp/initrd
cp /opt/guest/init .
cp /usr/bin/busybox usr/bin
for tool in sh insmod mount mkdir ln cp ip switch_root; do
	ln -s busybox usr/bin/$tool
done
ln -s usr/bin .
closure "${early[@]}" | sed 's|.*/||; s|\.xz$||' >modules/order
xargs -I {} cp "$tree/kernel/{}" modules <modules/order
find . | cpio --quiet -o -H newc >/opt/out/initrd
