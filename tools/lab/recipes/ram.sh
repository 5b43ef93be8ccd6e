#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Make /opt/out/initrd: a small root that needs no 9p, with /opt/lab in it.
set -euo pipefail

packages=(bash coreutils grep sed mawk findutils util-linux mount procps kmod
	iproute2 iputils-ping pciutils socat opensm infiniband-diags perftest
	ibverbs-utils ibverbs-providers rdmacm-utils netbase libgcc-s1
	srptools e2fsprogs)

mkdir -p /tmp/root/{proc,sys,dev,tmp,run,root,var/log,var/cache,usr/lib/modules}
cd /tmp/root
dpkg -L "${packages[@]}" | grep -E '^/(usr/(s?bin|lib)|etc)/' |
	xargs -d '\n' -I {} find {} -maxdepth 0 ! -type d >/tmp/files
find /opt/lab/bin -type f | cat - /tmp/files |
	{ xargs ldd 2>/dev/null || true; } |
	awk '$2 == "=>" { print $3 }' | sed 's|^/lib|/usr/lib|' |
	sort -u >/tmp/libraries
xargs -d '\n' cp -d --parents -t . </tmp/files
xargs cp -L --remove-destination --parents -t . /etc/passwd /etc/group \
	/usr/bin/busybox /usr/lib64/ld-linux-x86-64.so.2 </tmp/libraries
ln -s mawk usr/bin/awk
mkdir opt
rsync -a --exclude={vmlinux,vmlinuz,initrd,others} /opt/lab opt
ln -s opt/lab lib
depmod -b . "$(ls opt/lab/modules)"
rm lib

cpio --quiet -i init 'modules*' </opt/lab/initrd
ln -s busybox usr/bin/sh
ln -s usr/{bin,sbin,lib,lib64} .
find . | cpio --quiet -o -H newc >/opt/out/initrd
